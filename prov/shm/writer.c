/* A ring starts as one page, and doubles when it runs full while the domain's budget lasts. */
#include "shm/writer.h"

#include "base/settings.h"
#include "shm/segment.h"
#include "shm/socket.h"

#include <sys/mman.h>

#define LARGEST_PACKET 0xff00

static const _Atomic uint32_t nothing;

static void set_packet_limit(struct shm_link *link)
{
	size_t third = link->rings.writer.size / 3 & ~(WEFT_LINE - 1);

	link->base.packet_limit = weft_min(third - WEFT_LINE, LARGEST_PACKET);
	/* Two copies beat a system call for as long as the ring need not wait for its reader. */
	if (!weft_settings.eager_limit)
		link->base.eager_limit = weft_max(link->base.packet_limit, WEFT_LEAST_EAGER_LIMIT);
}

void shm_writer_init(struct shm_link *link)
{
	weft_list_init(&link->refused_entry);
	link->base.inlined = true;
	link->base.packets = &link->rings.writer.sequence;
	link->base.piece_size = weft_settings.piece_size;
	weft_ring_writer_init(&link->rings.writer, NULL, 0);
	link->rings.parked = &nothing;
	link->rings.wake_mask = &nothing;
	link->base.packet_limit = WEFT_PACKET_MINIMUM;
	link->base.eager_limit = WEFT_LEAST_EAGER_LIMIT;
}

void shm_writer_open(struct shm_link *link, struct shm_channel *channel)
{
	link->out = channel;
	link->rings.parked = &channel->parked;
	weft_ring_writer_init(&link->rings.writer, channel->lines, SHM_PAGE - SHM_HEADER_BYTES);
	set_packet_limit(link);
}

void shm_writer_close(struct shm_link *link, uint32_t closure)
{
	struct weft_ring_writer *ring = &link->rings.writer;

	if (!link->out)
		return;
	weft_list_remove(&link->refused_entry);
	weft_store_release(&link->out->closed, closure);
	if (weft_ring_find_room(ring, 0, weft_load_acquire(&link->out->tail)))
		shm_commit(&link->base, SHM_RECORD_CLOSED, 0, WEFT_PACKET_ORDINARY);
	link->device->ring_growth -= ring->size + SHM_HEADER_BYTES - SHM_PAGE;
	munmap(link->out, sizeof(*link->out));
}

static bool grow(struct shm_link *link)
{
	struct shm_device *device = link->device;
	size_t budget = weft_settings.ring_memory;
	size_t left = budget - weft_min(budget, device->ring_growth);
	size_t bytes = 2 * (link->rings.writer.size + SHM_HEADER_BYTES);

	if (bytes > SHM_RING_BYTES ||
	    bytes > weft_max(budget / device->link_count, left / WEFT_RING_BUDGET_PARTS) ||
	    !shm_segment_commit(link->out, bytes))
		return false;
	device->ring_growth += bytes / 2;
	weft_ring_grow(&link->rings.writer, bytes - SHM_HEADER_BYTES);
	set_packet_limit(link);
	return true;
}

void shm_widen(struct weft_link *base, size_t length)
{
	struct shm_link *link = shm_link_of(base);

	while (link->out && base->packet_limit < weft_min(length, LARGEST_PACKET) && grow(link))
		continue;
}

static weft_noinline void *find_room(struct shm_link *link, size_t length)
{
	struct weft_ring_writer *ring = &link->rings.writer;
	uint32_t tail;

	if (!link->out)
		return NULL;
	tail = weft_load_acquire(&link->out->tail);
	/* A busy ring grows when it would wrap, though it is not full. */
	if (tail <= ring->head && ring->head + weft_ring_span(length) >= ring->size &&
	    ring->size < WEFT_BUSY_RING_BYTES - SHM_HEADER_BYTES)
		grow(link);
	if (weft_ring_find_room(ring, length, tail)) {
		link->refusals = 0;
		return weft_ring_next_record(ring);
	}
	if (!link->refusals && grow(link) && weft_ring_find_room(ring, length, tail))
		return weft_ring_next_record(ring);
	/* The ring may just have wrapped, and a reader that is parked must follow that too. */
	if (!link->refusals || tail != link->refused_tail) {
		weft_ring_link_alert(&link->rings, 0);
		link->refusals = 0;
	}
	link->refused_tail = tail;
	weft_list_enlist(&link->device->refused, &link->refused_entry);
	if (++link->refusals % WEFT_REFUSALS_BEFORE_WAKE == 0)
		weft_ring_link_alert(&link->rings, WEFT_PACKET_URGENT);
	return NULL;
}

void *shm_reserve(struct weft_link *base, size_t length)
{
	struct shm_link *link = shm_link_of(base);

	return weft_likely(weft_ring_has_room(&link->rings.writer, length))
		       ? weft_ring_next_record(&link->rings.writer)
		       : find_room(link, length);
}

void shm_commit(struct weft_link *base, uint16_t kind, size_t length, unsigned flags)
{
	struct weft_ring_link *rings = weft_ring_link_of(base);

	weft_ring_publish(&rings->writer, kind, length);
	if (weft_unlikely(weft_ring_link_needs_alert(rings, flags)))
		weft_ring_link_alert(rings, flags);
}

void shm_write(struct weft_link *base, void *to, const void *from, size_t length)
{
	struct shm_link *link = shm_link_of(base);

	if (weft_unlikely(link->device->background))
		link->bypass.background_bytes += length;
	weft_nontemporal_copy(&link->rings.trials, to, from, length);
}

void shm_writer_await_room(struct shm_link *link)
{
	if (!link->refusals)
		return;
	atomic_store(&link->out->stalled, 1);
	weft_ring_link_alert(&link->rings, WEFT_PACKET_URGENT);
}

void shm_wake(struct shm_link *link, unsigned flags)
{
	uint32_t armed = atomic_load(link->rings.wake_mask);

	do {
		if (!(armed & flags))
			return;
	} while (!atomic_compare_exchange_weak(&link->control->wake_mask, &armed, 0));
	/* Our socket may be too full of wake-ups that stopped peers have not taken. */
	if (!shm_socket_wake(link->device->wake_fd, link->control->wake_id))
		atomic_fetch_or(&link->control->wake_mask, armed);
}

void weft_ring_link_alert(struct weft_ring_link *rings, unsigned flags)
{
	struct shm_link *link = shm_link_of(&rings->link);
	uint32_t bit;

	/* The peer's hello brings its control segment, and makes up for the alerts missed until
	 * then. */
	if (!link->control)
		return;
	bit = weft_load_relaxed(rings->parked) ? atomic_exchange(&link->out->parked, 0) : 0;
	if (bit--) {
		bit %= SHM_READY_BITS;
		atomic_fetch_or(&link->control->ready[bit / 64], 1ULL << bit % 64);
		atomic_fetch_or(&link->control->ready_summary, 1ULL << bit / 64);
	}
	shm_wake(link, flags);
}
