/* Fuzzes core's packet decoders from behind a transport that delivers whatever it is told to. */
#include "core/connection/connection.h"
#include "core/runtime/service.h"
#include "packet.h"
#include "subject.h"

#include <string.h>

enum step {
	ACT,
	DELIVER,
	DELIVER_LONG,
	FINISH_COPY,
	ANSWER_MAP,
	CONFIRM,
	TOGGLE_ROOM,
	FAIL,
	STEPS,
};

static struct weft_transport transport;
static struct weft_device device = { .transport = &transport, .wait_fd = -1 };
static struct weft_port port = { .device = &device };

static struct fake_link {
	struct weft_link base;
	bool open, full, asked_to_map;
	void *packet;
	uint32_t packets;
	struct weft_list copies;
	size_t unconfirmed, map_length;
	struct weft_descriptor map_descriptor;
	uint64_t map_cookie;
	_Atomic uint64_t live, in_use;
} fake;

/* What the next call of `progress` does, since upcalls may come from nowhere else. */
static struct input *script;
static enum step next_step;

static bool reaches_other_hosts(void)
{
	return true;
}

static int open_device(struct weft_device **opened)
{
	*opened = &device;
	return 0;
}

static int open_port(weft_unused struct weft_device *base, weft_unused struct weft_address *address,
		     struct weft_port **opened)
{
	*opened = &port;
	return 0;
}

static int start_port(weft_unused struct weft_port *base,
		      weft_unused const struct weft_address *address)
{
	return 0;
}

static void ignore_port(weft_unused struct weft_port *base)
{
}

static void ignore_device(weft_unused struct weft_device *base)
{
}

static void arm(weft_unused struct weft_device *base, weft_unused unsigned flags)
{
}

static int connect_link(weft_unused struct weft_port *base,
			weft_unused const struct weft_address *peer, struct weft_link **link,
			weft_unused const char **why)
{
	REQUIRE(!fake.open);
	fake = (struct fake_link){ .base = { .transport = &transport,
					     .durable = !transport.grant_shift,
					     .packet_limit = 8 * WEFT_PACKET_MINIMUM,
					     .packets = &fake.packets,
					     .piece_size = 4 * WEFT_PACKET_MINIMUM,
					     .eager_limit = 24000,
					     .copy_threshold = 4096 },
				   .open = true };
	weft_list_init(&fake.copies);
	*link = &fake.base;
	return 0;
}

static bool flushed(weft_unused struct weft_link *link)
{
	return true;
}

static void close_link(weft_unused struct weft_link *link, weft_unused bool orderly)
{
	fake.open = false;
}

static void *reserve(struct weft_link *link, size_t length)
{
	REQUIRE(fake.open && length <= link->packet_limit && !fake.packet);
	fake.packet = fake.full ? NULL : malloc(length);
	return fake.packet;
}

static void commit(weft_unused struct weft_link *link, uint16_t kind, size_t length, unsigned flags)
{
	touch(fake.packet, length, false);
	note_packet(kind, fake.packet, length);
	free(fake.packet);
	fake.packet = NULL;
	fake.packets++;
	fake.unconfirmed += !!(flags & WEFT_PACKET_CONFIRM);
}

static int expose(weft_unused struct weft_link *link, void *address, size_t length,
		  weft_unused unsigned access, weft_unused uint64_t lease,
		  struct weft_exposure **exposure, struct weft_descriptor *descriptor)
{
	struct iovec *range = malloc(sizeof(*range));

	*range = (struct iovec){ address, length };
	*exposure = (struct weft_exposure *)range;
	*descriptor = (struct weft_descriptor){ 0 };
	return 0;
}

static bool bar(weft_unused struct weft_link *link, weft_unused struct weft_exposure *exposure)
{
	return true;
}

/* The memory must have stayed valid for as long as it was exposed. */
static void conceal(weft_unused struct weft_link *link, struct weft_exposure *exposure,
		    weft_unused bool idle)
{
	struct iovec *range = (struct iovec *)exposure;

	touch(range->iov_base, range->iov_len, false);
	free(range);
}

static int queue_copy(weft_unused struct weft_link *link, struct weft_copy *copy)
{
	REQUIRE(copy->length);
	weft_list_append(&fake.copies, &copy->entry);
	return 0;
}

