/* What each datagram means. */
#include "shm/handshake.h"

#include "base/log.h"
#include "shm/copy.h"
#include "shm/datagram.h"
#include "shm/link.h"
#include "shm/mapping.h"
#include "shm/reader.h"
#include "shm/segment.h"
#include "shm/writer.h"

#include <sys/mman.h>

static const char *explain(int error)
{
	if (error == -ECONNREFUSED)
		return "no endpoint answers at the peer's address: it has exited, or it is in a "
		       "container that must share this one's network namespace";
	return error == -EACCES ? shm_link_explain(EACCES, NULL) : weft_errno_text(-error);
}

int shm_connect(struct weft_port *base, const struct weft_address *peer, struct weft_link **link,
		const char **why)
{
	struct shm_link *made;
	int error;

	if (!weft_address_is_local(peer))
		return -FI_EHOSTUNREACH;
	made = shm_link_create(shm_port_of(base), peer);
	error = made ? shm_datagram_send(made, &(struct shm_datagram){ .type = SHM_HELLO })
		     : -ENOMEM;
	if (!error) {
		*link = &made->base;
		return 0;
	}
	if (made)
		shm_link_destroy(made, SHM_CLOSED_ON_ERROR);
	*why = explain(error);
	return error == -ECONNREFUSED || error == -EACCES ? -FI_EHOSTUNREACH : error;
}

void shm_handshake_fail(struct shm_link *link, int error)
{
	if (error == -ECONNREFUSED) {
		shm_reader_finish(link, -FI_ECONNRESET, "the peer has died");
		return;
	}
	/* Only this side knows the cause. */
	if (link->peer_id)
		shm_datagram_answer(link->port,
				    &(struct shm_datagram){ .from = link->address,
							    .token = link->port->address.token,
							    .link_id = link->peer_id },
				    SHM_RESET, error);
	shm_reader_finish(link, error, explain(error));
}

/* Takes the peer's ring and control segment. Returns 0 or a negative errno. */
static int adopt(struct shm_link *link, const struct shm_delivery *delivery)
{
	struct shm_channel *channel;

	link->peer_id = delivery->datagram.link_id;
	if (delivery->fd_count != SHM_DATAGRAM_FDS)
		return delivery->truncated ? -EMFILE : -EPROTO;
	channel = shm_segment_attach(delivery->fds[0], sizeof(*channel), sizeof(*channel));
	link->control = channel ? shm_segment_attach(delivery->fds[1], sizeof(*link->control),
						     SHM_CONTROL_OPEN_BYTES)
				: NULL;
	if (!link->control) {
		int error = -errno;

		if (channel)
			munmap(channel, sizeof(*channel));
		return error;
	}
	link->in = channel;
	link->base.process = delivery->pid;
	link->rings.wake_mask = &link->control->wake_mask;
	weft_ring_reader_init(&link->rings.reader, channel->lines);
	shm_copy_set_peer(link, weft_load_relaxed(&link->control->guard) ? delivery->pid : 0);
	shm_link_activate(link);
	return 0;
}

/* From here on the peer's sends complete, so nothing may come between them and core. */
static void acknowledge_hello(struct shm_link *link)
{
	uint64_t stamp;

	atomic_store(&link->in->adopted, 1);
	weft_list_append(&link->device->unadopted, &link->unadopted_entry);
	/* Alerts have been missed until now, and a peer that has sent may be waiting for this. */
	if (link->out && (link->rings.writer.head != weft_load_acquire(&link->out->tail) ||
			  weft_ring_peek(&link->rings.reader, &stamp)))
		weft_ring_link_alert(&link->rings, WEFT_PACKET_ORDINARY | WEFT_PACKET_URGENT);
}

static int accept_link(struct shm_port *port, const struct shm_delivery *delivery)
{
	struct shm_link *link = shm_link_create(port, &delivery->datagram.from);
	int error = link ? adopt(link, delivery) : -ENOMEM;

	if (!error)
		error = port->base.upcalls->accepted(&port->base, &link->address, &link->base);
	if (error) {
		if (link)
			shm_link_destroy(link, SHM_CLOSED_ON_ERROR);
		return error;
	}
	acknowledge_hello(link);
	shm_link_postpone_error(
		link, shm_datagram_send(link, &(struct shm_datagram){ .type = SHM_HELLO }));
	return 0;
}

/* For a peer that has shown that it runs. */
static void follow_knock(struct shm_link *link)
{
	if (link->hello != SHM_HELLO_KNOCKED)
		return;
	link->hello = SHM_HELLO_INVITED;
	shm_link_postpone_error(
		link, shm_datagram_send(link, &(struct shm_datagram){ .type = SHM_HELLO }));
}

