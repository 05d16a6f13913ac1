/* A wrong key, a closed region, a bad range or a missing right: an error, and no byte changed. */
#include "../harness/harness.h"

#define PROTECTED .node.caps = FI_RMA | FI_ATOMIC | FI_TAGGED, .paths = ALL_PATHS
#define MARGIN (8 * KIB)

enum operation {
	WRITE,
	WRITE_DATA,
	INJECT,
	READ,
	ADD,
	FETCH_ADD,
	SWAP,
	ATOMIC_READ,
	OPERATIONS,
};

#define ALL_OPERATIONS ((1U << OPERATIONS) - 1)
#define NEED_NO_WRITE (1U << READ | 1U << ATOMIC_READ)
#define NEED_NO_READ (1U << WRITE | 1U << WRITE_DATA | 1U << INJECT | 1U << ADD)

/* Each rank has one. Rank 0 aims at rank 1's, and uses its own memory as local buffers. */
struct target {
	uint8_t *memory;
	size_t size;
	struct region *region;
	struct window window;
};

/* Small operations cover the last bytes of the range, which a bad range puts out of bounds. */
static ssize_t post(struct node *node, enum operation operation, const struct target *target,
		    struct window to, void *context)
{
	static const uint8_t ones[SMALL] = { 1, 1, 1, 1, 1, 1, 1, 1 };
	uint8_t *local = target->memory;
	uint64_t last = to.address + target->size - SMALL;

	switch (operation) {
	case WRITE:
	case WRITE_DATA:
		return post_write(node, node->peer, local, target->size, to,
				  operation == WRITE ? FI_DELIVERY_COMPLETE : FI_REMOTE_CQ_DATA,
				  context);
	case INJECT:
		return fi_inject_write(node->ep, ones, SMALL, node->peer, last, to.key);
	case READ:
		return post_read(node, node->peer, local, target->size, to, 0, context);
	case ADD:
		return fi_atomic(node->ep, ones, SMALL, NULL, node->peer, last, to.key, FI_UINT8,
				 FI_SUM, context);
	case SWAP:
		return fi_compare_atomic(node->ep, ones, SMALL, NULL, ones, NULL, local, NULL,
					 node->peer, last, to.key, FI_UINT8, FI_CSWAP_NE, context);
	default:
		return fi_fetch_atomic(node->ep, ones, SMALL, NULL, local, NULL, node->peer, last,
				       to.key, FI_UINT8,
				       operation == FETCH_ADD ? FI_SUM : FI_ATOMIC_READ, context);
	}
}

/* With `warm`, uses the region in a way that it allows until the provider takes its fast path. */
static struct target open_target(struct node *node, size_t size, uint64_t access, bool warm)
{
	struct target target = { node_buffer(node, size + 2 * MARGIN), size, NULL, { 0 } };
	struct request request;

	target.region = node_register(node, target.memory + MARGIN, size, access);
	target.window = window_of(1, target.region);
	for (int use = 0; warm && job_rank == 0 && use < WARM_USES; use++)
		COMPLETE(node, &request,
			 post(node, access & FI_REMOTE_READ ? READ : WRITE, &target, target.window,
			      &request));
	BARRIER(node);
	if (job_rank == 0)
		FILL(target.memory, size, 1);
	return target;
}

static void expect_refusal(struct node *node, const struct target *target, struct window window,
			   unsigned operations, int error)
{
	for (enum operation operation = 0; job_rank == 0 && operation < OPERATIONS; operation++) {
		struct request request = { 0 };

		if (!(operations & 1U << operation))
			continue;
		job_note("size %zu, operation %d, address %#lx", target->size, operation,
			 window.address);
		POST(node, post(node, operation, target, window, &request));
		if (operation == INJECT) {
			request.completion = (HERE(), node_event(node));
			request.done = true;
		}
		AWAIT_ERROR(node, &request, provider_is_weft() ? error : ANY_ERROR);
		CHECK(*request.completion.text);
		CHECK_DATA(target->memory, target->size, 1);
	}
	BARRIER(node);
	if (job_rank == 1) {
		CHECK_BLANK(target->memory, target->size + 2 * MARGIN);
		CHECK_EQ(node->events_added, 0);
	}
	BARRIER(node);
}

static void on_every_path(struct node *node, uint64_t access,
			  void (*misuse)(struct node *, struct target *))
{
	for (int warm = 0; warm < 2; warm++)
		FOR_EACH_SIZE(size) {
			struct target target = open_target(node, size, access, warm);

			misuse(node, &target);
		}
	EXCHANGE(node, node->peer);
}

