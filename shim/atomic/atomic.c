/*
 * Atomic domains, and atomics on segments that are not mapped. A domain must use one agent for each
 * word: the processor, by instruction or by message, or else the provider. weft's atomics are the
 * processor's, so there the two mix.
 */
#include "atomic/atomic.h"

#include "am/am.h"

#include <gasnet_ratomic.h>
#include <stdlib.h>

#define BITWISE_OPS (GEX_OP_AND | GEX_OP_OR | GEX_OP_XOR)
#define FLOAT_TYPES (GEX_DT_FLT | GEX_DT_DBL)

/* By the position of the GEX_DT_* bit. */
static const enum fi_datatype provider_types[] = { FI_INT32,  FI_UINT32, FI_INT64,
						   FI_UINT64, FI_FLOAT,  FI_DOUBLE };

/* By the position of the non-fetching GEX_OP_* bit. Subtraction adds the operand's negative. */
static const enum fi_op provider_ops[] = { FI_BAND, FI_BOR,  FI_BXOR,         FI_SUM,
					   FI_SUM,  FI_PROD, FI_MIN,          FI_MAX,
					   FI_SUM,  FI_SUM,  FI_ATOMIC_WRITE, FI_CSWAP };

static size_t size_of(gex_DT_t type)
{
	return type & (GEX_DT_I32 | GEX_DT_U32 | GEX_DT_FLT) ? 4 : 8;
}

static enum fi_op provider_op(gex_OP_t op)
{
	return op == GEX_OP_GET ? FI_ATOMIC_READ : provider_ops[__builtin_ctz(gexi_base_op(op))];
}

/* A fetch proves delivery, which not every provider gets right without one. */
static bool must_fetch(gex_OP_t op)
{
	return (op & GEXI_FETCHING_OPS) || !gexi_fabric.weft;
}

static bool provider_supports(gex_DT_t type, gex_OP_t ops)
{
	enum fi_datatype datatype = provider_types[__builtin_ctz(type)];
	bool supported;
	size_t count;

	gexi_lock();
	supported = gexi_fabric.endpoint && (gexi_fabric.info->caps & FI_ATOMIC);
	for (; ops && supported; ops &= ops - 1) {
		enum fi_op op = provider_op(ops & -ops);

		if (op == FI_CSWAP)
			supported =
				!fi_compare_atomicvalid(gexi_fabric.endpoint, datatype, op, &count);
		else if (must_fetch(ops & -ops))
			supported =
				!fi_fetch_atomicvalid(gexi_fabric.endpoint, datatype, op, &count);
		else
			supported = !fi_atomicvalid(gexi_fabric.endpoint, datatype, op, &count);
	}
	gexi_unlock();
	return supported;
}

void gex_AD_Create(gex_AD_t *ad_p, gex_TM_t tm, gex_DT_t type, gex_OP_t ops, gex_Flags_t flags)
{
	bool favours_near = flags & (GEX_FLAG_AD_FAVOR_MY_RANK | GEX_FLAG_AD_FAVOR_MY_NBRHD);
	gex_OP_t valid = GEXI_STORING_OPS | GEXI_FETCHING_OPS;
	gex_AD_t ad;

	if (!type || type >= GEX_DT_USER || (type & (type - 1)))
		gexi_fatal(__func__, "%#x is not one built-in type", type);
	if (type & FLOAT_TYPES)
		valid &= ~(BITWISE_OPS | GEX_OP_TO_FETCHING(BITWISE_OPS));
	if (!ops || (ops & ~valid))
		gexi_fatal(__func__, "operations %#x are not valid on type %#x", ops & ~valid,
			   type);
	ad = gexi_allocate(1, sizeof(*ad));
	*ad = (struct gexi_atomic_domain){ .tm = tm, .type = type, .ops = ops, .flags = flags };
	ad->uses_provider =
		(gexi_fabric.weft || !(favours_near || gexi_is_one_neighbourhood(tm))) &&
		provider_supports(type, ops);
	ad->inline_ops = ad->uses_provider && !gexi_fabric.weft ? 0 : ops;
	if (tm == gexi_job.team)
		ad->quick_ops[__builtin_ctz(type)] = ad->inline_ops;
	*ad_p = ad;
}

void gex_AD_Destroy(gex_AD_t ad)
{
	free(ad);
}

GEXI_CLIENT_DATA(AD, ad)

gex_Flags_t gex_AD_QueryFlags(gex_AD_t ad)
{
	return ad->flags;
}

gex_TM_t gex_AD_QueryTM(gex_AD_t ad)
{
	return ad->tm;
}

gex_DT_t gex_AD_QueryDT(gex_AD_t ad)
{
	return ad->type;
}

gex_OP_t gex_AD_QueryOps(gex_AD_t ad)
{
	return ad->ops;
}

/* Leaves the word's old value in the first operand. */
static void apply(struct gexi_atomic *atomic, void *word)
{
#define APPLY(suffix, type)                                                                        \
	case GEX_DT_##suffix: {                                                                    \
		type first, second;                                                                \
                                                                                                   \
		memcpy(&first, &atomic->operands[0], sizeof(first));                               \
		memcpy(&second, &atomic->operands[1], sizeof(second));                             \
		first = gexi_apply_##suffix(word, atomic->op, first, second);                      \
		memcpy(&atomic->operands[0], &first, sizeof(first));                               \
		break;                                                                             \
	}

	switch (atomic->type) {
		_GEX_TYPES(APPLY)
	}
}

static void on_request(gex_Token_t token, void *payload, size_t size, GEXI_TICKET)
{
	struct gexi_atomic *atomic = payload;

	(void)size;
	apply(atomic, atomic->target);
	gexi_answer(token, ticket_high, ticket_low, atomic->operands, size_of(atomic->type));
}

