/* Whatever notices that a link needs work makes it due; this file then does the work. */
#include "verbs/progress.h"

#include "base/log.h"
#include "verbs/connect.h"
#include "verbs/copy.h"
#include "verbs/expose.h"
#include "verbs/ping.h"
#include "verbs/receive.h"
#include "verbs/send.h"
#include "verbs/settings.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#define GOODBYE_PATIENCE WEFT_SECOND
/* In one timeout. rdma_cm repeats a lost request only after seconds. */
#define PINGS 8

#define LINK_FAULTS                                                                                \
	(VERBS_EVENT(IBV_EVENT_QP_FATAL) | VERBS_EVENT(IBV_EVENT_QP_REQ_ERR) |                     \
	 VERBS_EVENT(IBV_EVENT_QP_ACCESS_ERR) | VERBS_EVENT(IBV_EVENT_QP_LAST_WQE_REACHED))
#define DEVICE_FAULTS                                                                              \
	(VERBS_EVENT(IBV_EVENT_DEVICE_FATAL) | VERBS_EVENT(IBV_EVENT_CQ_ERR) |                     \
	 VERBS_EVENT(IBV_EVENT_SRQ_ERR))

static void harvest_all(struct verbs_domain *domain)
{
	while (weft_verbs_harvest(domain))
		continue;
}

/* Some drivers discard the completions of a destroyed queue pair, and its buffers with them. */
static weft_noinline void finish(struct verbs_link *link)
{
	WEFT_NO_CANCELLATION;

	weft_verbs_stop_link(link);
	weft_verbs_await_stop(link);
	weft_verbs_receive_all(link->domain);
	harvest_all(link->domain);
	weft_verbs_abandon_works(link);
	if (!link->closed)
		link->base.upcalls->failed(&link->base, link->error, link->why);
	weft_verbs_destroy_link(link);
}

/* Makes no upcall. The link stops once the peer's device has the goodbye. */
static weft_noinline void take_leave(struct verbs_link *link)
{
	weft_verbs_retire_works(link);
	if (link->state == VERBS_BROKEN || (link->said_goodbye && link->completed == link->posted))
		weft_verbs_stop_link(link);
	else if (!link->said_goodbye)
		link->said_goodbye = weft_verbs_send_control(link, VERBS_KIND_GOODBYE);
}

weft_inline void tend(struct verbs_link *link)
{
	if (weft_unlikely(link->state == VERBS_BROKEN) && (link->closed || !link->parting)) {
		finish(link);
	} else if (weft_unlikely(link->parting)) {
		take_leave(link);
	} else {
		weft_verbs_retire_works(link);
		if (weft_verbs_owes_credits(link) &&
		    !weft_verbs_send_control(link, VERBS_KIND_CREDITS))
			weft_verbs_starve(link);
		if (!weft_list_empty(&link->copies))
			weft_verbs_advance_copies(link);
	}
}

unsigned weft_verbs_progress(struct weft_device *device, bool background weft_unused)
{
	struct verbs_domain *domain = verbs_domain_of(device);
	struct verbs_link *link;
	unsigned work;

	if (!domain->links_by_number.count)
		return 0;
	work = domain->queues.awaited ? weft_verbs_harvest(domain) : 0;
	/* A turn that has found work spares the other queue, but not twice in a row. */
	domain->spared_receives = work && !domain->spared_receives;
	if (!domain->spared_receives)
		work += weft_verbs_receive(domain);
	weft_list_drain(link, &domain->due, due) {
		tend(link);
		work++;
	}
	return work;
}

static void catch_up(struct verbs_domain *domain)
{
	if (weft_list_empty(&domain->links))
		return;
	weft_verbs_receive_all(domain);
	harvest_all(domain);
	weft_verbs_progress(&domain->base, true);
}

/* The descriptors of a device that has been removed stay readable for good. */
static void stop_watching(struct verbs_domain *domain)
{
	epoll_ctl(domain->base.wait_fd, EPOLL_CTL_DEL, domain->adapter->context->async_fd, NULL);
	if (domain->queues.channel)
		epoll_ctl(domain->base.wait_fd, EPOLL_CTL_DEL, domain->queues.channel->fd, NULL);
}

/* Packets are left to `progress`, whose result tells core that the waking was of use. */
void weft_verbs_attend(struct weft_device *device)
{
	struct verbs_domain *domain = verbs_domain_of(device);
	eventfd_t rings;

	eventfd_read(domain->wake_fd, &rings);
	if (!domain->adapter)
		return;
	weft_verbs_collect_events(domain->adapter);
	if (weft_verbs_adapter_is_lost(domain->adapter))
		stop_watching(domain);
	weft_verbs_catch_up_on_disconnections(domain, false);
	weft_verbs_read_channel(domain);
	if (domain->queues.receive_cq) {
		weft_verbs_attend_queues(&domain->queues);
		/* `progress` does not look for the failure of an unsignalled request. */
		harvest_all(domain);
	}
	if (!weft_list_empty(&domain->calls)) {
		/* Links that have ended go first, so that their peers can come back. */
		catch_up(domain);
		weft_verbs_answer_calls(domain);
	}
}

