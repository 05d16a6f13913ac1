/*
 * A caller waits in one of two lobbies, each of bounded size, for a bounded time. Strangers can
 * push out only each other, and a real peer is no stranger, since its hello comes with the
 * connection. Any caller that is pushed out calls again.
 */
#include "tcp/admission.h"

#include "base/fork.h"
#include "base/log.h"
#include "tcp/dial.h"
#include "tcp/events.h"
#include "tcp/link.h"
#include "tcp/proof.h"
#include "tcp/send.h"
#include "tcp/settings.h"
#include "tcp/socket.h"

#include <stdlib.h>

struct caller {
	struct tcp_source source;
	struct tcp_port *port;
	struct tcp_lobby *lobby;
	struct weft_list entry;
	uint64_t deadline;
	uint64_t nonce;
	size_t filled;
	struct tcp_hello hello;
	struct tcp_reply choice;
};

static void leave_lobby(struct caller *caller)
{
	weft_list_unlink(&caller->entry);
	caller->lobby->count--;
}

/* Returns its socket. */
static int release(struct caller *caller)
{
	int fd = tcp_detach(caller->port->device, &caller->source);

	leave_lobby(caller);
	free(caller);
	return fd;
}

static void dismiss(struct caller *caller)
{
	weft_fork_close(release(caller));
}

static struct caller *oldest_in(const struct tcp_lobby *lobby)
{
	return lobby->count ? weft_list_first(&lobby->callers, struct caller, entry) : NULL;
}

static void enter_lobby(struct caller *caller, struct tcp_lobby *lobby)
{
	caller->lobby = lobby;
	caller->deadline = weft_now() + tcp_settings.timeout * WEFT_SECOND;
	weft_list_append(&lobby->callers, &caller->entry);
	lobby->count++;
	tcp_schedule_chores(caller->port->device, caller->deadline);
}

void tcp_admission_refuse(int fd, enum tcp_verdict verdict)
{
	struct tcp_reply reply = tcp_make_reply(NULL, verdict, 0, 0);
	struct tcp_hello unread;

	/* Unread input would turn the close into a reset, which could overtake the reply. */
	tcp_socket_hear(fd, &unread, sizeof(unread), &(size_t){ 0 });
	tcp_socket_say(fd, &reply, sizeof(reply));
	weft_fork_close(fd);
}

static int answer(const struct caller *caller, enum tcp_verdict verdict)
{
	struct tcp_reply reply =
		tcp_make_reply(&caller->port->address, verdict, caller->hello.nonce, caller->nonce);

	return tcp_socket_say(caller->source.fd, &reply, sizeof(reply));
}

static enum tcp_verdict vet(struct caller *caller)
{
	const struct tcp_port *port = caller->port;
	enum tcp_verdict verdict = tcp_open_hello(&port->address, &caller->hello);
	struct in6_addr ip;

	if (verdict != TCP_CHALLENGE)
		return verdict;
	if (port->restricted && !(tcp_socket_own_ip(caller->source.fd, &ip) &&
				  weft_interfaces_find(&port->interfaces, &ip)))
		return TCP_WRONG_INTERFACE;
	if (port->own_user_only && !tcp_socket_is_from_own_user(caller->source.fd))
		return TCP_WRONG_USER;
	return TCP_CHALLENGE;
}

static void take_hello(struct caller *caller)
{
	struct tcp_lobby *challenged = &caller->port->device->challenged;
	enum tcp_verdict verdict = vet(caller);

	if (verdict != TCP_CHALLENGE) {
		weft_info("refused a TCP connection with the wrong %s",
			  verdict == TCP_WRONG_TOKEN     ? "token or auth_key"
			  : verdict == TCP_WRONG_USER    ? "user"
			  : verdict == TCP_WRONG_VERSION ? "protocol or version"
							 : "interface");
		tcp_admission_refuse(release(caller), verdict);
		return;
	}
	caller->nonce = weft_random();
	if (answer(caller, TCP_CHALLENGE)) {
		dismiss(caller);
		return;
	}
	if (challenged->count == WEFT_TCP_CHALLENGED_LIMIT)
		dismiss(oldest_in(challenged));
	leave_lobby(caller);
	enter_lobby(caller, challenged);
}

/*
 * A call that finds a working link is the loser of a race, or comes from a peer that has restarted
 * and will call again. It never ends that link, as anyone may claim to be a public service.
 */
