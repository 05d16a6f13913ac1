/* Reduces atomics to an instruction on the spot, or to one operation. */
#include "api/atomic.h"

#include "api/post.h"
#include "base/log.h"
#include "fast/access.h"

#include <stdlib.h>

enum family {
	NON_FETCHING,
	FETCHING,
	COMPARING,
};

struct vector {
	const struct fi_ioc *parts;
	size_t count;
};

/* The arguments of the calls that take one buffer of each kind. */
struct scalar {
	const void *operand;
	const void *compare;
	void *result;
	size_t count;
	fi_addr_t peer;
	uint64_t address;
	uint64_t key;
	enum fi_datatype datatype;
	enum fi_op op;
	void *context;
};

weft_inline bool is_valid(enum family family, unsigned datatype, unsigned op)
{
	return weft_atomic_lookup(datatype, op) && (family == COMPARING) == (op >= FI_CSWAP) &&
	       (family != NON_FETCHING || op != FI_ATOMIC_READ);
}

weft_inline uint64_t class_of(enum family family)
{
	return FI_ATOMIC | (family == NON_FETCHING ? FI_WRITE : FI_READ);
}

weft_inline enum weft_action action_of(enum family family)
{
	return family == NON_FETCHING ? WEFT_ACTION_ATOMIC : WEFT_ACTION_FETCH;
}

/* Returns false unless the vector has room for `length` bytes, at which it is cut off. */
static bool set_buffer(struct weft_buffer *buffer, struct vector vector, size_t element,
		       size_t length)
{
	size_t left = length;

	weft_buffer_set(buffer, NULL, length);
	if (vector.count > WEFT_IOV_LIMIT)
		return false;
	buffer->parts[0].iov_len = 0;
	buffer->count = weft_max(vector.count, 1);
	for (size_t i = 0; i < vector.count; i++) {
		size_t bytes = weft_min(weft_min(vector.parts[i].count, left) * element, left);

		buffer->parts[i] = (struct iovec){ vector.parts[i].addr, bytes };
		left -= bytes;
	}
	return !left;
}

/* The body is the operands and then the values to compare, each in one piece. */
static bool join_body(struct weft_operation *operation, const struct weft_buffer *compare)
{
	struct weft_buffer *body = &operation->body;

	if (body->count != 1 || compare->count != 1)
		return weft_operation_join_body(operation, compare);
	if (compare->length)
		body->parts[body->count++] = compare->parts[0];
	body->length += compare->length;
	return true;
}

static size_t count_elements(struct vector vector)
{
	size_t count = 0;

	for (size_t i = 0; i < vector.count && i < WEFT_IOV_LIMIT; i++)
		count += weft_min(vector.parts[i].count, WEFT_ATOMIC_LIMIT + 1);
	return count;
}

static bool set_spans(struct weft_operation *operation, const struct fi_msg_atomic *message,
		      size_t element)
{
	size_t left = operation->rma.length;

	if (message->rma_iov_count > WEFT_IOV_LIMIT)
		return false;
	for (size_t i = 0; i < message->rma_iov_count; i++) {
		const struct fi_rma_ioc *remote = &message->rma_iov[i];
		size_t bytes = weft_min(weft_min(remote->count, left) * element, left);

		operation->rma.spans[i] = (struct weft_span){ remote->addr, bytes, remote->key };
		left -= bytes;
	}
	return !left;
}

