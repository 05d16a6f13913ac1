/*
 * All links share one staging buffer, from which whole frames are delivered. The rest of a frame
 * that is cut off goes straight to where the owner wants it, or else to a buffer of its own.
 */
#include "tcp/receive.h"

#include "base/log.h"
#include "tcp/confirm.h"
#include "tcp/events.h"
#include "tcp/link.h"
#include "tcp/socket.h"

#include <stdlib.h>

#define HEADER ((ssize_t)sizeof(struct tcp_frame))

/* What came before a failure of the socket, and so is the truer cause. Returns false. */
static bool stop(struct tcp_link *link, int error, const char *why)
{
	tcp_link_break(link, error, why);
	link->error = error;
	link->why = why;
	link->unread = false;
	return false;
}

static bool refuse(struct tcp_link *link, int error)
{
	if (error == -EPROTO)
		return stop(link, -FI_EIO, "the peer sent a malformed packet");
	return stop(link, error, weft_errno_text(-error));
}

weft_inline bool deliver(struct tcp_link *link, uint16_t kind, const void *bytes, size_t length)
{
	int error = link->base.upcalls->deliver(&link->base, kind, bytes, length);

	return weft_likely(!error) || refuse(link, error);
}

weft_inline void note_wish(struct tcp_link *link, const struct tcp_frame *frame)
{
	struct tcp_device *device = link->device;

	if (!frame->wants_receipt || link->in.owes_receipt)
		return;
	link->in.owes_receipt = true;
	link->in.polls_left = WEFT_TCP_RECEIPT_POLLS;
	device->trust = weft_min(device->trust + WEFT_TCP_TRUST_STEP, WEFT_TCP_MOST_TRUST);
	tcp_link_make_due(link);
}

/* Precedes the delivery, so that an answer takes the receipt along. */
weft_inline void count_packet(struct tcp_link *link, const struct tcp_frame *frame)
{
	link->in.packets++;
	note_wish(link, frame);
}

static bool take_control(struct tcp_link *link, const struct tcp_frame *frame)
{
	if (frame->kind == TCP_KIND_GOODBYE)
		return stop(link, -FI_ESHUTDOWN, "the peer closed its endpoint");
	if (frame->kind != TCP_KIND_RECEIPT || !tcp_take_receipt(link, frame->length))
		return refuse(link, -EPROTO);
	note_wish(link, frame);
	return true;
}

static void *destination(struct tcp_link *link, size_t *length)
{
	const struct weft_upcalls *upcalls = link->base.upcalls;

	return upcalls->place ? upcalls->place(&link->base, link->in.frame.kind, length) : NULL;
}

static bool begin_body(struct tcp_link *link, const struct tcp_frame *frame, size_t present)
{
	struct tcp_input *in = &link->in;
	size_t length = frame->length;

	in->frame = *frame;
	in->missing = length - present;
	in->lead = (int)(HEADER + length) - (int)tcp_frame_size(length);
	if (destination(link, &length)) {
		in->in_long_payloads = true;
		tcp_spare_timer(link->device);
		return !present || deliver(link, frame->kind, frame + 1, present);
	}
	in->body = malloc(frame->length);
	if (!in->body)
		return refuse(link, -ENOMEM);
	memcpy(in->body, frame + 1, present);
	return true;
}

/* `count` bytes from the start of a frame are in the staging buffer. It may be negative. */
static bool take_frames(struct tcp_link *link, ssize_t count)
{
	const struct tcp_frame *frame = (void *)(link->device->staging + HEADER);

	while (count >= HEADER) {
		size_t size = HEADER;

		if (frame->kind >= WEFT_KIND_TRANSPORT) {
			if (!take_control(link, frame))
				return false;
		} else if (weft_unlikely(frame->length > TCP_PACKET_LIMIT)) {
			return refuse(link, -EPROTO);
		} else if (count - HEADER < (ssize_t)frame->length) {
			return begin_body(link, frame, count - HEADER);
		} else {
			size = tcp_frame_size(frame->length);
			count_packet(link, frame);
			if (!deliver(link, frame->kind, frame + 1, frame->length))
				return false;
		}
		frame += size / HEADER;
		count -= (ssize_t)size;
	}
	link->in.lead = (int)count;
	if (count > 0)
		memcpy(&link->in.frame, frame, count);
	return true;
}

/* Where the next frames go, so that each is aligned. */
static struct iovec staging_room(const struct tcp_link *link, size_t size)
{
	return (struct iovec){ link->device->staging + HEADER + link->in.lead, size - HEADER };
}

static bool take_body(struct tcp_link *link, const void *bytes, size_t length)
{
	struct tcp_input *in = &link->in;
	bool delivered;

	in->missing -= length;
	if (!in->missing)
		count_packet(link, &in->frame);
	if (!in->body)
		return deliver(link, in->frame.kind, bytes, length);
	if (in->missing)
		return true;
	delivered = deliver(link, in->frame.kind, in->body, in->frame.length);
	free(in->body);
	in->body = NULL;
	return delivered;
}

/* Each of these two returns what the socket gave. */
static ssize_t read_body(struct tcp_link *link)
{
	struct tcp_input *in = &link->in;
	struct iovec parts[2] = {
		{ .iov_len = in->missing },
		staging_room(link, in->body ? WEFT_TCP_STAGING : WEFT_TCP_LOOK_AHEAD),
	};
	ssize_t length = -EFAULT;
	size_t taken;

	parts[0].iov_base = in->body ? in->body + in->frame.length - in->missing
				     : destination(link, &parts[0].iov_len);
	if (parts[0].iov_base)
		length = tcp_socket_read(link->fd, parts, parts[0].iov_len == in->missing ? 2 : 1);
	/* The memory has been withdrawn, or it takes a signal's handler to make it writable. */
	if (length == -EFAULT && !in->body) {
		parts[0] = (struct iovec){ link->device->staging,
					   weft_min(in->missing, WEFT_TCP_STAGING) };
		length = tcp_socket_read(link->fd, parts, 1);
	}
	if (length <= 0)
		return length;
	taken = weft_min(length, parts[0].iov_len);
	if (take_body(link, parts[0].iov_base, taken) && !in->missing)
		take_frames(link, in->lead + length - (ssize_t)taken);
	return length;
}

static ssize_t read_frames(struct tcp_link *link)
{
	bool is_wary = link->in.in_long_payloads && !link->parting_time;
	struct iovec room = staging_room(link, is_wary ? WEFT_TCP_LOOK_AHEAD : WEFT_TCP_STAGING);
	ssize_t length = tcp_socket_read(link->fd, &room, 1);

	if (length <= 0 || link->parting_time)
		return length;
	if ((size_t)length == room.iov_len)
		link->in.in_long_payloads = false;
	if (link->in.lead > 0)
		memcpy(link->device->staging + HEADER, &link->in.frame, link->in.lead);
	take_frames(link, link->in.lead + length);
	return length;
}

static ssize_t read_once(struct tcp_link *link)
{
	return link->in.missing && !link->parting_time ? read_body(link) : read_frames(link);
}

bool tcp_receive(struct tcp_link *link)
{
	size_t total = 0;

	while (link->state == TCP_OPEN) {
		ssize_t length = read_once(link);

		if (length == -EAGAIN)
			return total;
		if (length <= 0)
			tcp_link_break_on_socket(link, (int)length);
		else
			total += length;
		if (!link->in.missing || total >= WEFT_TCP_READ_BUDGET)
			break;
	}
	return true;
}

void tcp_receive_remains(struct tcp_link *link)
{
	while (link->unread && read_once(link) > 0)
		continue;
}
