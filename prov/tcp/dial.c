/*
 * A round tries the peer's addresses, the likeliest first, and starts the next whenever one fails
 * or is slow. The first that proves to be the peer is chosen. A round that fails for a reason that
 * may pass is repeated.
 */
#include "tcp/dial.h"

#include "base/log.h"
#include "tcp/events.h"
#include "tcp/link.h"
#include "tcp/proof.h"
#include "tcp/settings.h"
#include "tcp/socket.h"

struct tcp_setback {
	int weight; /* the heaviest of a round tells most about the peer */
	enum {
		FINAL,
		SHORTAGE,
		OLD_LINK
	} passing;
	int error;
	const char *why;
};

static const struct tcp_setback no_route = {
	0, FINAL, -FI_EHOSTUNREACH,
	"no route leads to the peer's address: it may be in a container without a network, or need "
	"FI_WEFT_TCP_INTERFACE"
};
static const struct tcp_setback refused = {
	1, FINAL, -FI_EHOSTUNREACH,
	"no endpoint listens at the peer's address: it has closed or died, or a firewall or a "
	"container's edge is in the way"
};
static const struct tcp_setback foreign = {
	1, FINAL, -FI_EHOSTUNREACH, "what listens at the peer's address is no weft endpoint"
};
static const struct tcp_setback silent = {
	2, FINAL, -FI_EHOSTUNREACH,
	"nothing answers at the peer's address: its host is down, or a firewall drops the port "
	"(see "
	"FI_WEFT_TCP_PORTS, FI_WEFT_TCP_INTERFACE and FI_WEFT_TCP_TIMEOUT)"
};
static const struct tcp_setback hung_up = { 4, SHORTAGE, -FI_EHOSTUNREACH,
					    "what listens at the peer's address keeps hanging up" };
static const struct tcp_setback no_descriptor = {
	5, SHORTAGE, -FI_EMFILE,
	"out of file descriptors, of which each TCP peer takes one: raise RLIMIT_NOFILE (ulimit -n)"
};
static const struct tcp_setback no_memory = { 5, SHORTAGE, -FI_ENOMEM,
					      "out of memory for a TCP connection" };

static const struct tcp_setback refusals[TCP_VERDICTS] = {
	[TCP_BUSY] = { 6, OLD_LINK, -FI_ECONNREFUSED,
		       "the peer has a link to this endpoint already: it may be in the AV under "
		       "two "
		       "of its addresses" },
	[TCP_WRONG_TOKEN] = { 3, FINAL, -FI_ECONNREFUSED,
			      "the endpoint at the peer's address refused the token: the address "
			      "is "
			      "stale or incomplete, or the auth_key differs" },
	[TCP_WRONG_VERSION] = { 3, FINAL, -FI_ECONNREFUSED,
				"the peer runs a different version of weft" },
	[TCP_WRONG_USER] = { 3, FINAL, -FI_EHOSTUNREACH,
			     "the peer is bound to loopback, and admits only its own user" },
	[TCP_WRONG_INTERFACE] = { 1, FINAL, -FI_EHOSTUNREACH,
				  "the peer's FI_WEFT_TCP_INTERFACE rules out this address" },
	[TCP_EXHAUSTED] = { 5, SHORTAGE, -FI_ECONNREFUSED,
			    "the peer is out of file descriptors or memory: raise its "
			    "RLIMIT_NOFILE "
			    "(ulimit -n)" },
	[TCP_LEAVING] = { 3, FINAL, -FI_ESHUTDOWN, "the peer closed its endpoint" },
};

static const struct tcp_setback *setback_of(int error)
{
	switch (-error) {
	case ECONNREFUSED:
		return &refused;
	case ETIMEDOUT:
	case EHOSTUNREACH:
		return &silent;
	case ECONNRESET:
	case EPIPE:
		return &hung_up;
	case EMFILE:
	case ENFILE:
		return &no_descriptor;
	case ENOMEM:
	case ENOBUFS:
	case ENOSPC:
		return &no_memory;
	default:
		return &no_route;
	}
}

