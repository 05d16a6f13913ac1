/* Remote atomics. On a mapped segment they are the processor's own, inline. */
#ifndef GASNET_RATOMIC_H
#define GASNET_RATOMIC_H

#include <gasnetex.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gexi_atomic_domain {
	gex_TM_t tm;
	gex_DT_t type;
	gex_OP_t ops;
	gex_OP_t inline_ops;   /* none if the processor and the provider might disagree */
	gex_OP_t quick_ops[6]; /* the same, under its type, if `tm` is the whole job */
	gex_Flags_t flags;
	int uses_provider; /* else messages reach the segments that are not mapped */
	const void *client_data;
} * gex_AD_t;
#define GEX_AD_INVALID ((gex_AD_t)0)

void gex_AD_Create(gex_AD_t *ad_p, gex_TM_t tm, gex_DT_t type, gex_OP_t ops, gex_Flags_t flags);
void gex_AD_Destroy(gex_AD_t ad);
gex_Flags_t gex_AD_QueryFlags(gex_AD_t ad);
gex_TM_t gex_AD_QueryTM(gex_AD_t ad);
gex_DT_t gex_AD_QueryDT(gex_AD_t ad);
gex_OP_t gex_AD_QueryOps(gex_AD_t ad);
void gex_AD_SetCData(gex_AD_t ad, const void *data);
void *gex_AD_QueryCData(gex_AD_t ad);

#define GEXI_STORING_OPS (GEX_OP_FAND - 1)
#define GEXI_FETCHING_OPS (GEX_OP_TO_FETCHING(GEXI_STORING_OPS) | GEX_OP_GET)

/* An operation without its fetch; GEX_OP_GET as 0. */
GEXI_INLINE gex_OP_t gexi_base_op(gex_OP_t op)
{
	return (op | GEX_OP_TO_NONFETCHING(op)) & GEXI_STORING_OPS;
}

/* What the processor does for integers in one instruction. */
#define GEXI_INTEGER_CASES                                                                         \
	case GEX_OP_AND:                                                                           \
		return __atomic_fetch_and(word, first, __ATOMIC_RELAXED);                          \
	case GEX_OP_OR:                                                                            \
		return __atomic_fetch_or(word, first, __ATOMIC_RELAXED);                           \
	case GEX_OP_XOR:                                                                           \
		return __atomic_fetch_xor(word, first, __ATOMIC_RELAXED);                          \
	case GEX_OP_ADD:                                                                           \
		return __atomic_fetch_add(word, first, __ATOMIC_RELAXED);                          \
	case GEX_OP_SUB:                                                                           \
		return __atomic_fetch_sub(word, first, __ATOMIC_RELAXED);                          \
	case GEX_OP_INC:                                                                           \
		return __atomic_fetch_add(word, 1, __ATOMIC_RELAXED);                              \
	case GEX_OP_DEC:                                                                           \
		return __atomic_fetch_sub(word, 1, __ATOMIC_RELAXED);

/* Defines gexi_apply_SUFFIX, which does `op` to *word and returns what was there. */
#define GEXI_DEFINE_APPLY(suffix, type, product_type, cases)                                       \
	typedef type gexi_type_##suffix;                                                           \
	GEXI_INLINE type gexi_apply_##suffix(gexi_type_##suffix *word, gex_OP_t op, type first,    \
					     type second)                                          \
	{                                                                                          \
		gex_OP_t base = gexi_base_op(op);                                                  \
		type old = first, next;                                                            \
                                                                                                   \
		switch (base) {                                                                    \
		case GEX_OP_SET:                                                                   \
			if (op == GEX_OP_SET)                                                      \
				__atomic_store(word, &first, __ATOMIC_RELAXED);                    \
			else                                                                       \
				__atomic_exchange(word, &first, &old, __ATOMIC_RELAXED);           \
			return old;                                                                \
		case GEX_OP_CAS:                                                                   \
			__atomic_compare_exchange(word, &old, &second, 0, __ATOMIC_RELAXED,        \
						  __ATOMIC_RELAXED);                               \
			return old;                                                                \
			cases default : __atomic_load(word, &old, __ATOMIC_RELAXED);               \
		}                                                                                  \
		if (op == GEX_OP_GET)                                                              \
			return old;                                                                \
		if (base & (GEX_OP_INC | GEX_OP_DEC))                                              \
			first = 1;                                                                 \
		do                                                                                 \
			next = base == GEX_OP_MIN   ? (old < first ? old : first)                  \
			       : base == GEX_OP_MAX ? (old > first ? old : first)                  \
			       : base == GEX_OP_MULT                                               \
				       ? (type)((product_type)old * (product_type)first)           \
			       : base & (GEX_OP_ADD | GEX_OP_INC) ? old + first                    \
								  : old - first;                   \
		while (!__atomic_compare_exchange(word, &old, &next, 1, __ATOMIC_RELAXED,          \
						  __ATOMIC_RELAXED));                              \
		return old;                                                                        \
	}

