/* Builds one of core's packets from a fuzzer's input. */
#ifndef WEFT_FUZZ_PACKET_H
#define WEFT_FUZZ_PACKET_H

#include "core/wire.h"
#include "input.h"

union packet {
	struct weft_offer offer;
	struct weft_request request;
	char bytes[512];
};

/* Returns the packet's length. */
size_t take_packet(struct input *input, uint16_t kind, union packet *packet);

#endif
