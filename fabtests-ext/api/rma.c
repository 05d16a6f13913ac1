/* Every way to read and write a peer's region, and the ways to register one. */
#include "../harness/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#define ONE_SIDED (FI_RMA | FI_TAGGED)
#define DELIVERED .node.caps = ONE_SIDED, .node.tx_flags = FI_DELIVERY_COMPLETE
#define MARGIN 64
#define DATA 0x7654321

enum call {
	WRITE_PLAIN,
	WRITE_VECTOR,
	WRITE_MESSAGE,
	WRITE_DATA,
	WRITE_INJECT,
	WRITE_INJECT_DATA,
	READ_PLAIN,
	READ_VECTOR,
	READ_MESSAGE,
	CALLS,
};

static size_t at_most_three(size_t limit)
{
	return limit < 3 ? limit : 3;
}

/* The vectored calls cut both sides at different places, into pieces that still adjoin. */
static ssize_t post(struct node *node, enum call call, uint8_t *bytes, size_t size,
		    struct window to, void *context)
{
	size_t locals = at_most_three(node->info->tx_attr->iov_limit);
	size_t remotes = at_most_three(node->info->tx_attr->rma_iov_limit);
	struct iovec local[3];
	struct fi_rma_iov remote[3];
	struct fi_msg_rma message = {
		local, NULL, locals, node->peer, remote, remotes, context, 0
	};
	struct fid_ep *ep = node->ep;
	fi_addr_t peer = node->peer;

	for (size_t index = 0; index < locals; index++)
		local[index] =
			(struct iovec){ bytes + size / 5 * index,
					index + 1 < locals ? size / 5 : size - size / 5 * index };
	for (size_t index = 0; index < remotes; index++)
		remote[index] = (struct fi_rma_iov){ to.address + size / 3 * index,
						     index + 1 < remotes ? size / 3
									 : size - size / 3 * index,
						     to.key };
	switch (call) {
	case WRITE_PLAIN:
		return fi_write(ep, bytes, size, NULL, peer, to.address, to.key, context);
	case WRITE_VECTOR:
		return fi_writev(ep, local, NULL, locals, peer, to.address, to.key, context);
	case WRITE_MESSAGE:
		return fi_writemsg(ep, &message, FI_DELIVERY_COMPLETE);
	case WRITE_DATA:
		return fi_writedata(ep, bytes, size, NULL, DATA, peer, to.address, to.key, context);
	case WRITE_INJECT:
		return fi_inject_write(ep, bytes, size, peer, to.address, to.key);
	case WRITE_INJECT_DATA:
		return fi_inject_writedata(ep, bytes, size, DATA, peer, to.address, to.key);
	case READ_PLAIN:
		return fi_read(ep, bytes, size, NULL, peer, to.address, to.key, context);
	case READ_VECTOR:
		return fi_readv(ep, local, NULL, locals, peer, to.address, to.key, context);
	default:
		return fi_readmsg(ep, &message, 0);
	}
}

static void try_call(struct node *node, enum call call, size_t size, uint8_t *memory,
		     struct window window, uint64_t seed)
{
	bool reads = call >= READ_PLAIN,
	     injects = call == WRITE_INJECT || call == WRITE_INJECT_DATA;
	bool is_source = (job_rank == 0) != reads;
	size_t offset = MARGIN - seed % 9;
	uint8_t *bytes = memory + offset;
	struct request request = { 0 };

	memset(memory, BLANK, size + 2 * MARGIN);
	if (is_source)
		FILL(bytes, size, seed);
	BARRIER(node);
	if (job_rank == 0) {
		POST(node, post(node, call, bytes, size, window_at(window, offset), &request));
		if (injects) {
			memset(bytes, 0, size);
			POLL_UNTIL(node,
				   fi_cntr_read(node->counters[COUNTER_WRITE]) +
						   fi_cntr_read(node->counters[COUNTER_READ]) ==
					   seed + 1);
		} else {
			AWAIT(node, &request);
			CHECK_EQ(request.completion.entry.flags & (FI_RMA | FI_READ | FI_WRITE),
				 FI_RMA | (reads ? FI_READ : FI_WRITE));
		}
	} else if (call == WRITE_DATA || call == WRITE_INJECT_DATA) {
		struct fi_cq_err_entry entry = (HERE(), node_event(node).entry);

		CHECK_DATA(bytes, size, seed);
		CHECK(!entry.err && entry.data == DATA);
		CHECK_EQ(entry.flags & (FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA),
			 FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA);
	}
	BARRIER(node);
	if (!is_source) {
		CHECK_BLANK(memory, offset);
		CHECK_DATA(bytes, size, seed);
		CHECK_BLANK(bytes + size, MARGIN);
	}
}

