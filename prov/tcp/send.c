/*
 * A packet goes at once unless it follows closely on another, with no poll in between. Such a burst
 * gathers until the next poll, a full batch or the device's timer. A long payload is only lent to
 * its packet: the kernel reads it from the caller's memory, and what it leaves is copied then.
 */
#include "tcp/send.h"

#include "base/log.h"
#include "tcp/confirm.h"
#include "tcp/events.h"
#include "tcp/link.h"
#include "tcp/socket.h"

#include <stdlib.h>

#define FIRST_CAPACITY (4 * WEFT_KIB)

static weft_noinline bool make_room(struct tcp_link *link, size_t size)
{
	struct tcp_output *out = &link->out;
	size_t gone = out->head & -sizeof(struct tcp_frame);
	size_t capacity = out->tail - gone + size;
	char *buffer;

	if (gone)
		memmove(out->buffer, out->buffer + gone, out->tail - gone);
	out->head -= gone;
	out->tail -= gone;
	if (capacity <= out->capacity)
		return true;
	capacity = weft_max(capacity + weft_min(capacity, WEFT_TCP_BATCH), FIRST_CAPACITY);
	buffer = realloc(out->buffer, capacity);
	if (!buffer) {
		tcp_link_break(link, -FI_ENOMEM, weft_errno_text(ENOMEM));
		return false;
	}
	out->buffer = buffer;
	out->capacity = capacity;
	return true;
}

weft_inline bool has_room(struct tcp_link *link, size_t size)
{
	return weft_likely(link->out.tail + size <= link->out.capacity) || make_room(link, size);
}

weft_inline struct tcp_frame *next_frame(const struct tcp_link *link)
{
	return (struct tcp_frame *)(void *)(link->out.buffer + link->out.tail);
}

static void append_control(struct tcp_link *link, struct tcp_frame frame)
{
	if (!has_room(link, sizeof(frame)))
		return;
	*next_frame(link) = frame;
	link->out.tail += sizeof(frame);
}

static void append_receipt(struct tcp_link *link, bool wants_one)
{
	link->in.receipted = link->in.packets;
	link->in.owes_receipt = false;
	append_control(link, (struct tcp_frame){ link->in.packets, TCP_KIND_RECEIPT, wants_one });
}

static ssize_t write_with_loans(const struct tcp_link *link)
{
	const struct tcp_output *out = &link->out;
	struct iovec parts[2 * WEFT_IOV_LIMIT + 1];
	size_t position = out->head;
	size_t count = 0;

	for (const struct tcp_loan *loan = out->loans; loan < out->loans + out->loan_count;
	     loan++) {
		parts[count++] = (struct iovec){ out->buffer + position, loan->offset - position };
		parts[count++] = (struct iovec){ (void *)loan->bytes, loan->length };
		position = loan->offset + loan->length;
	}
	if (position < out->tail)
		parts[count++] = (struct iovec){ out->buffer + position, out->tail - position };
	return tcp_socket_write(link->fd, parts, count);
}

static void end_loans(struct tcp_output *out)
{
	for (; out->loan_count; out->loan_count--) {
		const struct tcp_loan *loan = &out->loans[out->loan_count - 1];
		size_t sent = weft_max(out->head, loan->offset) - loan->offset;

		if (sent < loan->length)
			memcpy(out->buffer + loan->offset + sent, loan->bytes + sent,
			       loan->length - sent);
	}
}

/* Long writes are the fastest, but what the socket has no room for would have to be copied. */
static void fit_pieces(struct tcp_link *link)
{
	size_t room = tcp_socket_room(link->fd) & -WEFT_TCP_LEAST_PIECE;

	link->base.piece_size = weft_max(weft_min(room, TCP_PACKET_LIMIT), WEFT_TCP_LEAST_PIECE);
}

void tcp_flush(struct tcp_link *link)
{
	struct tcp_output *out = &link->out;
	ssize_t written;

	if (link->in.owes_receipt || link->in.receipted != link->in.packets)
		append_receipt(link, false);
	if (link->state != TCP_OPEN || !tcp_has_output(link))
		return;
	written = write_with_loans(link);
	if (weft_likely(written > 0)) {
		out->head += written;
		out->bytes += written;
		out->in_flight = out->used = true;
	} else if (written != -EAGAIN && written != -EFAULT) {
		/* After EFAULT the copy raises the signal, which the application may handle. */
		tcp_link_break_on_socket(link, (int)written);
	}
	end_loans(out);
	if (!tcp_has_output(link))
		out->head = out->tail = 0;
	if (out->blocked == tcp_has_output(link))
		return;
	tcp_link_set_blocked(link, !out->blocked);
	fit_pieces(link);
}

weft_inline bool window_is_full(const struct tcp_output *out)
{
	return (int32_t)(out->window.ends[out->window.oldest] - out->receipted) > 0;
}

/* Returns whether the packet ends a part. A piece of a long payload has its place waiting. */
weft_inline bool enter_window(struct tcp_link *link, size_t length)
{
	struct tcp_window *window = &link->out.window;

	window->filled += WEFT_TCP_PACKET_COST;
	if (length < link->base.eager_limit + WEFT_PACKET_MINIMUM)
		window->filled += length;
	if (weft_likely(window->filled < window->part_size))
		return false;
	window->filled = 0;
	window->ends[window->oldest] = link->out.packets;
	window->oldest = (window->oldest + 1) % TCP_WINDOW_PARTS;
	return true;
}

