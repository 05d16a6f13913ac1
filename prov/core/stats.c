/* Says which transports and paths an endpoint has used. */
#include "core/stats.h"

#include "base/settings.h"
#include "core/peer.h"

#include <inttypes.h>
#include <stdio.h>

void weft_stats_print(struct weft_endpoint *endpoint)
{
	const struct fi_weft_stats *stats = &endpoint->stats;
	size_t polled_rings = 0;

	for (struct weft_device **device = endpoint->domain->devices; *device; device++)
		polled_rings += (*device)->polled_rings;
	weft_peers_count_packets(endpoint);
	if (weft_settings.stats)
		fprintf(stderr,
			"weft: stats: shm_links=%" PRIu64 " verbs_links=%" PRIu64
			" packets_sent=%" PRIu64 " packets_received=%" PRIu64
			" mapped_bytes=%" PRIu64 " copied_bytes=%" PRIu64 " streamed_bytes=%" PRIu64
			" polled_rings=%zu\n",
			stats->shm_links, stats->verbs_links, stats->packets_sent,
			stats->packets_received, stats->mapped_bytes, stats->copied_bytes,
			stats->streamed_bytes, polled_rings);
}
