/* Fails the operations of a peer that is gone. Messages that arrived whole stay deliverable. */
#include "core/runtime/failure.h"

#include "base/log.h"
#include "core/connection/flow.h"
#include "core/message/assembly.h"
#include "core/message/pull.h"
#include "core/message/receive.h"
#include "core/message/rendezvous.h"
#include "core/message/send.h"
#include "core/rma/grant.h"
#include "core/rma/import.h"
#include "core/rma/initiator.h"
#include "core/rma/target.h"
#include "core/runtime/backlog.h"
#include "core/runtime/stats.h"

static void log_failure(const struct weft_peer *peer, int error, const char *why)
{
	char name[WEFT_PEER_NAME_SIZE];

	if (error != -FI_ESHUTDOWN)
		weft_warn("%s %s: %s", peer->link ? "lost the link to" : "cannot reach",
			  weft_peer_name(peer, name), why);
}

/* Takes back the memory that the peer can reach, while the transport still knows the link. */
static void abandon(struct weft_peer *peer, struct weft_failure failure, size_t lost_packets,
		    struct weft_list *doomed)
{
	log_failure(peer, failure.error, failure.why);
	peer->state = WEFT_BROKEN;
	peer->failure = failure;
	weft_stats_collect(peer);
	weft_list_init(doomed);
	weft_send_abandon(peer, lost_packets, doomed);
	weft_rma_abandon(peer, doomed);
	weft_rendezvous_abandon(peer, doomed);
	weft_backlog_abandon(peer, doomed);
	weft_grant_drop_peer(peer);
}

/* Ends the epoch, once the link is gone. */
static void fail(struct weft_peer *peer, struct weft_list *doomed)
{
	bool was_linked = peer->link || peer->epoch;
	const char *why = peer->failure.why;
	int error = peer->failure.error;
	struct weft_operation *operation;

	peer->endpoint->domain->links -= !!peer->link;
	peer->epoch += !!peer->link;
	peer->link = peer->inline_link = NULL;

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

	peer->order = (struct weft_order){ 0 };
	peer->state = WEFT_FAILED;
	weft_list_remove(&peer->busy_entry);
	weft_peer_release(peer);
}

void weft_failure_link_lost(struct weft_link *link, int error, const char *why)
{
	struct weft_failure failure = { .error = error, .why = why };
	struct weft_peer *peer = link->owner;
	struct weft_list doomed;

	/* The sender has done as it was told. */
	if (peer->flow.imposed & WEFT_FLOW_CEILING)
		failure = (struct weft_failure){ .error = -FI_ENOBUFS,
						 .why = WEFT_RECEIVER_AT_CEILING };
	abandon(peer, failure, link->lost_packets, &doomed);
	fail(peer, &doomed);
}

bool weft_failure_hang_up(struct weft_peer *peer, int error, const char *why)
{
	struct weft_link *link = peer->link;
	bool orderly = error == -FI_ESHUTDOWN;
	bool flushed = !link || orderly || link->transport->flushed(link);
	struct weft_list doomed;

	if (link && link->transport->part && !link->transport->part(link, orderly))
		return false;
	abandon(peer, (struct weft_failure){ .error = error, .why = why }, flushed ? 0 : 1,
		&doomed);
	if (link)
		link->transport->close_link(link, orderly);
	fail(peer, &doomed);
	return true;
}

/* A client may start before its server has opened the service. */
static bool awaits_service(const struct weft_peer *peer)
{
	return !peer->link && !peer->epoch && weft_address_is_well_known(&peer->address) &&
	       peer->failure.error == -FI_EHOSTUNREACH && weft_address_is_local(&peer->address) &&
	       !weft_list_empty(&peer->backlog.queue);
}

bool weft_failure_settle(struct weft_peer *peer)
{
	struct weft_failure *failure = &peer->failure;
	uint64_t now = weft_now();

	if (now < failure->retry_time)
		return false;
	if (peer->state == WEFT_BROKEN)
		failure->give_up_time = now + WEFT_SERVICE_PATIENCE;
	if (!awaits_service(peer) || now >= failure->give_up_time)
		return weft_failure_hang_up(peer, failure->error, failure->why);
	peer->state = WEFT_RETRYING;
	failure->retry_time = now + WEFT_SERVICE_RETRY_INTERVAL;
	weft_peer_connect(peer);
	return peer->link;
}
