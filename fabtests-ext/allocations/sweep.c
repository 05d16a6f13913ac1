/*
 * Runs an endpoint's whole life once for each allocation that it makes, and refuses that one.
 * A call may fail and is then repeated. An operation must end, with the right data or an error.
 */
#include "../harness/harness.h"
#include "refusal.h"

#include <rdma/fi_trigger.h>
#include <stdio.h>

#define SWEEP                                                                                      \
	.bare = true, .preload = true, .weft_only = true, .seconds = 120,                          \
	.setting = "FI_PROVIDER_PATH=" WRAPPED_PROVIDER,                                           \
	.node.caps = WORKOUT_CAPS | FI_MULTI_RECV | FI_TRIGGER

/* Enough to outgrow a first ring and the first slab of each pool. */
#define BURST 150
#define IN_PIECES (60 * KIB)
#define KEY 1
/* Fewer would mean that the provider allocates in a way that is not wrapped. */
#define LEAST_ALLOCATIONS 30

/* Shared by both ranks. */
struct life {
	atomic_long refusals;
	atomic_bool failed;  /* an error completion has been read */
	atomic_bool overrun; /* so completions may be missing */
};

/* Counting afresh in each phase keeps an allocation's number from moving with earlier races. */
static struct plan {
	int victim;
	int phase;
	long granted, refused;
} plan;

static int phases_begun;
static struct life *life;
static struct fid_mr *region;
static uint8_t *target;

static void begin_phase(void)
{
	if (phases_begun++ == plan.phase && job_rank == plan.victim)
		refusal_plan(plan.granted, plan.refused, &life->refusals);
	else if (!life->refusals)
		refusal_stop();
}

static bool is_shortage(ssize_t result)
{
	/* libfabric turns any error of a provider's fi_getinfo into the last. */
	return life->refusals &&
	       (result == -FI_ENOMEM || result == -FI_EAGAIN || result == -FI_ENODATA);
}

#define INSIST(call)                                                                               \
	do {                                                                                       \
		ssize_t result_;                                                                   \
		QUIETLY_UNTIL(!is_shortage(result_ = (call)));                                     \
		node_check(result_, #call);                                                        \
	} while (0)

static int insert(struct node *node, const struct address *address, fi_addr_t *inserted)
{
	int count = fi_av_insert(node->av, address->bytes, 1, inserted, 0, NULL);

	return count == 1 ? 0 : count ?: -FI_ENOMEM;
}

static void open_node(struct node *node)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_FD };
	struct fid_cntr **counter = &node->counters[COUNTER_SEND];
	struct fi_info *hints = node_hints(&node->options);
	struct address mine, all[2];

	INSIST(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &node->info));
	fi_freeinfo(hints);
	CHECK(node->info->fabric_attr->name && node->info->domain_attr->name);
	INSIST(fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	INSIST(fi_domain(node->fabric, node->info, &node->domain, NULL));
	INSIST(fi_av_open(node->domain, &(struct fi_av_attr){ 0 }, &node->av, NULL));
	INSIST(fi_cq_open(node->domain, &queue, &node->cq, NULL));
	INSIST(fi_cntr_open(node->domain, &(struct fi_cntr_attr){ 0 }, counter, NULL));
	INSIST(fi_endpoint(node->domain, node->info, &node->ep, NULL));
	INSIST(fi_ep_bind(node->ep, &node->av->fid, 0));
	INSIST(fi_ep_bind(node->ep, &node->cq->fid, FI_TRANSMIT | FI_RECV));
	INSIST(fi_enable(node->ep));
	target = node_buffer(node, LARGE);
	INSIST(fi_mr_reg(node->domain, target, LARGE, REMOTE_ACCESS, 0, KEY, 0, &region, NULL));
	mine = address_of(&node->ep->fid);
	node_gather(&mine, sizeof(mine), all);
	for (int rank = 0; rank < 2; rank++)
		INSIST(insert(node, &all[rank], &node->peers[rank]));
	node->peer = node->peers[!job_rank];
}