static bool gives_way(struct tcp_link *link, const struct caller *caller)
{
	tcp_ask_for_receipt(link);
	return link->state == TCP_DIALLING &&
	       (!tcp_dial_awaits_verdict(link) || caller->hello.precedence < link->call.precedence);
}

/* Sets `link` to the one that is to have the caller's socket, if it returns TCP_ACCEPTED. */
static enum tcp_verdict find_place(const struct caller *caller, struct tcp_link **link)
{
	const struct weft_address *peer = &caller->hello.source;
	struct weft_port *port = &caller->port->base;
	struct weft_link *existing = port->upcalls->find_link(port, peer);
	int error;

	if (existing && existing->transport == port->device->transport) {
		*link = tcp_link_of(existing);
		return gives_way(*link, caller) ? TCP_ACCEPTED : TCP_BUSY;
	}
	*link = tcp_link_create(caller->port, peer);
	if (!*link)
		return TCP_EXHAUSTED;
	error = port->upcalls->accepted(port, peer, &(*link)->base);
	if (!error)
		return TCP_ACCEPTED;
	tcp_link_destroy(*link);
	if (error == -FI_EISCONN)
		return TCP_BUSY;
	return error == -FI_ESHUTDOWN ? TCP_LEAVING : TCP_EXHAUSTED;
}

static void take_choice(struct caller *caller)
{
	const struct tcp_reply *choice = &caller->choice;
	enum tcp_verdict verdict;
	struct tcp_link *link;
	int error;

	if (choice->verdict != TCP_CHOSEN || choice->nonce != caller->nonce ||
	    !tcp_reply_is_proven(&caller->port->address, choice, caller->hello.nonce) ||
	    tcp_socket_has_ended(caller->source.fd)) {
		dismiss(caller);
		return;
	}
	verdict = find_place(caller, &link);
	error = answer(caller, verdict);
	if (verdict != TCP_ACCEPTED) {
		dismiss(caller);
		return;
	}
	tcp_link_open(link, release(caller));
	if (error)
		tcp_link_break_on_socket(link, error);
}

void tcp_admission_advance(struct tcp_source *source)
{
	struct caller *caller = weft_container_of(source, struct caller, source);
	bool is_stranger = caller->lobby == &caller->port->device->strangers;
	int error = is_stranger ? tcp_socket_hear(source->fd, &caller->hello, sizeof(caller->hello),
						  &caller->filled)
				: tcp_socket_hear(source->fd, &caller->choice,
						  sizeof(caller->choice), &caller->filled);

	if (error == -EAGAIN)
		return;
	if (error)
		dismiss(caller);
	else if (is_stranger)
		take_hello(caller);
	else
		take_choice(caller);
}

bool tcp_admission_evict(struct tcp_device *device)
{
	struct caller *oldest = oldest_in(&device->strangers);

	if (!oldest)
		return false;
	dismiss(oldest);
	return true;
}

void tcp_admission_begin(struct tcp_port *port, int fd)
{
	struct tcp_device *device = port->device;
	struct caller *caller = malloc(sizeof(*caller));

	if (!caller) {
		tcp_admission_refuse(fd, TCP_EXHAUSTED);
		return;
	}
	*caller = (struct caller){ .source = { TCP_CALLER, fd }, .port = port };
	enter_lobby(caller, &device->strangers);
	if (tcp_watch(device, EPOLL_CTL_ADD, &caller->source, EPOLLIN))
		tcp_admission_refuse(release(caller), TCP_EXHAUSTED);
	else
		tcp_admission_advance(&caller->source);
	if (device->strangers.count > WEFT_TCP_STRANGER_LIMIT)
		tcp_admission_evict(device);
}

static void clear_lobby(struct tcp_lobby *lobby, const struct tcp_port *port, uint64_t now)
{
	struct caller *caller;

	weft_list_for_each_safe(caller, &lobby->callers, entry) {
		if (caller->port == port || now >= caller->deadline)
			dismiss(caller);
		else
			tcp_schedule_chores(caller->port->device, caller->deadline);
	}
}

void tcp_admission_chores(struct tcp_device *device, uint64_t now)
{
	clear_lobby(&device->strangers, NULL, now);
	clear_lobby(&device->challenged, NULL, now);
}

void tcp_admission_forget_port(struct tcp_port *port)
{
	clear_lobby(&port->device->strangers, port, 0);
	clear_lobby(&port->device->challenged, port, 0);
}