static void use_wrong_key(struct node *node, struct target *target)
{
	static const uint64_t flips[] = { 1 << 12, 1ULL << 32, 1ULL << 63 };

	for (size_t index = 0; index < COUNT_OF(flips); index++)
		expect_refusal(node, target,
			       (struct window){ target->window.address,
						target->window.key ^ flips[index] },
			       ALL_OPERATIONS, FI_ENOKEY);
}

JOB(protection, wrong_key, PROTECTED)
{
	on_every_path(node, REMOTE_ACCESS, use_wrong_key);
}

static void use_closed_region(struct node *node, struct target *target)
{
	region_close(target->region);
	QUIET_BARRIER();
	expect_refusal(node, target, target->window, ALL_OPERATIONS, FI_ENOKEY);
}

JOB(protection, closed_region, PROTECTED)
{
	on_every_path(node, REMOTE_ACCESS, use_closed_region);
}

static void use_bad_ranges(struct node *node, struct target *target)
{
	struct window window = target->window;
	uint64_t offsets[] = { 1,
			       target->size,
			       1ULL << 32,
			       1ULL << 63,
			       -target->size + 1, /* the end wraps round to the first byte */
			       -window.address - target->size };

	for (size_t index = 0; index < COUNT_OF(offsets); index++)
		expect_refusal(node, target, window_at(window, offsets[index]), ALL_OPERATIONS,
			       FI_EACCES);
}

JOB(protection, out_of_bounds, PROTECTED)
{
	on_every_path(node, REMOTE_ACCESS, use_bad_ranges);
}

JOB(protection, out_of_bounds_with_virtual_addresses, PROTECTED,
    .node.mr_mode = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED)
{
	on_every_path(node, REMOTE_ACCESS, use_bad_ranges);
}

static void write_without_right(struct node *node, struct target *target)
{
	expect_refusal(node, target, target->window, ALL_OPERATIONS & ~NEED_NO_WRITE, FI_EACCES);
}

static void read_without_right(struct node *node, struct target *target)
{
	expect_refusal(node, target, target->window, ALL_OPERATIONS & ~NEED_NO_READ, FI_EACCES);
}

JOB(protection, missing_right, PROTECTED)
{
	struct target local_only =
		open_target(node, SMALL, FI_READ | FI_WRITE | FI_SEND | FI_RECV, false);

	expect_refusal(node, &local_only, local_only.window, ALL_OPERATIONS, ANY_ERROR);
	on_every_path(node, FI_REMOTE_READ, write_without_right);
	on_every_path(node, FI_REMOTE_WRITE, read_without_right);
}

static void use_one_bad_piece(struct node *node, struct target *target)
{
	struct window window = target->window;
	size_t half = target->size / 2;
	struct iovec local = { target->memory, 2 * half };
	struct fi_rma_iov remote[] = { { window.address, half, window.key },
				       { window.address + target->size, half, window.key } };
	struct request request = { 0 };
	struct fi_msg_rma message = { &local, NULL, 1, node->peer, remote, 2, &request, 0 };

	if (job_rank == 0) {
		POST(node, fi_writemsg(node->ep, &message, 0));
		AWAIT_ERROR(node, &request, FI_EACCES);
	}
	expect_refusal(node, target, window, 0, 0);
}

JOB(protection, one_bad_piece_refuses_the_whole_vector, PROTECTED, .weft_only = true)
{
	on_every_path(node, REMOTE_ACCESS, use_one_bad_piece);
}

JOB(protection, an_error_fails_only_its_own_operation, PROTECTED, .node.counters = true,
    .node.selective = true)
{
	size_t count = job_scaled(3000) / 3 * 3;
	uint64_t *words = (uint64_t *)node_buffer(node, count * sizeof(*words));
	struct request *requests = node_array(node, count, sizeof(*requests));
	struct window window =
		window_of(1, node_register(node, words, count * sizeof(*words), REMOTE_ACCESS));
	struct fid_cntr *writes = node->counters[COUNTER_WRITE];

	for (size_t index = 0; job_rank == 0 && index < count; index++) {
		words[index] = index;
		POST(node, fi_write(node->ep, &words[index], 8, NULL, node->peer,
				    window.address + 8 * index, window.key + (index % 3 == 1),
				    &requests[index]));
	}
	if (job_rank == 0) {
		POLL_UNTIL(node, fi_cntr_read(writes) + fi_cntr_readerr(writes) >= count);
		CHECK_EQ(fi_cntr_readerr(writes), count / 3);
		node_settle(node);
	}
	BARRIER(node);
	for (size_t index = 0; index < count; index++)
		if (job_rank == 0)
			CHECK_EQ(requests[index].done && requests[index].completion.entry.err,
				 index % 3 == 1);
		else if (index % 3 == 1)
			CHECK_BLANK(&words[index], 8);
		else
			CHECK_EQ(words[index], index);
}
