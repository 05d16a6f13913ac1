/* Progress: what must advance while a process makes no call, or only a particular one. */
#include "../harness/harness.h"

#define EVERYTHING (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC)

enum access {
	WRITE,
	READ,
	FETCH_ADD,
	ACCESSES,
};

/* Returns once the access has completed. The region holds the pattern of seed 1 throughout. */
static void access_region(struct node *node, enum access access, struct window to, uint8_t *bytes,
			  size_t size)
{
	static const uint64_t zero;
	struct request request;

	memset(bytes, 0, size);
	if (access == WRITE) {
		FILL(bytes, size, 1);
		COMPLETE(node, &request,
			 post_write(node, node->peers[0], bytes, size, to, FI_DELIVERY_COMPLETE,
				    &request));
	} else if (access == READ) {
		COMPLETE(node, &request,
			 post_read(node, node->peers[0], bytes, size, to, 0, &request));
		CHECK_DATA(bytes, size, 1);
	} else {
		COMPLETE(node, &request,
			 fi_fetch_atomic(node->ep, &zero, 1, NULL, bytes, NULL, node->peers[0],
					 to.address, to.key, FI_UINT64, FI_SUM, &request));
		CHECK_DATA(bytes, 8, 1);
	}
}

/* Each initiator makes its first contact with a different kind of access. */
JOB(progress, one_sided_while_the_target_computes, .ranks = 1 + ACCESSES, .node.caps = EVERYTHING,
    .paths = ALL_PATHS, .weft_only = true)
{
	uint8_t *bytes = node_buffer(node, LARGE);
	struct window to;

	FILL(bytes, LARGE, 1);
	to = window_of(0, node_register(node, bytes, LARGE, REMOTE_ACCESS));
	for (int use = 0; job_rank && use < WARM_USES / 3; use++)
		FOR_EACH_SIZE(size)
			access_region(node, (job_rank + use) % ACCESSES, to, bytes, size);
	QUIET_BARRIER();
}

/* The target leaves the provider at random moments, which must never strand a request. */
JOB(progress, one_sided_while_the_target_comes_and_goes, .node.caps = EVERYTHING, .weft_only = true)
{
	uint64_t *word = memset(node_buffer(node, 8), 0, 8), random = random_seed() + job_rank;
	struct window to = window_of(1, node_register(node, word, 8, REMOTE_ACCESS));
	_Atomic uint64_t *finished = job_shared();
	struct request request;

	for (uint64_t round = 0, one = 1, old; round < job_scaled(300); round++) {
		for (size_t polls = random_below(&random, 300); polls--;)
			node_poll(node);
		if (job_rank == 0) {
			COMPLETE(node, &request,
				 fi_fetch_atomic(node->ep, &one, 1, NULL, &old, NULL, node->peer,
						 to.address, to.key, FI_UINT64, FI_SUM, &request));
			CHECK_EQ(old, round);
			*finished = round + 1;
		}
		QUIETLY_UNTIL(*finished > round);
	}
}

/* OpenSHMEM's pattern: the target spins on its memory, and the initiator never polls either. */
JOB(progress, automatic_delivers_injected_writes, .node.caps = EVERYTHING,
    .node.progress = FI_PROGRESS_AUTO, .paths = ALL_PATHS)
{
	_Atomic uint64_t *flag = memset(node_buffer(node, 8), 0, 8);
	struct window to =
		window_of(!job_rank, node_register(node, (void *)flag, 8, REMOTE_ACCESS));

	for (uint64_t round = 1; round <= job_scaled(100); round++) {
		if (job_rank == 1)
			QUIETLY_UNTIL(*flag >= round);
		POST(node, fi_inject_write(node->ep, &round, 8, node->peer, to.address, to.key));
		QUIETLY_UNTIL(*flag >= round);
	}
}

/* Every 4 KiB of the message has arrived, as seen with no call to the provider. */
__attribute__((no_sanitize("thread"))) static bool has_arrived(const struct transfer *transfer)
{
	const volatile uint8_t *bytes = transfer->bytes;
	uint8_t expected[8];

	for (size_t end = transfer->size; end >= 8; end = end > 4096 ? end - 4096 : 0) {
		pattern_fill_at(expected, 8, transfer->tag, end - 8);
		for (size_t index = 0; index < 8; index++)
			if (bytes[end - 8 + index] != expected[index])
				return false;
	}
	return true;
}

