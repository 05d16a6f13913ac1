/* Active Messages. Part of gasnetex.h. */
#ifndef GASNET_AM_H
#define GASNET_AM_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gexi_token *gex_Token_t;
typedef uint8_t gex_AM_Index_t;
typedef int32_t gex_AM_Arg_t;

/* Without a prototype, so that C clients can register handlers without a cast. */
#pragma GCC diagnostic push
#ifndef __cplusplus
#pragma GCC diagnostic ignored "-Wstrict-prototypes"
#endif
typedef void (*gex_AM_Fn_t)();
#pragma GCC diagnostic pop

typedef struct {
	gex_AM_Index_t gex_index;
	gex_AM_Fn_t gex_fnptr;
	gex_Flags_t gex_flags;
	unsigned int gex_nargs;
	const void *gex_cdata;
	const char *gex_name;
} gex_AM_Entry_t;

#define GEX_AM_INDEX_BASE 128

int gex_EP_RegisterHandlers(gex_EP_t ep, gex_AM_Entry_t *table, size_t count);

/* Tokens */

typedef struct {
	gex_Rank_t gex_srcrank;
	gex_EP_t gex_ep;
	const gex_AM_Entry_t *gex_entry;
	int gex_is_req;
	int gex_is_long;
} gex_Token_Info_t;

typedef uint32_t gex_TI_t;
#define GEX_TI_SRCRANK (1U << 0)
#define GEX_TI_EP (1U << 1)
#define GEX_TI_ENTRY (1U << 2)
#define GEX_TI_IS_REQ (1U << 3)
#define GEX_TI_IS_LONG (1U << 4)
#define GEX_TI_ALL ((1U << 5) - 1)
#define GASNET_SUPPORTS_TI_SRCRANK 1
#define GASNET_SUPPORTS_TI_EP 1
#define GASNET_SUPPORTS_TI_ENTRY 1
#define GASNET_SUPPORTS_TI_IS_REQ 1
#define GASNET_SUPPORTS_TI_IS_LONG 1

gex_TI_t gex_Token_Info(gex_Token_t token, gex_Token_Info_t *info, gex_TI_t mask);

/* Limits */

#define GEXI_MAX_ARGS 16
#define GEXI_MAX_MEDIUM ((size_t)65536)
#define GEXI_MAX_LONG ((size_t)0x7fffffff)

#define gex_AM_MaxArgs() ((unsigned int)GEXI_MAX_ARGS)
#define gex_AM_LUBRequestMedium() GEXI_MAX_MEDIUM
#define gex_AM_LUBReplyMedium() GEXI_MAX_MEDIUM
#define gex_AM_LUBRequestLong() GEXI_MAX_LONG
#define gex_AM_LUBReplyLong() GEXI_MAX_LONG

/* Only the flags matter: a buffer that the library allocates holds no more than a Medium. */
#define GEXI_LIMIT_QUERY(name, limit, ...)                                                         \
	GEXI_INLINE size_t name(__VA_ARGS__, const gex_Event_t *lc_opt GEXI_UNUSED,                \
				gex_Flags_t flags, unsigned int count GEXI_UNUSED)                 \
	{                                                                                          \
		return flags & GEX_FLAG_AM_PREPARE_LEAST_ALLOC ? GEXI_MAX_MEDIUM : (limit);        \
	}