static weft_noinline ssize_t post_atomic(struct fid_ep *ep, enum family family,
					 const struct fi_msg_atomic *message,
					 struct vector compares, struct vector results,
					 uint64_t flags)
{
	bool reads = message->op == FI_ATOMIC_READ;
	struct vector operands = { message->msg_iov, reads ? 0 : message->iov_count };
	struct weft_operation *operation;
	struct weft_buffer compare;
	struct weft_draft draft;
	size_t element, length;

	if (!is_valid(family, message->datatype, message->op)) {
		weft_warn("atomic operation %d is not valid in this call for datatype %d",
			  message->op, message->datatype);
		return -FI_EOPNOTSUPP;
	}
	element = weft_datatype_sizes[message->datatype];
	length = element * count_elements(reads ? results : operands);
	if (!weft_post_begin(&draft, weft_context_of(&ep->fid), flags | class_of(family),
			     message->data, message->context))
		return weft_post_error(weft_context_of(&ep->fid));
	if (length > WEFT_ATOMIC_LIMIT)
		return weft_post_refuse(draft, -FI_EMSGSIZE,
					"more elements than fi_atomicvalid allows");
	operation = draft.operation;
	operation->rma.length = length;
	operation->rma.moved = 0;
	operation->rma.request = (struct weft_request){
		.action = action_of(family),
		.span_count = message->rma_iov_count,
		.datatype = message->datatype,
		.op = message->op,
	};
	if (!set_buffer(&operation->body, operands, element, reads ? 0 : length) ||
	    !set_buffer(&compare, compares, element, family == COMPARING ? length : 0) ||
	    !set_buffer(&operation->rma.result, results, element,
			family == NON_FETCHING ? 0 : length) ||
	    !set_spans(operation, message, element))
		return weft_post_refuse(
			draft, -FI_EINVAL,
			"an atomic's vectors are too short, or have too many parts");
	if (!join_body(operation, &compare))
		return weft_post_refuse(draft, -FI_ENOMEM, NULL);
	return weft_post(draft, message->addr);
}

weft_inline bool apply_at_once(struct fid_ep *ep, enum family family, const struct scalar *call,
			       uint64_t flags, bool leaf)
{
	size_t length;

	if (weft_unlikely(!is_valid(family, call->datatype, call->op) ||
			  call->count > WEFT_ATOMIC_LIMIT ||
			  (family == COMPARING && !call->compare)))
		return false;
	length = call->count * weft_datatype_sizes[call->datatype];
	return length <= WEFT_ATOMIC_LIMIT &&
	       weft_fast_access(&weft_context_of(&ep->fid)->tx,
				&(struct weft_access_call){
					.request = { .action = action_of(family),
						     .span_count = 1,
						     .datatype = call->datatype,
						     .op = call->op },
					.span = { call->address, length, call->key },
					.operand = call->operand,
					.compare = call->compare,
					.result = call->result,
					.context = call->context,
					.flags = flags | class_of(family),
					.address = call->peer,
					.leaf = leaf,
				});
}

/* A sum on one word is the commonest atomic, and as constants these leave few instructions. */
weft_inline bool add_at_once(struct fid_ep *ep, enum family family, struct scalar call,
			     uint64_t flags)
{
	if (call.op != FI_SUM || call.count != 1 ||
	    (call.datatype != FI_UINT64 && call.datatype != FI_INT64))
		return false;
	call.op = FI_SUM;
	call.count = 1;
	call.datatype = FI_UINT64;
	return apply_at_once(ep, family, &call, flags, true);
}

weft_inline ssize_t apply_one(struct fid_ep *ep, enum family family, struct scalar call,
			      uint64_t flags)
{
	if (weft_likely(add_at_once(ep, family, call, flags) ||
			apply_at_once(ep, family, &call, flags, false)))
		return 0;
	return post_atomic(
		ep, family,
		&(struct fi_msg_atomic){
			.msg_iov = &(struct fi_ioc){ (void *)call.operand, call.count },
			.iov_count = 1,
			.addr = call.peer,
			.rma_iov = &(struct fi_rma_ioc){ call.address, call.count, call.key },
			.rma_iov_count = 1,
			.datatype = call.datatype,
			.op = call.op,
			.context = call.context },
		(struct vector){ &(struct fi_ioc){ (void *)call.compare, call.count },
				 family == COMPARING },
		(struct vector){ &(struct fi_ioc){ call.result, call.count },
				 family != NON_FETCHING },
		flags);
}

static bool is_single(struct vector vector, size_t count)
{
	return vector.count == 1 && vector.parts->count >= count;
}

static ssize_t apply_parts(struct fid_ep *ep, enum family family,
			   const struct fi_msg_atomic *message, struct vector compares,
			   struct vector results, uint64_t flags)
{
	const struct fi_rma_ioc *remote = message->rma_iov;
	size_t count = message->iov_count == 1 ? message->msg_iov->count : 0;

