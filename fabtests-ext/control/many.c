/*
 * Control operations in great numbers, each in its worst order. Each test prints its time, and at
 * a quadratic cost would take many times the limit of a job. WEFT_TEST_MANY sets the count.
 */
#include "../harness/harness.h"

#include <rdma/fi_trigger.h>
#include <stdio.h>
#include <sys/mman.h>

#define MANY .weft_only = true, .node.caps = WORKOUT_CAPS | FI_TRIGGER, .node.counters = true
#define ALONE MANY, .ranks = 1
#define PAGE (4 * KIB)

static double start;

static size_t begin(size_t parts)
{
	start = seconds_on(CLOCK_MONOTONIC);
	return job_setting("WEFT_TEST_MANY", 200000) / parts;
}

static void lap(const char *what, size_t count)
{
	double now = seconds_on(CLOCK_MONOTONIC);

	if (job_rank == 0)
		printf("%zu %s: %.2f us each\n", count, what, (now - start) / (double)count * 1e6);
	start = now;
}

static void expect_error(struct node *node, void *context, int error)
{
	struct fi_cq_err_entry entry = { 0 };

	CHECK_EQ(fi_cq_readerr(node->cq, &entry, 0), 1);
	CHECK(entry.err == error && (!context || entry.op_context == context));
}

JOB(many, cancels, ALONE)
{
	size_t count = begin(1);
	char *contexts = node_array(node, count, 1);

	for (size_t index = 0; index < count; index++)
		CALL(fi_trecv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, index, 0, contexts + index));
	for (size_t index = count; index--;) {
		CALL(fi_cancel(&node->ep->fid, contexts + index));
		expect_error(node, contexts + index, FI_ECANCELED);
	}
	lap("receives cancelled", count);
}

static void take_claim(struct node *node, size_t index, void *context, uint64_t flags)
{
	struct fi_cq_tagged_entry entry;
	size_t value = index;

	CALL(post_receive(node, FI_ADDR_UNSPEC, &value, sizeof(value), index, flags, context));
	CHECK_EQ(fi_cq_read(node->cq, &entry, 1), 1);
	CHECK(entry.op_context == context && entry.tag == index && value == index);
}

JOB(many, claims, ALONE, .setting = "FI_WEFT_UNEXPECTED_LIMIT=1G")
{
	size_t count = begin(1);
	char *contexts = node_array(node, count, 1);

	for (size_t index = 0; index < count; index++)
		POST(node, fi_tinject(node->ep, &index, sizeof(index), node->peer, index));
	EXCHANGE(node, node->peer);
	for (size_t index = 0; index < count; index++)
		take_claim(node, index, contexts + index, FI_PEEK | FI_CLAIM);
	for (size_t index = count; index--;)
		take_claim(node, index, contexts + index, FI_CLAIM);
	lap("messages claimed", count);
}

JOB(many, triggers, ALONE)
{
	size_t count = begin(1);
	struct fi_triggered_context *contexts = node_array(node, count, sizeof(*contexts));
	struct fid_cntr *counter = node->counters[COUNTER_READ];

	for (size_t index = 0; index < count; index++) {
		contexts[index].trigger.threshold =
			(struct fi_trigger_threshold){ counter, count - index };
		CALL(post_receive(node, FI_ADDR_UNSPEC, NULL, 0, 1, FI_TRIGGER, &contexts[index]));
	}
	for (size_t index = count; index--;) {
		CALL(fi_cancel(&node->ep->fid, &contexts[index]));
		expect_error(node, &contexts[index], FI_ECANCELED);
	}
	lap("triggered receives cancelled", count);
}

JOB(many, deferred_work, ALONE)
{
	size_t count = begin(2);
	struct fi_deferred_work *work = node_array(node, count, sizeof(*work));
	struct fi_op_cntr add = { node->counters[COUNTER_WRITE], 1 };

	for (size_t index = 0; index < count; index++) {
		work[index] =
			(struct fi_deferred_work){ .threshold = count - index,
						   .triggering_cntr = node->counters[COUNTER_READ],
						   .op_type = FI_OP_CNTR_ADD,
						   .op.cntr = &add };
		CALL(fi_control(&node->domain->fid, FI_QUEUE_WORK, &work[index]));
	}
	for (size_t index = 0; index < count; index += 2)
		CALL(fi_control(&node->domain->fid, FI_CANCEL_WORK, &work[index]));
	for (size_t index = 0; index < count; index++)
		CALL(fi_cntr_add(node->counters[COUNTER_READ], 1));
	CHECK_EQ(fi_cntr_read(add.cntr), count / 2);
	lap("pieces of work queued, and cancelled or run", count);
}