static int map(weft_unused struct weft_link *link, const struct weft_descriptor *descriptor,
	       size_t length, uint64_t cookie)
{
	fake.asked_to_map = true;
	fake.map_descriptor = *descriptor;
	fake.map_length = length;
	fake.map_cookie = cookie;
	return 0;
}

static void unmap(const struct weft_mapping *mapping)
{
	free(mapping->base);
}

static void fail(int error)
{
	fake.open = false;
	fake.base.upcalls->failed(&fake.base, error, "fuzzed");
}

static void deliver(size_t padding)
{
	uint16_t kind = take_kind(script);
	union packet shaped;
	size_t length = take_packet(script, kind, &shaped);
	uint8_t *packet = calloc(1, length + padding); // NOLINT(*.UnixAPI): glibc gives a pointer
	int error;

	memcpy(packet, &shaped, length);
	error = fake.base.upcalls->deliver(&fake.base, kind, packet, length + padding);
	free(packet);
	if (error)
		fail(error);
}

static void finish_copy(bool copied)
{
	struct weft_list *entry = weft_list_pop(&fake.copies);
	struct weft_copy *copy;

	if (!entry)
		return;
	copy = weft_container_of(entry, struct weft_copy, entry);
	touch(copy->local, copy->length, !copy->to_peer);
	copy->done(copy, copied);
}

static void answer_map(uint8_t choice)
{
	struct weft_mapping mapping = { .length = weft_min(fake.map_length, 65536) >> (choice & 1),
					.live = &fake.live,
					.in_use = &fake.in_use };

	if (!fake.asked_to_map)
		return;
	fake.asked_to_map = false;
	if (choice & 2)
		mapping.base = mapping.pointer = calloc(1, mapping.length);
	fake.base.upcalls->mapped(&fake.base, fake.map_cookie, &fake.map_descriptor,
				  mapping.base ? &mapping : NULL);
}

static unsigned progress(weft_unused struct weft_device *base, bool background)
{
	enum step step;

	if (background)
		return 0;
	step = fake.open ? next_step : ACT;
	next_step = ACT;
	if (step == DELIVER || step == DELIVER_LONG) {
		deliver(step == DELIVER ? 0 : take_word(script) % 65000);
	} else if (step == FINISH_COPY) {
		finish_copy(take_byte(script) & 1);
	} else if (step == ANSWER_MAP) {
		answer_map(take_byte(script));
	} else if (step == CONFIRM && fake.unconfirmed) {
		fake.unconfirmed--;
		fake.base.upcalls->confirmed(&fake.base);
	} else if (step == TOGGLE_ROOM) {
		fake.full = !fake.full;
	} else if (step == FAIL) {
		fail(take_byte(script) & 1 ? -FI_ESHUTDOWN : -FI_ECONNRESET);
	}
	return step != ACT;
}

static struct weft_transport transport = {
	.reaches_other_hosts = reaches_other_hosts,
	.open_device = open_device,
	.close_device = ignore_device,
	.progress = progress,
	.attend = ignore_device,
	.arm = arm,
	.tick = ignore_device,
	.open_port = open_port,
	.start_port = start_port,
	.close_port = ignore_port,
	.connect = connect_link,
	.flushed = flushed,
	.close_link = close_link,
	.reserve = reserve,
	.commit = commit,
	.expose = expose,
	.bar = bar,
	.conceal = conceal,
	.copy = queue_copy,
	.map = map,
	.unmap = unmap,
};

/* Without the service thread, and with ids from 1, an input always does the same. */
static void open_subject(struct subject *subject)
{
	struct weft_endpoint *endpoint;

	subject_provider();
	weft_transports[0] = &transport;
	subject_open(subject);
	endpoint = port.owner;
	weft_service_stop(endpoint->domain);
	endpoint->domain->last_id = 0;
	subject_meet(subject, subject->ep);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct subject subject;

	/* Like shared memory, or like a device that pins what it grants. */
	transport.grant_shift = take_byte(&input) & 1 ? 0 : 13;
	script = &input;
	open_subject(&subject);
	while (input.left) {
		next_step = take_byte(&input) % STEPS;
		if (next_step == ACT)
			subject_act(&subject, &input, !transport.grant_shift);
		subject_poll(&subject);
	}
	next_step = FAIL;
	subject_poll(&subject);
	subject_poll(&subject);
	subject_close(&subject, true);
	return 0;
}
