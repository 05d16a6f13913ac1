/* GASNet-1, as a layer over GASNet-EX. */
#ifndef _INCLUDED_GASNET_H
#define _INCLUDED_GASNET_H

#include <gasnetex.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef gex_Rank_t gasnet_node_t;
typedef gex_AM_Index_t gasnet_handler_t;
typedef gex_AM_Arg_t gasnet_handlerarg_t;
typedef gex_Token_t gasnet_token_t;
typedef gex_Event_t gasnet_handle_t;
typedef gex_HSL_t gasnet_hsl_t;
typedef gex_RMA_Value_t gasnet_register_value_t;

typedef struct {
	gasnet_handler_t index;
	gex_AM_Fn_t fnptr;
} gasnet_handlerentry_t;

#define GASNET_INVALID_HANDLE GEX_EVENT_INVALID
#define GASNET_HSL_INITIALIZER GEX_HSL_INITIALIZER
#define SIZEOF_GASNET_REGISTER_VALUE_T SIZEOF_GEX_RMA_VALUE_T

/* The job */

extern gex_TM_t gexi_legacy_team;

GEXI_INLINE int gasnet_init(int *argc, char ***argv)
{
	gex_Client_t client;
	gex_EP_t ep;
	gex_TM_t tm;

	return gex_Client_Init(&client, &ep, &tm, "LEGACY", argc, argv, GEX_FLAG_USES_GASNET1);
}

int gasnet_attach(gasnet_handlerentry_t *table, int count, uintptr_t size, uintptr_t heap_offset);
void gasnet_QueryGexObjects(gex_Client_t *client_p, gex_EP_t *ep_p, gex_TM_t *tm_p,
			    gex_Segment_t *segment_p);

#define gasnet_mynode gex_System_QueryJobRank
#define gasnet_nodes gex_System_QueryJobSize

/* Atomicity. Handlers never interrupt the client, so there are no interrupts to hold. */

#define gasnet_hold_interrupts() ((void)0)
#define gasnet_resume_interrupts() ((void)0)
#define gasnet_hsl_init gex_HSL_Init
#define gasnet_hsl_destroy gex_HSL_Destroy
#define gasnet_hsl_lock gex_HSL_Lock
#define gasnet_hsl_unlock gex_HSL_Unlock
#define gasnet_hsl_trylock gex_HSL_Trylock

/* Active Messages */

#define gasnet_AMMaxArgs() ((size_t)GEXI_MAX_ARGS)
#define gasnet_AMMaxMedium() GEXI_MAX_MEDIUM
#define gasnet_AMMaxLongRequest() GEXI_MAX_LONG
#define gasnet_AMMaxLongReply() GEXI_MAX_LONG

int gasnet_AMGetMsgSource(gasnet_token_t token, gasnet_node_t *source_p);

#define GEXI_LEGACY_TO_Request gasnet_node_t node
#define GEXI_LEGACY_TO_Reply gasnet_token_t token
#define GEXI_LEGACY_PEER_Request gexi_legacy_team, node
#define GEXI_LEGACY_PEER_Reply token

#define GEXI_LEGACY_LONG(name, role, count)                                                        \
	GEXI_INLINE int gasnet_AM##name##count(GEXI_LEGACY_TO_##role, gasnet_handler_t handler,    \
					       const void *source, size_t size,                    \
					       void *target GEXI_PARAMETERS(count))                \
	{                                                                                          \
		return gex_AM_##role##Long##count(GEXI_LEGACY_PEER_##role, handler, source, size,  \
						  target, GEX_EVENT_NOW, 0 GEXI_ARGUMENTS(count)); \
	}

