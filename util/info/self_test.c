/* Messages, RMA and an atomic between two fresh processes, over each transport there is. */
#include "endpoint.h"
#include "info.h"
#include "job/clock.h"
#include "job/run.h"

#include <net/if.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATIENCE 30
#define MOST_ROUNDS 100
#define ENOUGH_NANOSECONDS 200000000
#define KEY 1

struct route {
	const char *transport; /* NULL: as the settings have it */
	const char *title;
	const char *hint;
};

static const struct route routes[] = {
	{ NULL, "Self-test", "" },
	{ "verbs", "Self-test through the RDMA device",
	  ". The device's interface needs an IP address" },
	{ "tcp", "Self-test over TCP", ". No firewall may block loopback" },
};

#define ROUTE_COUNT (sizeof(routes) / sizeof(*routes))

struct test {
	const char *name;
	/* Collective. Returns the nanoseconds of one operation, as rank 0 sees them. */
	int64_t (*round)(size_t size, uint8_t serial);
	size_t size;
	bool shareable;
};

struct trial {
	const struct test *test;
	const struct route *route;
	int64_t best;
	char failure[JOB_TEXT_SIZE];
};

/* Of this rank. */
static struct endpoint endpoint;
static fi_addr_t peer;
static uint8_t *outgoing, *incoming;
static unsigned pending;

static void require(ssize_t status, const char *step)
{
	if (status)
		job_fail("%s: %s", step, fi_strerror((int)-status));
}

static void poll_queue(void *unused)
{
	struct fi_cq_err_entry entry = { 0 };
	ssize_t count = fi_cq_read(endpoint.cq, &entry, 1);

	(void)unused;
	if (count == -FI_EAVAIL && fi_cq_readerr(endpoint.cq, &entry, 0) == 1)
		job_fail("%s",
			 fi_cq_strerror(endpoint.cq, entry.prov_errno, entry.err_data, NULL, 0));
	if (count == 1)
		pending--;
	else if (count != -FI_EAGAIN)
		require(count, "fi_cq_read");
}

/* Takes the result of a post. Returns false if it must be repeated, and else waits for its end. */
static bool completes(ssize_t status)
{
	if (status == -FI_EAGAIN) {
		poll_queue(NULL);
		return false;
	}
	require(status, "posting");
	pending++;
	for (unsigned empty_polls = 0; pending; job_relax(&empty_polls))
		poll_queue(NULL);
	return true;
}

static void check_incoming(size_t size, uint8_t serial)
{
	if (incoming[0] != serial || memcmp(incoming, incoming + 1, size - 1) != 0)
		job_fail("rank %u received wrong data", job.rank);
}

static int64_t ping_pong(size_t size, uint8_t serial)
{
	int64_t time = -clock_nanoseconds();

	for (unsigned sender = 0; sender < 2; sender++)
		while (!completes(sender == job.rank
					  ? fi_send(endpoint.ep, outgoing, size, NULL, peer, NULL)
					  : fi_recv(endpoint.ep, incoming, size, NULL, peer, NULL)))
			continue;
	time += clock_nanoseconds();
	check_incoming(size, serial);
	return time / 2;
}

static int64_t write_to_peer(size_t size, uint8_t serial)
{
	struct fi_msg_rma message = { .msg_iov = &(struct iovec){ outgoing, size },
				      .iov_count = 1,
				      .addr = peer,
				      .rma_iov = &(struct fi_rma_iov){ 0, size, KEY },
				      .rma_iov_count = 1 };
	int64_t time = -clock_nanoseconds();

	while (!job.rank && !completes(fi_writemsg(endpoint.ep, &message, FI_DELIVERY_COMPLETE)))
		continue;
	time += clock_nanoseconds();
	job_barrier();
	if (job.rank)
		check_incoming(size, serial);
	return time;
}

static int64_t fetch_and_add(size_t size, uint8_t serial)
{
	int64_t time = -clock_nanoseconds();
	uint64_t one = 1, old = 0;

	while (!job.rank &&
	       !completes(fi_fetch_atomic(endpoint.ep, &one, size / sizeof(one), NULL, &old, NULL,
					  peer, 0, KEY, FI_UINT64, FI_SUM, NULL)))
		continue;
	time += clock_nanoseconds();
	if (!job.rank && old + 1 != serial)
		job_fail("an atomic fetched a wrong value");
	return time;
}

