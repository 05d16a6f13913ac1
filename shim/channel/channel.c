/* Lays out the rings, finds room in them, and keeps the list of those that polls look at. */
#include "channel/channel.h"

#include "job/job.h"

#define SMALLEST_RING 4096 /* room for three of the longest record */
#define READY_SPACE 4096

/* A ring is marked as not polled after this many quiet sweeps, and dropped at the next. */
#define QUIET_SWEEPS 2

struct gexi_channels gexi_channels;

static struct gexi_channel *neighbours; /* by index in the neighbourhood */
static size_t ring_bytes = GEXI_LARGEST_RING;

size_t gexi_channels_space(void)
{
	return READY_SPACE + MAX(GEXI_RINGS_SPACE,
				 (size_t)MIN(gasneti_nodes, GEXI_MOST_NEIGHBOURS) * SMALLEST_RING);
}

static struct gexi_ring *ring_of(gex_Rank_t reader, gex_Rank_t writer)
{
	return (struct gexi_ring *)(gexi_area(reader, GEXI_AREA_CHANNELS) + READY_SPACE +
				    gexi_job.indices[writer] * ring_bytes);
}

void gexi_channels_open(void)
{
	gex_Rank_t count = gexi_neighbourhood.size;
	size_t first_bytes;

	while (READY_SPACE + count * ring_bytes > gexi_channels_space())
		ring_bytes /= 2;
	/* A rank that shares its core comes back to cold caches, so its rings start small. */
	first_bytes = gexi_job.crowded ? SMALLEST_RING : ring_bytes;
	neighbours = gexi_allocate(count, sizeof(*neighbours));
	gexi_channels = (struct gexi_channels){
		.to = gexi_allocate(gasneti_nodes, sizeof(*gexi_channels.to)),
		.active = gexi_allocate(count, sizeof(*gexi_channels.active)),
		.ready = (void *)gexi_area(gasneti_mynode, GEXI_AREA_CHANNELS),
		.ready_words = (count + 63) / 64,
		.report_bytes = first_bytes / 8,
	};
	for (gex_Rank_t index = 0; index < count; index++) {
		gex_Rank_t rank = gexi_neighbourhood.members[index].gex_jobrank;
		struct gexi_channel *channel = &neighbours[index];

		*channel = (struct gexi_channel){ .in = ring_of(gasneti_mynode, rank),
						  .out = ring_of(rank, gasneti_mynode),
						  .sequence = 1,
						  .jobrank = rank };
		TAILQ_INIT(&channel->unexpected);
		weft_ring_writer_init(&channel->writer, channel->out->lines,
				      first_bytes - sizeof(struct gexi_ring));
		gexi_channels.to[rank] = rank == gasneti_mynode ? NULL : channel;
	}
}

/* An empty ring always has room, so a full one has records of which its reader has been told. */
bool gexi_channel_find_room(struct gexi_channel *channel, size_t size)
{
	struct weft_ring_writer *writer = &channel->writer;
	size_t doubled = 2 * (writer->size + sizeof(struct gexi_ring));
	/* Pairs with the release in gexi_channel_report. */
	uint32_t tail = weft_load_acquire(&channel->out->tail);

	if (weft_ring_find_room(writer, size, tail))
		return true;
	if (doubled > ring_bytes)
		return false;
	weft_ring_grow(writer, doubled - sizeof(struct gexi_ring));
	return weft_ring_find_room(writer, size, tail);
}

void gexi_channel_alert(const struct gexi_channel *channel)
{
	_Atomic uint64_t *ready = (void *)gexi_area(channel->jobrank, GEXI_AREA_CHANNELS);
	gex_Rank_t own = gexi_neighbourhood.index;

	/* Pairs with the exchange in gexi_channels_activate_ready. */
	atomic_fetch_or_explicit(&ready[own / 64], UINT64_C(1) << own % 64, memory_order_release);
}

void gexi_channel_report(struct gexi_channel *channel)
{
	channel->reported_tail = weft_load_relaxed(&channel->tail);
	weft_store_release(&channel->in->tail, channel->reported_tail);
	gexi_channels.current++;
}

/* On a crowded host a ring is active only until it is empty, and its writer always alerts. */
static void activate(struct gexi_channel *channel)
{
	unsigned int count = weft_load_relaxed(&gexi_channels.active_count);

	channel->quiet_sweeps = 0;
	if (!gexi_job.crowded)
		weft_store_relaxed(&channel->in->is_polled, true);
	if (channel->is_active)
		return;
	channel->is_active = true;
	weft_store_relaxed(&gexi_channels.active[count], channel);
	weft_store_release(&gexi_channels.active_count, count + 1);
}

void gexi_channels_activate_ready(void)
{
	for (size_t word = 0; word < gexi_channels.ready_words; word++)
		for (uint64_t bits = atomic_exchange(&gexi_channels.ready[word], 0); bits;
		     bits &= bits - 1)
			activate(&neighbours[64 * word + __builtin_ctzll(bits)]);
}

static bool stays_active(struct gexi_channel *channel)
{
	uint32_t sequence = weft_load_relaxed(&channel->sequence);
	struct gexi_record record;

	if (!gexi_job.crowded && channel->quiet_sweeps < QUIET_SWEEPS) {
		channel->quiet_sweeps =
			sequence == channel->sequence_at_sweep ? channel->quiet_sweeps + 1 : 0;
		channel->sequence_at_sweep = sequence;
		if (channel->quiet_sweeps == QUIET_SWEEPS)
			atomic_store(&channel->in->is_polled, false);
		return true;
	}
	return gexi_channel_peek(channel, &record);
}

void gexi_channels_sweep(void)
{
	static uint64_t next_sweep;
	unsigned int count = weft_load_relaxed(&gexi_channels.active_count), kept = 0;

	if (!gexi_job.crowded && (count <= GEXI_ALWAYS_ACTIVE || gasnett_ticks_now() < next_sweep))
		return;
	for (unsigned int index = 0; index < count; index++) {
		struct gexi_channel *channel = weft_load_relaxed(&gexi_channels.active[index]);

		channel->is_active = stays_active(channel);
		if (channel->is_active)
			weft_store_relaxed(&gexi_channels.active[kept++], channel);
	}
	weft_store_release(&gexi_channels.active_count, kept);
	if (!gexi_job.crowded)
		next_sweep = gasnett_ticks_now() + GEXI_SWEEP_NS;
}
