/* Gives most packets the size and counts that their kind needs, to get them past those checks. */
#include "packet.h"

static const size_t fixed_sizes[WEFT_KIND_MASK + 1] = {
	[WEFT_PULL] = sizeof(struct weft_pull_request),
	[WEFT_FINISH] = sizeof(uint64_t),
	[WEFT_FLOW] = sizeof(uint64_t),
	[WEFT_ACK] = sizeof(uint64_t),
	[WEFT_REFUSAL] = sizeof(uint64_t),
	[WEFT_ASK] = sizeof(struct weft_window_name),
	[WEFT_GRANT] = sizeof(struct weft_grant_packet),
	[WEFT_REVOKE] = sizeof(struct weft_window_name),
	[WEFT_RELEASE] = sizeof(struct weft_window_name),
};

static size_t take_offer(struct input *input, struct weft_offer *offer)
{
	uint8_t choice = take_byte(input);
	size_t parts = choice % (WEFT_IOV_LIMIT + 1);

	take_words(input, offer, weft_offer_size(parts));
	offer->part_count = parts;
	offer->small = choice >> 7;
	if (parts)
		offer->length = 0;
	for (size_t index = 0; index < parts; index++)
		offer->length += offer->parts[index].length;
	return weft_offer_size(parts);
}

static size_t take_request(struct input *input, struct weft_request *request)
{
	struct weft_span *spans = (struct weft_span *)(request + 1);
	uint8_t choice = take_byte(input);
	size_t size;

	*request = (struct weft_request){ .action = choice % 4,
					  .span_count = 1 + (choice >> 2) % 4,
					  .has_moved = choice >> 7 };
	request->datatype = take_byte(input) % 20;
	request->op = take_byte(input) % 20;
	size = request->span_count * sizeof(*spans) + request->has_moved * sizeof(uint64_t);
	take_words(input, spans, size);
	for (size_t index = 0; index < request->span_count; index++)
		spans[index].key %= 4;
	if (request->action != WEFT_ACTION_READ)
		size += choice & 64 ? take_byte(input) : spans->length % 256;
	return sizeof(*request) + size;
}

size_t take_packet(struct input *input, uint16_t kind, union packet *packet)
{
	unsigned type = kind < WEFT_KIND_TRANSPORT ? kind & WEFT_KIND_MASK : WEFT_MESSAGE;
	bool shaped = take_byte(input) < 240;
	size_t length;

	memset(packet, 0, sizeof(*packet));
	if (shaped && type == WEFT_OFFER)
		return take_offer(input, &packet->offer);
	if (shaped && type == WEFT_REQUEST)
		return take_request(input, &packet->request);
	length = shaped && fixed_sizes[type] ? fixed_sizes[type] : take_byte(input);
	take_words(input, packet, length);
	return length;
}
