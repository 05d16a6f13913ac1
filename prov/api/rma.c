/* Reduces reads and writes to a store or load on the spot, or to one operation. */
#include "api/rma.h"

#include "api/post.h"
#include "fast/access.h"

#include <rdma/fi_errno.h>

static weft_noinline ssize_t post_rma(struct weft_context *context,
				      const struct fi_msg_rma *message, uint64_t flags)
{
	bool read = flags & FI_READ;
	struct weft_operation *operation;
	struct weft_buffer *local;
	struct weft_draft draft;
	size_t left;

	if (!weft_post_begin(&draft, context, flags, message->data, message->context))
		return weft_post_error(context);
	operation = draft.operation;
	local = read ? &operation->rma.result : &operation->body;
	weft_buffer_set(read ? &operation->body : &operation->rma.result, NULL, 0);
	if (!weft_buffer_set_parts(local, message->msg_iov, message->iov_count) ||
	    message->rma_iov_count > WEFT_IOV_LIMIT)
		return weft_post_refuse(draft, -FI_EINVAL,
					"more parts than iov_limit or rma_iov_limit");
	if (local->length > WEFT_MESSAGE_LIMIT)
		return weft_post_refuse(draft, -FI_EMSGSIZE, "the data exceeds max_msg_size");
	left = local->length;
	for (size_t i = 0; i < message->rma_iov_count; i++) {
		const struct fi_rma_iov *remote = &message->rma_iov[i];

		operation->rma.spans[i] =
			(struct weft_span){ remote->addr, weft_min(remote->len, left),
					    remote->key };
		left -= operation->rma.spans[i].length;
	}
	if (left)
		return weft_post_refuse(draft, -FI_EINVAL,
					"the remote parts are shorter than the local");
	operation->rma.request =
		(struct weft_request){ .action = read ? WEFT_ACTION_READ : WEFT_ACTION_WRITE,
				       .span_count = message->rma_iov_count };
	operation->rma.length = local->length;
	operation->rma.moved = 0;
	return weft_post(draft, message->addr);
}

weft_inline struct weft_access_call describe(const void *buffer, struct weft_span span,
					     fi_addr_t peer, uint64_t data, void *user_context,
					     uint64_t flags)
{
	return (struct weft_access_call){
		.request = { .data = data,
			     .action = flags & FI_READ ? WEFT_ACTION_READ : WEFT_ACTION_WRITE,
			     .span_count = 1 },
		.span = span,
		.operand = buffer,
		.result = (void *)buffer,
		.context = user_context,
		.flags = flags | FI_RMA,
		.address = peer,
	};
}

static weft_noinline ssize_t move_any(struct weft_context *context, const void *buffer,
				      size_t length, fi_addr_t peer, uint64_t address, uint64_t key,
				      uint64_t data, void *user_context, uint64_t flags)
{
	struct weft_access_call call = describe(buffer, (struct weft_span){ address, length, key },
						peer, data, user_context, flags);

	if (weft_likely(weft_fast_access(&context->tx, &call)))
		return 0;
	return post_rma(
		context,
		&(struct fi_msg_rma){ .msg_iov = &(struct iovec){ (void *)buffer, length },
				      .iov_count = 1,
				      .addr = peer,
				      .rma_iov = &(struct fi_rma_iov){ address, length, key },
				      .rma_iov_count = 1,
				      .context = user_context,
				      .data = data },
		call.flags);
}

/* One word is the commonest size, and as a constant it leaves few instructions. */
weft_inline ssize_t move_one(struct fid_ep *ep, const void *buffer, size_t length, fi_addr_t peer,
			     uint64_t address, uint64_t key, uint64_t data, void *user_context,
			     uint64_t flags)
{
	struct weft_context *context = weft_context_of(&ep->fid);
	struct weft_access_call word =
		describe(buffer, (struct weft_span){ address, sizeof(uint64_t), key }, peer, data,
			 user_context, flags);

	word.leaf = true;
	if (weft_likely(length == sizeof(uint64_t) && weft_fast_access(&context->tx, &word)))
		return 0;
	return move_any(context, buffer, length, peer, address, key, data, user_context, flags);
}

static ssize_t move_parts(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags)
{
	const struct fi_rma_iov *remote = message->rma_iov;
	const struct iovec *local = message->msg_iov;

	if (message->iov_count != 1 || message->rma_iov_count != 1 || local->iov_len != remote->len)
		return post_rma(weft_context_of(&ep->fid), message, flags | FI_RMA);
	return move_one(ep, local->iov_base, local->iov_len, message->addr, remote->addr,
			remote->key, message->data, message->context, flags);
}

static ssize_t move_vector(struct fid_ep *ep, const struct iovec *iov, size_t count, fi_addr_t peer,
			   struct fi_rma_iov remote, void *context, uint64_t flags)
{
	remote.len = count == 1 ? iov->iov_len : SIZE_MAX;
	return move_parts(
		ep, &(struct fi_msg_rma){ iov, NULL, count, peer, &remote, 1, context, 0 }, flags);
}

/* A read has no buffer to inject, and no data for the target. */
static uint64_t read_flags(uint64_t flags)
{
	return FI_READ | (flags & ~(FI_INJECT | FI_REMOTE_CQ_DATA));
}

static ssize_t rma_read(struct fid_ep *ep, void *buffer, size_t length, weft_unused void *desc,
			fi_addr_t peer, uint64_t address, uint64_t key, void *context)
{
	return move_one(ep, buffer, length, peer, address, key, 0, context,
			read_flags(weft_default_flags(ep)));
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov, weft_unused void **desc,
			 size_t count, fi_addr_t peer, uint64_t address, uint64_t key,
			 void *context)
{
	return move_vector(ep, iov, count, peer, (struct fi_rma_iov){ address, 0, key }, context,
			   read_flags(weft_default_flags(ep)));
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags)
{
	return move_parts(ep, message,
			  read_flags(weft_post_flags(weft_context_of(&ep->fid), flags)));
}

static ssize_t rma_write(struct fid_ep *ep, const void *buffer, size_t length,
			 weft_unused void *desc, fi_addr_t peer, uint64_t address, uint64_t key,
			 void *context)
{
	return move_one(ep, buffer, length, peer, address, key, 0, context,
			FI_WRITE | weft_default_flags(ep));
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov, weft_unused void **desc,
			  size_t count, fi_addr_t peer, uint64_t address, uint64_t key,
			  void *context)
{
	return move_vector(ep, iov, count, peer, (struct fi_rma_iov){ address, 0, key }, context,
			   FI_WRITE | weft_default_flags(ep));
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *message, uint64_t flags)
{
	return move_parts(ep, message,
			  FI_WRITE | weft_post_flags(weft_context_of(&ep->fid), flags));
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buffer, size_t length, fi_addr_t peer,
			  uint64_t address, uint64_t key)
{
	return move_one(ep, buffer, length, peer, address, key, 0, NULL, FI_WRITE | WEFT_INJECTED);
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buffer, size_t length,
			     weft_unused void *desc, uint64_t data, fi_addr_t peer,
			     uint64_t address, uint64_t key, void *context)
{
	return move_one(ep, buffer, length, peer, address, key, data, context,
			FI_WRITE | FI_REMOTE_CQ_DATA | weft_default_flags(ep));
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buffer, size_t length, uint64_t data,
			      fi_addr_t peer, uint64_t address, uint64_t key)
{
	return move_one(ep, buffer, length, peer, address, key, data, NULL,
			FI_WRITE | FI_REMOTE_CQ_DATA | WEFT_INJECTED);
}

struct fi_ops_rma weft_rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