void weft_verbs_arm(struct weft_device *device, unsigned flags)
{
	struct verbs_domain *domain = verbs_domain_of(device);

	domain->armed = flags;
	weft_verbs_arm_queues(&domain->queues, flags);
}

/* Counts the link's silence, and returns whether it is long enough to ask after the peer. */
static bool is_quiet(struct verbs_link *link)
{
	link->silence = link->heard ? 0 : link->silence + WEFT_TICK;
	link->heard = false;
	return link->silence > weft_verbs_timeout() / 2;
}

static bool has_had_its_time(const struct verbs_link *link)
{
	return link->silence > weft_verbs_timeout() / 2 * 3;
}

/* Only a sender learns that a host has gone, so a link that has been silent is probed. */
static void check_silence(struct verbs_link *link)
{
	link->heard |= weft_verbs_pulse_returned(&link->pulse);
	if (!is_quiet(link))
		return;
	if (link->pulse.qp)
		weft_verbs_send_pulse(&link->pulse, &link->domain->queues.pulse_page);
	else
		weft_verbs_probe(link);
	if (has_had_its_time(link) && link->domain->adapter->is_soft_roce)
		weft_verbs_break_on_status(link, IBV_WC_RETRY_EXC_ERR);
}

static void check_handshake(struct verbs_link *link)
{
	uint64_t interval = weft_max(weft_verbs_timeout() / PINGS, 2 * WEFT_TICK);

	if (!is_quiet(link))
		return;
	if (has_had_its_time(link))
		weft_verbs_give_up_calling(link);
	else if (!link->ping || link->silence % interval < WEFT_TICK)
		weft_verbs_ping(link);
}

static void check_health(struct verbs_link *link, uint64_t now)
{
	const struct verbs_domain *domain = link->domain;
	uint64_t down_since = domain->adapter->down_since[link->port_number];

	if ((domain->adapter->events | domain->queues.events) & DEVICE_FAULTS) {
		weft_verbs_break_link(link, -FI_EIO, "the RDMA device has failed");
	} else if (link->events & LINK_FAULTS) {
		weft_verbs_break_on_status(link, IBV_WC_WR_FLUSH_ERR);
	} else if (down_since && now > down_since + weft_verbs_timeout()) {
		weft_verbs_break_link(link, -FI_ENETDOWN, "the link of the RDMA device is down");
	} else if (link->parting) {
		if (now > link->since + GOODBYE_PATIENCE)
			weft_verbs_stop_link(link);
	} else if (link->state == VERBS_WAITING) {
		weft_verbs_call(link);
	} else if (link->state == VERBS_READY) {
		check_silence(link);
	} else if (link->state == VERBS_CALLING || link->state == VERBS_ANSWERED) {
		check_handshake(link);
	}
}

void weft_verbs_tick(struct weft_device *device)
{
	struct verbs_domain *domain = verbs_domain_of(device);
	uint64_t now = weft_now();
	struct verbs_link *link;

	if (weft_list_empty(&domain->links))
		return;
	/* Core retries its refused packets after a tick, and so sets this again if it must. */
	if (!domain->queues.awaited)
		domain->queues.sends_matter = false;
	catch_up(domain);
	weft_list_for_each(link, &domain->links, entry)
		check_health(link, now);
	weft_list_splice(&domain->due, &domain->starved);
	weft_verbs_lift_bars(domain);
	weft_verbs_drop_unmapped_pins(&domain->adapter->pins);
}

/* A bar keeps out the peer's next RDMA, but not one that the device has begun to serve. */
static bool touches_user_memory(const struct verbs_link *link)
{
	if (!weft_list_empty(&link->barred))
		return true;
	for (uint32_t at = link->retired; at != link->posted; at++)
		if (link->works[at % VERBS_SEND_DEPTH].flags & VERBS_WORK_PIN)
			return true;
	return false;
}

/* The link has parted once its goodbye is through, or has had its time. */
bool weft_verbs_part(struct weft_link *base, bool orderly)
{
	struct verbs_link *link = verbs_link_of(base);
	WEFT_NO_CANCELLATION;

	if (!link->parting) {
		link->parting = true;
		link->since = weft_now();
		weft_list_init(&link->copies);
	}
	if (orderly && link->state >= VERBS_CALLING && weft_now() < link->since + GOODBYE_PATIENCE)
		take_leave(link);
	else
		weft_verbs_stop_link(link);
	return link->stopped_at;
}

/* The link lives on until `progress` has drained its completions. */
void weft_verbs_close_link(struct weft_link *base, weft_unused bool orderly)
{
	struct verbs_link *link = verbs_link_of(base);

	link->closed = true;
	link->port = NULL;
	if (touches_user_memory(link)) {
		weft_verbs_await_stop(link);
		weft_verbs_abandon_works(link);
	}
	weft_verbs_make_due(link);
	weft_verbs_wake(link->domain);
}