static ssize_t write_event(struct fid_eq *eq)
{
	ssize_t size = fi_eq_write(eq, FI_NOTIFY, &(struct fi_eq_entry){ 0 },
				   sizeof(struct fi_eq_entry), 0);

	return size < 0 ? size : 0;
}

/* The objects that the traffic does not need. */
static void open_and_close_the_rest(struct node *node)
{
	struct fid_cntr *counter = node->counters[COUNTER_SEND];
	struct fi_deferred_work work = { .threshold = UINT32_MAX,
					 .triggering_cntr = counter,
					 .op_type = FI_OP_CNTR_ADD,
					 .op.cntr = &(struct fi_op_cntr){ counter, 1 } };
	struct fid_stx *shared;
	struct fid_ep *alias = NULL;
	struct fid_eq *eq;
	struct fid_av *av;
	char name[32];

	snprintf(name, sizeof(name), "rank %d", job_pid(job_rank));
	INSIST(fi_av_open(node->domain, &(struct fi_av_attr){ .name = name }, &av, NULL));
	INSIST(fi_eq_open(node->fabric, &(struct fi_eq_attr){ .flags = FI_WRITE }, &eq, NULL));
	INSIST(write_event(eq));
	INSIST(fi_stx_context(node->domain, node->info->tx_attr, &shared, NULL));
	INSIST(fi_ep_alias(node->ep, &alias, FI_TRANSMIT));
	INSIST(fi_control(&node->domain->fid, FI_QUEUE_WORK, &work));
	CALL(fi_control(&node->domain->fid, FI_CANCEL_WORK, &work));
	CALL(fi_close(&alias->fid));
	CALL(fi_close(&shared->fid));
	CALL(fi_close(&eq->fid));
	CALL(fi_close(&av->fid));
}

static bool succeeded(const struct completion *completion)
{
	int error = completion->entry.err;

	if (!error)
		return true;
	CHECK_THAT(life->refusals, "%s (%s), though nothing was refused", fi_strerror(error),
		   completion->text);
	if (error == FI_EOVERRUN)
		life->overrun = true;
	life->failed = true;
	return false;
}

/* Takes the completions that belong to no request. Returns how many of them were successes. */
static size_t take_events(struct node *node)
{
	size_t successes = 0;

	while (node->events_taken < node->events_added) {
		struct completion completion = node_event(node);

		successes += succeeded(&completion);
	}
	return successes;
}

/* A post to a peer that is known to be lost may give the error itself. */
#define OFFER(node, request, call)                                                                 \
	do {                                                                                       \
		ssize_t result_;                                                                   \
		POLL_UNTIL(node, (result_ = (call)) != -FI_EAGAIN && !is_shortage(result_));       \
		if (result_) {                                                                     \
			(request)->completion.entry.err = (int)-result_;                           \
			(request)->done = true;                                                    \
		}                                                                                  \
	} while (0)

/* Returns whether it succeeded. A receive need not end once its sender may have failed. */
static bool await_end(struct node *node, struct request *request, bool is_receive)
{
	POLL_UNTIL(node, request->done || (take_events(node), life->overrun) ||
				 (is_receive && life->failed));
	return request->done && succeeded(&request->completion);
}

static struct transfer *new_transfers(struct node *node, size_t count, size_t size, uint64_t tag)
{
	struct transfer *transfers = node_array(node, count, sizeof(*transfers));

	for (size_t i = 0; i < count; i++)
		transfers[i] = (struct transfer){ .bytes = node_array(node, size + 1, 1),
						  .size = size,
						  .tag = tag + i };
	return transfers;
}

/* Receives are posted last first, so that each has to search. */
static void offer_all(struct node *node, struct transfer *transfers, size_t count, uint64_t flags)
{
	for (size_t i = 0; i < count; i++) {
		struct transfer *next = &transfers[job_rank ? count - 1 - i : i];

		if (job_rank == 0)
			FILL(next->bytes, next->size, next->tag);
		OFFER(node, &next->request,
		      (job_rank ? post_receive : post_tagged)(node, node->peer, next->bytes,
							      next->size, next->tag, flags,
							      &next->request));
	}
}