#define GEXI_UNUSED __attribute__((unused))
#define GEXI_LIMIT_QUERIES(category, limit)                                                        \
	GEXI_LIMIT_QUERY(gex_AM_MaxRequest##category, limit, gex_TM_t tm GEXI_UNUSED,              \
			 gex_Rank_t rank GEXI_UNUSED)                                              \
	GEXI_LIMIT_QUERY(gex_AM_MaxReply##category, limit, gex_TM_t tm GEXI_UNUSED,                \
			 gex_Rank_t rank GEXI_UNUSED)                                              \
	GEXI_LIMIT_QUERY(gex_Token_MaxReply##category, limit, gex_Token_t token GEXI_UNUSED)

GEXI_LIMIT_QUERIES(Medium, GEXI_MAX_MEDIUM)
GEXI_LIMIT_QUERIES(Long, GEXI_MAX_LONG)

/* The arities. GEXI_EACH_n(F) is F(0) ... F(n - 1). */

#define GEXI_EACH_0(F)
#define GEXI_EACH_1(F) GEXI_EACH_0(F) F(0)
#define GEXI_EACH_2(F) GEXI_EACH_1(F) F(1)
#define GEXI_EACH_3(F) GEXI_EACH_2(F) F(2)
#define GEXI_EACH_4(F) GEXI_EACH_3(F) F(3)
#define GEXI_EACH_5(F) GEXI_EACH_4(F) F(4)
#define GEXI_EACH_6(F) GEXI_EACH_5(F) F(5)
#define GEXI_EACH_7(F) GEXI_EACH_6(F) F(6)
#define GEXI_EACH_8(F) GEXI_EACH_7(F) F(7)
#define GEXI_EACH_9(F) GEXI_EACH_8(F) F(8)
#define GEXI_EACH_10(F) GEXI_EACH_9(F) F(9)
#define GEXI_EACH_11(F) GEXI_EACH_10(F) F(10)
#define GEXI_EACH_12(F) GEXI_EACH_11(F) F(11)
#define GEXI_EACH_13(F) GEXI_EACH_12(F) F(12)
#define GEXI_EACH_14(F) GEXI_EACH_13(F) F(13)
#define GEXI_EACH_15(F) GEXI_EACH_14(F) F(14)
#define GEXI_EACH_16(F) GEXI_EACH_15(F) F(15)

/* clang-format off */
#define GEXI_ARITIES(X) \
	X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16)
/* clang-format on */

#define GEXI_PARAMETER(index) , gex_AM_Arg_t arg##index
#define GEXI_ARGUMENT(index) , arg##index
#define GEXI_PARAMETERS(count) GEXI_EACH_##count(GEXI_PARAMETER)
#define GEXI_ARGUMENTS(count) GEXI_EACH_##count(GEXI_ARGUMENT)

/* The count, then the arguments. */
#define GEXI_PACK_ARGUMENTS(count) const gex_AM_Arg_t args[] = { count GEXI_ARGUMENTS(count) }

/* The number of its arguments, less one. */
#define GEXI_COUNT(...)                                                                            \
	GEXI_EIGHTEENTH(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, none)
#define GEXI_EIGHTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, chosen, ...) chosen
#define GEXI_PASTE(name, count, suffix) name##count##suffix
#define GEXI_NUMBERED(name, count, suffix) GEXI_PASTE(name, count, suffix)
#define GEXI_BY_COUNT(name, suffix, ...) GEXI_NUMBERED(name, GEXI_COUNT(__VA_ARGS__), suffix)

/* Fixed payloads */

enum gexi_category {
	GEXI_SHORT,
	GEXI_MEDIUM,
	GEXI_LONG
};

struct gexi_payload {
	enum gexi_category category;
	const void *source;
	size_t size;
	void *destination;
	gex_Event_t *lc_opt;
};

/* `payload` is NULL in a Short. */
int gexi_am_request(gex_TM_t tm, gex_Rank_t rank, gex_AM_Index_t handler, gex_Flags_t flags,
		    const gex_AM_Arg_t *args, const struct gexi_payload *payload);
int gexi_am_reply(gex_Token_t token, gex_AM_Index_t handler, gex_Flags_t flags,
		  const gex_AM_Arg_t *args, const struct gexi_payload *payload);

#define GEXI_TO_Request gex_TM_t tm, gex_Rank_t rank
#define GEXI_TO_Reply gex_Token_t token
#define GEXI_SEND_Request(payload) gexi_am_request(tm, rank, handler, flags, args, payload)
#define GEXI_SEND_Reply(payload) gexi_am_reply(token, handler, flags, args, payload)

#define GEXI_FIXED_CALLS(role, count)                                                              \
	GEXI_INLINE int gex_AM_##role##Short##count(GEXI_TO_##role, gex_AM_Index_t handler,        \
						    gex_Flags_t flags GEXI_PARAMETERS(count))      \
	{                                                                                          \
		GEXI_PACK_ARGUMENTS(count);                                                        \
		return GEXI_SEND_##role(NULL);                                                     \
	}                                                                                          \
	GEXI_INLINE int gex_AM_##role##Medium##count(                                              \
		GEXI_TO_##role, gex_AM_Index_t handler, const void *source, size_t size,           \
		gex_Event_t *lc_opt, gex_Flags_t flags GEXI_PARAMETERS(count))                     \
	{                                                                                          \
		const struct gexi_payload payload = { GEXI_MEDIUM, source, size, NULL, lc_opt };   \
		GEXI_PACK_ARGUMENTS(count);                                                        \
		return GEXI_SEND_##role(&payload);                                                 \
	}                                                                                          \
	GEXI_INLINE int gex_AM_##role##Long##count(                                                \
		GEXI_TO_##role, gex_AM_Index_t handler, const void *source, size_t size,           \
		void *target, gex_Event_t *lc_opt, gex_Flags_t flags GEXI_PARAMETERS(count))       \
	{                                                                                          \
		const struct gexi_payload payload = { GEXI_LONG, source, size, target, lc_opt };   \
		GEXI_PACK_ARGUMENTS(count);                                                        \
		return GEXI_SEND_##role(&payload);                                                 \
	}

