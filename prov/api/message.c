/* An untagged message is one with tag 0 in a queue of its own, so each variant is written once. */
#include "api/message.h"

#include "api/defer.h"
#include "api/post.h"
#include "base/log.h"
#include "core/message/matcher.h"
#include "core/runtime/progress.h"
#include "fast/receive.h"
#include "fast/send.h"

#define PROBE_FLAGS (FI_PEEK | FI_CLAIM | FI_DISCARD)
#define TOO_MANY_PARTS "the buffer has more parts than iov_limit"

static weft_noinline ssize_t post_send(struct weft_context *context,
				       const struct fi_msg_tagged *message, uint64_t flags)
{
	struct weft_draft draft;

	if (!weft_post_begin(&draft, context, flags, message->data, message->context))
		return weft_post_error(context);
	draft.operation->send.tag = message->tag;
	if (!weft_buffer_set_parts(&draft.operation->body, message->msg_iov, message->iov_count))
		return weft_post_refuse(draft, -FI_EINVAL, TOO_MANY_PARTS);
	return weft_post(draft, message->addr);
}

static weft_noinline ssize_t send_any(struct weft_context *context, const void *buffer,
				      size_t length, fi_addr_t address, uint64_t tag,
				      uint64_t flags, uint64_t data, void *user_context)
{
	struct weft_draft draft;

	if (!weft_domain_enter(context->tx.domain, &draft.bias))
		return WEFT_INHERITED;
	if (weft_fast_send(&context->tx, draft.bias,
			   (struct weft_send_call){ buffer, length, address,
						    weft_header_of(tag, data, flags), user_context,
						    flags }))
		return 0;
	if (!weft_post_open(&draft, context, flags, data, user_context))
		return -FI_ENOMEM;
	draft.operation->send.tag = tag;
	weft_buffer_set(&draft.operation->body, buffer, length);
	return weft_post(draft, address);
}

weft_inline ssize_t send_one(struct fid_ep *ep, const void *buffer, size_t length,
			     fi_addr_t address, uint64_t tag, uint64_t data, void *user_context,
			     uint64_t flags)
{
	struct weft_context *context = weft_context_of(&ep->fid);

	flags |= FI_SEND;
	if (weft_likely(weft_fast_send_line(
		    &context->tx, (struct weft_send_call){ buffer, length, address,
							   weft_header_of(tag, data, flags),
							   user_context, flags })))
		return 0;
	return send_any(context, buffer, length, address, tag, flags, data, user_context);
}

static ssize_t send_parts(struct fid_ep *ep, const struct fi_msg_tagged *message, uint64_t flags)
{
	if (message->iov_count != 1)
		return post_send(weft_context_of(&ep->fid), message, flags | FI_SEND);
	return send_one(ep, message->msg_iov->iov_base, message->msg_iov->iov_len, message->addr,
			message->tag, message->data, message->context, flags);
}

/* Needs the lock. */
static int post_any_receive(struct weft_context *context, const struct fi_msg_tagged *message,
			    uint64_t flags)
{
	struct weft_pattern pattern = { message->tag, message->ignore, NULL };
	struct weft_matcher *matcher = context->matcher;
	bool claimed = (flags & (FI_PEEK | FI_CLAIM)) == FI_CLAIM;
	struct weft_connection *source = NULL;
	struct weft_receive *receive;

	if (!matcher || (flags & PROBE_FLAGS) == FI_DISCARD)
		return matcher ? -FI_EBADFLAGS : -FI_EOPNOTSUPP;
	if (weft_unlikely(weft_matcher_is_blocked(matcher)) && !(flags & FI_TRIGGER))
		return -FI_EAGAIN;
	if (context->directed && message->addr != FI_ADDR_UNSPEC && !claimed) {
		int error = weft_route(context->rx->endpoint, message->addr, &source);

		if (error)
			return error;
		pattern.source = source;
	}
	if (flags & FI_PEEK) {
		weft_progress(matcher->domain);
		weft_matcher_peek(matcher, &pattern, message->context, flags);
		return 0;
	}
	receive = weft_receive_new(matcher, pattern, message->context, flags);
	if (!receive)
		return -FI_ENOMEM;
	if (!weft_buffer_set_parts(&receive->buffer, message->msg_iov,
				   flags & FI_DISCARD ? 0 : message->iov_count) ||
	    ((flags & FI_MULTI_RECV) && message->iov_count > 1)) {
		weft_warn(TOO_MANY_PARTS ", which is 1 for FI_MULTI_RECV");
		weft_pool_put(&matcher->domain->receives, receive);
		return -FI_EINVAL;
	}
	if (claimed)
		return weft_matcher_receive_claimed(matcher, receive);
	if (flags & FI_TRIGGER)
		return weft_defer_receive(context, receive);
	weft_matcher_post(matcher, receive);
	return 0;
}

