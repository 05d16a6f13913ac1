/* Tells ping-pong from a stream by the records that were written since the reader last wrote. */
#include "shm/choice.h"

#include "base/settings.h"
#include "shm/writer.h"

/* Fetching the peer's last long message may have taken a call for help, a wrap and an answer. */
#define RECORDS_OF_A_FETCH 3

static uint32_t records_since_reply(const struct shm_link *link)
{
	return link->rings.writer.sequence - link->rings.writer.sequence_at_reply;
}

/* With more than this, the writer would have to wait for the reader. */
static bool fits_in_half(const struct shm_link *link, size_t length)
{
	return !weft_settings.eager_limit &&
	       length <= (link->rings.writer.size + SHM_HEADER_BYTES) / 2;
}

size_t shm_choose_packet_size(struct weft_link *base, size_t length, bool busy)
{
	struct shm_link *link = shm_link_of(base);
	if (length <= weft_max(base->eager_limit, SHM_RING_BYTES / 2))
		shm_widen(base, length + WEFT_LINE);
	if (length > base->eager_limit &&
	    (!fits_in_half(link, length) || busy || records_since_reply(link) > RECORDS_OF_A_FETCH))
		return 0;
	if (length > base->eager_limit || weft_ring_link_gains_by_pieces(&link->rings, length))
		return weft_min(base->piece_size, base->packet_limit);
	return base->packet_limit;
}

/* A target's wake mask stays clear for as long as its application answers by itself. */
bool shm_prefers_packets(struct weft_link *base, size_t length, bool busy)
{
	struct shm_link *link = shm_link_of(base);
	size_t room = length * (busy ? 4 : 2);
	bool away = weft_load_relaxed(link->rings.wake_mask) & WEFT_PACKET_URGENT;

	if (room > SHM_RING_BYTES / 2)
		return false;
	if ((away || (!busy && weft_nontemporal_wins(&link->rings.trials))) &&
	    ++link->copies_unprobed % WEFT_PROBE_INTERVAL)
		return false;
	shm_widen(base, room);
	return fits_in_half(link, room);
}