static const struct test tests[] = {
	{ "message, 8 B", ping_pong, 8, false },
	{ "message, 1 MiB", ping_pong, 1 << 20, false },
	{ "RMA write, 1 MiB", write_to_peer, 1 << 20, false },
	{ "atomic, shareable memory", fetch_and_add, 8, true },
};

#define TEST_COUNT (sizeof(tests) / sizeof(*tests))

static struct trial *trials; /* by route and then by test, shared with the ranks */
static size_t trial_count;

static void *shareable_memory(size_t size)
{
	int file = memfd_create("weft-info", MFD_CLOEXEC);
	void *memory = file < 0 || ftruncate(file, (off_t)size)
			       ? MAP_FAILED
			       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	if (memory == MAP_FAILED)
		job_fail("cannot make shareable memory: %m");
	return memory;
}

static struct fid_mr *connect_ranks(const struct test *test)
{
	struct fi_info *info = endpoint_find();
	char names[2][sizeof(endpoint.name)];
	struct fid_mr *region;

	if (!info)
		job_fail("weft is not available");
	require(endpoint_open(info, &endpoint), "opening an endpoint");
	fi_freeinfo(info);
	outgoing = job_allocate(test->size, 1);
	incoming = test->shareable ? shareable_memory(test->size) : job_allocate(test->size, 1);
	require(fi_mr_reg(endpoint.domain, incoming, test->size, FI_REMOTE_READ | FI_REMOTE_WRITE,
			  0, KEY, 0, &region, NULL),
		"fi_mr_reg");
	job_gather(endpoint.name, sizeof(endpoint.name), names);
	if (fi_av_insert(endpoint.av, names[!job.rank], 1, &peer, 0, NULL) != 1)
		job_fail("the peer's address was refused");
	return region;
}

static void run_rank(void *argument)
{
	struct trial *trial = argument;
	struct fid_mr *region;
	int64_t deadline;
	bool more = true;

	if (trial->route->transport)
		setenv("FI_WEFT_TRANSPORTS", trial->route->transport, 1);
	region = connect_ranks(trial->test);
	deadline = clock_nanoseconds() + ENOUGH_NANOSECONDS;
	job.idle = poll_queue;
	for (uint8_t serial = 1; more; serial++) {
		int64_t time;

		memset(outgoing, serial, trial->test->size);
		job_barrier();
		time = trial->test->round(trial->test->size, serial);
		if (!job.rank && time < trial->best)
			trial->best = time;
		more = serial < 3 || (serial < MOST_ROUNDS && clock_nanoseconds() < deadline);
		job_broadcast(&more, sizeof(more));
	}
	job.idle = NULL;
	fi_close(&region->fid);
	endpoint_close(&endpoint);
}

/* TCP within a host needs loopback, which a container without a network may lack. */
static bool is_there(const struct route *route, bool has_device)
{
	struct ifreq loopback = { .ifr_name = "lo" };
	bool is_up;
	int fd;

	if (!route->transport || !strcmp(route->transport, "verbs"))
		return !route->transport || has_device;
	fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	is_up = fd >= 0 && !ioctl(fd, SIOCGIFFLAGS, &loopback) && (loopback.ifr_flags & IFF_UP);
	if (fd >= 0)
		close(fd);
	return is_up && allows_transport(route->transport);
}

void run_self_test(bool has_device)
{
	trials = job_shared_memory(ROUTE_COUNT * TEST_COUNT * sizeof(*trials));
	for (size_t i = 0; i < ROUTE_COUNT * TEST_COUNT; i++) {
		struct trial *trial = &trials[trial_count];

		if (!is_there(&routes[i / TEST_COUNT], has_device))
			continue;
		*trial = (struct trial){ &tests[i % TEST_COUNT], &routes[i / TEST_COUNT], INT64_MAX,
					 "" };
		job_run(&(struct job_request){ 2, 1, PATIENCE, run_rank, trial }, trial->failure);
		trial_count++;
	}
}

void report_self_test(void)
{
	for (const struct trial *trial = trials; trial < trials + trial_count; trial++) {
		if (trial->test == tests)
			info_section(trial->route->title);
		if (!trial->failure[0]) {
			info_fact(trial->test->name, "passed, %.2f us", (double)trial->best / 1000);
			continue;
		}
		info_fact(trial->test->name, "failed: %s", trial->failure);
		info_problem("Run 'FI_LOG_LEVEL=warn weft-info' for the cause%s.",
			     trial->route->hint);
	}
}
