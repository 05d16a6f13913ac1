/*
 * Reads the completion queue. Messages wait in the inbox until handlers may run, and receive
 * buffers are added as needed, so that a rank always takes in what it is sent: a reply is never
 * stuck behind requests. Senders' credits bound the memory.
 */
#include "fabric/fabric.h"

#include <stdlib.h>

#define MULTI_RECEIVES 4
#define SINGLE_RECEIVES 64
#define COMPLETION_BATCH 64

struct gexi_inbox gexi_inbox;

static unsigned int missing_receives;
static bool multi_receive;

static void drop_user(struct gexi_operation *buffer)
{
	if (!--buffer->users)
		gexi_operation_destroy(buffer);
}

static void post_receives(void)
{
	size_t size = multi_receive ? GEXI_MULTI_RECEIVE_SIZE : GEXI_MAX_MESSAGE;

	while (missing_receives) {
		struct gexi_operation *buffer = gexi_operation_create(gasneti_mynode, size);
		struct fi_msg receive = { .msg_iov = &(struct iovec){ buffer->data, size },
					  .desc = &buffer->descriptor,
					  .iov_count = 1,
					  .addr = FI_ADDR_UNSPEC,
					  .context = buffer };
		ssize_t result = fi_recvmsg(gexi_fabric.endpoint, &receive,
					    FI_COMPLETION | (multi_receive ? FI_MULTI_RECV : 0));

		buffer->users = 1;
		if (result == -FI_EAGAIN) {
			drop_user(buffer);
			return;
		}
		gexi_fabric_check(result, "fi_recvmsg");
		missing_receives--;
	}
}

void gexi_inbox_start_receiving(void)
{
	multi_receive = gexi_fabric.weft;
	missing_receives = multi_receive ? MULTI_RECEIVES : SINGLE_RECEIVES;
	post_receives();
}

static void grow(struct gexi_inbox *inbox)
{
	size_t capacity = MAX(2 * inbox->capacity, COMPLETION_BATCH);
	struct gexi_arrival *arrivals = gexi_allocate(capacity, sizeof(*arrivals));

	for (size_t i = inbox->head; i != inbox->tail; i++)
		arrivals[i & (capacity - 1)] = inbox->arrivals[i & (inbox->capacity - 1)];
	free(inbox->arrivals);
	inbox->arrivals = arrivals;
	inbox->capacity = capacity;
}

static void append(struct gexi_arrival arrival)
{
	if (weft_unlikely(gexi_inbox.tail - gexi_inbox.head == gexi_inbox.capacity))
		grow(&gexi_inbox);
	gexi_inbox.arrivals[gexi_inbox.tail++ & (gexi_inbox.capacity - 1)] = arrival;
	gexi_ask_for_polls();
}

char *gexi_inbox_add(size_t size)
{
	char *message = gexi_allocate_uncleared(size);

	append((struct gexi_arrival){ message, size, NULL });
	return message;
}

void gexi_inbox_release(const struct gexi_arrival *arrival)
{
	if (weft_likely(arrival->buffer))
		drop_user(arrival->buffer);
	else
		free(arrival->message);
}

static void receive(struct gexi_operation *buffer, const struct fi_cq_data_entry *entry)
{
	char *message = multi_receive ? entry->buf : buffer->data;
	/* A backlog of small messages must not take a whole buffer each. */
	bool stays = multi_receive ? !((uintptr_t)message & 7)
				   : gexi_inbox.tail - gexi_inbox.head < SINGLE_RECEIVES;

	/* A provider may report a buffer's release in an entry with no message. */
	if (weft_likely(entry->len)) {
		if (weft_likely(stays)) {
			buffer->users++;
			append((struct gexi_arrival){ message, entry->len, buffer });
		} else {
			memcpy(gexi_inbox_add(entry->len), message, entry->len);
		}
	}
	if (!multi_receive || (entry->flags & FI_MULTI_RECV)) {
		missing_receives++;
		drop_user(buffer);
	}
}

static void read_error(void)
{
	struct fi_cq_err_entry entry = { 0 };
	struct gexi_operation *context;
	const char *detail;

	if (fi_cq_readerr(gexi_fabric.queue, &entry, 0) != 1)
		return;
	context = entry.op_context;
	detail = fi_cq_strerror(gexi_fabric.queue, entry.prov_errno, entry.err_data, NULL, 0);
	if (context && !context->users) {
		gexi_operation_complete(entry.op_context, -entry.err, detail);
		return;
	}
	gexi_peer_failed(GEX_RANK_INVALID, -entry.err, detail);
	if (context)
		receive(entry.op_context, &(struct fi_cq_data_entry){ .flags = entry.flags });
}

bool gexi_fabric_progress(void)
{
	struct fi_cq_data_entry entries[COMPLETION_BATCH];
	ssize_t count;

	if (weft_unlikely(!gexi_fabric.endpoint))
		return false;
	if (weft_unlikely(missing_receives))
		post_receives();
	count = fi_cq_read(gexi_fabric.queue, entries, COMPLETION_BATCH);
	if (count == -FI_EAGAIN)
		return false;
	if (weft_unlikely(count == -FI_EAVAIL))
		read_error();
	else if (weft_unlikely(count < 0))
		gexi_fabric_check(count, "fi_cq_read");
	for (ssize_t i = 0; i < count; i++) {
		const struct gexi_operation *context = entries[i].op_context;

		if (context->users)
			receive(entries[i].op_context, &entries[i]);
		else
			gexi_operation_complete(entries[i].op_context, 0, NULL);
	}
	return true;
}

bool gexi_fabric_progress_locking(void)
{
	bool moved;

	gexi_lock();
	moved = gexi_fabric_progress();
	gexi_unlock();
	return moved;
}
