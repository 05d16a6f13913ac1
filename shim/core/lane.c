/* The slow paths of lanes: claiming one, and emptying them into the inbox. */
#include "core/lane.h"

#include "fabric/fabric.h"

struct gexi_lane_writer *gexi_lane_writers;
struct gexi_lane_reader gexi_lane_reader;

static size_t lanes_offset;

static struct gexi_lanes *lanes_of(gex_Rank_t jobrank)
{
	return (struct gexi_lanes *)(gexi_auxiliary_pointer(jobrank) + lanes_offset);
}

size_t gexi_lanes_place(size_t offset)
{
	lanes_offset = (offset + 127) & ~(size_t)127;
	return lanes_offset + sizeof(struct gexi_lanes);
}

void gexi_lanes_open(char *auxiliary)
{
	gexi_lane_writers = gexi_allocate(gasneti_nodes, sizeof(*gexi_lane_writers));
	gexi_lane_reader.own = (struct gexi_lanes *)(auxiliary + lanes_offset);
}

bool gexi_lane_claim(gex_Rank_t jobrank)
{
	struct gexi_lane_writer *writer = &gexi_lane_writers[jobrank];
	unsigned int index;

	writer->asked = true;
	if (!gexi_auxiliary_pointer(jobrank))
		return false;
	index = atomic_fetch_add(&lanes_of(jobrank)->claims, 1);
	if (index >= GEXI_LANES)
		return false;
	writer->lane = &lanes_of(jobrank)->lanes[index];
	writer->limit = GEXI_LANE_SLOTS;
	return true;
}

void gexi_lane_report(void)
{
	struct gexi_lane_reader *reader = &gexi_lane_reader;
	unsigned int index = reader->current;

	atomic_store_explicit(&reader->own->lanes[index].taken, reader->taken[index],
			      memory_order_release);
	/* A sender that never pauses must not keep the others waiting. */
	reader->current =
		index + 1 < MIN(atomic_load(&reader->own->claims), GEXI_LANES) ? index + 1 : 0;
}

bool gexi_lanes_drain(void)
{
	const struct gexi_slot *slot;
	unsigned int count = 0;

	for (; count < GEXI_LANE_SLOTS && (slot = gexi_lane_peek()); count++) {
		memcpy(gexi_inbox_add(slot->size), slot->message, slot->size);
		gexi_lane_pop();
	}
	return count;
}