	if (!count || message->rma_iov_count != 1 || remote->count < count ||
	    (flags & FI_REMOTE_CQ_DATA) || (family == COMPARING && !is_single(compares, count)) ||
	    (family != NON_FETCHING && !is_single(results, count)))
		return post_atomic(ep, family, message, compares, results, flags);
	return apply_one(ep, family,
			 (struct scalar){ message->msg_iov->addr,
					  family == COMPARING ? compares.parts->addr : NULL,
					  family != NON_FETCHING ? results.parts->addr : NULL,
					  count, message->addr, remote->addr, remote->key,
					  message->datatype, message->op, message->context },
			 flags);
}

static ssize_t apply_message(struct fid_ep *ep, enum family family,
			     const struct fi_msg_atomic *message, struct vector compares,
			     struct vector results, uint64_t flags)
{
	if (weft_unlikely(flags & FI_TAGGED)) {
		weft_warn("an atomic cannot have a tagged buffer as its target");
		return -FI_EOPNOTSUPP;
	}
	return apply_parts(ep, family, message, compares, results,
			   weft_post_flags(weft_context_of(&ep->fid), flags));
}

static ssize_t atomic_write(struct fid_ep *ep, const void *operand, size_t count,
			    weft_unused void *desc, fi_addr_t peer, uint64_t address, uint64_t key,
			    enum fi_datatype datatype, enum fi_op op, void *context)
{
	return apply_one(ep, NON_FETCHING,
			 (struct scalar){ operand, NULL, NULL, count, peer, address, key, datatype,
					  op, context },
			 weft_default_flags(ep));
}

static ssize_t atomic_inject(struct fid_ep *ep, const void *operand, size_t count, fi_addr_t peer,
			     uint64_t address, uint64_t key, enum fi_datatype datatype,
			     enum fi_op op)
{
	return apply_one(ep, NON_FETCHING,
			 (struct scalar){ operand, NULL, NULL, count, peer, address, key, datatype,
					  op, NULL },
			 WEFT_INJECTED);
}

static ssize_t atomic_readwrite(struct fid_ep *ep, const void *operand, size_t count,
				weft_unused void *desc, void *result, weft_unused void *result_desc,
				fi_addr_t peer, uint64_t address, uint64_t key,
				enum fi_datatype datatype, enum fi_op op, void *context)
{
	return apply_one(ep, FETCHING,
			 (struct scalar){ operand, NULL, result, count, peer, address, key,
					  datatype, op, context },
			 weft_default_flags(ep));
}

static ssize_t atomic_compwrite(struct fid_ep *ep, const void *operand, size_t count,
				weft_unused void *desc, const void *compare,
				weft_unused void *compare_desc, void *result,
				weft_unused void *result_desc, fi_addr_t peer, uint64_t address,
				uint64_t key, enum fi_datatype datatype, enum fi_op op,
				void *context)
{
	return apply_one(ep, COMPARING,
			 (struct scalar){ operand, compare, result, count, peer, address, key,
					  datatype, op, context },
			 weft_default_flags(ep));
}

static ssize_t atomic_compwritev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc,
				 size_t count, const struct fi_ioc *compares,
				 weft_unused void **compare_desc, size_t compare_count,
				 struct fi_ioc *results, weft_unused void **result_desc,
				 size_t result_count, fi_addr_t peer, uint64_t address,
				 uint64_t key, enum fi_datatype datatype, enum fi_op op,
				 void *context)
{
	struct fi_rma_ioc remote = { address, SIZE_MAX, key };
	struct fi_msg_atomic message = { iov, desc,     count, peer,    &remote,
					 1,   datatype, op,    context, 0 };

	return apply_parts(ep, COMPARING, &message, (struct vector){ compares, compare_count },
			   (struct vector){ results, result_count }, weft_default_flags(ep));
}

static ssize_t atomic_readwritev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc,
				 size_t count, struct fi_ioc *results,
				 weft_unused void **result_desc, size_t result_count,
				 fi_addr_t peer, uint64_t address, uint64_t key,
				 enum fi_datatype datatype, enum fi_op op, void *context)
{
	struct fi_rma_ioc remote = { address, SIZE_MAX, key };
	struct fi_msg_atomic message = { iov, desc,     count, peer,    &remote,
					 1,   datatype, op,    context, 0 };