void gexi_atomics_init(void)
{
	gexi_internal_handlers[GEXI_HANDLER_ATOMIC] = on_request;
}

/* An operation's data while the provider has it. */
struct words {
	uint64_t result, operand, expected;
};

struct posting {
	const struct gexi_atomic *atomic;
	const struct gexi_bound_segment *segment;
};

static ssize_t post_atomic(struct gexi_operation *operation, const void *arguments)
{
	const struct posting *posting = arguments;
	const struct gexi_bound_segment *segment = posting->segment;
	struct words *words = (struct words *)operation->data;
	struct fi_ioc result = { &words->result, 1 };
	void **descriptor = &operation->descriptor;
	const uint64_t flags = FI_COMPLETION | FI_DELIVERY_COMPLETE;
	const struct fi_msg_atomic message = {
		.msg_iov = &(struct fi_ioc){ &words->operand, 1 },
		.desc = descriptor,
		.iov_count = 1,
		.addr = gexi_fabric.addresses[operation->jobrank],
		.rma_iov = &(struct fi_rma_ioc){ (uintptr_t)posting->atomic->target -
							 segment->base + segment->rma_base,
						 1, segment->key },
		.rma_iov_count = 1,
		.datatype = provider_types[__builtin_ctz(posting->atomic->type)],
		.op = provider_op(posting->atomic->op),
		.context = operation,
	};

	if (message.op == FI_CSWAP)
		return fi_compare_atomicmsg(gexi_fabric.endpoint, &message,
					    &(struct fi_ioc){ &words->expected, 1 }, descriptor, 1,
					    &result, descriptor, 1, flags);
	if (must_fetch(posting->atomic->op))
		return fi_fetch_atomicmsg(gexi_fabric.endpoint, &message, &result, descriptor, 1,
					  flags);
	return fi_atomicmsg(gexi_fabric.endpoint, &message, flags);
}

static bool start_by_provider(gex_Rank_t jobrank, const struct posting *posting, void *result,
			      gex_Event_t event, gex_Flags_t flags)
{
	struct gexi_atomic atomic = *posting->atomic;
	gex_OP_t base = gexi_base_op(atomic.op);
	struct gexi_operation *operation;
	struct words *words;
	bool started;

	gexi_lock();
	operation = gexi_operation_create(jobrank, sizeof(*words));
	operation->event = event;
	operation->result = result;
	operation->result_size = size_of(atomic.type);
	words = (struct words *)operation->data;
	*words = (struct words){ .expected = atomic.operands[0] };
	/* What these three do to zero is what the provider must add. */
	if (base & (GEX_OP_SUB | GEX_OP_INC | GEX_OP_DEC))
		apply(&atomic, &words->operand);
	else
		words->operand = atomic.operands[base == GEX_OP_CAS];
	started = gexi_operation_post(operation, post_atomic, posting, flags);
	gexi_unlock();
	return started;
}

static void check(const char *call, gex_AD_t ad, const struct gexi_atomic *atomic)
{
	if (atomic->type != ad->type)
		gexi_fatal(call, "the type is %#x, but the domain's is %#x", atomic->type,
			   ad->type);
	if (!(atomic->op & ad->ops) || (atomic->op & (atomic->op - 1)))
		gexi_fatal(call, "%#x is not one of the domain's operations, %#x", atomic->op,
			   ad->ops);
	if ((uintptr_t)atomic->target % size_of(atomic->type))
		gexi_fatal(call, "%p is not aligned to %zu bytes", atomic->target,
			   size_of(atomic->type));
}

gex_Event_t gexi_atomic_unmapped(gex_AD_t ad, void *result, gex_Rank_t rank,
				 struct gexi_atomic *atomic, gex_Flags_t flags, enum gexi_sync sync)
{
	const char *call = sync == GEXI_EXPLICIT ? "gex_AD_OpNB" : "gex_AD_OpNBI";
	gex_TM_t tm = flags & GEX_FLAG_RANK_IS_JOBRANK ? gexi_job.team : ad->tm;
	gex_Rank_t jobrank = gexi_checked_jobrank(call, tm, rank);
	gex_EC_t category = atomic->op == GEX_OP_SET   ? GEX_EC_PUT
			    : atomic->op == GEX_OP_GET ? GEX_EC_GET
						       : GEX_EC_RMW;
	struct posting posting = { .atomic = atomic };
	bool started = true, immediate = flags & GEX_FLAG_IMMEDIATE;
	gex_Event_t event;

	if (flags & GEX_FLAG_PEER_SEG_OFFSET)
		atomic->target = (void *)((uintptr_t)atomic->target + tm->segments[jobrank].base);
	if (flags & GEX_FLAG_SELF_SEG_OFFSET)
		result = (void *)((uintptr_t)result + tm->segments[gasneti_mynode].base);
	if (!(atomic->op & GEXI_FETCHING_OPS))
		result = NULL;
	check(call, ad, atomic);
	posting.segment = gexi_checked_range(call, tm, rank, atomic->target, size_of(atomic->type));
	event = gexi_sync_begin(sync, category);
	if (ad->uses_provider)
		started = start_by_provider(jobrank, &posting, result, event, flags);
	else if (immediate && !gexi_may_promise(jobrank))
		started = false;
	else
		gexi_ask(jobrank, GEXI_HANDLER_ATOMIC, immediate ? GEXI_FLAG_PROMISED : 0, atomic,
			 sizeof(*atomic), result, event);
	return gexi_sync_end(sync, event, started);
}