static void try_every_call(struct node *node, bool fresh_regions)
{
	size_t room = LARGEST_EDGE + 2 * MARGIN, stride = job_slowdown() > 1 ? 4 : 1;
	uint8_t *memory = node_buffer(node, room);
	struct region *region = NULL;
	struct window window;
	uint64_t serial = 0;

	for (size_t index = 0; index < edge_size_count * CALLS; index += stride) {
		size_t size = edge_sizes[index / CALLS];
		enum call call = index % CALLS;

		if ((call == WRITE_INJECT || call == WRITE_INJECT_DATA) &&
		    size > node->info->tx_attr->inject_size)
			continue;
		if (region && fresh_regions)
			region_close(region);
		if (!region || fresh_regions) {
			region = node_register(node, memory, room, REMOTE_ACCESS);
			window = window_of(1, region);
		}
		job_note("size %zu, call %d", size, call);
		try_call(node, call, size, memory, window, serial++);
	}
	node_settle(node);
	CHECK_EQ(node->events_added - node->events_taken, 0);
}

JOB(rma, every_call, DELIVERED, .node.counters = true, .paths = ALL_PATHS)
{
	try_every_call(node, false);
}

JOB(rma, every_call_on_first_use, DELIVERED, .node.counters = true, .paths = ALL_PATHS)
{
	try_every_call(node, true);
}

JOB(rma, every_call_with_virtual_addresses_and_provider_keys, DELIVERED, .node.counters = true,
    .node.mr_mode = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED, .paths = ALL_PATHS)
{
	try_every_call(node, false);
}

/* Writes and reads back often enough to take each path. */
static void round_trips(struct node *node, struct window window, size_t size)
{
	uint8_t *bytes = node_array(node, size, 1);
	struct request request;

	for (int use = WARM_USES; use >= 0; use--) {
		FILL(bytes, size, use);
		COMPLETE(node, &request,
			 post_write(node, node->peer, bytes, size, window, FI_DELIVERY_COMPLETE,
				    &request));
		memset(bytes, 0, size);
		COMPLETE(node, &request,
			 post_read(node, node->peer, bytes, size, window, 0, &request));
		CHECK_DATA(bytes, size, use);
	}
	BARRIER(node);
}

JOB(rma, to_oneself, .ranks = 1, .node.caps = ONE_SIDED, .paths = ALL_PATHS)
{
	FOR_EACH_SIZE(size) {
		struct region *region =
			node_register(node, node_buffer(node, size), size, REMOTE_ACCESS);

		round_trips(node, region->window, size);
		CHECK_DATA(region->bytes, size, 0);
	}
}

JOB(rma, region_in_the_middle_of_a_mapping, .node.caps = ONE_SIDED, .paths = ALL_PATHS)
{
	FOR_EACH_SIZE(size) {
		size_t before = 3 * 4096 + 77;
		uint8_t *memory = node_buffer(node, before + size + 5000);

		round_trips(node,
			    window_of(!job_rank,
				      node_register(node, memory + before, size, REMOTE_ACCESS)),
			    size);
		CHECK_BLANK(memory, before);
		CHECK_DATA(memory + before, size, 0);
		CHECK_BLANK(memory + before + size, 5000);
	}
}

