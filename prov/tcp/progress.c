/* A turn sends what has gathered, reads the sockets, and sends the answers. */
#include "tcp/progress.h"

#include "tcp/admission.h"
#include "tcp/confirm.h"
#include "tcp/dial.h"
#include "tcp/events.h"
#include "tcp/link.h"
#include "tcp/listener.h"
#include "tcp/receive.h"
#include "tcp/send.h"
#include "tcp/settings.h"
#include "tcp/socket.h"

#include <errno.h>
#include <rdma/fi_errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EVENTS 64
/* The host seems dead on this many ticks in a row, which come out of the timeout. */
#define SILENT_TICKS 2

/* Not a cancellation point, which epoll_wait is. */
static int take_events(int set, struct epoll_event *events, int most)
{
	return (int)syscall(SYS_epoll_pwait, set, events, most, 0, NULL, 0);
}

static weft_noinline void finish(struct tcp_link *link)
{
	WEFT_NO_CANCELLATION;

	if (link->fd >= 0) {
		tcp_receive_remains(link);
		tcp_take_acknowledgements(link);
	}
	if (link->error != -FI_ECONNRESET && link->error != -FI_ESHUTDOWN)
		link->base.lost_packets = link->out.packets - link->out.receipted;
	link->base.upcalls->failed(&link->base, link->error, link->why);
	tcp_link_destroy(link);
}

/* A receipt waits for a few polls, in the hope of an answer that would carry it. */
static unsigned tend(struct tcp_device *device, bool at_once)
{
	struct weft_list waiting;
	struct tcp_link *link;
	unsigned work = 0;

	if (weft_list_empty(&device->due))
		return 0;
	weft_list_init(&waiting);
	weft_list_drain(link, &device->due, due_entry) {
		if (link->state == TCP_BROKEN) {
			if (link->parting_time)
				continue;
			finish(link);
		} else if (link->out.blocked) {
			continue;
		} else if (tcp_has_output(link) || at_once || !link->in.polls_left--) {
			tcp_flush(link);
		} else {
			if (link->in.owes_receipt)
				weft_list_append(&waiting, &link->due_entry);
			continue;
		}
		work++;
	}
	weft_list_splice(&device->due, &waiting);
	device->holding &= !weft_list_empty(&device->due);
	return work;
}

static unsigned read_busy_links(struct tcp_device *device, uint64_t now)
{
	struct tcp_link *link;
	unsigned work = 0;

	weft_list_for_each_safe(link, &device->busy, busy_entry) {
		if (link->state == TCP_OPEN && tcp_receive(link)) {
			link->in.time = now;
			work++;
		} else if (now - link->in.time > WEFT_TCP_BUSY_LIFE) {
			tcp_link_set_busy(link, false);
		}
	}
	return work;
}

static void note_arrival(struct tcp_link *link, uint64_t now)
{
	const struct tcp_device *device = link->device;

	if (now - link->in.time < WEFT_TCP_BUSY_LIFE && !device->armed &&
	    device->base.polled_links < WEFT_TCP_BUSY_LINKS)
		tcp_link_set_busy(link, true);
	link->in.time = now;
}

static unsigned serve_ready_links(struct tcp_device *device, uint64_t now, bool background)
{
	struct epoll_event events[EVENTS];
	int count = take_events(device->traffic.fd, events, EVENTS);
	unsigned work = 0;

	for (int i = 0; i < count; i++) {
		struct tcp_link *link = events[i].data.ptr;

		if (link->state != TCP_OPEN)
			continue;
		if (events[i].events & EPOLLOUT) {
			tcp_flush(link);
			work++;
		}
		if (events[i].events == EPOLLOUT || !tcp_receive(link))
			continue;
		work++;
		if (!background)
			note_arrival(link, now);
	}
	device->next_look = work ? 0 : now + WEFT_TCP_LOOK_INTERVAL;
	return work;
}

/* Only receipts are left after a turn. */
static void mind_timer(struct tcp_device *device, uint64_t now)
{
	if (!weft_list_empty(&device->due))
		tcp_hold(device, now, WEFT_TCP_HOLD + device->trust);
	else if (now + WEFT_TCP_HOLD / 4 >= device->release_time)
		tcp_spare_timer(device);
}

