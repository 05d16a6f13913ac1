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
	rlim_t plenty = system_limit(shortage.resource, shortage.limit);
	int result = try_to_open(&node);

	system_limit(shortage.resource, plenty);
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
	rlim_t plenty = short_side ? system_limit(shortage.resource, shortage.limit) : 0;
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
		system_limit(shortage.resource, plenty);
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
	rlim_t plenty = job_rank == 1 ? system_limit(shortage.resource, shortage.limit) : 0;

	QUIET_BARRIER();
	if (job_rank == 0)
		AWAIT_ERROR(node, &start_send(node, node->peer, SMALL, 1)->request, ANY_ERROR);
	QUIET_BARRIER();
	if (job_rank == 1)
		system_limit(shortage.resource, plenty);
}

/* Rank `test_launch % 2` is short of memory for a moment, while rank 0 makes first contact. */
JOB(limits, a_passing_shortage_loses_no_inject, LIMITED, .launches = 2)
{
	struct transfer *receive = job_rank ? start_receive(node, FI_ADDR_UNSPEC, SMALL, 1) : NULL;
	struct shortage shortage = of_memory(128 * KIB);
	bool short_side = job_rank == test_launch % 2;
	rlim_t plenty = short_side ? system_limit(shortage.resource, shortage.limit) : 0;
	double end = job_clock() + 0.3;
	uint8_t bytes[SMALL];
	ssize_t result = -FI_EAGAIN;

	QUIET_BARRIER();
	FILL(bytes, SMALL, 1);
	for (unsigned idle = 0; job_clock() < end; idle = job_relax(idle))
		if (job_rank == 0 && result == -FI_EAGAIN)
			result = fi_tinject(node->ep, bytes, SMALL, node->peer, 1);
	if (short_side)
		system_limit(shortage.resource, plenty);
	if (job_rank == 1)
		FINISH(node, receive);
	else if (result)
		POST(node, fi_tinject(node->ep, bytes, SMALL, node->peer, 1));
}

JOB(limits, a_passing_shortage_loses_no_unexpected_message, LIMITED)
{
	size_t count = 2000, size = 8000;
	struct transfer **sends = node_array(node, count, sizeof(*sends));
	struct shortage shortage;
	rlim_t plenty;

	EXCHANGE(node, node->peer);
	if (job_rank == 0) {
		QUIET_BARRIER();
		for (size_t index = 0; index < count; index++)
			sends[index] = start_send(node, node->peer, size, index);
		for (size_t index = 0; index < count; index++)
			AWAIT(node, &sends[index]->request);
		return;
	}
	/* The service thread's own arena has reserved its addresses, and would never run short. */
	shortage = of_memory(0);
	plenty = system_limit(RLIMIT_DATA, usage_bytes("/proc/self/status", "VmData:") + MIB);
	QUIET_BARRIER();
	for (int turn = 0; turn < 15; turn++)
		node_settle(node);
	CHECK_THAT(node_stats(node).unexpected_bytes < count * size / 2, "no lack of %s",
		   shortage.word);
	system_limit(RLIMIT_DATA, plenty);
	for (size_t index = 0; index < count; index++)
		RECEIVE(node, node->peer, size, index);
}

JOB(limits, a_refused_link_refuses_or_reports_each_inject, LIMITED)
{
	struct shortage shortage = of_memory(0);
	rlim_t plenty = job_rank == 1 ? system_limit(shortage.resource, shortage.limit) : 0;
	ssize_t result;

	QUIET_BARRIER();
	for (size_t accepted = 0; job_rank == 0; accepted++) {
		TRY_POST(node, result, fi_tinject(node->ep, "", 1, node->peer, 1));
		if (!result)
			continue;
		CHECK_EQ(result, -FI_ECONNREFUSED);
		while (accepted--)
			CHECK(strstr(node_event(node).text, shortage.word));
		break;
	}
	QUIET_BARRIER();
	if (job_rank == 1)
		system_limit(shortage.resource, plenty);
}

JOB(limits, the_limit_on_threads_is_named, .ranks = 1, .bare = true, .weft_only = true)
{
	struct fid_domain *second;

	system_capture_warnings();
	node_open_domain(node, &node->options);
	if (!geteuid())
		system_become(NOBODY);
	rlim_t plenty = system_limit(RLIMIT_NPROC, 1);

	CHECK_EQ(fi_domain(node->fabric, node->info, &second, NULL), -FI_EAGAIN);
	system_limit(RLIMIT_NPROC, plenty);
	CHECK(system_has_warned("ulimit -u"));
}

JOB(limits, no_lockable_memory_is_needed, LIMITED, .bare = true, .paths = PATH_HEAP | PATH_MEMFD)
{
	system_limit(RLIMIT_MEMLOCK, 0);
	node_start(node);
	workout(node);
}
