/* Progress for senders that never poll, and the spinning and sleeping of blocking calls. */
#include "core/runtime/polling.h"

#include "core/runtime/backlog.h"
#include "core/runtime/stats.h"

/* The packets since the last such poll are taken to be as long as this message. */
weft_inline bool is_time_to_poll(const struct weft_connection *connection, size_t length)
{
	size_t packets = connection->link
				 ? *connection->link->packets - connection->flow.packets_at_poll
				 : 0;

	return packets >= WEFT_PACKETS_PER_PROGRESS ||
	       (packets && length <= connection->link->eager_limit &&
		packets * length >= WEFT_BYTES_PER_PROGRESS);
}

int weft_poll_post(struct weft_operation *operation, struct weft_bias *bias)
{
	struct weft_domain *domain = operation->tx->domain;
	struct weft_connection *connection = operation->connection;
	size_t length = operation->body.length;
	int error = weft_backlog_post(operation, true);

	if (weft_likely(!error && !is_time_to_poll(connection, length))) {
		weft_lock_leave(&domain->lock, bias);
		return 0;
	}
	if (connection->link)
		connection->flow.packets_at_poll = *connection->link->packets;
	weft_stats_collect(connection);
	weft_progress(domain);
	if (error == WEFT_UNSETTLED)
		error = connection->state > WEFT_FAILED ? -FI_EAGAIN : connection->failure.error;
	weft_idle_leave(domain, bias);
	return error;
}

ssize_t weft_poll_until(struct weft_waiter *waiter, ssize_t (*attempt)(void *argument),
			void *argument, int timeout, bool interruptible)
{
	struct weft_domain *domain = waiter->domain;
	uint64_t deadline = 0;
	uint64_t bedtime = 0;

	if (domain->inherited)
		return WEFT_INHERITED;
	for (unsigned polls = 1;; polls++) {
		struct weft_bias *bias = weft_lock_enter(&domain->lock);
		bool worked = weft_progress(domain);
		ssize_t result = attempt(argument);
		uint64_t now;

		if (result != -FI_EAGAIN || !timeout || polls % WEFT_POLLS_PER_CLOCK) {
			weft_idle_leave(domain, bias);
			if (result != -FI_EAGAIN || !timeout)
				return result;
			if (worked)
				bedtime = 0;
			continue;
		}
		now = weft_now();
		deadline = deadline ? deadline : weft_deadline(timeout);
		bedtime = bedtime && !worked ? bedtime : now + WEFT_SPIN_TIME;
		if (now >= deadline || now < bedtime) {
			weft_idle_leave(domain, bias);
			if (now >= deadline)
				return -FI_EAGAIN;
			pthread_testcancel();
		} else {
			uint32_t wakeups = weft_waiter_arm(waiter);

			weft_lock_leave(&domain->lock, bias);
			if (!weft_waiter_sleep(waiter, wakeups, deadline) && interruptible)
				return -FI_EINTR;
		}
	}
}
