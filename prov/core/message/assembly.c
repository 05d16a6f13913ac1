/*
 * A message that finds no receive at its start counts as arriving at its end. No other message
 * of its sender comes in between, so the order of matching is the same.
 */
#include "core/message/assembly.h"

#include "base/settings.h"
#include "core/message/arrival.h"

#include <rdma/fi_errno.h>
#include <stdlib.h>

struct weft_assembly {
	struct weft_envelope envelope;
	struct weft_place place; /* without a receive, the buffer follows this struct */
	size_t done;
};

int weft_assembly_on_part(struct weft_connection *connection, weft_unused uint16_t kind,
			  const void *packet, size_t length)
{
	struct weft_assembly *assembly = connection->arrivals.assembly;
	size_t room;

	if (!assembly || length > assembly->envelope.length - assembly->done)
		return WEFT_MALFORMED;
	room = assembly->place.buffer.length -
	       weft_min(assembly->done, assembly->place.buffer.length);
	weft_buffer_scatter(&assembly->place.buffer, assembly->done, packet,
			    weft_min(length, room));
	assembly->done += length;
	if (assembly->done < assembly->envelope.length)
		return 0;

	if (assembly->place.receive) {
		weft_receive_complete(&assembly->place, &assembly->envelope, 0, NULL);
		weft_arrival_acknowledge(connection, assembly->envelope.kind);
	} else if (weft_arrival_deliver(&assembly->envelope, assembly + 1)) {
		assembly->done -= length;
		return -FI_ENOMEM;
	}
	connection->arrivals.assembly = NULL;
	free(assembly);
	return 0;
}

int weft_assembly_on_start(struct weft_connection *connection, uint16_t kind, const void *packet,
			   size_t length)
{
	struct weft_envelope envelope;
	struct weft_assembly *assembly;
	struct weft_message_start start;
	int error;
	struct weft_receive *receive;

	if (length < sizeof(start) || connection->arrivals.assembly)
		return WEFT_MALFORMED;
	memcpy(&start, packet, sizeof(start));
	if (start.length > WEFT_EAGER_LIMIT)
		return WEFT_MALFORMED;
	envelope = (struct weft_envelope){ connection, start.header.tag, start.header.data,
					   start.length, (kind & ~WEFT_KIND_MASK) | WEFT_MESSAGE };
	receive = weft_arrival_find_receive(&envelope);
	assembly = malloc(sizeof(*assembly) + (receive ? 0 : start.length));
	if (!assembly)
		return -FI_ENOMEM;
	assembly->envelope = envelope;
	assembly->done = 0;
	assembly->place.receive = NULL;
	if (receive)
		weft_receive_place(weft_rx_of(connection, kind)->matcher, receive, start.length,
				   &assembly->place);
	else
		weft_buffer_set(&assembly->place.buffer, assembly + 1, start.length);
	connection->arrivals.assembly = assembly;
	error = weft_assembly_on_part(connection, kind, (const char *)packet + sizeof(start),
				      length - sizeof(start));
	if (error == -FI_ENOMEM)
		weft_assembly_fail(connection, error, NULL);
	return error;
}

void weft_assembly_fail(struct weft_connection *connection, int error, const char *why)
{
	struct weft_assembly *assembly = connection->arrivals.assembly;

	if (assembly && assembly->place.receive)
		weft_receive_complete(&assembly->place, &assembly->envelope, error, why);
	free(assembly);
	connection->arrivals.assembly = NULL;
}

bool weft_assembly_fills(const struct weft_connection *connection, const struct weft_rx *rx)
{
	const struct weft_assembly *assembly = connection->arrivals.assembly;

	return assembly && assembly->place.receive &&
	       weft_rx_of(connection, assembly->envelope.kind) == rx;
}