static void await_all(struct node *node, struct transfer *transfers, size_t count)
{
	for (struct transfer *next = transfers; next < transfers + count; next++)
		if (await_end(node, &next->request, job_rank))
			CHECK_DATA(next->bytes, next->size, next->tag);
}

/* Rank 0 sends, and the rank `first` posts before the other. */
static void send_messages(struct node *node, size_t count, size_t size, int first, uint64_t flags)
{
	struct transfer *transfers = new_transfers(node, count, size, size * BURST);

	for (int turn = 0; turn < 2; turn++) {
		if (job_rank == (first ^ turn))
			offer_all(node, transfers, count, job_rank ? 0 : flags);
		BARRIER(node);
	}
	await_all(node, transfers, count);
}

static void send_expected(struct node *node, size_t size)
{
	send_messages(node, 2, size, 1, 0);
}

static void send_unexpected(struct node *node, size_t size)
{
	send_messages(node, 2, size, 0, FI_REMOTE_CQ_DATA);
}

static void send_burst(struct node *node, size_t size)
{
	send_messages(node, size <= MEDIUM ? BURST : 8, size, 0, size == SMALL ? FI_INJECT : 0);
}

static void cancel_receives(struct node *node, size_t size)
{
	size_t count = job_rank == 1 && size == SMALL ? BURST / 4 : 0;
	struct transfer *transfers = new_transfers(node, BURST, 0, 0);

	offer_all(node, transfers, count, 0);
	for (struct transfer *next = transfers; next < transfers + count; next++) {
		fi_cancel(&node->ep->fid, &next->request);
		POLL_UNTIL(node, next->request.done || (take_events(node), life->overrun));
		if (next->request.done && next->request.completion.entry.err != FI_ECANCELED)
			CHECK(!succeeded(&next->request.completion));
	}
}

/* Rank 0 sends when a counter says so, into a buffer that could take several messages. */
static void trigger_into_shared_buffer(struct node *node, size_t size)
{
	struct fid_cntr *counter = node->counters[COUNTER_SEND];
	struct transfer *transfer = new_transfers(node, 1, size, 0);
	struct request *request = &transfer->request;
	struct fi_msg message = { .msg_iov = &(struct iovec){ transfer->bytes, size },
				  .iov_count = 1,
				  .addr = node->peer,
				  .context = request };

	if (job_rank == 0) {
		FILL(transfer->bytes, size, 0);
		*(struct fi_triggered_context *)request = (struct fi_triggered_context){
			FI_TRIGGER_THRESHOLD,
			.trigger.threshold = { counter, fi_cntr_read(counter) + 1 }
		};
		OFFER(node, request, fi_sendmsg(node->ep, &message, FI_TRIGGER));
		CALL(fi_cntr_add(counter, 1));
	} else {
		OFFER(node, request, fi_recvmsg(node->ep, &message, FI_MULTI_RECV));
	}
	await_all(node, transfer, 1);
}

#define ENDS_WELL(node, request, call)                                                             \
	({                                                                                         \
		OFFER(node, request, call);                                                        \
		await_end(node, request, false);                                                   \
	})

static bool access_once(struct node *node, uint8_t *bytes, size_t size, uint64_t seed)
{
	struct request *requests = node_array(node, 3, sizeof(*requests));
	const struct window to = { 0, KEY };
	uint64_t *words = node_array(node, 2, sizeof(*words));
	const struct fi_ioc halves[] = { { words, 1 }, { (uint32_t *)words + 1, 1 } };

	FILL(bytes, size, seed);
	if (!ENDS_WELL(node, &requests[0],
		       post_write(node, node->peer, bytes, size, to, FI_DELIVERY_COMPLETE,
				  &requests[0])) ||
	    !ENDS_WELL(node, &requests[1],
		       fi_compare_atomicv(node->ep, halves, NULL, 2, halves, NULL, 2,
					  &(struct fi_ioc){ &words[1], 2 }, NULL, 1, node->peer, 0,
					  KEY, FI_UINT32, FI_CSWAP, &requests[1])))
		return false;
	CHECK_DATA(&words[1], sizeof(*words), seed);
	memset(bytes, 0, size);
	if (!ENDS_WELL(node, &requests[2],
		       post_read(node, node->peer, bytes, size, to, 0, &requests[2])))
		return false;
	CHECK_DATA(bytes, size, seed);
	return true;
}

