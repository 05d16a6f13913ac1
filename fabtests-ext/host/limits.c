/* Running out of descriptors or memory at each step gives an error that names the limit. */
#include "../harness/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define LIMITED .node.caps = WORKOUT_CAPS, .preload = true, .weft_only = true

struct shortage {
	int resource;
	rlim_t limit;
	int error;        /* of a call that is refused outright */
	const char *word; /* in the text of an error completion */
};

static rlim_t set_limit(int resource, rlim_t soft)
{
	struct rlimit limit;
	rlim_t old;

	CHECK(!getrlimit(resource, &limit));
	old = limit.rlim_cur;
	limit.rlim_cur = soft;
	CHECK(!setrlimit(resource, &limit));
	return old;
}

static struct shortage of_descriptors(int spare)
{
	int limit = 0;

	for (; fcntl(limit, F_GETFD) >= 0 || spare-- > 0; limit++)
		;
	return (struct shortage){ RLIMIT_NOFILE, limit, FI_EMFILE, "ulimit -n" };
}

static struct shortage of_memory(size_t spare)
{
	if (SANITIZED)
		job_skip("a sanitizer needs unlimited address space");
	return (struct shortage){ RLIMIT_AS, usage_bytes("/proc/self/status", "VmSize:") + spare,
				  FI_ENOMEM, "memory" };
}

static int try_to_open(struct node *node)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_FD };
	int result = fi_domain(node->fabric, node->info, &node->domain, NULL);

	result = result ?: fi_av_open(node->domain, &(struct fi_av_attr){ 0 }, &node->av, NULL);
	result = result ?: fi_cq_open(node->domain, &queue, &node->cq, NULL);
	result = result ?: fi_endpoint(node->domain, node->info, &node->ep, NULL);
	result = result ?: fi_ep_bind(node->ep, &node->av->fid, 0);
	result = result ?: fi_ep_bind(node->ep, &node->cq->fid, FI_TRANSMIT | FI_RECV);
	return result ?: fi_enable(node->ep);
}

/* Returns whether the shortage was slight enough for an endpoint to open. */
static bool open_in_shortage(const struct node *whole, struct shortage shortage)
{
	struct node node = { .info = whole->info, .fabric = whole->fabric };
	size_t descriptors = usage_descriptors();
	rlim_t plenty = set_limit(shortage.resource, shortage.limit);
	int result = try_to_open(&node);

	set_limit(shortage.resource, plenty);
	CHECK_THAT(!result || result == -shortage.error, "refused with %s", fi_strerror(-result));
	node.info = NULL;
	node.fabric = NULL;
	node_close(&node);
	CHECK_EQ(usage_descriptors(), descriptors);
	return !result;
}

JOB(limits, descriptors_when_opening, LIMITED, .ranks = 1)
{
	int spare = 0;

	while (!open_in_shortage(node, of_descriptors(spare)))
		job_note("%d spare", ++spare);
	CHECK(spare > 0);
}

JOB(limits, memory_when_opening, LIMITED, .ranks = 1)
{
	size_t spare = 0;

	while (!open_in_shortage(node, of_memory(spare)))
		job_note("%zu spare", spare = 2 * spare + 4096);
	CHECK(spare > 0);
}

/* Each transfer must succeed, or end in an error that names the cause. */
static void transfer_in_shortage(struct node *node, bool short_side, bool sends,
				 struct shortage (*find)(void))
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct window to = window_of(!sends ? job_rank : !job_rank,
				     node_register(node, bytes, LARGE, REMOTE_ACCESS));
	struct shortage shortage = find();
	rlim_t plenty = short_side ? set_limit(shortage.resource, shortage.limit) : 0;
	bool failed = false;

	QUIET_BARRIER();
	for (int use = 0; sends && !failed && use < WARM_USES; use++) {
		struct request request = { 0 };
		ssize_t result;

		TRY_POST(node, result,
			 post_write(node, node->peer, bytes, use % 2 ? LARGE : MEDIUM, to, 0,
				    &request));
		CHECK_THAT(!result || result == -shortage.error, "refused with %s",
			   fi_strerror((int)-result));
		POLL_UNTIL(node, result || request.done || node->events_added > node->events_taken);
		/* With no memory even for an error entry, the queue reports an overrun. */
		if (!result && !request.done)
			request.completion = node_event(node);
		CHECK_THAT(!request.completion.entry.err ||
				   strstr(request.completion.text, shortage.word),
			   "\"%s\" does not mention \"%s\"", request.completion.text,
			   shortage.word);
		failed = result || request.completion.entry.err;
	}
	BARRIER(node);
	if (short_side)
		set_limit(shortage.resource, plenty);
	CALL(fi_av_remove(node->av, node->peers, 2, 0));
	node_join(node);
	workout(node);
}

static struct shortage few_descriptors(void)
{
	return of_descriptors(test_launch / 2);
}

static struct shortage little_memory(void)
{
	return of_memory(test_launch < 2 ? 0 : 16 * KIB << test_launch / 2 * 2);
}

static struct shortage small_files(void)
{
	return (struct shortage){ RLIMIT_FSIZE, 4096, EFBIG, "ulimit -f" };
}

JOB(limits, descriptors_when_connecting, LIMITED, .launches = 10, .paths = PATH_MEMFD)
{
	transfer_in_shortage(node, job_rank == test_launch % 2, job_rank == 0, few_descriptors);
}

JOB(limits, memory_when_connecting, LIMITED, .launches = 10, .paths = PATH_MEMFD)
{
	transfer_in_shortage(node, job_rank == test_launch % 2, job_rank == 0, little_memory);
}

/* Growing a memfd past this limit raises SIGXFSZ, which kills. */
JOB(limits, file_size_when_connecting, LIMITED, .launches = 2)
{
	transfer_in_shortage(node, job_rank == test_launch % 2, job_rank == 0, small_files);
}

JOB(limits, a_refused_link_fails_the_sends_that_are_in_it, LIMITED)
{
	struct shortage shortage = of_memory(0);
	rlim_t plenty = job_rank == 1 ? set_limit(shortage.resource, shortage.limit) : 0;

	QUIET_BARRIER();
	if (job_rank == 0)
		AWAIT_ERROR(node, &start_send(node, node->peer, SMALL, 1)->request, ANY_ERROR);
	QUIET_BARRIER();
	if (job_rank == 1)
		set_limit(shortage.resource, plenty);
}

JOB(limits, no_lockable_memory_is_needed, LIMITED, .bare = true, .paths = PATH_HEAP | PATH_MEMFD)
{
	set_limit(RLIMIT_MEMLOCK, 0);
	node_start(node);
	workout(node);
}