static bool complete_link(struct shm_link *link, const struct shm_delivery *delivery)
{
	int error = adopt(link, delivery);

	if (shm_shortage_may_pass(&link->port->shortage, error))
		return false;
	if (!error) {
		acknowledge_hello(link);
		follow_knock(link);
	}
	shm_link_postpone_error(link, error);
	return true;
}

static bool on_hello(struct shm_port *port, struct shm_link *link,
		     const struct shm_delivery *delivery)
{
	uint64_t answers = delivery->datagram.peer_link_id;
	int error;

	/* An answer to a link that is gone. */
	if (answers && (!link || link->in || link->parting || link->id != answers))
		return true;
	if (link && !link->in && !link->parting)
		return complete_link(link, delivery);
	if (link)
		shm_reader_finish(link, -FI_ECONNRESET, "the peer has started afresh");
	error = accept_link(port, delivery);
	/* The old link may take a moment to part. */
	if (shm_shortage_may_pass(&port->shortage, error == -FI_EISCONN ? -ENOBUFS : error))
		return false;
	if (error && error != -FI_ESHUTDOWN)
		weft_warn("cannot accept a peer: %s", weft_errno_text(-error));
	if (error)
		shm_datagram_answer(port, &delivery->datagram, SHM_RESET, error);
	return true;
}

static void on_reset(struct shm_link *link, uint64_t cause)
{
	shm_reader_finish(link, cause == EACCES ? -FI_EHOSTUNREACH : -FI_ECONNREFUSED,
			  shm_link_explain(cause,
					   "the peer refused the link: its address is stale, or "
					   "it dropped the link"));
}

/* Returns false if the sender's link is another transport's. */
static bool find_link(struct shm_port *port, const struct shm_datagram *datagram,
		      struct shm_link **link)
{
	struct weft_link *found = port->base.upcalls->find_link(&port->base, &datagram->from);
	bool ours = !found || found->transport == port->base.device->transport;

	*link = found && ours ? shm_link_of(found) : NULL;
	return ours;
}

static void on_link_datagram(struct shm_link *link, const struct shm_delivery *delivery,
			     bool paired)
{
	const struct shm_datagram *datagram = &delivery->datagram;
	struct shm_datagram answer = *datagram;
	struct weft_mapping mapping;

	if (datagram->type == SHM_RESET && link->id == datagram->peer_link_id) {
		on_reset(link, datagram->cookie);
	} else if (datagram->type == SHM_INVITE && link->id == datagram->peer_link_id) {
		follow_knock(link);
	} else if (datagram->type == SHM_MAP && paired) {
		answer.type = SHM_MAPPED;
		shm_link_postpone_error(link, shm_datagram_send(link, &answer));
	} else if (datagram->type == SHM_MAPPED && paired) {
		link->base.upcalls->mapped(&link->base, datagram->cookie, &datagram->descriptor,
					   shm_map_file(link, delivery, &mapping) ? &mapping
										  : NULL);
	}
}

bool shm_handshake_on_datagram(struct shm_port *port, const struct shm_delivery *delivery)
{
	const struct shm_datagram *datagram = &delivery->datagram;
	struct shm_link *link;
	bool ours = find_link(port, datagram, &link);
	bool paired = link && link->in && link->peer_id == datagram->link_id;

	if (datagram->token != port->address.token || !ours ||
	    (datagram->type == SHM_PROBE && !paired)) {
		if (datagram->type != SHM_RESET)
			shm_datagram_answer(port, datagram, SHM_RESET, 0);
	} else if (datagram->type == SHM_HELLO) {
		return on_hello(port, link, delivery);
	} else if (datagram->type == SHM_KNOCK) {
		shm_datagram_answer(port, datagram, SHM_INVITE, 0);
	} else if (link && !link->parting) {
		on_link_datagram(link, delivery, paired);
	}
	return true;
}

/*
 * A caller checks the user that opened the listener, who may have become another since. Only one
 * that was given our address is answered, and only one that we have called knows a link's id.
 */
void shm_handshake_on_foreign_datagram(struct shm_port *port, const struct shm_datagram *datagram)
{
	struct shm_link *link;

	if (!weft_address_is_valid(&datagram->from) || datagram->token != port->address.token)
		return;
	if (datagram->type != SHM_RESET)
		shm_datagram_answer(port, datagram, SHM_RESET, -EACCES);
	else if (find_link(port, datagram, &link) && link && link->id == datagram->peer_link_id)
		on_reset(link, EACCES);
}
