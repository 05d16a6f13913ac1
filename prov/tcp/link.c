/* A link is read either on every poll, while it is busy, or when epoll reports it. */
#include "tcp/link.h"

#include "base/fork.h"
#include "base/log.h"
#include "base/settings.h"
#include "tcp/events.h"
#include "tcp/socket.h"

#include <stdlib.h>

struct tcp_link *tcp_link_create(struct tcp_port *port, const struct weft_address *peer)
{
	struct tcp_device *device = port->device;
	struct tcp_link *link;

	/* Until the first link, the device takes no memory and arming it no system call. */
	if (!device->staging) {
		device->staging = malloc(sizeof(struct tcp_frame) + WEFT_TCP_STAGING);
		tcp_follow_traffic(device);
	}
	link = device->staging ? calloc(1, sizeof(*link)) : NULL;
	if (!link)
		return NULL;
	link->base = (struct weft_link){ .transport = device->base.transport,
					 .packets = &link->out.packets,
					 .packet_limit = TCP_PACKET_LIMIT,
					 .piece_size = WEFT_TCP_LEAST_PIECE,
					 .eager_limit = WEFT_TCP_EAGER_LIMIT,
					 .opening = true };
	link->device = device;
	link->fd = -1;
	link->out.window.part_size =
		weft_max(weft_settings.unexpected_limit / WEFT_TCP_OVERSHOOT_PARTS,
			 WEFT_TCP_LEAST_WINDOW) /
		TCP_WINDOW_PARTS;
	link->port = port;
	link->peer = *peer;
	weft_list_init(&link->busy_entry);
	weft_list_init(&link->due_entry);
	weft_list_init(&link->call.entry);
	weft_list_append(&device->links, &link->entry);
	return link;
}

static void stop_calling(struct tcp_link *link)
{
	for (size_t i = 0; i < link->call.count; i++)
		tcp_close_source(link->device, &link->call.dials[i].source);
	weft_list_remove(&link->call.entry);
}

static int set_events(struct tcp_link *link, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = link };
	int operation = !events ? EPOLL_CTL_DEL : link->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	if (events == link->events)
		return 0;
	if (epoll_ctl(link->device->traffic.fd, operation, link->fd, &event))
		return -errno;
	link->device->watched += !link->events - !events;
	link->events = events;
	return 0;
}

/* A busy socket leaves the set, which would otherwise slow each of its arrivals. */
static void rewatch(struct tcp_link *link)
{
	int error = set_events(link, (tcp_link_is_busy(link) ? 0 : EPOLLIN) |
					     (link->out.blocked ? EPOLLOUT : 0));

	if (error)
		tcp_link_break(link, -FI_ENOMEM,
			       "epoll cannot watch the socket: raise fs.epoll.max_user_watches or "
			       "the memory limit");
}

void tcp_link_open(struct tcp_link *link, int fd)
{
	stop_calling(link);
	tcp_socket_be_patient(fd);
	link->fd = fd;
	link->state = TCP_OPEN;
	link->base.opening = false;
	link->base.takes_early_injects = false;
	rewatch(link);
}

void tcp_link_destroy(struct tcp_link *link)
{
	WEFT_NO_CANCELLATION;

	stop_calling(link);
	set_events(link, 0);
	weft_fork_close(link->fd);
	link->device->base.polled_links -= tcp_link_is_busy(link);
	weft_list_unlink(&link->busy_entry);
	weft_list_unlink(&link->due_entry);
	weft_list_unlink(&link->entry);
	free(link->out.buffer);
	free(link->out.marks);
	free(link->in.body);
	free(link);
}

void tcp_link_make_due(struct tcp_link *link)
{
	struct tcp_device *device = link->device;

	weft_list_enlist(&device->due, &link->due_entry);
	if (!device->in_turn)
		tcp_hold(device, weft_now(), WEFT_TCP_HOLD);
}

void tcp_link_break(struct tcp_link *link, int error, const char *why)
{
	WEFT_NO_CANCELLATION;

	if (link->state == TCP_BROKEN)
		return;
	stop_calling(link);
	link->state = TCP_BROKEN;
	link->error = error;
	link->why = why;
	tcp_link_make_due(link);
}

void tcp_link_break_on_socket(struct tcp_link *link, int error)
{
	if (link->state == TCP_BROKEN)
		return;
	link->unread = true;
	if (!error || error == -ECONNRESET || error == -EPIPE)
		tcp_link_break(link, -FI_ECONNRESET,
			       "the peer died, or dropped the TCP connection");
	else if (error == -ENOMEM || error == -ENOBUFS)
		tcp_link_break(link, -FI_ENOMEM, weft_errno_text(ENOMEM));
	else if (error == -ECONNABORTED)
		tcp_link_break(link, -FI_ECONNABORTED, "this host aborted the TCP connection");
	else
		tcp_link_break(link, -FI_ETIMEDOUT,
			       "the peer's host stopped answering: it or the network is down (see "
			       "FI_WEFT_TCP_TIMEOUT)");
}

void tcp_link_set_busy(struct tcp_link *link, bool busy)
{
	link->device->base.polled_links += busy - tcp_link_is_busy(link);
	if (busy)
		weft_list_enlist(&link->device->busy, &link->busy_entry);
	else
		weft_list_remove(&link->busy_entry);
	rewatch(link);
}

void tcp_link_set_blocked(struct tcp_link *link, bool blocked)
{
	link->out.blocked = blocked;
	rewatch(link);
}