static void drop(struct tcp_dial *dial, const struct tcp_setback *setback)
{
	struct tcp_call *call = &dial->link->call;

	tcp_close_source(dial->link->device, &dial->source);
	if (setback->weight > call->setback->weight)
		call->setback = setback;
}

/* These three return the dial's setback, or NULL. */
static const struct tcp_setback *greet(struct tcp_dial *dial, int operation)
{
	struct tcp_link *link = dial->link;
	struct tcp_hello hello =
		tcp_make_hello(&link->peer, &link->port->address, link->call.precedence);
	int error = tcp_socket_say(dial->source.fd, &hello, sizeof(hello));

	dial->nonce = hello.nonce;
	dial->filled = 0;
	dial->stage = error ? TCP_CONNECTING : TCP_GREETED;
	if (!error || error == -EAGAIN)
		error = tcp_watch(link->device, operation, &dial->source,
				  error ? EPOLLOUT : EPOLLIN);
	return error ? setback_of(error) : NULL;
}

static const struct tcp_setback *choose(struct tcp_dial *dial)
{
	struct tcp_link *link = dial->link;
	struct tcp_call *call = &link->call;
	struct tcp_reply choice =
		tcp_make_reply(&link->peer, TCP_CHOSEN, dial->nonce, dial->reply.nonce);
	int error = tcp_socket_say(dial->source.fd, &choice, sizeof(choice));

	for (struct tcp_dial *other = call->dials; other < call->dials + call->count; other++)
		if (other != dial)
			tcp_close_source(link->device, &other->source);
	call->started = call->count;
	call->next_time = WEFT_NEVER;
	dial->stage = TCP_AWAITS_VERDICT;
	return error ? setback_of(error) : NULL;
}

static const struct tcp_setback *hear(struct tcp_dial *dial)
{
	const struct tcp_reply *reply = &dial->reply;
	struct tcp_link *link = dial->link;
	int error = tcp_socket_hear(dial->source.fd, &dial->reply, sizeof(*reply), &dial->filled);

	if (error)
		return error == -EAGAIN ? NULL : setback_of(error);
	if (reply->magic == TCP_REPLY_MAGIC && reply->verdict >= TCP_WRONG_TOKEN &&
	    reply->verdict < TCP_VERDICTS)
		return &refusals[reply->verdict];
	if (!tcp_reply_is_proven(&link->peer, reply, dial->nonce))
		return &foreign;
	if (dial->stage == TCP_GREETED)
		return reply->verdict == TCP_CHALLENGE ? choose(dial) : &foreign;
	if (reply->verdict != TCP_ACCEPTED)
		return reply->verdict == TCP_BUSY ? &refusals[TCP_BUSY] : &foreign;
	tcp_link_open(link, tcp_detach(link->device, &dial->source));
	return NULL;
}

static bool has_dial_at(const struct tcp_link *link, unsigned least_stage)
{
	for (size_t i = 0; i < link->call.count; i++)
		if (link->call.dials[i].source.fd >= 0 && link->call.dials[i].stage >= least_stage)
			return true;
	return false;
}

bool tcp_dial_awaits_verdict(const struct tcp_link *link)
{
	return has_dial_at(link, TCP_AWAITS_VERDICT);
}

bool tcp_dial_is_unanswered(const struct tcp_link *link)
{
	return has_dial_at(link, TCP_GREETED);
}

static void wait_for(struct tcp_link *link, uint64_t delay)
{
	link->call.next_time = weft_now() + delay;
	tcp_schedule_chores(link->device, link->call.next_time);
}