static weft_noinline ssize_t post_receive(struct weft_context *context,
					  const struct fi_msg_tagged *message, uint64_t flags)
{
	struct weft_bias *bias;
	int error;

	if (!weft_domain_enter(context->tx.domain, &bias))
		return WEFT_INHERITED;
	error = post_any_receive(context, message, flags);
	weft_lock_leave(weft_context_lock(context), bias);
	return error;
}

weft_inline ssize_t receive_one(struct fid_ep *ep, void *buffer, size_t length, fi_addr_t address,
				uint64_t tag, uint64_t ignore, void *user_context, uint64_t flags)
{
	struct weft_context *context = weft_context_of(&ep->fid);
	struct weft_bias *bias = weft_lock_enter_biased(weft_context_lock(context));

	if (weft_likely(bias)) {
		bool posted = weft_likely(context->matcher) &&
			      weft_fast_post_receive(context->matcher, context->rx,
						     context->directed ? address : FI_ADDR_UNSPEC,
						     (struct weft_pattern){ tag, ignore, NULL },
						     (struct iovec){ buffer, length }, user_context,
						     flags);

		weft_lock_leave_biased(bias);
		if (weft_likely(posted))
			return 0;
	}
	return post_receive(context,
			    &(struct fi_msg_tagged){ .msg_iov = &(struct iovec){ buffer, length },
						     .iov_count = 1,
						     .addr = address,
						     .tag = tag,
						     .ignore = ignore,
						     .context = user_context },
			    flags);
}

static ssize_t receive_parts(struct fid_ep *ep, const struct fi_msg_tagged *message, uint64_t flags)
{
	if (message->iov_count != 1 || (flags & PROBE_FLAGS) || !message->msg_iov)
		return post_receive(weft_context_of(&ep->fid), message, flags);
	return receive_one(ep, message->msg_iov->iov_base, message->msg_iov->iov_len, message->addr,
			   message->tag, message->ignore, message->context, flags);
}

static uint64_t rx_flags(struct fid_ep *ep)
{
	return weft_context_of(&ep->fid)->rx_flags;
}

static struct fi_msg_tagged with_tag(const struct fi_msg *message)
{
	return (struct fi_msg_tagged){ .msg_iov = message->msg_iov,
				       .iov_count = message->iov_count,
				       .addr = message->addr,
				       .context = message->context,
				       .data = message->data };
}

static ssize_t message_recv(struct fid_ep *ep, void *buffer, size_t length, weft_unused void *desc,
			    fi_addr_t address, void *context)
{
	return receive_one(ep, buffer, length, address, 0, 0, context, FI_MSG | rx_flags(ep));
}

static ssize_t message_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			     fi_addr_t address, void *context)
{
	return receive_parts(ep,
			     &(struct fi_msg_tagged){ iov, desc, count, address, 0, 0, context, 0 },
			     FI_MSG | rx_flags(ep));
}

static ssize_t message_recvmsg(struct fid_ep *ep, const struct fi_msg *message, uint64_t flags)
{
	struct fi_msg_tagged tagged = with_tag(message);

	if (flags & PROBE_FLAGS)
		return -FI_EBADFLAGS;
	return receive_parts(ep, &tagged, FI_MSG | (flags & WEFT_RX_OP_FLAGS));
}

static ssize_t message_send(struct fid_ep *ep, const void *buffer, size_t length,
			    weft_unused void *desc, fi_addr_t address, void *context)
{
	return send_one(ep, buffer, length, address, 0, 0, context,
			FI_MSG | weft_default_flags(ep));
}

static ssize_t message_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			     fi_addr_t address, void *context)
{
	return send_parts(ep,
			  &(struct fi_msg_tagged){ iov, desc, count, address, 0, 0, context, 0 },
			  FI_MSG | weft_default_flags(ep));
}

static ssize_t message_sendmsg(struct fid_ep *ep, const struct fi_msg *message, uint64_t flags)
{
	struct fi_msg_tagged tagged = with_tag(message);

	return send_parts(ep, &tagged, FI_MSG | weft_post_flags(weft_context_of(&ep->fid), flags));
}

