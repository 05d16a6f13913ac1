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

static void log_failure(const struct weft_connection *connection, int error, const char *why)
{
	char name[WEFT_CONNECTION_NAME_SIZE];

	if (error != -FI_ESHUTDOWN)
		weft_warn("%s %s: %s", connection->link ? "lost the link to" : "cannot reach",
			  weft_connection_name(connection, name), why);
}

/* Takes back the memory that the peer can reach, while the transport still knows the link. */
static void abandon(struct weft_connection *connection, struct weft_failure failure,
		    size_t lost_packets, struct weft_list *failed)
{
	log_failure(connection, failure.error, failure.why);
	connection->state = WEFT_BROKEN;
	connection->failure = failure;
	weft_stats_collect(connection);
	weft_list_init(failed);
	weft_send_abandon(connection, lost_packets, failed);
	weft_rma_abandon(connection, failed);
	weft_rendezvous_abandon(connection, failed);
	weft_backlog_abandon(connection, failed);
	weft_grant_drop_connection(connection);
}

/* Ends the epoch, once the link is gone. */
static void fail(struct weft_connection *connection, struct weft_list *failed)
{
	bool was_linked = connection->link || connection->epoch;
	const char *why = connection->failure.why;
	int error = connection->failure.error;
	struct weft_operation *operation;

	connection->endpoint->domain->links -= !!connection->link;
	connection->epoch += !!connection->link;
	connection->link = connection->inline_link = NULL;

	weft_outbox_discard(connection);
	weft_import_drop_all(connection);
	weft_target_drop(connection);
	weft_flow_forget(connection);
	weft_list_drain(operation, failed, entry)
		weft_operation_fail(operation, error, why);
	weft_assembly_fail(connection, error, why);
	weft_pull_fail_all(connection, error, why);
	/* A receive outlives a peer that left in order, or a service that has yet to start. */
	if (error != -FI_ESHUTDOWN &&
	    (was_linked || !weft_address_is_service(&connection->address)))
		weft_receive_abort_directed(connection, error, why);

	connection->order = (struct weft_order){ 0 };
	connection->retry = (struct weft_retry){ 0 };
	connection->state = WEFT_FAILED;
	weft_list_remove(&connection->busy_entry);
	weft_connection_release(connection);
}

void weft_failure_link_lost(struct weft_link *link, int error, const char *why)
{
	struct weft_failure failure = { .error = error, .why = why };
	struct weft_connection *connection = link->owner;
	struct weft_list failed;

	if (link->opening && connection->state == WEFT_LINKED) {
		weft_connection_fall_back(connection, error, why);
		return;
	}
	/* The sender has done as it was told. */
	if (connection->flow.imposed & WEFT_FLOW_CEILING)
		failure = (struct weft_failure){ .error = -FI_ENOBUFS,
						 .why = WEFT_RECEIVER_AT_CEILING };
	abandon(connection, failure, link->lost_packets, &failed);
	fail(connection, &failed);
}

bool weft_failure_hang_up(struct weft_connection *connection, int error, const char *why)
{
	struct weft_link *link = connection->link;
	bool orderly = error == -FI_ESHUTDOWN;
	bool flushed = !link || orderly || link->transport->flushed(link);
	struct weft_list failed;

	if (link && link->transport->part && !link->transport->part(link, orderly))
		return false;
	abandon(connection, (struct weft_failure){ .error = error, .why = why }, flushed ? 0 : 1,
		&failed);
	if (link)
		link->transport->close_link(link, orderly);
	fail(connection, &failed);
	return true;
}

/* A client may start before its server has opened the service. */
static bool awaits_service(const struct weft_connection *connection)
{
	return !connection->link && !connection->epoch &&
	       weft_address_is_service(&connection->address) &&
	       connection->failure.error == -FI_EHOSTUNREACH &&
	       !weft_list_empty(&connection->backlog.queue);
}

bool weft_failure_settle(struct weft_connection *connection)
{
	struct weft_failure *failure = &connection->failure;
	struct weft_retry *retry = &connection->retry;
	uint64_t now = weft_now();

	if (!awaits_service(connection) || now >= retry->give_up_time)
		return weft_failure_hang_up(connection, failure->error, failure->why);
	connection->state = WEFT_RETRYING;
	if (now < retry->time)
		return false;
	retry->time = now + WEFT_SERVICE_RETRY_INTERVAL;
	weft_connection_open_link(connection);
	return connection->link;
}