/* Negotiated payloads */

typedef struct gexi_source_descriptor {
	void *address;
	size_t size;
} * gex_AM_SrcDesc_t;
#define GEX_AM_SRCDESC_NO_OP ((gex_AM_SrcDesc_t)0)
#define GASNET_SUPPORTS_AM_COMMIT_V2 20240906L
#define GASNET_SUPPORTS_AM_CANCEL 20240418L

GEXI_INLINE void *gex_AM_SrcDescAddr(gex_AM_SrcDesc_t descriptor)
{
	return descriptor->address;
}

GEXI_INLINE size_t gex_AM_SrcDescSize(gex_AM_SrcDesc_t descriptor)
{
	return descriptor->size;
}

gex_AM_SrcDesc_t gex_AM_PrepareRequestMedium(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
					     size_t least, size_t most, gex_Event_t *lc_opt,
					     gex_Flags_t flags, unsigned int count);
gex_AM_SrcDesc_t gex_AM_PrepareReplyMedium(gex_Token_t token, const void *buffer, size_t least,
					   size_t most, gex_Event_t *lc_opt, gex_Flags_t flags,
					   unsigned int count);
gex_AM_SrcDesc_t gex_AM_PrepareRequestLong(gex_TM_t tm, gex_Rank_t rank, const void *buffer,
					   size_t least, size_t most, void *target,
					   gex_Event_t *lc_opt, gex_Flags_t flags,
					   unsigned int count);
gex_AM_SrcDesc_t gex_AM_PrepareReplyLong(gex_Token_t token, const void *buffer, size_t least,
					 size_t most, void *target, gex_Event_t *lc_opt,
					 gex_Flags_t flags, unsigned int count);
int gexi_am_commit(gex_AM_SrcDesc_t source, gex_AM_Index_t handler, size_t size, void *target,
		   gex_Flags_t flags, const gex_AM_Arg_t *args);
int gexi_am_cancel(gex_AM_SrcDesc_t source, gex_Flags_t flags);

#define gex_AM_CancelRequestMedium gexi_am_cancel
#define gex_AM_CancelReplyMedium gexi_am_cancel
#define gex_AM_CancelRequestLong gexi_am_cancel
#define gex_AM_CancelReplyLong gexi_am_cancel

#define GEXI_COMMIT gex_AM_SrcDesc_t descriptor, gex_AM_Index_t handler, size_t size
#define GEXI_COMMIT_CALLS(role, count)                                                             \
	GEXI_INLINE int gex_AM_Commit##role##Long##count##_v2(                                     \
		GEXI_COMMIT, void *target, gex_Flags_t flags GEXI_PARAMETERS(count))               \
	{                                                                                          \
		GEXI_PACK_ARGUMENTS(count);                                                        \
		return gexi_am_commit(descriptor, handler, size, target, flags, args);             \
	}                                                                                          \
	GEXI_INLINE int gex_AM_Commit##role##Medium##count##_v2(                                   \
		GEXI_COMMIT, gex_Flags_t flags GEXI_PARAMETERS(count))                             \
	{                                                                                          \
		GEXI_PACK_ARGUMENTS(count);                                                        \
		return gexi_am_commit(descriptor, handler, size, NULL, flags, args);               \
	}                                                                                          \
	GEXI_INLINE void gex_AM_Commit##role##Long##count(GEXI_COMMIT,                             \
							  void *target GEXI_PARAMETERS(count))     \
	{                                                                                          \
		GEXI_PACK_ARGUMENTS(count);                                                        \
		gexi_am_commit(descriptor, handler, size, target, 0, args);                        \
	}                                                                                          \
	GEXI_INLINE void gex_AM_Commit##role##Medium##count(GEXI_COMMIT GEXI_PARAMETERS(count))    \
	{                                                                                          \
		GEXI_PACK_ARGUMENTS(count);                                                        \
		gexi_am_commit(descriptor, handler, size, NULL, 0, args);                          \
	}

