/* Packs the small pieces of a transfer to an unmapped rank into Active Messages. */
#include "vis/transfer.h"

#include <sys/queue.h>

#define PACKET_BYTES 16384 /* of extents and data together */
#define MAX_EXTENTS (PACKET_BYTES / sizeof(struct extent))

enum {
	PUT_REQUEST,
	GET_REQUEST,
	ANSWER
};

/* One side of a run. */
struct extent {
	struct gexi_vis_side side;
	uint32_t size, count;
};

/* It lives until the peer answers, and its address is the argument of both messages. */
struct gexi_vis_packet {
	LIST_ENTRY(gexi_vis_packet) unanswered;
	gex_Rank_t jobrank;
	gex_Event_t event;
	size_t count;     /* of extents */
	size_t data_size; /* that they describe */
	struct extent local[MAX_EXTENTS];
	struct extent remote[MAX_EXTENTS];
};

static LIST_HEAD(, gexi_vis_packet) unanswered;
static gex_AM_Index_t handlers;

/* Copies between extents and packed `data`, and returns the size of that. */
static size_t copy_packed(const struct extent *extents, size_t count, char *data, bool into_data)
{
	size_t offset = 0;

	for (const struct extent *extent = extents; extent < extents + count; extent++) {
		struct gexi_vis_side packed = { data + offset, extent->size };
		struct gexi_vis_run run = { into_data ? packed : extent->side,
					    into_data ? extent->side : packed, extent->size,
					    extent->count };

		gexi_vis_copy(&run);
		offset += (size_t)extent->size * extent->count;
	}
	return offset;
}

static struct gexi_vis_packet *open_packet(const struct gexi_vis_transfer *transfer)
{
	struct gexi_vis_packet *packet = malloc(sizeof(*packet));

	if (!packet)
		gexi_fatal(transfer->call->name, "out of memory");
	packet->jobrank = gexi_jobrank(transfer->call->tm, transfer->call->rank);
	packet->event = transfer->counted;
	packet->count = packet->data_size = 0;
	return packet;
}

void gexi_vis_pack(struct gexi_vis_transfer *transfer, struct gexi_vis_run run)
{
	bool is_put = gexi_vis_is_put(transfer);

	while (run.count) {
		if (!transfer->packet)
			transfer->packet = open_packet(transfer);

		struct gexi_vis_packet *packet = transfer->packet;
		size_t used = (packet->count + 1) * sizeof(struct extent) + packet->data_size;

		if (used + run.size > PACKET_BYTES) {
			gexi_vis_send_packet(transfer);
			continue;
		}

		size_t count = MIN(run.count, (PACKET_BYTES - used) / run.size);

		packet->local[packet->count] =
			(struct extent){ is_put ? run.source : run.target, run.size, count };
		packet->remote[packet->count++] =
			(struct extent){ is_put ? run.target : run.source, run.size, count };
		packet->data_size += count * run.size;
		run.count -= count;
		if (run.count) {
			run.target.address += (ptrdiff_t)count * run.target.stride;
			run.source.address += (ptrdiff_t)count * run.source.stride;
		}
	}
}

static void retire(struct gexi_vis_packet *packet)
{
	LIST_REMOVE(packet, unanswered);
	gexi_event_done(packet->event);
	free(packet);
}

void gexi_vis_fail_packets(gex_Rank_t jobrank)
{
	for (struct gexi_vis_packet *packet = LIST_FIRST(&unanswered), *next; packet;
	     packet = next) {
		next = LIST_NEXT(packet, unanswered);
		if (packet->jobrank == jobrank) {
			gexi_event_fail(packet->event);
			retire(packet);
		}
	}
}

void gexi_vis_send_packet(struct gexi_vis_transfer *transfer)
{
	struct gexi_vis_packet *packet = transfer->packet;
	size_t size = packet->count * sizeof(struct extent);
	uint64_t address = (uintptr_t)packet;
	gex_Rank_t jobrank = packet->jobrank;
	char request[PACKET_BYTES] __attribute__((aligned(8)));
	size_t count = packet->count;

	/* A death may free the packet as soon as it is listed, so the request is built outside it.
	 */
	memcpy(request, packet->remote, size);
	if (gexi_vis_is_put(transfer))
		size += copy_packed(packet->local, count, request + size, true);
	transfer->packet = NULL;
	gexi_event_add(packet->event);
	gexi_lock();
	LIST_INSERT_HEAD(&unanswered, packet, unanswered);
	if (gexi_is_dead(jobrank))
		gexi_vis_fail_packets(jobrank);
	gexi_unlock();
	gex_AM_RequestMedium3(gexi_job.team, jobrank,
			      handlers + (gexi_vis_is_put(transfer) ? PUT_REQUEST : GET_REQUEST),
			      request, size, GEX_EVENT_NOW, GEXI_FLAG_INTERNAL, address >> 32,
			      (uint32_t)address, count);
}

static void on_put(gex_Token_t token, void *request, size_t size, gex_AM_Arg_t high,
		   gex_AM_Arg_t low, gex_AM_Arg_t count)
{
	(void)size;
	copy_packed(request, count, (char *)request + count * sizeof(struct extent), false);
	gex_AM_ReplyMedium2(token, handlers + ANSWER, NULL, 0, GEX_EVENT_NOW, GEXI_FLAG_INTERNAL,
			    high, low);
}

static void on_get(gex_Token_t token, void *request, size_t size, gex_AM_Arg_t high,
		   gex_AM_Arg_t low, gex_AM_Arg_t count)
{
	char data[PACKET_BYTES];

	size = copy_packed(request, count, data, true);
	gex_AM_ReplyMedium2(token, handlers + ANSWER, data, size, GEX_EVENT_NOW, GEXI_FLAG_INTERNAL,
			    high, low);
}

static void on_answer(gex_Token_t token, void *data, size_t size, gex_AM_Arg_t high,
		      gex_AM_Arg_t low)
{
	struct gexi_vis_packet *packet = (void *)(uintptr_t)((uint64_t)high << 32 | (uint32_t)low);

	/* A dead rank's packets have been freed, or are about to be. */
	if (gexi_is_dead(gexi_token_source(token)))
		return;
	if (size)
		copy_packed(packet->local, packet->count, data, false);
	retire(packet);
}

void gexi_vis_packets_init(gex_AM_Index_t first_handler)
{
	handlers = first_handler;
	gexi_register_handler(handlers + PUT_REQUEST, (gex_AM_Fn_t)on_put);
	gexi_register_handler(handlers + GET_REQUEST, (gex_AM_Fn_t)on_get);
	gexi_register_handler(handlers + ANSWER, (gex_AM_Fn_t)on_answer);
}
