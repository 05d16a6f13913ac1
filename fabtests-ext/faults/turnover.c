/* A server whose peers come and go, each taking the place of the last in its address vector. */
#include "../harness/harness.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

struct greeting {
	struct address address;
	struct window window;
};

/* One life of a client, which ends by a kill, a close, or an exit with work under way. */
static _Noreturn void visit(const struct node_options *options, const struct address *server,
			    size_t life)
{
	struct node node;
	struct region *region;
	struct greeting *greeting = job_shared();
	fi_addr_t peer;

	node_open(&node, options);
	region = node_register(&node, node_buffer(&node, LARGE), LARGE, REMOTE_ACCESS);
	*greeting = (struct greeting){ address_of(&node.ep->fid), region->window };
	peer = node_insert(&node, server);
	SEND(&node, peer, SMALL, life);
	EXCHANGE(&node, peer);
	RECEIVE(&node, peer, SMALL, life);
	if (life % 3 == 0)
		raise(SIGKILL);
	if (life % 3 == 1)
		node_close(&node);
	_exit(0);
}

static void serve(struct node *server, size_t life)
{
	struct node node = *server;
	const struct greeting *greeting = job_shared();
	fi_addr_t peer;

	/* A copy with its own list of memory, so that each visit frees what it took. */
	node.memory = NULL;
	RECEIVE(&node, FI_ADDR_UNSPEC, SMALL, life);
	peer = node_insert(&node, &greeting->address);
	CHECK_EQ(peer, 0);
	EXCHANGE(&node, peer);
	warm_window(&node, peer, greeting->window, MEDIUM * 10);
	SEND(&node, peer, SMALL, life);
	/* Half of the peers are removed only once they are gone. */
	if (life % 2)
		POLL_UNTIL(&node, node_extension(&node)->peer_health(node.ep, peer));
	CALL(fi_av_remove(node.av, &peer, 1, 0));
	memory_release(&node);
}

JOB(turnover, a_server_stays_flat, .node.caps = WORKOUT_CAPS, .weft_only = true, .bare = true,
    .preload = true, .seconds = 60, .paths = PATH_HEAP | PATH_MEMFD)
{
	size_t settling = 3 + job_scaled(20), lives = settling + job_scaled(120);
	size_t resident = 0, mappings = 0, descriptors = 0;
	struct node_options options = node->options;
	struct address addresses[2] = { 0 };
	double start;

	if (job_rank == 0) {
		node_open(node, &options);
		addresses[0] = address_of(&node->ep->fid);
	}
	node_gather(&addresses[0], sizeof(addresses[0]), addresses);
	for (size_t life = 0; life < lives; life++) {
		int status;

		job_note("life %zu", life);
		if (job_rank == 0)
			serve(node, life);
		else if (!job_fork())
			visit(&options, &addresses[0], life);
		else
			CHECK(wait(&status) > 0 && status == (life % 3 ? 0 : SIGKILL));
		if (job_rank == 0 && life == settling) {
			resident = usage_resident();
			mappings = usage_mappings();
			descriptors = usage_descriptors();
		}
	}
	if (job_rank == 1)
		return;
	POLL_UNTIL(node, job_ended(1));
	start = job_clock();
	POLL_UNTIL(node, (usage_descriptors() <= descriptors &&
			  (SANITIZED || usage_mappings() <= mappings + 2)) ||
				 job_clock() > start + (double)job_slowdown());
	CHECK_THAT(usage_descriptors() <= descriptors, "descriptors: %zu, from %zu",
		   usage_descriptors(), descriptors);
	CHECK_THAT(SANITIZED || usage_mappings() <= mappings + 2, "mappings: %zu, from %zu",
		   usage_mappings(), mappings);
	CHECK_THAT(SANITIZED || usage_resident() < resident + MIB, "memory: %zu, from %zu",
		   usage_resident(), resident);
}
