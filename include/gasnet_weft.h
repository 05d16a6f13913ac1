/* weft's additions to GASNet-EX: notified puts, timed waits, and jobs that outlive a rank. */
#ifndef GASNET_WEFT_H
#define GASNET_WEFT_H

#include <gasnetex.h>

GASNETT_BEGIN_EXTERNC

/* Waits. A timeout is in nanoseconds; a wait that timed out may be made again. */

#define GEXW_TEST ((uint64_t)0)
#define GEXW_BLOCK UINT64_MAX
#define GEXW_MILLISECONDS(count) ((uint64_t)(count)*1000000)

typedef enum {
	GEXW_OK = GASNET_OK,
	GEXW_TIMEOUT = GASNET_ERR_NOT_READY,
	GEXW_FAILED = GASNET_ERR_RESOURCE /* a rank has died */
} gexw_Status_t;

/* As gex_Event_Wait. The event is spent unless this returns GEXW_TIMEOUT. */
gexw_Status_t gexw_EventWait(gex_Event_t event, uint64_t timeout);

/* Notifications. Each rank has GEXW_NOTIFICATIONS words, which are 0 until a peer sets them. */

typedef uint32_t gexw_Notification_t;
#define GEXW_NOTIFICATIONS 65536

/*
 * Puts `size` bytes, then sets the target's `notification` to `value`, which must not be 0. A rank
 * that finds the value also finds the data. `source` is free on return. `size` may be 0.
 */
void gexw_PutNotify(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source, size_t size,
		    gexw_Notification_t notification, uint32_t value);

/*
 * Waits until one of this rank's `count` notifications from `first` is set, and gives the lowest.
 * Returns GEXW_FAILED instead of waiting while there is a death that gexw_QueryHealth has not
 * reported.
 */
gexw_Status_t gexw_NotifyWaitSome(gexw_Notification_t first, uint32_t count,
				  gexw_Notification_t *found_p, uint64_t timeout);

/* Clears a notification and returns its value, atomically. */
uint32_t gexw_NotifyReset(gexw_Notification_t notification);

/* Failures */

/*
 * Collective over the job. From its return on, a rank that is killed does not end the job:
 * operations aimed at it, and collectives of teams that hold it, fail.
 */
void gexw_SurviveFailures(void);

typedef enum {
	GEXW_HEALTHY,
	GEXW_DEAD
} gexw_Health_t;

/* Fills in health[rank] for each member, unless that is NULL, and returns the number of dead. */
gex_Rank_t gexw_QueryHealth(gex_TM_t tm, gexw_Health_t *health);

/*
 * Collective over the living members of `tm`, which all get the same team: themselves in their
 * old order. A rank that dies during the call may be in it; then shrink that team in turn.
 */
gex_TM_t gexw_TM_Shrink(gex_TM_t tm);

GASNETT_END_EXTERNC

#endif
