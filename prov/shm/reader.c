/* Delivers records to core. */
#include "shm/reader.h"

#include "base/log.h"
#include "shm/copy.h"
#include "shm/link.h"
#include "shm/writer.h"

/* What deliver_record returns when the writer has said that nothing follows. */
#define ENDED 1

static weft_noinline int handle_own_record(struct shm_link *link, uint16_t kind, const void *record,
					   size_t length)
{
	switch (kind) {
	case WEFT_RING_WRAP:
		link->rings.reader.tail = 0;
		return 0;
	case SHM_RECORD_HELP:
		return shm_copy_on_help(link, record, length);
	case SHM_RECORD_CLOSED:
		return ENDED;
	default:
		return -EPROTO;
	}
}

weft_inline int deliver_record(struct shm_link *link, uint64_t stamp)
{
	struct weft_ring_reader *reader = &link->rings.reader;
	const char *record = reader->lines + reader->tail + WEFT_RING_STAMP;
	size_t length = weft_stamp_length(stamp);
	uint16_t kind = weft_stamp_kind(stamp);

	reader->sequence++;
	/* As a branch, this lets the processor fetch the next line before it has this one. */
	if (weft_likely(length <= WEFT_LINE - WEFT_RING_STAMP)) {
		reader->tail += WEFT_LINE;
		atomic_signal_fence(memory_order_seq_cst);
	} else {
		reader->tail += weft_ring_span(length);
	}
	if (weft_unlikely(reader->tail >= sizeof(link->in->lines) && kind != WEFT_RING_WRAP)) {
		reader->tail = 0;
		return -EPROTO;
	}
	if (weft_unlikely(kind >= WEFT_KIND_TRANSPORT))
		return handle_own_record(link, kind, record, length);
	return link->base.upcalls->deliver(&link->base, kind, record, length);
}

weft_inline unsigned deliver_lines(struct shm_link *link, uint64_t stamp, unsigned most)
{
	const struct weft_upcalls *upcalls = link->base.upcalls;

	if (!upcalls->take || weft_stamp_length(stamp) > WEFT_LINE - WEFT_RING_STAMP ||
	    link->rings.reader.tail + WEFT_RING_BATCH * WEFT_LINE >= sizeof(link->in->lines))
		return 0;
	return upcalls->take(&link->base, weft_stamp_kind(stamp), most);
}

static weft_noinline void end(struct shm_link *link, int outcome, int error, const char *why)
{
	uint32_t closure = link->in ? weft_load_acquire(&link->in->closed) : SHM_OPEN;

	if (outcome == -EPROTO)
		shm_link_fail(link, -FI_EIO, "the peer sent a malformed packet");
	else if (outcome < 0)
		shm_link_fail(link, outcome, weft_errno_text(-outcome));
	else if (closure == SHM_CLOSED_IN_ORDER)
		shm_link_fail(link, -FI_ESHUTDOWN, "the peer closed its endpoint");
	else if (closure != SHM_OPEN || outcome == ENDED)
		shm_link_fail(link, -FI_ECONNRESET,
			      shm_link_explain(closure >> SHM_CAUSE_SHIFT,
					       "the peer dropped the link after an error"));
	else
		shm_link_fail(link, error, why);
}

void shm_reader_finish(struct shm_link *link, int error, const char *why)
{
	size_t most = SHM_RING_BYTES / WEFT_LINE;
	int outcome = 0;
	uint64_t stamp;

	while (link->in && !link->parting && !outcome && most-- &&
	       weft_ring_peek(&link->rings.reader, &stamp))
		outcome = deliver_record(link, stamp);
	end(link, outcome, error, why);
}

static weft_noinline void wake_writer(struct shm_link *link)
{
	atomic_store(&link->in->stalled, 0);
	shm_wake(link, WEFT_PACKET_URGENT);
}

/* A record that found no memory stays in the ring. Returns the work that has been done. */
static weft_noinline unsigned interrupt(struct shm_link *link, uint64_t stamp, int outcome,
					unsigned delivered)
{
	if (!shm_shortage_may_pass(&link->shortage, outcome)) {
		end(link, outcome, 0, NULL);
		return 1;
	}
	link->rings.reader.sequence--;
	link->rings.reader.tail -= weft_ring_span(weft_stamp_length(stamp));
	weft_store_release(&link->in->tail, link->rings.reader.tail);
	shm_retry_soon(link->device);
	return delivered;
}

/*
 * After a single record, the next line is likely to be on the writer's core, and looking at it
 * would only delay the answer. It takes two polls in a row with a record to start a batch.
 */
