/* Gives most packets the sizes and names that they need to get past the first checks. */
#include "packet.h"

static const size_t fixed_sizes[WEFT_KIND_MASK + 1] = {
	[WEFT_CTS] = sizeof(struct weft_cts),
	[WEFT_FIN] = sizeof(uint64_t),
	[WEFT_UNMATCHED] = sizeof(uint64_t),
	[WEFT_FLOW] = sizeof(uint64_t),
	[WEFT_ACK] = sizeof(uint64_t),
	[WEFT_REFUSAL] = sizeof(uint64_t),
	[WEFT_ASK] = sizeof(struct weft_grant_name),
	[WEFT_GRANT] = sizeof(struct weft_grant_packet),
	[WEFT_REVOKE] = sizeof(struct weft_grant_name),
	[WEFT_RELEASE] = sizeof(struct weft_grant_name),
};

static struct memory {
	uint64_t rts_id, rts_length, pulled, unsent, fetched;
	struct weft_grant_name asked, granted, revoked;
	uint16_t due; /* the kind that would answer the last packet */
} memory;

void forget_packets(void)
{
	memory = (struct memory){ 0 };
}

void note_packet(uint16_t kind, const void *bytes, size_t length)
{
	static const uint16_t answers[WEFT_KIND_MASK + 1] = {
		[WEFT_RTS] = WEFT_CTS,     [WEFT_CTS] = WEFT_DATA,  [WEFT_DATA] = WEFT_FIN,
		[WEFT_REQUEST] = WEFT_ACK, [WEFT_ASK] = WEFT_GRANT, [WEFT_REVOKE] = WEFT_RELEASE,
	};
	union packet packet;

	/* An ask comes just before the request that first misses its import. */
	if (answers[kind & WEFT_KIND_MASK] && memory.due != WEFT_GRANT)
		memory.due = answers[kind & WEFT_KIND_MASK];
	memcpy(&packet, bytes, weft_min(length, sizeof(packet)));
	switch (kind & WEFT_KIND_MASK) {
	case WEFT_RTS:
		memory.rts_id = packet.rts.id;
		memory.rts_length = packet.rts.length;
		break;
	case WEFT_CTS:
		memory.pulled = packet.pull.length;
		break;
	case WEFT_REQUEST:
		memory.fetched = ((const struct weft_small_request *)bytes)->span.length;
		if ((packet.request.action == WEFT_ACTION_READ ||
		     packet.request.action == WEFT_ACTION_FETCH) &&
		    memory.due == WEFT_ACK)
			memory.due = WEFT_RESULT;
		break;
	case WEFT_ASK:
		memory.asked = packet.grant.name;
		break;
	case WEFT_REVOKE:
		memory.revoked = packet.grant.name;
		break;
	default:
		break;
	}
}

uint16_t take_kind(struct input *input)
{
	uint8_t code = take_byte(input);

	if ((code & WEFT_KIND_MASK) >= WEFT_KINDS && (code & WEFT_KIND_MASK) < WEFT_KIND_MASK - 1)
		return memory.due ? memory.due : WEFT_RTS | WEFT_KIND_TAGGED;
	return (code & WEFT_KIND_MASK) == WEFT_KIND_MASK ? WEFT_KIND_TRANSPORT | take_byte(input)
							 : code;
}

/* All that is left and fits, or a part of that. */
static size_t take_piece(struct input *input, uint64_t *left, size_t room)
{
	size_t length = weft_min(*left, room) >> take_byte(input) % 4;

	*left -= length;
	return length;
}

/* Whichever word a transport takes for the length is right. */
static void describe(struct weft_descriptor *descriptor, uint64_t length)
{
	for (size_t index = 0; index < weft_array_size(descriptor->words); index++)
		descriptor->words[index] = length;
}

static size_t take_grant(struct input *input, struct weft_grant_packet *grant)
{
	uint8_t choice = take_byte(input);

	grant->name = memory.asked;
	grant->name.id = choice % 8 ? choice : 0;
	grant->region.length = choice & 8 ? take_word(input) : 1 << 20;
	grant->extent = grant->region;
	if (choice & 16)
		take_words(input, &grant->extent, sizeof(grant->extent));
	describe(&grant->descriptor, grant->extent.length);
	grant->access =
		WEFT_ACCESS_READ | WEFT_ACCESS_WRITE | (choice & 32 ? 0 : WEFT_ACCESS_FIXED);
	grant->notify = choice >> 7;
	memory.granted = grant->name;
	memory.due = WEFT_ACK;
	return sizeof(*grant);
}

/* The packet that a true peer could send next. Returns false for a kind that answers nothing. */
static bool take_answer(struct input *input, unsigned type, union packet *packet, size_t *length)
{
	switch (type) {
	case WEFT_START:
		packet->start.header.tag = take_byte(input) % 2;
		packet->start.length = memory.unsent = take_word(input);
		*length =
			sizeof(packet->start) +
			take_piece(input, &memory.unsent, sizeof(*packet) - sizeof(packet->start));
		break;
	case WEFT_PART:
		*length = take_piece(input, &memory.unsent, sizeof(*packet));
		break;
	case WEFT_DATA:
		*length = take_piece(input, &memory.pulled, sizeof(*packet));
		break;
	case WEFT_RESULT:
		*length = take_piece(input, &memory.fetched, sizeof(*packet));
		break;
	case WEFT_CTS:
	case WEFT_FIN:
	case WEFT_UNMATCHED:
		packet->pull = (struct weft_cts){ memory.rts_id,
						  memory.rts_length >> take_byte(input) % 4 };
		break;
	case WEFT_ACK:
		packet->word = 1;
		break;
	case WEFT_GRANT:
		*length = take_grant(input, &packet->grant);
		break;
	case WEFT_REVOKE:
	case WEFT_RELEASE:
		packet->grant.name = type == WEFT_REVOKE ? memory.granted : memory.revoked;
		break;
	default:
		return false;
	}
	return true;
}

static size_t take_rts(struct input *input, struct weft_rts *rts)
{
	uint8_t choice = take_byte(input);
	size_t parts = choice % (WEFT_IOV_LIMIT + 1);

	take_words(input, rts, weft_rts_size(parts));
	rts->header.tag %= 2;
	rts->part_count = parts;
	rts->small = choice >> 7;
	rts->ordered = choice & 32;
	if (parts)
		rts->length = 0;
	for (struct weft_rts_part *part = rts->parts; part < rts->parts + parts; part++) {
		if (choice & 64)
			describe(&part->descriptor, part->length);
		rts->length += part->length;
	}
	return weft_rts_size(parts);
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
	uint8_t choice = take_byte(input);
	bool shaped = choice < 240;
	size_t length = fixed_sizes[type];

	memset(packet, 0, sizeof(*packet));
	if (choice < 128 && take_answer(input, type, packet, &length))
		return length;
	if (shaped && type == WEFT_RTS)
		return take_rts(input, &packet->rts);
	if (shaped && type == WEFT_REQUEST)
		return take_request(input, &packet->request);
	if (!shaped || !length)
		length = take_byte(input);
	take_words(input, packet, length);
	return length;
}