#define GEXI_LEGACY_CALLS(role, count)                                                             \
	GEXI_INLINE int gasnet_AM##role##Short##count(                                             \
		GEXI_LEGACY_TO_##role, gasnet_handler_t handler GEXI_PARAMETERS(count))            \
	{                                                                                          \
		return gex_AM_##role##Short##count(GEXI_LEGACY_PEER_##role, handler,               \
						   0 GEXI_ARGUMENTS(count));                       \
	}                                                                                          \
	GEXI_INLINE int gasnet_AM##role##Medium##count(                                            \
		GEXI_LEGACY_TO_##role, gasnet_handler_t handler, const void *source,               \
		size_t size GEXI_PARAMETERS(count))                                                \
	{                                                                                          \
		return gex_AM_##role##Medium##count(GEXI_LEGACY_PEER_##role, handler, source,      \
						    size, GEX_EVENT_NOW, 0 GEXI_ARGUMENTS(count)); \
	}                                                                                          \
	GEXI_LEGACY_LONG(role##Long, role, count)

#define GEXI_LEGACY_NUMBERED_CALLS(count)                                                          \
	GEXI_LEGACY_CALLS(Request, count)                                                          \
	GEXI_LEGACY_CALLS(Reply, count)                                                            \
	GEXI_LEGACY_LONG(RequestLongAsync, Request, count)

GEXI_ARITIES(GEXI_LEGACY_NUMBERED_CALLS)

/* Put and get. A put that is not "bulk" frees its source before it returns. */

#define gasnet_put(node, target, source, size)                                                     \
	((void)gex_RMA_PutBlocking(gexi_legacy_team, node, target, source, size, 0))
#define gasnet_put_bulk gasnet_put
#define gasnet_put_nb(node, target, source, size)                                                  \
	gex_RMA_PutNB(gexi_legacy_team, node, target, source, size, GEX_EVENT_NOW, 0)
#define gasnet_put_nb_bulk(node, target, source, size)                                             \
	gex_RMA_PutNB(gexi_legacy_team, node, target, source, size, GEX_EVENT_DEFER, 0)
#define gasnet_put_nbi(node, target, source, size)                                                 \
	((void)gex_RMA_PutNBI(gexi_legacy_team, node, target, source, size, GEX_EVENT_NOW, 0))
#define gasnet_put_nbi_bulk(node, target, source, size)                                            \
	((void)gex_RMA_PutNBI(gexi_legacy_team, node, target, source, size, GEX_EVENT_DEFER, 0))

#define gasnet_get(target, node, source, size)                                                     \
	((void)gex_RMA_GetBlocking(gexi_legacy_team, target, node, source, size, 0))
#define gasnet_get_bulk gasnet_get
#define gasnet_get_nb(target, node, source, size)                                                  \
	gex_RMA_GetNB(gexi_legacy_team, target, node, source, size, 0)
#define gasnet_get_nb_bulk gasnet_get_nb
#define gasnet_get_nbi(target, node, source, size)                                                 \
	((void)gex_RMA_GetNBI(gexi_legacy_team, target, node, source, size, 0))
#define gasnet_get_nbi_bulk gasnet_get_nbi

gex_Event_t gexi_memset(gasnet_node_t node, void *target, int value, size_t size,
			enum gexi_sync sync);

#define gasnet_memset(...) ((void)gexi_memset(__VA_ARGS__, GEXI_BLOCKING))
#define gasnet_memset_nb(...) gexi_memset(__VA_ARGS__, GEXI_EXPLICIT)
#define gasnet_memset_nbi(...) ((void)gexi_memset(__VA_ARGS__, GEXI_IMPLICIT))

/* Values */

#define gasnet_put_val(node, target, value, size)                                                  \
	((void)gex_RMA_PutBlockingVal(gexi_legacy_team, node, target, value, size, 0))
#define gasnet_put_nb_val(node, target, value, size)                                               \
	gex_RMA_PutNBVal(gexi_legacy_team, node, target, value, size, 0)
#define gasnet_put_nbi_val(node, target, value, size)                                              \
	((void)gex_RMA_PutNBIVal(gexi_legacy_team, node, target, value, size, 0))
#define gasnet_get_val(node, source, size)                                                         \
	gex_RMA_GetBlockingVal(gexi_legacy_team, node, source, size, 0)

typedef struct gexi_value_get *gasnet_valget_handle_t;

gasnet_valget_handle_t gasnet_get_nb_val(gasnet_node_t node, const void *source, size_t size);
gasnet_register_value_t gasnet_wait_syncnb_valget(gasnet_valget_handle_t handle);

/* Synchronisation. A "try" polls, where a GASNet-EX test does not. */

#define gasnet_wait_syncnb gex_Event_Wait
#define gasnet_wait_syncnb_all(handles, count) gex_Event_WaitAll(handles, count, 0)
#define gasnet_wait_syncnb_some(handles, count) gex_Event_WaitSome(handles, count, 0)
#define gasnet_try_syncnb_nopoll gex_Event_Test
#define gasnet_try_syncnb_all_nopoll(handles, count) gex_Event_TestAll(handles, count, 0)
#define gasnet_try_syncnb_some_nopoll(handles, count) gex_Event_TestSome(handles, count, 0)
#define gasnet_try_syncnb(handle) (gasnet_AMPoll(), gex_Event_Test(handle))
#define gasnet_try_syncnb_all(handles, count)                                                      \
	(gasnet_AMPoll(), gex_Event_TestAll(handles, count, 0))
#define gasnet_try_syncnb_some(handles, count)                                                     \
	(gasnet_AMPoll(), gex_Event_TestSome(handles, count, 0))

#define gasnet_wait_syncnbi_gets() gex_NBI_Wait(GEX_EC_GET, 0)
#define gasnet_wait_syncnbi_puts() gex_NBI_Wait(GEX_EC_PUT, 0)
#define gasnet_wait_syncnbi_all() gex_NBI_Wait(GEX_EC_ALL, 0)
#define gasnet_try_syncnbi_gets() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_GET, 0))
#define gasnet_try_syncnbi_puts() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_PUT, 0))
#define gasnet_try_syncnbi_all() (gasnet_AMPoll(), gex_NBI_Test(GEX_EC_ALL, 0))

#define gasnet_begin_nbi_accessregion() gex_NBI_BeginAccessRegion(0)
#define gasnet_end_nbi_accessregion() gex_NBI_EndAccessRegion(0)

#ifdef __cplusplus
}
#endif

#endif