	return apply_parts(ep, FETCHING, &message, (struct vector){ 0 },
			   (struct vector){ results, result_count }, weft_default_flags(ep));
}

static ssize_t atomic_writev(struct fid_ep *ep, const struct fi_ioc *iov, void **desc, size_t count,
			     fi_addr_t peer, uint64_t address, uint64_t key,
			     enum fi_datatype datatype, enum fi_op op, void *context)
{
	struct fi_rma_ioc remote = { address, SIZE_MAX, key };
	struct fi_msg_atomic message = { iov, desc,     count, peer,    &remote,
					 1,   datatype, op,    context, 0 };

	return apply_parts(ep, NON_FETCHING, &message, (struct vector){ 0 }, (struct vector){ 0 },
			   weft_default_flags(ep));
}

static ssize_t atomic_writemsg(struct fid_ep *ep, const struct fi_msg_atomic *message,
			       uint64_t flags)
{
	return apply_message(ep, NON_FETCHING, message, (struct vector){ 0 }, (struct vector){ 0 },
			     flags);
}

static ssize_t atomic_readwritemsg(struct fid_ep *ep, const struct fi_msg_atomic *message,
				   struct fi_ioc *results, weft_unused void **result_desc,
				   size_t result_count, uint64_t flags)
{
	return apply_message(ep, FETCHING, message, (struct vector){ 0 },
			     (struct vector){ results, result_count }, flags);
}

static ssize_t atomic_compwritemsg(struct fid_ep *ep, const struct fi_msg_atomic *message,
				   const struct fi_ioc *compares, weft_unused void **compare_desc,
				   size_t compare_count, struct fi_ioc *results,
				   weft_unused void **result_desc, size_t result_count,
				   uint64_t flags)
{
	return apply_message(ep, COMPARING, message, (struct vector){ compares, compare_count },
			     (struct vector){ results, result_count }, flags);
}

static int count_limit(enum family family, enum fi_datatype datatype, enum fi_op op, size_t *count)
{
	if (!is_valid(family, datatype, op))
		return -FI_EOPNOTSUPP;
	if (count)
		*count = WEFT_ATOMIC_LIMIT / weft_datatype_sizes[datatype];
	return 0;
}

static int atomic_writevalid(weft_unused struct fid_ep *ep, enum fi_datatype datatype,
			     enum fi_op op, size_t *count)
{
	return count_limit(NON_FETCHING, datatype, op, count);
}

static int atomic_readwritevalid(weft_unused struct fid_ep *ep, enum fi_datatype datatype,
				 enum fi_op op, size_t *count)
{
	return count_limit(FETCHING, datatype, op, count);
}

static int atomic_compwritevalid(weft_unused struct fid_ep *ep, enum fi_datatype datatype,
				 enum fi_op op, size_t *count)
{
	return count_limit(COMPARING, datatype, op, count);
}

int weft_query_atomic(weft_unused struct fid_domain *domain, enum fi_datatype datatype,
		      enum fi_op op, struct fi_atomic_attr *attr, uint64_t flags)
{
	enum family family = flags & FI_FETCH_ATOMIC ? FETCHING : flags ? COMPARING : NON_FETCHING;
	int error;

	if (flags & FI_TAGGED)
		return -FI_EOPNOTSUPP;
	if (flags && flags != FI_FETCH_ATOMIC && flags != FI_COMPARE_ATOMIC)
		return -FI_EBADFLAGS;
	error = count_limit(family, datatype, op, attr ? &attr->count : NULL);
	if (!error && attr)
		attr->size = weft_datatype_sizes[datatype];
	return error;
}

struct fi_ops_atomic weft_atomic_ops = {
	.size = sizeof(struct fi_ops_atomic),
	.write = atomic_write,
	.writev = atomic_writev,
	.writemsg = atomic_writemsg,
	.inject = atomic_inject,
	.readwrite = atomic_readwrite,
	.readwritev = atomic_readwritev,
	.readwritemsg = atomic_readwritemsg,
	.compwrite = atomic_compwrite,
	.compwritev = atomic_compwritev,
	.compwritemsg = atomic_compwritemsg,
	.writevalid = atomic_writevalid,
	.readwritevalid = atomic_readwritevalid,
	.compwritevalid = atomic_compwritevalid,
};
