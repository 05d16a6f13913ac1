/* Notified puts, and waits with a timeout. */
#include "am/am.h"
#include "ext/ext.h"

/* A wait reads the clock only once it has to wait, and not at all if it has no limit. */
struct timed_wait {
	struct gexi_wait wait;
	uint64_t timeout;
	gasnett_tick_t start;
};

static _Atomic uint32_t *notifications_of(gex_Rank_t jobrank)
{
	return (_Atomic uint32_t *)gexi_area(jobrank, GEXI_AREA_NOTIFICATIONS);
}

static void check_notifications(const char *call, gexw_Notification_t first, uint32_t count)
{
	if (weft_unlikely(!count))
		gexi_fatal(call, "the range of notifications is empty");
	if (weft_unlikely((uint64_t)first + count > GEXW_NOTIFICATIONS))
		gexi_fatal(call, "notification %" PRIu64 " is past the last, %d",
			   (uint64_t)first + count - 1, GEXW_NOTIFICATIONS - 1);
}

static void notify(gex_Rank_t jobrank, gexw_Notification_t notification, uint32_t value)
{
	/* Pairs with the loads in find_set() and gexw_NotifyReset(). */
	weft_store_release(&notifications_of(jobrank)[notification], value);
}

static void on_notify(gex_Token_t token, void *data, size_t size, gex_AM_Arg_t notification,
		      gex_AM_Arg_t value)
{
	(void)token;
	(void)data;
	(void)size;
	notify(gasneti_mynode, notification, value);
}

void gexi_notify_init(void)
{
	gexi_internal_handlers[GEXI_HANDLER_NOTIFY] = on_notify;
}

void gexw_PutNotify(gex_TM_t tm, gex_Rank_t rank, void *target, const void *source, size_t size,
		    gexw_Notification_t notification, uint32_t value)
{
	gex_Rank_t jobrank = gexi_checked_jobrank(__func__, tm, rank);
	char *local;

	check_notifications(__func__, notification, 1);
	if (weft_unlikely(!value))
		gexi_fatal(__func__, "a notification cannot have the value 0");
	if (size && gexi_maps(tm, rank, target, size, &local)) {
		gexi_copy(local, source, size);
		size = 0;
	} else if (size) {
		gexi_checked_range(__func__, tm, rank, target, size);
	}
	if (size > GEXI_MAX_LONG) {
		gex_RMA_PutBlocking(tm, rank, target, source, size, 0);
		size = 0;
	}
	if (size)
		gex_AM_RequestLong2(tm, rank, GEXI_HANDLER_NOTIFY, source, size, target,
				    GEX_EVENT_NOW, GEXI_FLAG_INTERNAL, notification, value);
	else if (gexi_is_neighbour(jobrank))
		notify(jobrank, notification, value);
	else
		gex_AM_RequestMedium2(gexi_job.team, jobrank, GEXI_HANDLER_NOTIFY, NULL, 0,
				      GEX_EVENT_NOW, GEXI_FLAG_INTERNAL, notification, value);
}

/* Polls and returns true, or returns false once the time is up. Every wait polls at least once. */
static bool wait_on(struct timed_wait *timed)
{
	if (timed->timeout != GEXW_BLOCK) {
		gasnett_tick_t now = timed->timeout ? gasnett_ticks_now() : 1;

		if (timed->start && now - timed->start >= timed->timeout)
			return false;
		if (!timed->start)
			timed->start = now;
	}
	gexi_wait_step(&timed->wait);
	return true;
}

static bool find_set(gexw_Notification_t first, uint32_t count, gexw_Notification_t *found_p)
{
	_Atomic uint32_t *notifications = notifications_of(gasneti_mynode);

	for (gexw_Notification_t i = first; i < first + count; i++) {
		if (weft_load_acquire(&notifications[i])) {
			if (found_p)
				*found_p = i;
			return true;
		}
	}
	return false;
}

gexw_Status_t gexw_NotifyWaitSome(gexw_Notification_t first, uint32_t count,
				  gexw_Notification_t *found_p, uint64_t timeout)
{
	struct timed_wait timed = { .timeout = timeout };

	check_notifications(__func__, first, count);
	while (!find_set(first, count, found_p)) {
		if (gexi_has_unreported_death())
			return GEXW_FAILED;
		if (!wait_on(&timed))
			return GEXW_TIMEOUT;
	}
	return GEXW_OK;
}

uint32_t gexw_NotifyReset(gexw_Notification_t notification)
{
	check_notifications(__func__, notification, 1);
	return atomic_exchange_explicit(&notifications_of(gasneti_mynode)[notification], 0,
					memory_order_acquire);
}

gexw_Status_t gexw_EventWait(gex_Event_t event, uint64_t timeout)
{
	struct timed_wait timed = { .timeout = timeout };

	if (!event)
		return GEXW_OK;
	if (event == GEX_EVENT_NO_OP)
		gexi_fatal(__func__, "GEX_EVENT_NO_OP is not an event");
	while (!gexi_event_is_complete(event))
		if (!wait_on(&timed))
			return GEXW_TIMEOUT;
	return gexi_event_finish(event) ? GEXW_OK : GEXW_FAILED;
}
