/*
 * Packs the small pieces of a transfer to an unmapped rank into Active Messages. The rank that has
 * a packet's sources loads it, and the rank that has its targets unloads it.
 */
#include "vis/vis.h"

#define PACKET_BYTES 32768

struct gexi_vis_packet {
	size_t count;
	size_t data_size;
	struct gexi_vis_run runs[]; /* once loaded, their data follows them */
};

static size_t unloaded_size(const struct gexi_vis_packet *packet)
{
	return sizeof(*packet) + packet->count * sizeof(*packet->runs);
}

static void copy_data(struct gexi_vis_packet *packet, bool loads)
{
	char *data = (char *)packet + unloaded_size(packet);

	for (size_t i = 0; i < packet->count; i++) {
		struct gexi_vis_run run = packet->runs[i];

		*(loads ? &run.target : &run.source) = (struct gexi_vis_side){ data, run.size };
		gexi_vis_copy(&run);
		data += run.size * run.count;
	}
}

/* Returns the size of the loaded packet. */
static size_t load(struct gexi_vis_packet *packet)
{
	copy_data(packet, true);
	return unloaded_size(packet) + packet->data_size;
}

static void unload(struct gexi_vis_packet *packet)
{
	copy_data(packet, false);
}

static struct gexi_vis_packet *create_packet(void)
{
	struct gexi_vis_packet *packet = malloc(PACKET_BYTES);

	if (!packet)
		gexi_fatal("malloc", "out of memory for a packet");
	*packet = (struct gexi_vis_packet){ 0 };
	return packet;
}

void gexi_vis_pack(struct gexi_vis_transfer *transfer, struct gexi_vis_run run)
{
	for (;;) {
		if (!transfer->packet)
			transfer->packet = create_packet();

		struct gexi_vis_packet *packet = transfer->packet;
		size_t used = unloaded_size(packet) + sizeof(run) + packet->data_size;
		size_t count = MIN(run.count, (PACKET_BYTES - MIN(used, PACKET_BYTES)) / run.size);

		if (count) {
			packet->runs[packet->count] = run;
			packet->runs[packet->count++].count = count;
			packet->data_size += count * run.size;
		}
		if (count == run.count)
			return;
		gexi_vis_send_packet(transfer);
		run.count -= count;
		run.target.address += (ptrdiff_t)count * run.target.stride;
		run.source.address += (ptrdiff_t)count * run.source.stride;
	}
}

void gexi_vis_send_packet(struct gexi_vis_transfer *transfer)
{
	struct gexi_vis_packet *packet = transfer->packet;
	gex_Rank_t jobrank = gexi_jobrank(transfer->call->tm, transfer->call->rank);
	bool is_put = gexi_vis_is_put(transfer);

	gexi_ask(jobrank, is_put ? GEXI_HANDLER_VIS_PUT : GEXI_HANDLER_VIS_GET, packet,
		 is_put ? load(packet) : unloaded_size(packet), NULL, transfer->counted);
	free(packet);
	transfer->packet = NULL;
}

static void on_put(gex_Token_t token, void *packet, size_t size, GEXI_TICKET)
{
	(void)size;
	unload(packet);
	gexi_answer(token, ticket_high, ticket_low, NULL, 0);
}

static void on_get(gex_Token_t token, void *payload, size_t size, GEXI_TICKET)
{
	struct gexi_vis_packet *packet = memcpy(create_packet(), payload, size);

	gex_AM_ReplyMedium(token, GEXI_HANDLER_VIS_DATA, packet, load(packet), GEX_EVENT_NOW,
			   GEXI_FLAG_INTERNAL, ticket_high, ticket_low);
	free(packet);
}

static void on_data(gex_Token_t token, void *packet, size_t size, GEXI_TICKET)
{
	(void)size;
	/* The death fails the request, after which the client may reuse the targets. */
	if (gexi_is_lost(gexi_token_source(token)))
		return;
	unload(packet);
	gexi_redeem(ticket_high, ticket_low);
}

void gexi_vis_packets_init(void)
{
	gexi_register_handler(GEXI_HANDLER_VIS_PUT, on_put);
	gexi_register_handler(GEXI_HANDLER_VIS_GET, on_get);
	gexi_register_handler(GEXI_HANDLER_VIS_DATA, on_data);
}