weft_inline unsigned drain(struct shm_link *link, uint64_t stamp)
{
	unsigned limit = link->streaming ? WEFT_RING_BATCH : 1;
	uint32_t credited = link->rings.reader.tail;
	uint32_t span = weft_ring_span(weft_stamp_length(stamp));
	bool is_reply = link->rings.writer.sequence_at_reply != link->rings.writer.sequence;
	unsigned count = 0;

	/* In a stream, watching would take lines from a writer that is about to need them. */
	link->watched_span = is_reply && span <= WEFT_RING_PREFETCH_LIMIT ? span : 0;
	if (span > WEFT_RING_PREFETCH_LIMIT && span <= WEFT_RING_WARM_LIMIT)
		weft_ring_fetch(&link->rings.reader, span);
	link->streaming = true;
	if (is_reply)
		weft_ring_note_reply(&link->rings.writer);
	link->poll_state = SHM_HEARD;
	do {
		unsigned lines = deliver_lines(link, stamp, limit - count);
		int outcome = lines ? 0 : deliver_record(link, stamp);

		count += lines ? lines : 1;
		if (weft_unlikely(outcome))
			return interrupt(link, stamp, outcome, count - 1);
		if (weft_unlikely(link->rings.reader.tail - credited >= WEFT_RING_CREDIT)) {
			credited = link->rings.reader.tail;
			weft_store_release(&link->in->tail, credited);
		}
	} while (count < limit && weft_ring_peek(&link->rings.reader, &stamp));
	/* Partner: the load in shm_reserve. */
	weft_store_release(&link->in->tail, link->rings.reader.tail);
	if (weft_unlikely(weft_load_relaxed(&link->in->stalled)))
		wake_writer(link);
	return count;
}

static weft_noinline void activate_ready(struct shm_device *device)
{
	struct shm_control *control = device->control;

	for (uint64_t words = atomic_exchange(&control->ready_summary, 0); words;
	     words &= words - 1) {
		size_t word = __builtin_ctzll(words);

		for (uint64_t bits = atomic_exchange(&control->ready[word], 0); bits;
		     bits &= bits - 1)
			for (size_t slot = word * 64 + __builtin_ctzll(bits);
			     slot < device->link_slots; slot += SHM_READY_BITS)
				if (device->links[slot] && device->links[slot]->in)
					shm_link_activate(device->links[slot]);
	}
}

static weft_noinline void sweep(struct shm_device *device)
{
	struct shm_link *link;

	device->polls_to_sweep = (long)weft_max(WEFT_SWEEP_POLLS,
						WEFT_SWEEP_LEAST_TURNS * device->base.polled_links);
	if (device->link_count <= WEFT_NEVER_PARKED)
		return;
	weft_list_for_each_safe(link, &device->active, active_entry) {
		if (link->poll_state == SHM_HEARD) {
			link->poll_state = SHM_QUIET;
		} else if (link->poll_state == SHM_QUIET) {
			link->poll_state = SHM_PARKING;
			atomic_store(&link->in->parked, link->slot % SHM_READY_BITS + 1);
		} else {
			shm_link_deactivate(link);
		}
	}
}

static weft_noinline unsigned progress_copies(struct shm_device *device)
{
	struct shm_link *link;
	unsigned work = 0;

	weft_list_for_each_safe(link, &device->copying, copying_entry)
		work += shm_copy_progress(link);
	return work;
}

static weft_noinline unsigned establish_links(struct shm_device *device)
{
	struct shm_link *link;
	unsigned work = 0;

	weft_list_for_each_safe(link, &device->unadopted, unadopted_entry)
		work += shm_link_establish(link);
	return work;
}

unsigned shm_progress(struct weft_device *base, bool background)
{
	struct shm_device *device = shm_device_of(base);
	struct shm_link *link;
	unsigned work = 0;
	uint64_t stamp;

	device->background = background;
	if (weft_unlikely(weft_load_relaxed(&device->control->ready_summary)))
		activate_ready(device);
	if (weft_unlikely(!weft_list_empty(&device->unadopted)))
		work = establish_links(device);
	weft_list_for_each_safe(link, &device->active, active_entry) {
		if (weft_ring_peek(&link->rings.reader, &stamp)) {
			work += drain(link, stamp);
			continue;
		}
		link->streaming = false;
		/* The lines of a record then travel together, not the rest after the first. */
		weft_ring_fetch(&link->rings.reader, link->watched_span);
		weft_ring_warm(&link->rings.writer);
	}
	device->polls_to_sweep -= (long)device->base.polled_links;
	if (weft_unlikely(device->polls_to_sweep < 0))
		sweep(device);
	if (weft_unlikely(!weft_list_empty(&device->copying)))
		work += progress_copies(device);
	return work;
}