#define GEXI_DEFINE_INTEGER(suffix, type)                                                          \
	GEXI_DEFINE_APPLY(suffix, type, uint64_t, GEXI_INTEGER_CASES)
#define GEXI_DEFINE_FLOAT(suffix, type) GEXI_DEFINE_APPLY(suffix, type, type, )

_GEX_INTEGER_TYPES(GEXI_DEFINE_INTEGER)
_GEX_FLOAT_TYPES(GEXI_DEFINE_FLOAT)

struct gexi_atomic {
	gex_DT_t type;
	gex_OP_t op;
	void *target;
	uint64_t operands[2]; /* each holds a value of the type in its first bytes */
};

gex_Event_t gexi_atomic_unmapped(gex_AD_t ad, void *result, gex_Rank_t rank,
				 struct gexi_atomic *atomic, gex_Flags_t flags,
				 enum gexi_sync sync);

GEXI_INLINE int gexi_atomic_maps(gex_AD_t ad, gex_DT_t type, gex_OP_t op, gex_Rank_t rank,
				 void *target, size_t size, gex_Flags_t flags, char **local)
{
	if ((op & (op - 1)) || __builtin_expect((uintptr_t)target % size, 0) ||
	    (flags & (GEX_FLAG_SELF_SEG_OFFSET | GEX_FLAG_PEER_SEG_OFFSET)))
		return 0;
	if (__builtin_expect(ad->quick_ops[__builtin_ctz(type)] & op, 1) &&
	    __builtin_expect(rank < GEXI_QUICK_RANKS, 1) && gexi_word_maps(rank, target, local))
		return 1;
	if (ad->type != type || !(ad->inline_ops & op))
		return 0;
	if (flags & GEX_FLAG_RANK_IS_JOBRANK)
		return rank < gasneti_nodes &&
		       gexi_segment_maps(&ad->tm->segments[rank], target, size, local);
	return rank < ad->tm->size &&
	       gexi_segment_maps(&ad->tm->segments[gexi_jobrank(ad->tm, rank)], target, size,
				 local);
}

#define GEXI_ATOMIC_PARAMETERS(suffix)                                                             \
	gex_AD_t ad, gexi_type_##suffix *result, gex_Rank_t rank, void *target, gex_OP_t op,       \
		gexi_type_##suffix first, gexi_type_##suffix second, gex_Flags_t flags

#define GEXI_DEFINE_CALLS(suffix, type)                                                            \
	GEXI_INLINE gex_Event_t gexi_atomic_##suffix(GEXI_ATOMIC_PARAMETERS(suffix),               \
						     enum gexi_sync sync)                          \
	{                                                                                          \
		char *local;                                                                       \
		type old;                                                                          \
                                                                                                   \
		if (flags & GEX_FLAG_AD_REL)                                                       \
			__atomic_thread_fence(__ATOMIC_RELEASE);                                   \
		if (__builtin_expect(!gexi_atomic_maps(ad, GEX_DT_##suffix, op, rank, target,      \
						       sizeof(type), flags, &local),               \
				     0)) {                                                         \
			struct gexi_atomic atomic = { GEX_DT_##suffix, op, target, { 0, 0 } };     \
                                                                                                   \
			memcpy(&atomic.operands[0], &first, sizeof(type));                         \
			memcpy(&atomic.operands[1], &second, sizeof(type));                        \
			return gexi_atomic_unmapped(ad, result, rank, &atomic, flags, sync);       \
		}                                                                                  \
		old = gexi_apply_##suffix((gexi_type_##suffix *)(void *)local, op, first, second); \
		if (op & GEXI_FETCHING_OPS)                                                        \
			*result = old;                                                             \
		if (flags & GEX_FLAG_AD_ACQ)                                                       \
			__atomic_thread_fence(__ATOMIC_ACQUIRE);                                   \
		return GEX_EVENT_INVALID;                                                          \
	}                                                                                          \
	GEXI_INLINE gex_Event_t gex_AD_OpNB_##suffix(GEXI_ATOMIC_PARAMETERS(suffix))               \
	{                                                                                          \
		return gexi_atomic_##suffix(ad, result, rank, target, op, first, second, flags,    \
					    GEXI_EXPLICIT);                                        \
	}                                                                                          \
	GEXI_INLINE int gex_AD_OpNBI_##suffix(GEXI_ATOMIC_PARAMETERS(suffix))                      \
	{                                                                                          \
		return !!gexi_atomic_##suffix(ad, result, rank, target, op, first, second, flags,  \
					      GEXI_IMPLICIT);                                      \
	}

_GEX_TYPES(GEXI_DEFINE_CALLS)

#ifdef __cplusplus
}
#endif

#endif
