/* Says which transports and paths an endpoint has used. */
#include "core/runtime/stats.h"

#include "base/settings.h"

#include <inttypes.h>
#include <stdio.h>

void weft_stats_collect(struct weft_connection *connection)
{
	uint32_t packets =
		connection->link ? *connection->link->packets - connection->counted_packets : 0;

	connection->counted_packets += packets;
	connection->endpoint->stats.packets_sent += packets;
}

const struct weft_stats *weft_stats_read(struct weft_endpoint *endpoint)
{
	struct weft_connection *connection;

	weft_list_for_each(connection, &endpoint->connections, entry)
		weft_stats_collect(connection);
	return &endpoint->stats;
}

/* In one write, since ranks share their output. */
void weft_stats_print(struct weft_endpoint *endpoint)
{
	const struct weft_stats *stats = weft_stats_read(endpoint);
	char links[WEFT_TRANSPORT_LIMIT * sizeof(" verbs_links=18446744073709551615")];
	size_t polled_links = 0;
	int length = 0;

	if (!weft_settings.stats)
		return;
	for (struct weft_device **device = endpoint->domain->devices; *device; device++)
		polled_links += (*device)->polled_links;
	for (int id = 0; id < WEFT_TRANSPORT_LIMIT; id++)
		length += snprintf(links + length, sizeof(links) - length, " %s_links=%" PRIu64,
				   weft_transport_names[id], stats->links[id]);
	fprintf(stderr,
		"weft: stats:%s packets_sent=%" PRIu64 " packets_received=%" PRIu64
		" mapped_bytes=%" PRIu64 " copied_bytes=%" PRIu64 " streamed_bytes=%" PRIu64
		" polled_rings=%zu\n",
		links, stats->packets_sent, stats->packets_received, stats->mapped_bytes,
		stats->copied_bytes, stats->streamed_bytes, polled_links);
}
