/* Builds one of core's packets from a fuzzer's input. */
#ifndef WEFT_FUZZ_PACKET_H
#define WEFT_FUZZ_PACKET_H

#include "core/wire.h"
#include "input.h"

union packet {
	struct weft_rts rts;
	struct weft_request request;
	struct weft_message_start start;
	struct weft_cts pull;
	struct weft_grant_packet grant;
	uint64_t word;
	char bytes[WEFT_PACKET_MINIMUM];
};

/* Remembers what the subject sends, so that packets can answer it. */
void note_packet(uint16_t kind, const void *bytes, size_t length);
void forget_packets(void);

/* One of core's kinds, often the one that is due, and now and then one of a transport's. */
uint16_t take_kind(struct input *input);
/* Returns the packet's length. */
size_t take_packet(struct input *input, uint16_t kind, union packet *packet);

#endif