/* In each layout, the file at the region's own offset is not where all its bytes are. */
JOB(rma, unusual_mappings, .node.caps = ONE_SIDED)
{
	const size_t half = 64 * KIB;
	const int both = PROT_READ | PROT_WRITE;

	for (int layout = 0; layout < 5; layout++) {
		int file = memfd_create("layout", 0);
		uint8_t *bytes;
		struct region *region;

		job_note("layout %d", layout);
		CHECK(file >= 0 && !ftruncate(file, 4 * half));
		bytes = mmap(NULL, 2 * half, both, layout == 0 ? MAP_PRIVATE : MAP_SHARED, file,
			     half);
		CHECK(bytes != MAP_FAILED);
		if (layout == 1)
			CHECK(mmap(bytes + half, half, both, MAP_FIXED | MAP_SHARED, file, 0) ==
			      bytes + half);
		if (layout == 2)
			CHECK(mmap(bytes + half, half, both,
				   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == bytes + half);
		if (layout == 3)
			CHECK(mmap(bytes, 2 * half, both, MAP_FIXED | MAP_SHARED | MAP_ANONYMOUS,
				   -1, 0) == bytes);
		region = node_register(node, bytes, 2 * half, REMOTE_ACCESS);
		if (layout == 4) {
			int other = memfd_create("layout", 0);

			CHECK(other >= 0 && !ftruncate(other, 4 * half) &&
			      dup2(other, file) == file);
			close(other);
		}
		round_trips(node, window_of(!job_rank, region), 2 * half);
		CHECK_DATA(bytes, 2 * half, 0);
		region_close(region);
		munmap(bytes, 2 * half);
		close(file);
	}
}

JOB(rma, whole_address_space, .node.caps = ONE_SIDED, .paths = ALL_PATHS, .weft_only = true)
{
	struct region *region = node_register(node, NULL, UINTPTR_MAX, REMOTE_ACCESS);

	FOR_EACH_SIZE(size) {
		uint8_t *bytes = node_buffer(node, size);

		region->window.address = (uintptr_t)bytes;
		round_trips(node, window_of(!job_rank, region), size);
		CHECK_DATA(bytes, size, 0);
	}
}

JOB(rma, one_operation_on_two_regions, .node.caps = ONE_SIDED, .paths = ALL_PATHS)
{
	if (node->info->tx_attr->rma_iov_limit < 2)
		provider_lacks("remote vectors");
	FOR_EACH_SIZE(size) {
		struct region *first =
			node_register(node, node_buffer(node, size), size, REMOTE_ACCESS);
		struct region *second =
			node_register(node, node_array(node, size, 1), size, REMOTE_ACCESS);
		struct window windows[] = { window_of(!job_rank, first),
					    window_of(!job_rank, second) };
		struct iovec local = { node_array(node, size, 2), 2 * size };
		struct fi_rma_iov remote[] = { { windows[1].address, size, windows[1].key },
					       { windows[0].address, size, windows[0].key } };
		struct request request;
		struct fi_msg_rma message = { &local, NULL, 1, node->peer, remote, 2, &request, 0 };

		for (int use = WARM_USES; use >= 0; use--) {
			FILL(local.iov_base, 2 * size, use);
			COMPLETE(node, &request,
				 fi_writemsg(node->ep, &message, FI_DELIVERY_COMPLETE));
			memset(local.iov_base, 0, 2 * size);
			COMPLETE(node, &request, fi_readmsg(node->ep, &message, 0));
			CHECK_DATA(local.iov_base, 2 * size, use);
		}
		BARRIER(node);
		CHECK_DATA(second->bytes, size, 0);
		pattern_check_at(first->bytes, size, 0, size);
	}
}

static struct fid_mr *register_key(struct node *node, void *bytes, size_t size, uint64_t key)
{
	struct fid_mr *mr;

	if (node->info->domain_attr->mr_mode & (FI_MR_PROV_KEY | FI_MR_VIRT_ADDR))
		provider_lacks("application keys and offsets");
	CALL(fi_mr_reg(node->domain, bytes, size, REMOTE_ACCESS, 0, key, 0, &mr, NULL));
	CHECK_EQ(fi_mr_key(mr), key);
	return mr;
}

JOB(rma, any_application_key, .node.caps = ONE_SIDED, .paths = ALL_PATHS)
{
	static const uint64_t keys[] = { 0, 1, 1ULL << 32, 1ULL << 63, UINT64_MAX - 1 };
	struct fid_mr *regions[COUNT_OF(keys)], *duplicate;
	uint8_t *bytes = node_buffer(node, COUNT_OF(keys) * SMALL);

	for (size_t index = 0; index < COUNT_OF(keys); index++) {
		regions[index] = register_key(node, bytes + index * SMALL, SMALL, keys[index]);
		CHECK_EQ(fi_mr_reg(node->domain, bytes, 1, REMOTE_ACCESS, 0, keys[index], 0,
				   &duplicate, NULL),
			 -FI_ENOKEY);
	}
	BARRIER(node);
	for (size_t index = 0; index < COUNT_OF(keys); index++) {
		round_trips(node, (struct window){ 0, keys[index] }, SMALL);
		CHECK_DATA(bytes + index * SMALL, SMALL, 0);
		CALL(fi_close(&regions[index]->fid));
	}
}

JOB(rma, reused_key_names_the_new_memory, .node.caps = ONE_SIDED, .paths = ALL_PATHS)
{
	FOR_EACH_SIZE(size) {
		uint8_t *old = node_buffer(node, size);

		for (int round = 0; round < 3; round++) {
			uint8_t *bytes = node_buffer(node, size);
			struct fid_mr *mr = register_key(node, bytes, size, 7);

			BARRIER(node);
			round_trips(node, (struct window){ 0, 7 }, size);
			CHECK_DATA(bytes, size, 0);
			CHECK_BLANK(old, size);
			CALL(fi_close(&mr->fid));
			old = memset(bytes, BLANK, size);
		}
	}
}

JOB(rma, thousands_of_regions, .node.caps = ONE_SIDED, .paths = PATH_HEAP | PATH_MEMFD)
{
	size_t count = job_scaled(5000);
	uint64_t *words = (uint64_t *)node_buffer(node, count * sizeof(*words));
	struct window *windows = job_shared();

	for (size_t index = 0; job_rank == 1 && index < count; index++)
		windows[index] = node_register(node, &words[index], 8, REMOTE_ACCESS)->window;
	BARRIER(node);
	for (uint64_t value = 0; job_rank == 0 && value < 4 * count; value++) {
		struct window window = windows[value % count];
		struct request request;

		if (value % count < count - 1)
			POST(node, fi_inject_write(node->ep, &value, 8, node->peer, window.address,
						   window.key));
		else
			COMPLETE(node, &request,
				 post_write(node, node->peer, &value, 8, window,
					    FI_DELIVERY_COMPLETE |
						    (provider_is_weft() ? FI_FENCE : 0),
					    &request));
	}
	BARRIER(node);
	for (size_t index = 0; job_rank == 1 && index < count; index++)
		CHECK_EQ(words[index], 3 * count + index);
}

JOB(rma, pointer_to_a_shareable_region, .node.caps = ONE_SIDED, .paths = PATH_HEAP | PATH_MEMFD,
    .weft_only = true)
{
	struct region *region =
		node_register(node, node_buffer(node, LARGE + 9) + 9, LARGE, REMOTE_ACCESS);
	struct window window = window_of(!job_rank, region);
	struct fi_weft_ops *extension = node_extension(node);
	void *pointer = NULL;
	size_t length = 0;
	ssize_t result;

	EXCHANGE(node, node->peer);
	TRY_POST(node, result,
		 extension->region_pointer(node->ep, node->peer, window.key, &pointer, &length));
	if (!memory_is_shareable || !node_stats(node).shm_links) {
		CHECK_EQ(result, -FI_EOPNOTSUPP);
		return;
	}
	CHECK(!result && length == LARGE);
	FILL(pointer, LARGE, job_rank);
	BARRIER(node);
	CHECK_DATA(region->bytes, LARGE, !job_rank);
	TRY_POST(node, result,
		 extension->region_pointer(node->ep, node->peer, 1, &pointer, &length));
	CHECK_EQ(result, -FI_ENOKEY);
}