/* Each arrival would rouse the armed service thread in the kernel, and never let it out. */
static weft_noinline void relieve_service(struct tcp_device *device, uint64_t now)
{
	tcp_schedule_chores(device, now);
}

unsigned tcp_progress(struct weft_device *base, bool background)
{
	struct tcp_device *device = tcp_device_of(base);
	unsigned arrivals, work;
	uint64_t now;

	if (weft_list_empty(&device->links))
		return 0;
	device->turn++;
	device->in_turn = true;
	work = tend(device, background);
	now = weft_now();
	arrivals = read_busy_links(device, now);
	if (device->watched && (background || now >= device->next_look))
		arrivals += serve_ready_links(device, now, background);
	if (arrivals)
		work += arrivals + tend(device, background);
	device->in_turn = false;
	mind_timer(device, now);
	if (background)
		return work;
	weft_store_relaxed(&base->polls, weft_load_relaxed(&base->polls) + 1);
	if (weft_unlikely(arrivals && device->armed))
		relieve_service(device, now);
	return work;
}

static void release_all(struct tcp_device *device)
{
	device->in_turn = true;
	tend(device, true);
	device->in_turn = false;
	device->holding = false;
}

static void ring(struct tcp_device *device)
{
	uint64_t now = weft_now();

	if (now >= device->chore_time) {
		device->chore_time = WEFT_NEVER;
		tcp_admission_chores(device, now);
		tcp_listener_chores(device);
		tcp_dial_chores(device, now);
	}
	if (!weft_list_empty(&device->due))
		device->trust = 0;
	release_all(device);
	device->release_time = WEFT_NEVER;
	tcp_set_timer(device);
}

/* One event at a time, since each may end the source of another. Traffic is left to `progress`. */
void tcp_attend(struct weft_device *base)
{
	struct tcp_device *device = tcp_device_of(base);
	struct epoll_event event;
	bool saw_traffic = false;

	for (int i = 0; i < EVENTS && take_events(base->wait_fd, &event, 1) == 1; i++) {
		struct tcp_source *source = event.data.ptr;

		if (source->type == TCP_LISTENER)
			tcp_listener_accept(weft_container_of(source, struct tcp_port, listener));
		else if (source->type == TCP_CALLER)
			tcp_admission_advance(source);
		else if (source->type == TCP_DIAL)
			tcp_dial_advance(weft_container_of(source, struct tcp_dial, source));
		else if (source->type == TCP_TIMER)
			ring(device);
		else if (saw_traffic)
			break;
		else
			saw_traffic = true;
	}
}

/* A socket cannot tell urgent packets from others, so any packet wakes. */
void tcp_arm(struct weft_device *base, unsigned flags)
{
	struct tcp_device *device = tcp_device_of(base);
	struct tcp_link *link;

	if (device->armed == !!flags)
		return;
	device->armed = flags;
	if (flags)
		weft_list_for_each_safe(link, &device->busy, busy_entry)
			tcp_link_set_busy(link, false);
	if (device->staging)
		tcp_follow_traffic(device);
}

/* Keep-alive watches over an idle socket, but not over one with data in flight. */
static void check_health(struct tcp_link *link)
{
	uint64_t patience = tcp_settings.timeout * WEFT_SECOND - SILENT_TICKS * WEFT_TICK;

	if (link->out.in_flight)
		tcp_take_acknowledgements(link);
	if (!link->out.in_flight ||
	    !tcp_socket_is_unanswered(link->fd, patience / WEFT_MILLISECOND))
		link->silent_ticks = 0;
	else if (++link->silent_ticks == SILENT_TICKS)
		tcp_link_break_on_socket(link, -ETIMEDOUT);
}

void tcp_tick(struct weft_device *base)
{
	struct tcp_device *device = tcp_device_of(base);
	struct tcp_link *link;

	weft_list_for_each(link, &device->links, entry) {
		if (link->state == TCP_DIALLING)
			link->base.takes_early_injects = tcp_dial_is_unanswered(link);
		else if (link->state == TCP_OPEN && !link->parting_time)
			check_health(link);
		tcp_trim_output(link);
	}
	tcp_progress(base, true);
}