JOB(progress, automatic_advances_messages_at_both_ends, .node.progress = FI_PROGRESS_AUTO,
    .paths = MESSAGE_PATHS)
{
	static const size_t sizes[] = { SMALL, MEDIUM, LARGE, 5 * MIB };

	for (size_t index = 0; index < 2 * COUNT_OF(sizes); index++) {
		size_t size = sizes[index / 2];
		struct transfer *transfer;

		job_note("size %zu, rank %zu first", size, index % 2);
		if (index % 2 != (size_t)job_rank)
			QUIET_BARRIER();
		transfer = (job_rank ? start_receive : start_send)(node, node->peer, size, index);
		if (index % 2 == (size_t)job_rank)
			QUIET_BARRIER();
		if (job_rank == 1)
			QUIETLY_UNTIL(has_arrived(transfer));
		QUIET_BARRIER();
		if (job_rank == 1)
			FINISH(node, transfer);
		else
			AWAIT(node, &transfer->request);
	}
}

JOB(progress, automatic_drains_a_backlog, .node.progress = FI_PROGRESS_AUTO, .paths = MESSAGE_PATHS)
{
	size_t count = 2 + job_scaled(600);
	struct transfer **transfers = node_array(node, count, sizeof(*transfers));

	for (size_t index = 0; index < count; index++)
		transfers[index] =
			(job_rank ? start_receive : start_send)(node, node->peer, MEDIUM, index);
	if (job_rank == 1)
		QUIETLY_UNTIL(has_arrived(transfers[count - 1]));
	QUIET_BARRIER();
	for (size_t index = 0; index < count; index++)
		if (job_rank == 1)
			FINISH(node, transfers[index]);
		else
			AWAIT(node, &transfers[index]->request);
}

JOB(progress, an_empty_read_or_a_counter_drives_it, .node.counters = true,
    .node.progress = FI_PROGRESS_MANUAL, .paths = MESSAGE_PATHS)
{
	struct fid_cntr *counter = node->counters[COUNTER_WRITE];
	atomic_int *arrived = job_shared();

	for (int call = 0; call < 3; call++) {
		struct transfer *transfer =
			(job_rank ? start_receive : start_send)(node, node->peer, LARGE, call);

		for (unsigned idle = (HERE(), 0); *arrived <= call; idle = job_relax(idle)) {
			if (call == 0)
				fi_cq_read(node->cq, NULL, 0);
			else if (call == 1)
				fi_cntr_read(
					node->counters[job_rank ? COUNTER_RECV : COUNTER_SEND]);
			else
				fi_cntr_readerr(counter);
			if (job_rank == 1 && has_arrived(transfer))
				*arrived = call + 1;
		}
		AWAIT(node, &transfer->request);
	}
}

/* OpenSHMEM answers -FI_EAGAIN by calling only fi_cq_readerr. */
JOB(progress, retrying_with_only_the_error_queue, .node.caps = EVERYTHING, .weft_only = true)
{
	uint64_t *sum = memset(node_buffer(node, 8), 0, 8), one = 1, count = job_scaled(50000);
	struct window to = window_of(!job_rank, node_register(node, sum, 8, REMOTE_ACCESS));
	struct fi_cq_err_entry error = { 0 };
	ssize_t result;

	for (uint64_t index = 0; index < count; index++) {
		QUIETLY_UNTIL((result = fi_inject_atomic(node->ep, &one, 1, node->peer, to.address,
							 to.key, FI_UINT64, FI_SUM)) !=
				      -FI_EAGAIN ||
			      fi_cq_readerr(node->cq, &error, 0) != -FI_EAGAIN);
		CHECK_EQ(result, 0);
	}
	POLL_UNTIL(node, __atomic_load_n(sum, __ATOMIC_RELAXED) == count);
}

JOB(progress, unmatched_messages_block_nothing, .node.caps = EVERYTHING, .paths = MESSAGE_PATHS)
{
	struct window to =
		window_of(!job_rank, node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS));
	struct transfer *stuck[] = { start_send(node, node->peer, LARGE, 1),
				     start_send_with(node, node->peer, MEDIUM, 2,
						     FI_DELIVERY_COMPLETE) };

	EXCHANGE(node, node->peer);
	warm_window(node, node->peer, to, 8);
	BARRIER(node);
	RECEIVE(node, node->peer, MEDIUM, 2);
	RECEIVE(node, node->peer, LARGE, 1);
	AWAIT(node, &stuck[0]->request);
	AWAIT(node, &stuck[1]->request);
}
