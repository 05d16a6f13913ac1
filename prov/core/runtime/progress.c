/* The part of progress that is core's own. */
#include "core/runtime/progress.h"

#include "core/runtime/backlog.h"
#include "core/runtime/failure.h"
#include "core/runtime/pressure.h"

#include <poll.h>
#include <sched.h>

void weft_progress_attend(struct weft_domain *domain)
{
	WEFT_NO_CANCELLATION;

	for (struct weft_device **device = domain->devices; *device; device++)
		(*device)->transport->attend(*device);
	/* That may have taken the wake-up on which the service thread would arm again. */
	if (domain->armed)
		weft_domain_wake_service(domain);
}

void weft_progress_check_links(struct weft_domain *domain)
{
	WEFT_NO_CANCELLATION;

	for (struct weft_device **device = domain->devices; *device; device++)
		(*device)->transport->tick(*device);
}

void weft_progress_keep_time(struct weft_domain *domain, uint64_t now)
{
	WEFT_NO_CANCELLATION;

	if (now >= domain->next_tick) {
		weft_progress_check_links(domain);
		weft_pressure_tick(domain);
		domain->ticking = domain->links || !weft_list_empty(&domain->busy_connections);
		domain->next_tick = WEFT_NEVER;
	}
	if (domain->ticking && domain->next_tick == WEFT_NEVER)
		domain->next_tick = now + WEFT_TICK;
}

bool weft_progress_share_processor(struct weft_domain *domain, int processor)
{
	bool shared = false;

	for (struct weft_device **device = domain->devices; *device; device++)
		if ((*device)->transport->share_processor)
			shared |= (*device)->transport->share_processor(*device, processor);
	return shared;
}

static bool needs_attention(const struct weft_domain *domain)
{
	struct pollfd fds[WEFT_TRANSPORT_LIMIT];
	nfds_t count = 0;
	WEFT_NO_CANCELLATION;

	for (struct weft_device *const *device = domain->devices; *device; device++)
		fds[count++] = (struct pollfd){ (*device)->wait_fd, POLLIN, 0 };
	return poll(fds, count, 0) > 0;
}

/* A peer that refused a connection may have left one of its own before it went. */
static bool needs_last_look(struct weft_domain *domain)
{
	struct weft_connection *connection;

	weft_list_for_each(connection, &domain->busy_connections, busy_entry)
		if (connection->state == WEFT_BROKEN && !connection->link)
			return true;
	return false;
}

static unsigned settle_failures(struct weft_domain *domain)
{
	struct weft_connection *connection;
	unsigned work = 0;
	WEFT_NO_CANCELLATION;

	if (needs_last_look(domain))
		weft_progress_attend(domain);
	weft_list_for_each_safe(connection, &domain->busy_connections, busy_entry)
		if (weft_connection_is_failing(connection))
			work += weft_failure_settle(connection);
	return work;
}

unsigned weft_progress_queues(struct weft_domain *domain, bool background)
{
	struct weft_trigger *trigger;
	struct weft_connection *connection;
	bool failures = false;
	unsigned work = 0;

	weft_list_drain(trigger, &domain->fired_triggers, entry) {
		trigger->fire(trigger);
		work++;
	}
	weft_list_for_each_safe(connection, &domain->busy_connections, busy_entry) {
		if (weft_connection_is_failing(connection)) {
			failures = true;
			continue;
		}
		weft_outbox_send_acks(connection);
		if (!weft_list_empty(&connection->outbox.items))
			work += weft_outbox_flush(connection);
		if (weft_backlog_has_work(connection))
			work += weft_backlog_flush(connection);
		if (weft_list_empty(&connection->outbox.items) &&
		    !weft_backlog_has_work(connection) && !weft_connection_is_failing(connection))
			weft_list_remove(&connection->busy_entry);
	}
	if (weft_unlikely(failures))
		work += settle_failures(domain);
	if (work && !background)
		weft_count(&domain->urgent_work);
	return work;
}

void weft_progress_inspect(struct weft_domain *domain, uint64_t now)
{
	if (now < domain->next_inspection && domain->neglect < WEFT_NEGLECT_LIMIT)
		return;
	domain->next_inspection = now + WEFT_INSPECTION_INTERVAL;
	if (needs_attention(domain) && ++domain->neglect >= WEFT_NEGLECT_LIMIT)
		weft_progress_attend(domain);
	if (domain->next_tick == WEFT_NEVER ? domain->ticking : now > domain->next_tick + WEFT_TICK)
		weft_progress_keep_time(domain, now);
}

void weft_progress_look_up(struct weft_domain *domain)
{
	uint64_t now = weft_now();

	if (now >= domain->next_inspection)
		weft_progress_share_processor(domain, sched_getcpu());
	weft_progress_inspect(domain, now);
}