void *tcp_reserve(struct weft_link *base, size_t length)
{
	struct tcp_link *link = tcp_link_of(base);
	struct tcp_output *out = &link->out;
	size_t size = tcp_frame_size(length);

	if (weft_unlikely(link->state != TCP_OPEN || link->parting_time || window_is_full(out) ||
			  (out->blocked && out->tail - out->head + size > WEFT_TCP_BATCH)))
		return NULL;
	/* With room for a receipt too, the buffer stays in place while there are loans. */
	return has_room(link, size + sizeof(struct tcp_frame)) ? next_frame(link) + 1 : NULL;
}

weft_inline bool is_in_a_burst(const struct tcp_link *link)
{
	return link->device->in_turn || (link->out.write_turn == link->device->turn &&
					 weft_now() - link->out.write_time < WEFT_TCP_BURST_GAP);
}

void tcp_write(struct weft_link *base, void *to, const void *from, size_t length)
{
	struct tcp_link *link = tcp_link_of(base);
	struct tcp_output *out = &link->out;

	if (out->blocked || out->loan_count == WEFT_IOV_LIMIT ||
	    (length < WEFT_TCP_LEAST_LOAN && (tcp_has_output(link) || is_in_a_burst(link))))
		memcpy(to, from, length);
	else
		out->loans[out->loan_count++] =
			(struct tcp_loan){ (char *)to - out->buffer, from, length };
}

static weft_noinline void send_now(struct tcp_link *link, size_t length)
{
	struct tcp_device *device = link->device;
	bool is_piece = length >= link->base.piece_size;

	if (link->state == TCP_OPEN)
		weft_list_remove(&link->due_entry);
	device->holding &= !weft_list_empty(&device->due);
	if (is_piece)
		tcp_spare_timer(device);
	tcp_flush(link);
	if (is_piece)
		fit_pieces(link);
	link->out.write_turn = device->turn;
	link->out.write_time = weft_now();
}

void tcp_commit(struct weft_link *base, uint16_t kind, size_t length, unsigned flags)
{
	struct tcp_link *link = tcp_link_of(base);
	struct tcp_output *out = &link->out;
	struct tcp_frame *frame = next_frame(link);
	bool follows_others = tcp_has_output(link);
	bool ends_part;

	out->packets++;
	ends_part = enter_window(link, length);
	*frame = (struct tcp_frame){ length, kind, ends_part || (flags & WEFT_PACKET_CONFIRM) };
	/* The padding must not carry what the heap held. */
	for (size_t at = length; at % sizeof(*frame); at++)
		((char *)(frame + 1))[at] = 0;
	out->tail += tcp_frame_size(length);
	if ((flags & WEFT_PACKET_CONFIRM) && !tcp_await_confirmation(link))
		tcp_link_break(link, -FI_ENOMEM, weft_errno_text(ENOMEM));
	if (weft_unlikely(out->blocked))
		return;
	if (out->loan_count || ends_part || out->tail - out->head >= WEFT_TCP_BATCH ||
	    (!follows_others && !is_in_a_burst(link)))
		send_now(link, length);
	else if (!follows_others)
		tcp_link_make_due(link);
}

void tcp_ask_for_receipt(struct tcp_link *link)
{
	if (link->state != TCP_OPEN || link->out.blocked || link->parting_time)
		return;
	link->out.asked = link->out.packets;
	append_receipt(link, true);
	tcp_flush(link);
}

static bool is_acknowledged(const struct tcp_link *link)
{
	return !tcp_has_output(link) && !tcp_socket_unacknowledged(link->fd);
}

/* A receipt comes sooner than the kernel's acknowledgement, but not from a stopped peer. */
bool tcp_flushed(struct weft_link *base)
{
	struct tcp_link *link = tcp_link_of(base);

	if (link->state == TCP_OPEN && !link->out.blocked && !link->parting_time)
		tcp_flush(link);
	if (link->out.receipted == link->out.packets || is_acknowledged(link))
		return true;
	if (link->out.asked != link->out.packets)
		tcp_ask_for_receipt(link);
	return false;
}

/* The socket stays open until the goodbye has arrived, which a reset could otherwise overtake. */
bool tcp_part(struct weft_link *base, bool orderly)
{
	struct tcp_link *link = tcp_link_of(base);

	if (!orderly || link->state != TCP_OPEN)
		return true;
	if (!link->parting_time) {
		link->parting_time = weft_now();
		append_receipt(link, false);
		append_control(link, (struct tcp_frame){ .kind = TCP_KIND_GOODBYE });
		tcp_flush(link);
	}
	return link->state != TCP_OPEN || is_acknowledged(link) ||
	       weft_now() - link->parting_time > WEFT_TCP_GOODBYE_PATIENCE;
}

void tcp_trim_output(struct tcp_link *link)
{
	struct tcp_output *out = &link->out;

	if (!out->used && !tcp_has_output(link) && out->capacity > FIRST_CAPACITY) {
		free(out->buffer);
		out->buffer = NULL;
		out->capacity = 0;
	}
	out->used = false;
}