/* The small accesses are repeated until the provider has switched to its fastest path. */
static void access_region(struct node *node, size_t size)
{
	uint8_t *bytes = node_array(node, size, 1);

	for (int use = size == MEDIUM ? WARM_USES / 2 : 1; job_rank == 0 && use > 0; use--)
		if (!access_once(node, bytes, size, size + use))
			return;
}

static void write_with_data(struct node *node, size_t size)
{
	struct transfer *transfer = new_transfers(node, 1, size, 0);

	FILL(transfer->bytes, size, size);
	if (job_rank == 0) {
		ENDS_WELL(node, &transfer->request,
			  post_write(node, node->peer, transfer->bytes, size,
				     (struct window){ 0, KEY }, FI_REMOTE_CQ_DATA,
				     &transfer->request));
		return;
	}
	POLL_UNTIL(node, take_events(node) || life->failed);
	if (!life->failed)
		CHECK_DATA(target, size, size);
}

/* Collective. Stops after the first step in which an error was reported. */
static void communicate(struct node *node)
{
	static void (*const steps[])(struct node * node, size_t size) = {
		send_expected, send_unexpected, send_burst,      trigger_into_shared_buffer,
		access_region, write_with_data, cancel_receives,
	};
	static const size_t sizes[] = { SMALL, MEDIUM, IN_PIECES, LARGE };
	bool failed = false;

	for (size_t i = 0; !failed && i < COUNT_OF(steps) * COUNT_OF(sizes); i++) {
		begin_phase();
		steps[i / COUNT_OF(sizes)](node, sizes[i % COUNT_OF(sizes)]);
		take_events(node);
		BARRIER(node);
		failed = life->failed;
		QUIET_BARRIER();
	}
}

/* A link that a shortage has ended returns when its address is inserted again. */
static void recover(struct node *node)
{
	refusal_stop();
	node_settle(node);
	BARRIER(node);
	CALL(fi_av_remove(node->av, node->peers, 2, 0));
	node_join(node);
	EXCHANGE(node, node->peer);
	BARRIER(node);
}

/* Returns whether the life reached the allocation that was to be refused. */
static bool live(const struct node_options *options)
{
	struct node node = { .options = *options };
	size_t descriptors = usage_descriptors();

	life = life ? life + 1 : job_shared();
	phases_begun = 0;
	begin_phase();
	open_node(&node);
	open_and_close_the_rest(&node);
	communicate(&node);
	if (life->failed)
		recover(&node);
	else
		begin_phase();
	node_close_endpoint(&node);
	CALL(fi_close(&region->fid));
	node_close(&node);
	refusal_stop();
	CHECK_EQ(usage_descriptors(), descriptors);
	QUIET_BARRIER();
	return life->refusals;
}

static void sweep(const struct node *node, long refused)
{
	for (int victim = 0; victim < 2; victim++) {
		long allocations = 0;

		plan = (struct plan){ .victim = victim, .refused = refused };
		do {
			for (plan.granted = 0; live(&node->options); plan.granted++)
				allocations++;
		} while (++plan.phase < phases_begun);
		CHECK_THAT(allocations >= LEAST_ALLOCATIONS, "only %ld allocations were seen",
			   allocations);
	}
}

JOB(allocations, each_refused_alone, SWEEP, .paths = PATH_NO_CMA | PATH_MEMFD)
{
	sweep(node, 1);
}

/* Then the retry, or the report of the error, finds no memory either. */
JOB(allocations, each_refused_with_the_next_two, SWEEP, .paths = PATH_MEMFD)
{
	sweep(node, 3);
}