/* Only the pauses count against the patience, as this process may have been stopped. */
static void end_round(struct tcp_link *link)
{
	/* The peer needs up to the timeout to find that an older link of ours is dead. */
	const uint64_t patience[] = { [FINAL] = 0,
				      [SHORTAGE] = WEFT_SHORTAGE_PATIENCE,
				      [OLD_LINK] = 2 * tcp_settings.timeout * WEFT_SECOND };
	struct tcp_call *call = &link->call;
	uint64_t pause = weft_min(WEFT_RETRY_DELAY + call->paused, WEFT_TICK);

	if (call->paused >= patience[call->setback->passing]) {
		tcp_link_break(link, call->setback->error, call->setback->why);
		return;
	}
	call->paused += pause;
	call->started = 0;
	call->setback = &no_route;
	wait_for(link, pause);
}

static void dial_next(struct tcp_link *link)
{
	struct tcp_call *call = &link->call;

	call->next_time = WEFT_NEVER;
	while (call->started < call->count) {
		struct tcp_dial *dial = &call->dials[call->started++];
		int fd = tcp_socket_dial(&dial->ip, link->peer.port);
		const struct tcp_setback *setback;

		dial->source.fd = fd < 0 ? -1 : fd;
		setback = fd < 0 ? setback_of(fd) : greet(dial, EPOLL_CTL_ADD);
		if (!setback) {
			if (call->started < call->count)
				wait_for(link, WEFT_TCP_HEAD_START);
			return;
		}
		drop(dial, setback);
	}
	if (!has_dial_at(link, TCP_CONNECTING))
		end_round(link);
}

void tcp_dial_advance(struct tcp_dial *dial)
{
	const struct tcp_setback *setback =
		dial->stage == TCP_CONNECTING ? greet(dial, EPOLL_CTL_MOD) : hear(dial);

	if (!setback)
		return;
	drop(dial, setback);
	dial_next(dial->link);
}

void tcp_dial_chores(struct tcp_device *device, uint64_t now)
{
	struct tcp_link *link;

	weft_list_for_each_safe(link, &device->dialling, call.entry) {
		if (now >= link->call.next_time)
			dial_next(link);
		else
			tcp_schedule_chores(device, link->call.next_time);
	}
}

/* An address that this host has too, as on a container bridge, is the last resort. */
static void list_dials(struct tcp_link *link)
{
	struct tcp_call *call = &link->call;
	struct in6_addr ips[WEFT_ADDRESS_IPS];
	size_t count = weft_address_list_ips(&link->peer, ips);

	for (int wanted = WEFT_ON_OWN_SUBNET; wanted <= WEFT_OWN_ADDRESS; wanted++)
		for (size_t i = 0; i < count; i++)
			if ((int)weft_interfaces_locate(&link->port->interfaces, &ips[i]) == wanted)
				call->dials[call->count++] = (struct tcp_dial){
					.source = { TCP_DIAL, -1 }, .link = link, .ip = ips[i]
				};
}

static void call_peer(struct tcp_link *link)
{
	link->call.precedence = weft_random();
	link->call.setback = &no_route;
	weft_list_append(&link->device->dialling, &link->call.entry);
	list_dials(link);
	dial_next(link);
}

static void call_self(struct tcp_link *link)
{
	int fd = tcp_socket_loop();

	if (fd < 0)
		tcp_link_break(link, setback_of(fd)->error, setback_of(fd)->why);
	else
		tcp_link_open(link, fd);
}

int tcp_connect(struct weft_port *base, const struct weft_address *peer,
		struct weft_link **connected, const char **why)
{
	struct tcp_port *port = tcp_port_of(base);
	struct tcp_link *link;
	int error;

	if (!peer->port)
		return -FI_EHOSTUNREACH;
	link = tcp_link_create(port, peer);
	if (!link) {
		*why = weft_errno_text(ENOMEM);
		return -FI_ENOMEM;
	}
	if (weft_address_is_same(peer, &port->address))
		call_self(link);
	else
		call_peer(link);
	if (link->state != TCP_BROKEN) {
		*connected = &link->base;
		return 0;
	}
	error = link->error;
	*why = link->why;
	tcp_link_destroy(link);
	return error;
}
