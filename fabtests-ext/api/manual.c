/* Promises of libfabric's manual that few callers rely on. */
#include "../harness/harness.h"

#include <pthread.h>
#include <rdma/fi_trigger.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define ALONE .ranks = 1, .weft_only = true
#define TRIGGERS .node.counters = true, .node.caps = FI_TAGGED | FI_ATOMIC | FI_TRIGGER

JOB(manual, getinfo_names_what_is_open, ALONE)
{
	struct fi_info *hints = node_hints(&node->options), *info, *other;

	CALL(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &info));
	CHECK(info->fabric_attr->fabric == node->fabric);
	CHECK(info->domain_attr->domain == node->domain);
	hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	CALL(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &other));
	CHECK(other->fabric_attr->fabric == node->fabric && !other->domain_attr->domain);
	fi_freeinfo(other);

	node_close(node);
	CALL(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &other));
	CHECK(!other->fabric_attr->fabric && !other->domain_attr->domain);
	fi_freeinfo(other);
	CHECK_EQ(fi_getinfo(NODE_API, NULL, NULL, 0, info, &other), -FI_ENODATA);
	fi_freeinfo(info);
	fi_freeinfo(hints);
}

static struct request *waiting_for(struct request *request, struct fid_cntr *gate)
{
	*(struct fi_triggered_context *)request =
		(struct fi_triggered_context){ .trigger.threshold = { gate, 1 } };
	return request;
}

JOB(manual, receives_are_triggered_by_default, ALONE, TRIGGERS, .node.rx_flags = FI_TRIGGER)
{
	struct fid_cntr *gate = node->counters[COUNTER_READ];
	struct request triggered = { 0 }, plain = { 0 };
	uint64_t first = 0, second = 0;

	/* Enough calls for the inline path to be in use. */
	for (int i = 0; i < 1000; i++)
		node_poll(node);
	POST(node, fi_trecv(node->ep, &second, 8, NULL, 0, 1, 0, waiting_for(&triggered, gate)));
	POST(node, post_receive(node, node->peer, &first, 8, 1, 0, &plain));
	for (uint64_t value = 1; value <= 2; value++)
		POST(node, fi_tinject(node->ep, &value, 8, node->peer, 1));
	AWAIT(node, &plain);
	node_settle(node);
	CHECK(first == 1 && !triggered.done);
	CALL(fi_cntr_add(gate, 1));
	AWAIT(node, &triggered);
	CHECK_EQ(second, 2);
}

JOB(manual, a_triggered_atomic_reads_its_parts_when_it_starts, ALONE, TRIGGERS)
{
	struct fid_cntr *gate = node->counters[COUNTER_SEND];
	uint64_t *words = memset(node_buffer(node, 16), 0, 16), results[2] = { 9, 9 };
	struct window to = node_register(node, words, 16, REMOTE_ACCESS)->window;
	uint64_t operands[2] = { 0 }, compares[2] = { 7, 7 };
	struct request request = { 0 };
	struct fi_msg_atomic message = { (struct fi_ioc[]){ { &operands[1], 1 }, { operands, 1 } },
					 NULL,
					 2,
					 node->peer,
					 &(struct fi_rma_ioc){ to.address, 2, to.key },
					 1,
					 FI_UINT64,
					 FI_CSWAP,
					 waiting_for(&request, gate),
					 0 };
	struct fi_ioc compare_parts[] = { { compares, 1 }, { &compares[1], 1 } };

	POST(node, fi_compare_atomicmsg(node->ep, &message, compare_parts, NULL, 2,
					&(struct fi_ioc){ results, 2 }, NULL, 1, FI_TRIGGER));
	operands[0] = 1;
	operands[1] = 2;
	compares[0] = compares[1] = 0;
	CALL(fi_cntr_add(gate, 1));
	AWAIT(node, &request);
	CHECK(words[0] == 2 && words[1] == 1 && !results[0] && !results[1]);

	message.op = FI_SUM;
	CHECK_EQ(fi_atomicmsg(node->ep, &message, FI_TAGGED), -FI_EOPNOTSUPP);
}

/* Rank 0 gives index 0 first to itself and then to rank 1, which has used it in between. */
JOB(manual, a_named_av_reuses_its_lowest_free_index, .bare = true, .preload = true,
    .weft_only = true, .node.caps = FI_TAGGED | FI_SOURCE | FI_SHARED_AV)
{
	char name[32];
	struct fi_av_attr attr = { .name = name };
	struct address mine, all[2];

	node_open_domain(node, &node->options);
	CALL(fi_close(&node->av->fid));
	QUIET_BARRIER();
	snprintf(name, sizeof(name), "job %d", job_pid(0));
	CALL(fi_av_open(node->domain, &attr, &node->av, NULL));
	node->ep = node_open_endpoint(node);
	mine = address_of(&node->ep->fid);
	node_gather(&mine, sizeof(mine), all);
	for (int holder = 0; holder < 2; holder++) {
		struct transfer *receive = NULL;

		if (!job_rank && holder)
			CALL(fi_av_remove(node->av, &(fi_addr_t){ 0 }, 1, 0));
		if (!job_rank)
			CHECK_EQ(node_insert(node, &all[holder]), 0);
		BARRIER(node);
		if (job_rank == holder)
			receive = start_receive(node, FI_ADDR_UNSPEC, SMALL, holder);
		if (job_rank)
			SEND(node, 0, SMALL, holder);
		if (receive) {
			FINISH(node, receive);
			CHECK_EQ(receive->request.completion.source, holder ? 0 : FI_ADDR_NOTAVAIL);
		}
		BARRIER(node);
	}
	node_close(node);
}