static ssize_t message_inject(struct fid_ep *ep, const void *buffer, size_t length,
			      fi_addr_t address)
{
	return send_one(ep, buffer, length, address, 0, 0, NULL, FI_MSG | WEFT_INJECTED);
}

static ssize_t message_senddata(struct fid_ep *ep, const void *buffer, size_t length,
				weft_unused void *desc, uint64_t data, fi_addr_t address,
				void *context)
{
	return send_one(ep, buffer, length, address, 0, data, context,
			FI_MSG | FI_REMOTE_CQ_DATA | weft_default_flags(ep));
}

static ssize_t message_injectdata(struct fid_ep *ep, const void *buffer, size_t length,
				  uint64_t data, fi_addr_t address)
{
	return send_one(ep, buffer, length, address, 0, data, NULL,
			FI_MSG | FI_REMOTE_CQ_DATA | WEFT_INJECTED);
}

struct fi_ops_msg weft_message_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = message_recv,
	.recvv = message_recvv,
	.recvmsg = message_recvmsg,
	.send = message_send,
	.sendv = message_sendv,
	.sendmsg = message_sendmsg,
	.inject = message_inject,
	.senddata = message_senddata,
	.injectdata = message_injectdata,
};

static ssize_t tagged_recv(struct fid_ep *ep, void *buffer, size_t length, weft_unused void *desc,
			   fi_addr_t address, uint64_t tag, uint64_t ignore, void *context)
{
	return receive_one(ep, buffer, length, address, tag, ignore, context,
			   FI_TAGGED | (rx_flags(ep) & ~FI_MULTI_RECV));
}

static ssize_t tagged_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t address, uint64_t tag, uint64_t ignore, void *context)
{
	return receive_parts(
		ep, &(struct fi_msg_tagged){ iov, desc, count, address, tag, ignore, context, 0 },
		FI_TAGGED | (rx_flags(ep) & ~FI_MULTI_RECV));
}

static ssize_t tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *message,
			      uint64_t flags)
{
	if ((flags & FI_MULTI_RECV) || ((flags & FI_TRIGGER) && (flags & PROBE_FLAGS)))
		return -FI_EBADFLAGS;
	return receive_parts(ep, message, FI_TAGGED | (flags & (WEFT_RX_OP_FLAGS | PROBE_FLAGS)));
}

static ssize_t tagged_send(struct fid_ep *ep, const void *buffer, size_t length,
			   weft_unused void *desc, fi_addr_t address, uint64_t tag, void *context)
{
	return send_one(ep, buffer, length, address, tag, 0, context,
			FI_TAGGED | weft_default_flags(ep));
}

static ssize_t tagged_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			    fi_addr_t address, uint64_t tag, void *context)
{
	return send_parts(ep,
			  &(struct fi_msg_tagged){ iov, desc, count, address, tag, 0, context, 0 },
			  FI_TAGGED | weft_default_flags(ep));
}

static ssize_t tagged_sendmsg(struct fid_ep *ep, const struct fi_msg_tagged *message,
			      uint64_t flags)
{
	return send_parts(ep, message,
			  FI_TAGGED | weft_post_flags(weft_context_of(&ep->fid), flags));
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buffer, size_t length,
			     fi_addr_t address, uint64_t tag)
{
	return send_one(ep, buffer, length, address, tag, 0, NULL, FI_TAGGED | WEFT_INJECTED);
}

static ssize_t tagged_senddata(struct fid_ep *ep, const void *buffer, size_t length,
			       weft_unused void *desc, uint64_t data, fi_addr_t address,
			       uint64_t tag, void *context)
{
	return send_one(ep, buffer, length, address, tag, data, context,
			FI_TAGGED | FI_REMOTE_CQ_DATA | weft_default_flags(ep));
}

static ssize_t tagged_injectdata(struct fid_ep *ep, const void *buffer, size_t length,
				 uint64_t data, fi_addr_t address, uint64_t tag)
{
	return send_one(ep, buffer, length, address, tag, data, NULL,
			FI_TAGGED | FI_REMOTE_CQ_DATA | WEFT_INJECTED);
}

struct fi_ops_tagged weft_tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
	.recv = tagged_recv,
	.recvv = tagged_recvv,
	.recvmsg = tagged_recvmsg,
	.send = tagged_send,
	.sendv = tagged_sendv,
	.sendmsg = tagged_sendmsg,
	.inject = tagged_inject,
	.senddata = tagged_senddata,
	.injectdata = tagged_injectdata,
};
