/*
 * Packs the small pieces of a transfer to an unmapped rank into Active Messages. The rank that has
 * a packet's sources loads it, and the rank that has its targets unloads it.
 */
#include "core/internal.h"
#include "vis/transfer.h"

#define PACKET_BYTES 32768

enum {
	PUT_REQUEST,
	GET_REQUEST,
	ANSWER
};

struct gexi_vis_packet {
	struct gexi_request *request;
	size_t count;
	size_t data_size;
	struct gexi_vis_run runs[]; /* once loaded, their data follows them */
};

static gex_AM_Index_t handlers;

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

	packet->request = gexi_request_start(jobrank, transfer->counted, NULL);
	if (packet->request)
		gex_AM_RequestMedium0(gexi_job.team, jobrank,
				      handlers + (is_put ? PUT_REQUEST : GET_REQUEST), packet,
				      is_put ? load(packet) : unloaded_size(packet), GEX_EVENT_NOW,
				      GEXI_FLAG_INTERNAL);
	free(packet);
	transfer->packet = NULL;
}

static void answer(gex_Token_t token, struct gexi_vis_packet *packet)
{
	gex_AM_ReplyMedium0(token, handlers + ANSWER, packet, load(packet), GEX_EVENT_NOW,
			    GEXI_FLAG_INTERNAL);
}

static void on_put(gex_Token_t token, void *payload, size_t size)
{
	struct gexi_vis_packet *packet = payload;

	(void)size;
	unload(packet);
	answer(token, &(struct gexi_vis_packet){ .request = packet->request });
}

static void on_get(gex_Token_t token, void *payload, size_t size)
{
	struct gexi_vis_packet *packet = memcpy(create_packet(), payload, size);

	answer(token, packet);
	free(packet);
}

static void on_answer(gex_Token_t token, void *payload, size_t size)
{
	struct gexi_vis_packet *packet = payload;

	(void)size;
	/* The death fails the request, after which the client may reuse the targets. */
	if (gexi_is_dead(gexi_token_source(token)))
		return;
	unload(packet);
	gexi_request_finish(token, packet->request, NULL, 0);
}

void gexi_vis_packets_init(gex_AM_Index_t first_handler)
{
	handlers = first_handler;
	gexi_register_handler(handlers + PUT_REQUEST, (gex_AM_Fn_t)on_put);
	gexi_register_handler(handlers + GET_REQUEST, (gex_AM_Fn_t)on_get);
	gexi_register_handler(handlers + ANSWER, (gex_AM_Fn_t)on_answer);
}
