/*
 * Packs the small pieces of a transfer to an unmapped rank into Active Messages. A put, and the
 * reply to a get, is a list of entries: each a label, a stride if it has several pieces, and their
 * data. The request for a get is a list of runs.
 */
#include "vis/vis.h"

#define PACKET_BYTES 32768

struct __attribute__((packed)) label {
	char *target;
	uint16_t size, count;
};

_Static_assert(PACKET_BYTES <= UINT16_MAX, "a label must hold any size and count");

struct gexi_vis_packet {
	size_t used;
	size_t load; /* no less than `used`, nor than the size of any reply */
	_Alignas(8) char bytes[PACKET_BYTES];
};

static struct gexi_vis_packet *create_packet(void)
{
	struct gexi_vis_packet *packet = gexi_allocate_uncleared(sizeof(*packet));

	packet->used = packet->load = 0;
	return packet;
}

GEXI_INLINE void copy_run(const struct gexi_vis_run *run)
{
	if (run->count == 1)
		gexi_copy(run->target.address, run->source.address, run->size);
	else
		gexi_vis_copy(
			&(struct gexi_vis_run){ run->target, run->source, run->size, run->count });
}

GEXI_INLINE void add_entry(struct gexi_vis_packet *packet, const struct gexi_vis_run *run)
{
	char *next = packet->bytes + packet->used;

	*(struct label *)next = (struct label){ run->target.address, run->size, run->count };
	next += sizeof(struct label);
	if (run->count > 1)
		next = mempcpy(next, &run->target.stride, sizeof(run->target.stride));
	copy_run(&(struct gexi_vis_run){ { next, run->size }, run->source, run->size, run->count });
	packet->used = next - packet->bytes + run->size * run->count;
}

static void unpack_entries(char *next, size_t size)
{
	for (const char *end = next + size; next < end;) {
		const struct label *label = (const struct label *)next;
		struct gexi_vis_run run = { .target.address = label->target,
					    .size = label->size,
					    .count = label->count };

		next += sizeof(*label);
		if (run.count > 1) {
			memcpy(&run.target.stride, next, sizeof(run.target.stride));
			next += sizeof(run.target.stride);
		}
		run.source = (struct gexi_vis_side){ next, run.size };
		copy_run(&run);
		next += run.size * run.count;
	}
}

/* Adds as many pieces of the run as fit, and returns their number. */
GEXI_INLINE size_t add_pieces(struct gexi_vis_packet *packet, struct gexi_vis_run run, bool is_put)
{
	size_t overhead = is_put ? sizeof(struct label) + sizeof(ptrdiff_t) : sizeof(run);
	size_t room = PACKET_BYTES - MIN(packet->load + overhead, PACKET_BYTES);

	if (run.count > room || run.count * run.size > room)
		run.count = room / run.size;
	if (!run.count)
		return 0;
	if (is_put) {
		add_entry(packet, &run);
		packet->load = packet->used;
	} else {
		memcpy(packet->bytes + packet->used, &run, sizeof(run));
		packet->used += sizeof(run);
		packet->load += overhead + run.count * run.size;
	}
	return run.count;
}

void gexi_vis_pack(struct gexi_vis_transfer *transfer, const struct gexi_vis_run *run)
{
	for (size_t done = 0;; gexi_vis_send_packet(transfer)) {
		const struct gexi_vis_run rest = {
			{ run->target.address + (ptrdiff_t)done * run->target.stride,
			  run->target.stride },
			{ run->source.address + (ptrdiff_t)done * run->source.stride,
			  run->source.stride },
			run->size,
			run->count - done,
		};

		if (!transfer->packet)
			transfer->packet = create_packet();
		done += add_pieces(transfer->packet, rest, gexi_vis_is_put(transfer));
		if (done == run->count)
			return;
	}
}

void gexi_vis_send_packet(struct gexi_vis_transfer *transfer)
{
	struct gexi_vis_packet *packet = transfer->packet;

	gexi_ask(gexi_jobrank(transfer->call->tm, transfer->call->rank),
		 gexi_vis_is_put(transfer) ? GEXI_HANDLER_VIS_PUT : GEXI_HANDLER_VIS_GET,
		 transfer->call->flags & GEX_FLAG_IMMEDIATE ? GEXI_FLAG_PROMISED : 0, packet->bytes,
		 packet->used, NULL, transfer->counted);
	free(packet);
	transfer->packet = NULL;
}

static void on_put(gex_Token_t token, void *entries, size_t size, GEXI_TICKET)
{
	unpack_entries(entries, size);
	gexi_answer(token, ticket_high, ticket_low, NULL, 0);
}

static void on_get(gex_Token_t token, void *payload, size_t size, GEXI_TICKET)
{
	const struct gexi_vis_run *runs = payload;
	struct gexi_vis_packet *reply = create_packet();

	for (size_t i = 0; i < size / sizeof(*runs); i++)
		add_entry(reply, &runs[i]);
	gex_AM_ReplyMedium(token, GEXI_HANDLER_VIS_DATA, reply->bytes, reply->used, GEX_EVENT_NOW,
			   GEXI_FLAG_INTERNAL, ticket_high, ticket_low);
	free(reply);
}

static void on_data(gex_Token_t token, void *entries, size_t size, GEXI_TICKET)
{
	/* The death fails the request, after which the client may reuse the targets. */
	if (gexi_is_lost(token->header.source))
		return;
	unpack_entries(entries, size);
	gexi_redeem(ticket_high, ticket_low);
}

void gexi_vis_packets_init(void)
{
	gexi_internal_handlers[GEXI_HANDLER_VIS_PUT] = on_put;
	gexi_internal_handlers[GEXI_HANDLER_VIS_GET] = on_get;
	gexi_internal_handlers[GEXI_HANDLER_VIS_DATA] = on_data;
}
