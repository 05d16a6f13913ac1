/* The queue of the packets that await confirmation. Counts wrap, and compare by difference. */
#include "tcp/confirm.h"

#include "tcp/socket.h"

#include <stdlib.h>

#define FIRST_MARKS 16

static struct tcp_mark *mark_at(const struct tcp_output *out, uint32_t index)
{
	return &out->marks[index & (out->mark_capacity - 1)];
}

static weft_noinline bool grow(struct tcp_output *out)
{
	uint32_t capacity = weft_max(2 * (size_t)out->mark_capacity, FIRST_MARKS);
	struct tcp_mark *marks = calloc(capacity, sizeof(*marks));

	if (!marks)
		return false;
	for (uint32_t index = out->first_mark; index != out->mark_end; index++)
		marks[index & (capacity - 1)] = *mark_at(out, index);
	free(out->marks);
	out->marks = marks;
	out->mark_capacity = capacity;
	return true;
}

bool tcp_await_confirmation(struct tcp_link *link)
{
	struct tcp_output *out = &link->out;

	if (out->mark_end - out->first_mark == out->mark_capacity && !grow(out))
		return false;
	*mark_at(out, out->mark_end++) =
		(struct tcp_mark){ out->packets, out->bytes + (uint32_t)(out->tail - out->head) };
	return true;
}

static const struct tcp_mark *oldest(const struct tcp_output *out)
{
	return out->first_mark == out->mark_end ? NULL : mark_at(out, out->first_mark);
}

static void confirm_oldest(struct tcp_link *link)
{
	link->out.first_mark++;
	link->base.upcalls->confirmed(&link->base);
}

bool tcp_take_receipt(struct tcp_link *link, uint32_t packets)
{
	struct tcp_output *out = &link->out;

	if (packets - out->receipted > out->packets - out->receipted)
		return false;
	out->receipted = packets;
	while (oldest(out) && (int32_t)(packets - oldest(out)->packets) >= 0)
		confirm_oldest(link);
	return true;
}

void tcp_take_acknowledgements(struct tcp_link *link)
{
	struct tcp_output *out = &link->out;
	size_t missing = tcp_socket_unacknowledged(link->fd);
	uint32_t bytes = out->bytes - (uint32_t)missing;

	out->in_flight = missing;
	while (missing != SIZE_MAX && oldest(out) && (int32_t)(bytes - oldest(out)->bytes) >= 0)
		confirm_oldest(link);
}