JOB(manual, a_named_av_heeds_the_limit_on_files, ALONE)
{
	char name[32];
	struct fid_av *av;

	snprintf(name, sizeof(name), "job %d", job_pid(0));
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 2 * MIB, 2 * MIB }));
	CHECK_EQ(fi_av_open(node->domain, &(struct fi_av_attr){ .name = name }, &av, NULL), -EFBIG);
}

JOB(manual, a_refresh_follows_new_pages, .weft_only = true, .node.caps = FI_RMA,
    .paths = PATH_HEAP | PATH_MEMFD)
{
	uint8_t *pages = node_buffer(node, 2 * MIB), *bytes = node_buffer(node, LARGE);
	uint8_t *start = pages + -(uintptr_t)pages % MIB;
	struct region *region = node_register(node, start, MIB, REMOTE_ACCESS);
	struct window from = window_of(0, region);
	struct request request;

	for (int round = 0; round < 2; round++) {
		if (!job_rank && round) {
			CHECK(mmap(start, MIB, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start);
			CALL(fi_mr_refresh(region->mr, &(struct iovec){ start, MIB }, 1, 0));
		}
		FILL(start, LARGE, round);
		BARRIER(node);
		if (job_rank) {
			warm_window(node, node->peer, from, 1);
			COMPLETE(node, &request,
				 post_read(node, node->peer, bytes, LARGE, from, 0, &request));
			CHECK_DATA(bytes, LARGE, round);
		}
		BARRIER(node);
	}
}

static _Atomic size_t readers;

static void *read_until_signalled(void *cq)
{
	struct fi_cq_tagged_entry entry;

	readers++;
	CHECK_EQ(fi_cq_sread(cq, &entry, 1, NULL, -1), -FI_EAGAIN);
	return NULL;
}

JOB(manual, one_signal_frees_every_reader, ALONE, .node.wait = FI_WAIT_UNSPEC)
{
	pthread_t threads[3];

	for (size_t i = 0; i < COUNT_OF(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, read_until_signalled, node->cq));
	QUIETLY_UNTIL(readers == COUNT_OF(threads));
	job_sleep(0.5);
	CALL(fi_cq_signal(node->cq));
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		CHECK(!pthread_join(threads[i], NULL));
}

JOB(manual, a_context_reports_its_attributes, ALONE)
{
	struct fi_tx_attr tx = { .iov_limit = 1000 };
	struct fi_rx_attr rx = { 0 };
	struct fid_ep *scalable, *transmit, *receive;

	CALL(fi_scalable_ep(node->domain, node->info, &scalable, NULL));
	CHECK_EQ(fi_tx_context(scalable, 0, &tx, &transmit, NULL), -FI_EINVAL);
	tx.iov_limit = 1;
	CALL(fi_tx_context(scalable, 0, &tx, &transmit, NULL));
	CALL(fi_rx_context(scalable, 0, &rx, &receive, NULL));
	CHECK(!memcmp(&tx, node->info->tx_attr, offsetof(struct fi_tx_attr, tclass)));
	CHECK_EQ(rx.caps, node->info->rx_attr->caps);
	CHECK_EQ(rx.size, node->info->rx_attr->size);
	CALL(fi_close(&transmit->fid));
	CALL(fi_close(&receive->fid));
	CALL(fi_close(&scalable->fid));
}

JOB(manual, what_cannot_be_honoured_is_refused, ALONE, .node.counters = true)
{
	uint8_t key = 1;
	struct fi_mr_attr attr = { .mr_iov = &(struct iovec){ &key, 1 },
				   .iov_count = 1,
				   .auth_key_size = 1,
				   .auth_key = &key };
	struct fid *counter = &node->counters[COUNTER_SEND]->fid;
	uint64_t flags = FI_TRANSMIT | FI_COMMIT_COMPLETE;
	struct fid_mr *mr;

	CHECK_EQ(fi_mr_regattr(node->domain, &attr, 0, &mr), -FI_EINVAL);
	CHECK_EQ(fi_control(&node->ep->fid, FI_SETOPSFLAG, &flags), -FI_EBADFLAGS);
	CHECK_EQ(fi_control(counter, FI_SETOPSFLAG, &flags), -FI_EBADFLAGS);
	CALL(fi_control(counter, FI_GETOPSFLAG, &flags));
	CHECK_EQ(flags, 0);
}
