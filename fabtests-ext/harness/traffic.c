/* Posts and checks whole transfers. */
#include "traffic.h"

#include <string.h>

#define EXCHANGE_TAG 0x7e57000

const size_t edge_sizes[] = {
	0,     1,     7,     8,     32,     33,     39,     40,           41,    48,    49,
	56,    57,    64,    104,   105,    255,    256,    257,          1024,  4095,  4096,
	4097,  8191,  8192,  8193,  16383,  16384,  16385,  32768,        32769, 65264, 65265,
	65281, 65535, 65536, 65537, 131072, 131073, 262144, LARGEST_EDGE,
};
const size_t edge_size_count = COUNT_OF(edge_sizes);

size_t next_size(size_t size)
{
	size = !size ? SMALL : size == SMALL ? MEDIUM : size == MEDIUM ? LARGE : 0;
	if (size)
		job_note("size %zu", size);
	return size;
}

static ssize_t post_message(struct node *node, bool sends, fi_addr_t peer, struct iovec vector,
			    uint64_t tag, uint64_t flags, void *context)
{
	struct fi_msg_tagged message = { .msg_iov = &vector,
					 .iov_count = 1,
					 .addr = peer,
					 .tag = tag,
					 .context = context,
					 .data = POSTED_DATA };

	return sends ? fi_tsendmsg(node->ep, &message, flags)
		     : fi_trecvmsg(node->ep, &message, flags);
}

ssize_t post_tagged(struct node *node, fi_addr_t peer, void *bytes, size_t size, uint64_t tag,
		    uint64_t flags, void *context)
{
	return post_message(node, true, peer, (struct iovec){ bytes, size }, tag, flags, context);
}

ssize_t post_receive(struct node *node, fi_addr_t peer, void *bytes, size_t size, uint64_t tag,
		     uint64_t flags, void *context)
{
	return post_message(node, false, peer, (struct iovec){ bytes, size }, tag, flags, context);
}

static ssize_t post_rma(struct node *node, bool writes, fi_addr_t peer, struct iovec vector,
			struct window window, uint64_t flags, void *context)
{
	struct fi_rma_iov target = { window.address, vector.iov_len, window.key };
	struct fi_msg_rma message = { .msg_iov = &vector,
				      .iov_count = 1,
				      .addr = peer,
				      .rma_iov = &target,
				      .rma_iov_count = 1,
				      .context = context,
				      .data = POSTED_DATA };

	return writes ? fi_writemsg(node->ep, &message, flags)
		      : fi_readmsg(node->ep, &message, flags);
}

ssize_t post_write(struct node *node, fi_addr_t peer, void *bytes, size_t size,
		   struct window window, uint64_t flags, void *context)
{
	return post_rma(node, true, peer, (struct iovec){ bytes, size }, window, flags, context);
}

ssize_t post_read(struct node *node, fi_addr_t peer, void *bytes, size_t size, struct window window,
		  uint64_t flags, void *context)
{
	return post_rma(node, false, peer, (struct iovec){ bytes, size }, window, flags, context);
}

static struct transfer *new_transfer(struct node *node, size_t size, uint64_t tag)
{
	struct transfer *transfer = node_array(node, 1, sizeof(*transfer));

	transfer->bytes = node_buffer(node, size + 1);
	transfer->size = size;
	transfer->tag = tag;
	return transfer;
}

static void post_transfer(struct node *node, bool sends, fi_addr_t peer, struct transfer *transfer,
			  uint64_t flags)
{
	struct iovec vector = { transfer->bytes, transfer->size };
	ssize_t result;

	/* POST would replace the test's own place in a report with this one. */
	for (unsigned idle = 0;; idle = node_poll(node) ? 0 : job_relax(idle)) {
		result = post_message(node, sends, peer, vector, transfer->tag,
				      flags | FI_COMPLETION, &transfer->request);
		if (result != -FI_EAGAIN)
			break;
	}
	node_check(result, sends ? "fi_tsendmsg" : "fi_trecvmsg");
}

struct transfer *start_send_with(struct node *node, fi_addr_t peer, size_t size, uint64_t tag,
				 uint64_t flags)
{
	struct transfer *transfer = new_transfer(node, size, tag);

	FILL(transfer->bytes, size, tag);
	post_transfer(node, true, peer, transfer, flags);
	return transfer;
}

struct transfer *start_send(struct node *node, fi_addr_t peer, size_t size, uint64_t tag)
{
	return start_send_with(node, peer, size, tag, 0);
}

struct transfer *start_receive(struct node *node, fi_addr_t peer, size_t size, uint64_t tag)
{
	struct transfer *transfer = new_transfer(node, size, tag);

	post_transfer(node, false, peer, transfer, 0);
	return transfer;
}

void finish_receive(struct node *node, struct transfer *transfer)
{
	const struct fi_cq_err_entry *entry = &transfer->request.completion.entry;

	node_expect(node, &transfer->request, 0);
	if (entry->len != transfer->size || entry->tag != transfer->tag)
		job_fail("received %zu bytes tagged %#lx, not %zu tagged %#lx", entry->len,
			 entry->tag, transfer->size, transfer->tag);
	pattern_check_at(transfer->bytes, transfer->size, transfer->tag, 0);
	blank_check(transfer->bytes + transfer->size, 1);
}

void exchange(struct node *node, fi_addr_t peer)
{
	FOR_EACH_SIZE(size) {
		struct transfer *receive = start_receive(node, peer, size, EXCHANGE_TAG + size);

		node_expect(node, &start_send(node, peer, size, EXCHANGE_TAG + size)->request, 0);
		finish_receive(node, receive);
	}
}

void warm_window(struct node *node, fi_addr_t peer, struct window window, size_t size)
{
	void *bytes = node_array(node, size, 1);
	struct request request;

	for (int use = 0; use < WARM_USES; use++)
		COMPLETE(node, &request,
			 post_read(node, peer, bytes, size, window, FI_COMPLETION, &request));
}

static void work_region(struct node *node, size_t size)
{
	struct region *region = node_register(node, node_buffer(node, size), size, REMOTE_ACCESS);
	struct window to = window_of((job_rank + 1) % job_size, region);
	uint8_t *bytes = node_array(node, size, 1);
	uint64_t zero = 0, old;
	struct request request;

	for (int use = WARM_USES / 2; use >= 0; use--) {
		FILL(bytes, size, use);
		COMPLETE(node, &request,
			 post_write(node, node->peer, bytes, size, to, FI_DELIVERY_COMPLETE,
				    &request));
		COMPLETE(node, &request,
			 fi_fetch_atomic(node->ep, &zero, 1, NULL, &old, NULL, node->peer,
					 to.address, to.key, FI_UINT64, FI_SUM, &request));
		CHECK_DATA(&old, sizeof(old), use);
		memset(bytes, 0, size);
		COMPLETE(node, &request, post_read(node, node->peer, bytes, size, to, 0, &request));
		CHECK_DATA(bytes, size, use);
	}
	BARRIER(node);
	CHECK_DATA(region->bytes, size, 0);
}

void workout(struct node *node)
{
	FOR_EACH_SIZE(size) {
		struct transfer *send = start_send(node, node->peer, size * 10, EXCHANGE_TAG);

		RECEIVE(node, FI_ADDR_UNSPEC, size * 10, EXCHANGE_TAG);
		AWAIT(node, &send->request);
		BARRIER(node);
		work_region(node, size);
	}
}