/* Each removal looks for its receives among many others, and each insertion for a free index. */
JOB(many, addresses_that_come_and_go, ALONE)
{
	size_t count = begin(1);
	struct address own = address_of(&node->ep->fid);
	fi_addr_t first = node->peer;

	for (size_t index = 0; index < count; index++)
		CALL(fi_trecv(node->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, index, 0, NULL));
	for (size_t index = 0; index < count; index++)
		node_insert(node, &own);
	for (size_t index = 0; index < count; index++) {
		CALL(fi_trecv(node->ep, NULL, 0, NULL, first, index, 0, NULL));
		CALL(fi_av_remove(node->av, &first, 1, 0));
		expect_error(node, NULL, FI_ECANCELED);
		CHECK_EQ(node_insert(node, &own), first);
	}
	lap("addresses removed and inserted", count);
}

static void read_often(struct node *node, uint64_t key, size_t expected, int times)
{
	struct request request;
	size_t value;

	while (times--) {
		COMPLETE(node, &request,
			 fi_read(node->ep, &value, sizeof(value), NULL, node->peer, 0, key,
				 &request));
		CHECK_EQ(value, expected);
	}
}

/* Each region is a mapping of its own at its owner too, as far as they may be. */
JOB(many, regions, MANY, .paths = PATH_MEMFD, .seconds = 90)
{
	size_t count = begin(30), mappings = usage_mappings();
	uint8_t *bytes = node_buffer(node, 2 * count * PAGE);
	atomic_bool *done = job_shared();
	struct fid_mr **regions = node_array(node, count, sizeof(*regions));

	for (size_t index = 0; job_rank == 1 && index < count; index++) {
		memcpy(bytes + 2 * index * PAGE, &index, sizeof(index));
		if (index < 10000)
			CHECK(!mprotect(bytes + (2 * index + 1) * PAGE, PAGE, PROT_NONE));
		CALL(fi_mr_reg(node->domain, bytes + 2 * index * PAGE, PAGE, REMOTE_ACCESS, 0,
			       index, 0, &regions[index], NULL));
	}
	BARRIER(node);
	for (size_t index = 0; job_rank == 0 && index < count; index++)
		read_often(node, index, index, WARM_USES);
	if (job_rank == 0)
		*done = true;
	/* A barrier would sleep between polls. */
	while (!*done)
		node_poll(node);
	lap("regions registered and used", count);
	if (job_rank == 0) {
		size_t mapped;

		/* A busy region gets a mapping however many came before it. */
		do {
			mapped = node_stats(node).mapped_bytes;
			read_often(node, count - 1, count - 1, 100);
		} while (node_stats(node).mapped_bytes == mapped);
		CHECK(usage_mappings() < mappings + 4200);
	}
	BARRIER(node);
	begin(1);
	for (size_t index = 0; job_rank == 1 && index < count; index++)
		CALL(fi_close(&regions[index]->fid));
	BARRIER(node);
	lap("regions closed", count);
}

JOB(many, endpoints_that_are_called, MANY)
{
	size_t count = begin(250);
	struct address *addresses = job_shared();
	struct fid_ep **endpoints = node_array(node, count, sizeof(*endpoints));
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	system_limit(RLIMIT_NOFILE, limit.rlim_max);
	for (size_t index = 0; job_rank == 1 && index < count; index++) {
		endpoints[index] = node_open_endpoint(node);
		addresses[index] = address_of(&endpoints[index]->fid);
	}
	QUIET_BARRIER();
	lap("endpoints opened", count);
	for (size_t index = 0; job_rank == 0 && index < count; index++)
		SEND(node, node_insert(node, &addresses[index]), SMALL, 1);
	QUIET_BARRIER();
	lap("first contacts", count);
	for (size_t index = 0; job_rank == 1 && index < count; index++)
		CALL(fi_close(&endpoints[index]->fid));
	QUIET_BARRIER();
	lap("endpoints closed", count);
}
