/* Events, put and get. A mapped segment is reached inline. Part of gasnetex.h. */
#ifndef GASNET_RMA_H
#define GASNET_RMA_H

#ifdef __cplusplus
extern "C" {
#endif

/* Events */

typedef uint32_t gex_EC_t;
#define GEX_EC_GET (1U << 0)
#define GEX_EC_PUT (1U << 1)
#define GEX_EC_AM (1U << 2)
#define GEX_EC_LC (1U << 3)
#define GEX_EC_RMW (1U << 4)
#define GEX_EC_ALL ((1U << 5) - 1)

int gexi_event_test(gex_Event_t event);
void gexi_event_wait(gex_Event_t event);

GEXI_INLINE int gex_Event_Test(gex_Event_t event)
{
	return event ? gexi_event_test(event) : GASNET_OK;
}

GEXI_INLINE void gex_Event_Wait(gex_Event_t event)
{
	if (event)
		gexi_event_wait(event);
}

int gex_Event_TestSome(gex_Event_t *events, size_t count, gex_Flags_t flags);
void gex_Event_WaitSome(gex_Event_t *events, size_t count, gex_Flags_t flags);
int gex_Event_TestAll(gex_Event_t *events, size_t count, gex_Flags_t flags);
void gex_Event_WaitAll(gex_Event_t *events, size_t count, gex_Flags_t flags);
gex_Event_t gex_Event_QueryLeaf(gex_Event_t root, gex_EC_t category);

int gex_NBI_Test(gex_EC_t categories, gex_Flags_t flags);
void gex_NBI_Wait(gex_EC_t categories, gex_Flags_t flags);
void gex_NBI_BeginAccessRegion(gex_Flags_t flags);
gex_Event_t gex_NBI_EndAccessRegion(gex_Flags_t flags);

/* The mapped path */

/* Returns nonzero, with the range at *local, if it lies in `segment` and that is mapped. */
GEXI_INLINE int gexi_segment_maps(const struct gexi_bound_segment *segment, const void *address,
				  size_t size, char **local)
{
	uintptr_t offset = (uintptr_t)address - segment->base;

	*local = (char *)((uintptr_t)address + segment->shift);
	return __builtin_expect(
		offset < segment->mapped_size && size <= segment->mapped_size - offset, 1);
}

/* The same for up to 8 bytes of an attached segment, by three loads that wait for no other. */
GEXI_INLINE int gexi_word_maps(gex_Rank_t jobrank, const void *address, char **local)
{
	const struct gexi_bound_segment *segment = &gexi_attached_segments[jobrank];
	uintptr_t offset = (uintptr_t)address - segment->base;

	if (__builtin_expect(offset >= segment->word_limit, 0))
		return 0;
	*local = segment->local + offset;
	return 1;
}

/* Bad arguments count as unmapped: the calls that take over then report them. */
GEXI_INLINE int gexi_maps(gex_TM_t tm, gex_Rank_t rank, const void *address, size_t size,
			  char **local)
{
	if (__builtin_constant_p(size) && size <= 8 &&
	    __builtin_expect(tm == &gexi_whole_job && rank < GEXI_QUICK_RANKS, 1) &&
	    gexi_word_maps(rank, address, local))
		return 1;
	return rank < tm->size &&
	       gexi_segment_maps(&tm->segments[gexi_jobrank(tm, rank)], address, size, local);
}

/* Single words are common enough to be worth skipping the call to memcpy. */
GEXI_INLINE void gexi_copy(void *to, const void *from, size_t size)
{
	if (size == 8 && __builtin_object_size(to, 0) >= 8 && __builtin_object_size(from, 0) >= 8)
		memcpy(to, from, 8);
	else
		memcpy(to, from, size);
}

/*
 * Whatever this thread stores next may tell a reader that the data is there. x86 keeps stores in
 * order, so a word needs no fence, which would make the caller load all its variables again.
 */
GEXI_INLINE void gexi_store(void *to, const void *from, size_t size)
{
#ifdef __x86_64__
	typedef uint64_t __attribute__((__may_alias__, __aligned__(1))) any_word;

	if (__builtin_constant_p(size) && size == sizeof(any_word)) {
		*(volatile any_word *)to = *(const any_word *)from;
		return;
	}
#endif
	gexi_copy(to, from, size);
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

/* Every source is free on return, so the event of its local completion is always spent. */
GEXI_INLINE void gexi_complete_locally(gex_Event_t *lc_opt)
{
	if ((uintptr_t)lc_opt > (uintptr_t)GEX_EVENT_GROUP)
		*lc_opt = GEX_EVENT_INVALID;
}

/* How an operation's caller learns that it is complete. */
enum gexi_sync {
	GEXI_BLOCKING,
	GEXI_EXPLICIT,
	GEXI_IMPLICIT
};

gex_Event_t gexi_put_unmapped(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source,
			      size_t size, gex_Event_t *lc_opt, gex_Flags_t flags,
			      enum gexi_sync sync);
gex_Event_t gexi_get_unmapped(gex_TM_t tm, void *target, gex_Rank_t rank, const void *source,
			      size_t size, gex_Flags_t flags, enum gexi_sync sync);

/*
 * Where the attached segments are all mapped, the other path is rare, and runs no handler. Knowing
 * that, the compiler keeps the caller's static variables in registers across a put.
 */
__attribute__((__leaf__)) gex_Event_t gexi_put_leaf(gex_TM_t tm, gex_Rank_t rank, void *target,
						    const void *source, size_t size,
						    gex_Event_t *lc_opt, gex_Flags_t flags,
						    enum gexi_sync sync);

#if GEXI_CONDUIT_MAPS_ALL && !GEXI_BINDS_EVERYTHING
#define GEXI_PUT_UNMAPPED gexi_put_leaf
#else
#define GEXI_PUT_UNMAPPED gexi_put_unmapped
#endif

GEXI_INLINE gex_Event_t gexi_put(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source,
				 size_t size, gex_Event_t *lc_opt, gex_Flags_t flags,
				 enum gexi_sync sync)
{
	char *local;

	if ((flags & (GEX_FLAG_SELF_SEG_OFFSET | GEX_FLAG_PEER_SEG_OFFSET)) ||
	    !gexi_maps(tm, rank, target, size, &local))
		return GEXI_PUT_UNMAPPED(tm, rank, target, source, size, lc_opt, flags, sync);
	gexi_store(local, source, size);
	gexi_complete_locally(lc_opt);
	return GEX_EVENT_INVALID;
}

GEXI_INLINE gex_Event_t gexi_get(gex_TM_t tm, void *target, gex_Rank_t rank, const void *source,
				 size_t size, gex_Flags_t flags, enum gexi_sync sync)
{
	char *local;

	if (flags & (GEX_FLAG_SELF_SEG_OFFSET | GEX_FLAG_PEER_SEG_OFFSET))
		return gexi_get_unmapped(tm, target, rank, source, size, flags, sync);
	if (!gexi_maps(tm, rank, source, size, &local)) {
		uint64_t word;

		if (!__builtin_constant_p(size) || size > sizeof(word) || sync != GEXI_BLOCKING ||
		    (flags & GEX_FLAG_IMMEDIATE))
			return gexi_get_unmapped(tm, target, rank, source, size, flags, sync);
		/* The caller's variable can stay in a register if its address is never given out.
		 */
		gexi_get_unmapped(tm, &word, rank, source, size, flags, sync);
		memcpy(target, &word, size);
		return GEX_EVENT_INVALID;
	}
	gexi_copy(target, local, size);
	/* Pairs with the fence in gexi_store. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return GEX_EVENT_INVALID;
}

/* Put and get */

GEXI_INLINE int gex_RMA_PutBlocking(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source,
				    size_t size, gex_Flags_t flags)
{
	return !!gexi_put(tm, rank, target, source, size, GEX_EVENT_DEFER, flags, GEXI_BLOCKING);
}

GEXI_INLINE gex_Event_t gex_RMA_PutNB(gex_TM_t tm, gex_Rank_t rank, void *target,
				      const void *source, size_t size, gex_Event_t *lc_opt,
				      gex_Flags_t flags)
{
	return gexi_put(tm, rank, target, source, size, lc_opt, flags, GEXI_EXPLICIT);
}

GEXI_INLINE int gex_RMA_PutNBI(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source,
			       size_t size, gex_Event_t *lc_opt, gex_Flags_t flags)
{
	return !!gexi_put(tm, rank, target, source, size, lc_opt, flags, GEXI_IMPLICIT);
}

GEXI_INLINE int gex_RMA_GetBlocking(gex_TM_t tm, void *target, gex_Rank_t rank, const void *source,
				    size_t size, gex_Flags_t flags)
{
	return !!gexi_get(tm, target, rank, source, size, flags, GEXI_BLOCKING);
}

GEXI_INLINE gex_Event_t gex_RMA_GetNB(gex_TM_t tm, void *target, gex_Rank_t rank,
				      const void *source, size_t size, gex_Flags_t flags)
{
	return gexi_get(tm, target, rank, source, size, flags, GEXI_EXPLICIT);
}

GEXI_INLINE int gex_RMA_GetNBI(gex_TM_t tm, void *target, gex_Rank_t rank, const void *source,
			       size_t size, gex_Flags_t flags)
{
	return !!gexi_get(tm, target, rank, source, size, flags, GEXI_IMPLICIT);
}

/* Values */

typedef uintptr_t gex_RMA_Value_t;
#define SIZEOF_GEX_RMA_VALUE_T __SIZEOF_POINTER__

void gexi_refuse_value_size(size_t size) __attribute__((noreturn));

/* Where the low `size` bytes of *value are. */
GEXI_INLINE char *gexi_low_bytes(gex_RMA_Value_t *value, size_t size)
{
	if (size > sizeof(*value))
		gexi_refuse_value_size(size);
	return (char *)value + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(*value) - size : 0);
}

GEXI_INLINE gex_RMA_Value_t gex_RMA_GetBlockingVal(gex_TM_t tm, gex_Rank_t rank, const void *source,
						   size_t size, gex_Flags_t flags)
{
	gex_RMA_Value_t value = 0;

	gex_RMA_GetBlocking(tm, gexi_low_bytes(&value, size), rank, source, size,
			    flags & ~GEX_FLAG_IMMEDIATE);
	return value;
}

GEXI_INLINE int gex_RMA_PutBlockingVal(gex_TM_t tm, gex_Rank_t rank, void *target,
				       gex_RMA_Value_t value, size_t size, gex_Flags_t flags)
{
	return gex_RMA_PutBlocking(tm, rank, target, gexi_low_bytes(&value, size), size, flags);
}

GEXI_INLINE gex_Event_t gex_RMA_PutNBVal(gex_TM_t tm, gex_Rank_t rank, void *target,
					 gex_RMA_Value_t value, size_t size, gex_Flags_t flags)
{
	return gex_RMA_PutNB(tm, rank, target, gexi_low_bytes(&value, size), size, GEX_EVENT_NOW,
			     flags);
}

GEXI_INLINE int gex_RMA_PutNBIVal(gex_TM_t tm, gex_Rank_t rank, void *target, gex_RMA_Value_t value,
				  size_t size, gex_Flags_t flags)
{
	return gex_RMA_PutNBI(tm, rank, target, gexi_low_bytes(&value, size), size, GEX_EVENT_NOW,
			      flags);
}

#ifdef __cplusplus
}
#endif

#endif
