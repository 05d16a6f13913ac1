/* GASNet-1's prototype collectives. Those of GASNet-EX come with gasnetex.h. */
#ifndef GASNET_COLL_H
#define GASNET_COLL_H

#include <gasnetex.h>

GASNETT_BEGIN_EXTERNC

typedef gex_Rank_t gasnet_image_t;
typedef gex_TM_t gasnet_team_handle_t;
typedef gex_Event_t gasnet_coll_handle_t;
#define GASNET_TEAM_ALL GEX_TM_INVALID
#define GASNET_COLL_INVALID_HANDLE GEX_EVENT_INVALID

/* No data moves until all members have called (IN), or none returns until all has moved (OUT). */
#define GASNET_COLL_IN_ALLSYNC (1 << 2)
#define GASNET_COLL_OUT_ALLSYNC (1 << 5)

/* A member's buffers are touched only during its own call, which is all that these ask. */
#define GASNET_COLL_IN_NOSYNC (1 << 0)
#define GASNET_COLL_IN_MYSYNC (1 << 1)
#define GASNET_COLL_OUT_NOSYNC (1 << 3)
#define GASNET_COLL_OUT_MYSYNC (1 << 4)
#define GASNET_COLL_SYNC_FLAG_MASK ((1 << 6) - 1)

/* Addresses are always the caller's own, and may lie anywhere. */
#define GASNET_COLL_LOCAL (1 << 7)
#define GASNET_COLL_FIXED_THREADS_PER_NODE (1 << 9)
#define GASNET_COLL_DST_IN_SEGMENT (1 << 10)
#define GASNET_COLL_SRC_IN_SEGMENT (1 << 11)
#define GASNET_COLL_DISABLE_AUTOTUNE (1 << 18)
#define GASNET_COLL_NO_IMAGES (1 << 19)

/* `size` is that of one member's piece. */
gasnet_coll_handle_t gasnet_coll_broadcast_nb(gasnet_team_handle_t team, void *target,
					      gasnet_image_t root, const void *source, size_t size,
					      int flags);
gasnet_coll_handle_t gasnet_coll_scatter_nb(gasnet_team_handle_t team, void *target,
					    gasnet_image_t root, const void *source, size_t size,
					    int flags);
gasnet_coll_handle_t gasnet_coll_gather_nb(gasnet_team_handle_t team, gasnet_image_t root,
					   void *target, const void *source, size_t size,
					   int flags);
gasnet_coll_handle_t gasnet_coll_gather_all_nb(gasnet_team_handle_t team, void *target,
					       const void *source, size_t size, int flags);
gasnet_coll_handle_t gasnet_coll_exchange_nb(gasnet_team_handle_t team, void *target,
					     const void *source, size_t size, int flags);

#define gasnet_coll_broadcast(...) gex_Event_Wait(gasnet_coll_broadcast_nb(__VA_ARGS__))
#define gasnet_coll_scatter(...) gex_Event_Wait(gasnet_coll_scatter_nb(__VA_ARGS__))
#define gasnet_coll_gather(...) gex_Event_Wait(gasnet_coll_gather_nb(__VA_ARGS__))
#define gasnet_coll_gather_all(...) gex_Event_Wait(gasnet_coll_gather_all_nb(__VA_ARGS__))
#define gasnet_coll_exchange(...) gex_Event_Wait(gasnet_coll_exchange_nb(__VA_ARGS__))

#define gasnet_coll_wait_sync gex_Event_Wait
#define gasnet_coll_wait_sync_all(handles, count) gex_Event_WaitAll(handles, count, 0)
#define gasnet_coll_wait_sync_some(handles, count) gex_Event_WaitSome(handles, count, 0)
#define gasnet_coll_try_sync(handle) (gasnet_AMPoll(), gex_Event_Test(handle))
#define gasnet_coll_try_sync_all(handles, count)                                                   \
	(gasnet_AMPoll(), gex_Event_TestAll(handles, count, 0))
#define gasnet_coll_try_sync_some(handles, count)                                                  \
	(gasnet_AMPoll(), gex_Event_TestSome(handles, count, 0))

/* The barrier of GASNET_TEAM_ALL, which is GASNet-1's only team, is the named barrier. */
void gexi_check_team_all(gasnet_team_handle_t team);

#define gasnet_coll_barrier(team, name, flags)                                                     \
	(gexi_check_team_all(team), gasnet_barrier(name, flags))
#define gasnet_coll_barrier_notify(team, name, flags)                                              \
	(gexi_check_team_all(team), gasnet_barrier_notify(name, flags))
#define gasnet_coll_barrier_try(team, name, flags)                                                 \
	(gexi_check_team_all(team), gasnet_barrier_try(name, flags))
#define gasnet_coll_barrier_wait(team, name, flags)                                                \
	(gexi_check_team_all(team), gasnet_barrier_wait(name, flags))
#define gasnet_coll_barrier_result(team, name_p)                                                   \
	(gexi_check_team_all(team), gasnet_barrier_result(name_p))

/* Algorithms follow from the sizes alone, so there is no tuning to save or load. */
#define gasnet_coll_loadTuningState(file, team) ((void)(file), (void)(team))
#define gasnet_coll_dumpTuningState gasnet_coll_loadTuningState
#define gasnet_coll_dumpProfile gasnet_coll_loadTuningState

GASNETT_END_EXTERNC

#endif
