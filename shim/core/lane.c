/* The slow paths of lanes: claiming one, finding room in it, and sharing the common one. */
#include "core/lane.h"

/* What a promise of room in the common lane leaves for other senders. */
#define COMMON_MARGIN (GEXI_LANE_SLOTS / 2)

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

	if (!gexi_auxiliary_pointer(jobrank))
		return false;
	index = atomic_fetch_add(&lanes_of(jobrank)->claims, 1);
	index = MIN(index, gexi_lane_limit() - 1);
	writer->lane = &lanes_of(jobrank)->lanes[index];
	writer->is_common = index == gexi_lane_limit() - 1;
	return true;
}

static uint32_t limit_of(const struct gexi_lane *lane)
{
	/* Pairs with the release in gexi_lane_report. */
	return atomic_load_explicit(&lane->taken, memory_order_acquire) + GEXI_LANE_SLOTS;
}

bool gexi_lane_has_room(gex_Rank_t jobrank)
{
	const struct gexi_lane *lane = gexi_lane_writers[jobrank].lane;

	if (!gexi_lane_writers[jobrank].is_common)
		return gexi_lane_reserve(jobrank);
	return (int32_t)(limit_of(lane) - atomic_load(&lane->reserved)) > COMMON_MARGIN;
}

static uint64_t intent_for(gex_Rank_t receiver, uint32_t count)
{
	return (uint64_t)(receiver + 1) << 32 | count;
}

static bool reserve_common(gex_Rank_t jobrank, struct gexi_lane_writer *writer)
{
	_Atomic uint64_t *intent = &gexi_lane_reader.own->intent;
	uint32_t count = atomic_load_explicit(&writer->lane->reserved, memory_order_relaxed);

	/* Both stores release the slot last published to gexi_lane_skip_orphan. */
	while ((int32_t)(limit_of(writer->lane) - count) > 0) {
		atomic_store_explicit(intent, intent_for(jobrank, count), memory_order_release);
		if (atomic_compare_exchange_weak(&writer->lane->reserved, &count, count + 1)) {
			writer->written = count;
			writer->limit = count + 1;
			return true;
		}
	}
	atomic_store_explicit(intent, 0, memory_order_release);
	return false;
}

bool gexi_lane_find_room(gex_Rank_t jobrank)
{
	struct gexi_lane_writer *writer = &gexi_lane_writers[jobrank];

	if (writer->is_common)
		return reserve_common(jobrank, writer);
	writer->limit = limit_of(writer->lane);
	return writer->written != writer->limit;
}

void gexi_lane_report(void)
{
	struct gexi_lane_reader *reader = &gexi_lane_reader;
	unsigned int index = reader->current;

	atomic_store_explicit(&reader->own->lanes[index].taken, gexi_lane_taken(index),
			      memory_order_release);
	/* A sender that never pauses must not keep the others waiting. */
	reader->current = index + 1 < gexi_lanes_in_use() ? index + 1 : 0;
}

/* A living sender declares a slot before it takes it, and keeps that up until it has published. */
void gexi_lane_skip_orphan(void)
{
	unsigned int index = gexi_lane_limit() - 1;
	uint32_t taken = gexi_lane_taken(index);

	if (atomic_load(&gexi_lane_reader.own->lanes[index].reserved) == taken)
		return;
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (gexi_auxiliary_pointer(rank) && !gexi_is_dead(rank) &&
		    atomic_load(&lanes_of(rank)->intent) == intent_for(gasneti_mynode, taken))
			return;
	if (gexi_lane_slot(index, taken))
		return;
	gexi_lane_reader.current = index;
	gexi_lane_pop();
}
