/* Fails the operations of a peer that is gone. Messages that arrived whole stay deliverable. */
#include "core/failure.h"

#include "base/log.h"
#include "core/assembly.h"
#include "core/flow.h"
#include "core/grant.h"
#include "core/pull.h"
#include "core/receive.h"
#include "core/send.h"
#include "core/target.h"
#include "core/window.h"

/* A client may start before its server has opened the service. */
#define PATIENCE (5 * WEFT_SECOND)
#define RETRY_INTERVAL (10 * WEFT_MILLISECOND)

/* Takes back the memory that the peer can reach, while the transport still knows the link. */
static void conceal(struct weft_peer *peer, struct weft_list *doomed)
{
	struct weft_operation *operation;

	weft_peer_count_packets(peer);
	weft_list_splice(doomed, &peer->confirming);
	weft_list_splice(doomed, &peer->awaiting);
	weft_list_splice(doomed, &peer->copying);
	weft_list_for_each_safe(operation, &peer->offered, entry) {
		weft_send_withdraw(operation);
		weft_list_append(doomed, &operation->entry);
	}
	weft_list_splice(doomed, &peer->withheld);
	weft_list_splice(doomed, &peer->backlog);
	peer->withheld_barriers = 0;
	weft_grant_drop_peer(peer);
}

/* Nothing waits for an injected message, so only this tells of its loss. */
static void report_lost_injects(struct weft_peer *peer, size_t packets, int error, const char *why)
{
	for (size_t lost = weft_min(peer->unconfirmed_injects, packets); lost; lost--)
		weft_tx_fail(peer->injector, peer->injected_flags, NULL, error, why);
	peer->unconfirmed_injects = 0;
	peer->early_injects = 0;
}

static void log_failure(const struct weft_peer *peer, int error, const char *why)
{
	char name[WEFT_PEER_NAME_SIZE];

	if (error != -FI_ESHUTDOWN)
		weft_warn("%s %s: %s", peer->link ? "lost the link to" : "cannot reach",
			  weft_peer_name(peer, name), why);
}

static void fail(struct weft_peer *peer, struct weft_list *doomed, int error, const char *why)
{
	bool was_linked = peer->link || peer->incarnation;
	struct weft_operation *operation;

	peer->endpoint->domain->links -= !!peer->link;
	peer->incarnation += !!peer->link;
	peer->link = NULL;
	peer->clear_link = NULL;
	/* Keeps the peer alive until the end of this function. */
	peer->failing = true;
	peer->error = error;
	peer->why = why;
	peer->give_up_time = 0;
	peer->flow = WEFT_FLOW_OPEN;
	peer->fetching = 0;
	peer->sends_unacknowledged = false;

	weft_outbox_discard(peer);
	weft_window_drop_all(peer);
	weft_target_drop(peer);
	weft_flow_forget(peer);
	weft_list_drain(operation, doomed, entry)
		weft_operation_fail(operation, error, why);
	weft_assembly_fail(peer, error, why);
	weft_pull_fail_all(peer, error, why);
	/* A receive outlives a peer that left in order, or a service that has yet to start. */
	if (error != -FI_ESHUTDOWN && (was_linked || !weft_address_is_well_known(&peer->address)))
		weft_receive_abort_directed(peer, error, why);

	peer->failing = false;
	weft_list_remove(&peer->busy_entry);
	weft_peer_release(peer);
}

void weft_failure_link_lost(struct weft_peer *peer, int error, const char *why)
{
	struct weft_list doomed;

	/* The sender has done as it was told. */
	if (peer->imposed_flow & WEFT_FLOW_CEILING) {
		error = -FI_ENOBUFS;
		why = WEFT_RECEIVER_AT_CEILING;
	}
	log_failure(peer, error, why);
	report_lost_injects(peer, peer->link->lost_packets, error, why);
	weft_list_init(&doomed);
	conceal(peer, &doomed);
	fail(peer, &doomed, error, why);
}

static bool part(struct weft_peer *peer, bool orderly)
{
	struct weft_link *link = peer->link;

	return !link || !link->transport->part || link->transport->part(link, orderly);
}

bool weft_failure_hang_up(struct weft_peer *peer, int error, const char *why)
{
	bool flushed =
		!peer->link || error == -FI_ESHUTDOWN || peer->link->transport->flushed(peer->link);
	struct weft_list doomed;

	if (!part(peer, error == -FI_ESHUTDOWN))
		return false;
	log_failure(peer, error, why);
	report_lost_injects(peer, flushed ? 0 : 1, error, why);
	weft_list_init(&doomed);
	conceal(peer, &doomed);
	if (peer->link)
		peer->link->transport->close_link(peer->link, error == -FI_ESHUTDOWN);
	fail(peer, &doomed, error, why);
	return true;
}

static bool awaits_service(struct weft_peer *peer, uint64_t now)
{
	if (peer->link || peer->incarnation || !weft_address_is_well_known(&peer->address) ||
	    peer->error != -FI_EHOSTUNREACH || !weft_address_is_local(&peer->address) ||
	    weft_list_empty(&peer->backlog))
		return false;
	if (!peer->give_up_time)
		peer->give_up_time = now + PATIENCE;
	return now < peer->give_up_time;
}

bool weft_failure_settle(struct weft_peer *peer)
{
	uint64_t now = weft_now();

	if (peer->give_up_time && now < peer->retry_time)
		return false;
	if (!awaits_service(peer, now))
		return weft_failure_hang_up(peer, peer->error, peer->why);
	peer->retry_time = now + RETRY_INTERVAL;
	weft_peer_connect(peer);
	return peer->link;
}