#define GEXI_NUMBERED_CALLS(count)                                                                 \
	GEXI_FIXED_CALLS(Request, count)                                                           \
	GEXI_FIXED_CALLS(Reply, count)                                                             \
	GEXI_COMMIT_CALLS(Request, count)                                                          \
	GEXI_COMMIT_CALLS(Reply, count)

GEXI_ARITIES(GEXI_NUMBERED_CALLS)

/* The calls without a number count their arguments, from the last fixed parameter on. */
#define gex_AM_RequestShort(tm, rank, handler, ...)                                                \
	GEXI_BY_COUNT(gex_AM_RequestShort, , __VA_ARGS__)(tm, rank, handler, __VA_ARGS__)
#define gex_AM_RequestMedium(tm, rank, handler, source, size, lc_opt, ...)                         \
	GEXI_BY_COUNT(gex_AM_RequestMedium, , __VA_ARGS__)                                         \
	(tm, rank, handler, source, size, lc_opt, __VA_ARGS__)
#define gex_AM_RequestLong(tm, rank, handler, source, size, target, lc_opt, ...)                   \
	GEXI_BY_COUNT(gex_AM_RequestLong, , __VA_ARGS__)                                           \
	(tm, rank, handler, source, size, target, lc_opt, __VA_ARGS__)
#define gex_AM_ReplyShort(token, handler, ...)                                                     \
	GEXI_BY_COUNT(gex_AM_ReplyShort, , __VA_ARGS__)(token, handler, __VA_ARGS__)
#define gex_AM_ReplyMedium(token, handler, source, size, lc_opt, ...)                              \
	GEXI_BY_COUNT(gex_AM_ReplyMedium, , __VA_ARGS__)                                           \
	(token, handler, source, size, lc_opt, __VA_ARGS__)
#define gex_AM_ReplyLong(token, handler, source, size, target, lc_opt, ...)                        \
	GEXI_BY_COUNT(gex_AM_ReplyLong, , __VA_ARGS__)                                             \
	(token, handler, source, size, target, lc_opt, __VA_ARGS__)
#define gex_AM_CommitRequestMedium(descriptor, handler, ...)                                       \
	GEXI_BY_COUNT(gex_AM_CommitRequestMedium, , __VA_ARGS__)(descriptor, handler, __VA_ARGS__)
#define gex_AM_CommitRequestMedium_v2(descriptor, handler, size, ...)                              \
	GEXI_BY_COUNT(gex_AM_CommitRequestMedium, _v2, __VA_ARGS__)                                \
	(descriptor, handler, size, __VA_ARGS__)
#define gex_AM_CommitRequestLong(descriptor, handler, size, ...)                                   \
	GEXI_BY_COUNT(gex_AM_CommitRequestLong, , __VA_ARGS__)                                     \
	(descriptor, handler, size, __VA_ARGS__)
#define gex_AM_CommitRequestLong_v2(descriptor, handler, size, target, ...)                        \
	GEXI_BY_COUNT(gex_AM_CommitRequestLong, _v2, __VA_ARGS__)                                  \
	(descriptor, handler, size, target, __VA_ARGS__)
#define gex_AM_CommitReplyMedium(descriptor, handler, ...)                                         \
	GEXI_BY_COUNT(gex_AM_CommitReplyMedium, , __VA_ARGS__)(descriptor, handler, __VA_ARGS__)
#define gex_AM_CommitReplyMedium_v2(descriptor, handler, size, ...)                                \
	GEXI_BY_COUNT(gex_AM_CommitReplyMedium, _v2, __VA_ARGS__)                                  \
	(descriptor, handler, size, __VA_ARGS__)
#define gex_AM_CommitReplyLong(descriptor, handler, size, ...)                                     \
	GEXI_BY_COUNT(gex_AM_CommitReplyLong, , __VA_ARGS__)(descriptor, handler, size, __VA_ARGS__)
#define gex_AM_CommitReplyLong_v2(descriptor, handler, size, target, ...)                          \
	GEXI_BY_COUNT(gex_AM_CommitReplyLong, _v2, __VA_ARGS__)                                    \
	(descriptor, handler, size, target, __VA_ARGS__)

#ifdef __cplusplus
}
#endif

#endif
