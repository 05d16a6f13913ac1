/* The receiver's side of a rendezvous. */
#include "core/message/pull.h"

bool weft_rts_read(struct weft_rts *rts, const void *packet, size_t length)
{
	uint64_t total = 0;

	if (length < weft_rts_size(0) || length > sizeof(*rts))
		return false;
	memcpy(rts, packet, length);
	if (rts->part_count > WEFT_IOV_LIMIT || length != weft_rts_size(rts->part_count) ||
	    rts->length > WEFT_MESSAGE_LIMIT)
		return false;
	for (size_t i = 0; i < rts->part_count; i++) {
		if (rts->parts[i].length > WEFT_MESSAGE_LIMIT)
			return false;
		total += rts->parts[i].length;
	}
	return !rts->part_count || total == rts->length;
}

static void succeed(struct weft_pull *pull)
{
	weft_list_unlink(&pull->entry);
	weft_outbox_send_word(pull->connection, WEFT_FIN, pull->rts.id,
			      pull->rts.ordered ? WEFT_PACKET_URGENT : WEFT_PACKET_ORDINARY);
	pull->finish(pull, 0, NULL);
}

static void stream(struct weft_pull *pull)
{
	struct weft_cts request = { pull->rts.id, pull->wanted };

	weft_list_unlink(&pull->entry);
	weft_list_append(&pull->connection->arrivals.streaming, &pull->entry);
	weft_outbox_send(pull->connection, WEFT_CTS, &request, sizeof(request), WEFT_PACKET_URGENT);
}

static void end_copies(struct weft_pull *pull)
{
	if (pull->copy_failed) {
		stream(pull);
		return;
	}
	pull->connection->endpoint->stats.copied_bytes += pull->wanted;
	succeed(pull);
}

static void copy_done(struct weft_copy *copy, bool copied)
{
	struct weft_pull *pull = weft_container_of(copy, struct weft_run, copy)->pull;

	weft_count(&pull->connection->endpoint->domain->urgent_work);
	pull->copy_failed |= !copied;
	if (!--pull->copying)
		end_copies(pull);
}

/* Starts the run at `position`, and returns its length, or 0 if the transport refuses. */
static size_t start_run(struct weft_pull *pull, struct weft_run *run, size_t position)
{
	struct iovec local = weft_buffer_run(&pull->target, position);
	const struct weft_rts_part *part = pull->rts.parts;
	struct weft_link *link = pull->connection->link;
	uint64_t offset = position;

	if (!pull->rts.part_count || !link->transport->copy)
		return 0;
	for (; offset >= part->length; part++)
		offset -= part->length;
	run->pull = pull;
	run->copy = (struct weft_copy){
		.local = local.iov_base,
		.length = weft_min(weft_min(local.iov_len, part->length - offset),
				   pull->wanted - position),
		.remote = part->descriptor,
		.offset = offset,
		.done = copy_done,
	};
	return link->transport->copy(link, &run->copy) ? 0 : run->copy.length;
}

void weft_pull_start(struct weft_pull *pull)
{
	pull->streamed = 0;
	pull->copying = 0;
	pull->copy_failed = false;
	weft_list_append(&pull->connection->arrivals.copying, &pull->entry);
	for (size_t position = 0; position < pull->wanted && !pull->copy_failed;) {
		size_t length = start_run(pull, &pull->runs[pull->copying], position);

		pull->copy_failed = !length;
		pull->copying += !!length;
		position += length;
	}
	if (pull->copying)
		weft_domain_nudge(pull->connection->endpoint->domain);
	else
		end_copies(pull);
}

struct iovec weft_pull_next_run(struct weft_connection *connection)
{
	const struct weft_list *streaming = &connection->arrivals.streaming;
	const struct weft_pull *pull = weft_list_first(streaming, struct weft_pull, entry);
	struct iovec run = { 0 };

	if (weft_list_empty(streaming))
		return run;
	run = weft_buffer_run(&pull->target, pull->streamed);
	run.iov_len = weft_min(run.iov_len, pull->wanted - pull->streamed);
	return run;
}

int weft_pull_on_data(struct weft_connection *connection, weft_unused uint16_t kind,
		      const void *packet, size_t length)
{
	struct weft_pull *pull =
		weft_list_first(&connection->arrivals.streaming, struct weft_pull, entry);

	if (weft_list_empty(&connection->arrivals.streaming) ||
	    length > pull->wanted - pull->streamed)
		return WEFT_MALFORMED;
	weft_buffer_take(&pull->target, pull->streamed, packet, length);
	pull->streamed += length;
	if (pull->streamed == pull->wanted)
		succeed(pull);
	return 0;
}

void weft_pull_fail_all(struct weft_connection *connection, int error, const char *why)
{
	struct weft_pull *pull;

	weft_list_splice(&connection->arrivals.streaming, &connection->arrivals.copying);
	weft_list_drain(pull, &connection->arrivals.streaming, entry)
		pull->finish(pull, error, why);
}
