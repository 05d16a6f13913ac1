/* Fuzzes the verbs transport: its headers, its private data, and the order of a device's events. */
#include "api/context.h"
#include "api/resolve.h"
#include "core/runtime/progress.h"
#include "core/runtime/service.h"
#include "device.h"
#include "packet.h"
#include "subject.h"
#include "verbs/wire.h"

#include <endian.h>

#define TERMS (1U << VERBS_PULSE_SHIFT | 8)
#define REJECTED_NO_LISTENER 8

enum step {
	ACT,
	EXECUTE,
	RECEIVE,
	ADVANCE,
	REQUEST,
	TICK,
	FAULT,
	STEPS,
};

static struct weft_endpoint *endpoint;
static struct weft_address peer;

/* Without the service thread, an input does the same each time, but for the transport's clock. */
int weft_service_start(weft_unused struct weft_domain *domain)
{
	return 0;
}

void weft_service_stop(weft_unused struct weft_domain *domain)
{
}

/* Returns the length: `size`, but for a rare choice that also spoils the bytes. */
static uint8_t spoil(struct input *input, void *bytes, uint8_t size)
{
	uint8_t choice = take_byte(input);

	for (int count = choice - 240; count > 0; count--)
		((uint8_t *)bytes)[take_byte(input) % size] ^= take_byte(input);
	return choice == 240 ? take_byte(input) % size : size;
}

static void receive(struct ibv_qp *qp, struct input *input)
{
	static union {
		union packet shaped;
		char bytes[VERBS_PACKET_SIZE];
	} packet;
	uint8_t choice = take_byte(input);
	uint16_t kind = take_kind(input);
	uint32_t header = (uint32_t)kind << VERBS_KIND_SHIFT |
			  (choice & 1 ? VERBS_LAST_CREDIT : 0) |
			  (choice & 2 ? 0 : device_take_credits(qp));
	struct ibv_wc completion = { .opcode = IBV_WC_RECV, .wc_flags = IBV_WC_WITH_IMM };

	completion.byte_len = take_packet(input, kind, &packet.shaped);
	spoil(input, &header, sizeof(header));
	completion.imm_data = htobe32(header);
	if (choice >= 252)
		completion.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	else if (choice >= 248)
		completion.wc_flags = 0;
	else if (choice >= 240)
		completion.byte_len += take_word(input) % (2 * VERBS_PACKET_SIZE);
	device_receive(qp, completion, &packet);
}

static void advance(struct input *input)
{
	uint8_t choice = take_byte(input);
	struct verbs_reply reply = { choice < 128 ? VERBS_ACCEPTED : take_byte(input) % 8, TERMS };
	uint8_t length = spoil(input, &reply, sizeof(reply));

	manager_advance(choice % 8, choice < 128, choice & 8 ? REJECTED_NO_LISTENER : 0, &reply,
			length);
}

/* From the peer, from a third endpoint, or from the subject itself. */
static void request(struct input *input)
{
	uint8_t choice = take_byte(input);
	struct weft_address caller = choice & 1 ? endpoint->address : peer;
	struct verbs_request request = { .token = endpoint->address.token,
					 .id = endpoint->address.id,
					 .terms = choice & 2 ? choice >> 4 : TERMS };
	uint8_t length;

	caller.id ^= choice & 12;
	memcpy(request.source, &caller, sizeof(request.source));
	length = spoil(input, &request, sizeof(request));
	manager_request(&request, length, choice < 240 ? 0 : take_byte(input));
}

static void fault(struct ibv_qp *qp, uint8_t choice)
{
	static const enum ibv_wc_status statuses[] = { IBV_WC_RETRY_EXC_ERR, IBV_WC_REM_ACCESS_ERR,
						       IBV_WC_REM_OP_ERR };
	static const enum ibv_event_type events[] = { IBV_EVENT_PORT_ERR, IBV_EVENT_PORT_ACTIVE,
						      IBV_EVENT_DEVICE_FATAL };

	if (!qp || choice % 3 == 0)
		device_raise(events[choice / 3 % 3], NULL);
	else if (choice % 3 == 1)
		device_execute(qp, 1, statuses[choice / 3 % 3]);
	else
		device_raise(IBV_EVENT_QP_ACCESS_ERR, qp);
}

static void take_step(struct subject *subject, struct input *input, bool may_close_regions)
{
	uint8_t code = take_byte(input);
	struct ibv_qp *qp = device_queue_pair(code >> 4 & 3);
	enum step step = code % 16 % STEPS;

	device_polls = 0;
	if (step == ACT)
		subject_act(subject, input, may_close_regions);
	else if (step == EXECUTE && qp)
		device_execute(qp, 1 + take_byte(input), IBV_WC_SUCCESS);
	else if (step == RECEIVE && qp)
		receive(qp, input);
	else if (step == ADVANCE)
		advance(input);
	else if (step == REQUEST)
		request(input);
	else if (step == TICK)
		weft_progress_check_links(endpoint->domain);
	else if (step == FAULT)
		fault(qp, take_byte(input));
	/* Events pile up while neither thread looks. */
	if (!(code & 64))
		weft_progress_attend(endpoint->domain);
	if (!(code & 128))
		subject_poll(subject);
}

static void open_subject(struct subject *subject, uint8_t choice)
{
	char name[WEFT_NATIVE_ADDRESS_SIZE];

	subject_open(subject);
	endpoint = weft_context_of(&subject->ep->fid)->tx.endpoint;
	endpoint->domain->last_id = 0;
	peer = endpoint->address;
	if (choice % 4) {
		/* The ports decide which of two crossing requests wins. */
		peer.port += choice & 1 ? 1 : -1;
		peer.id ^= 1;
	}
	weft_address_export(FI_FORMAT_UNSPEC, &peer, name);
	REQUIRE(fi_av_insert(subject->av, name, 1, &subject->peer, 0, NULL) == 1);
	if (choice & 4)
		return;
	request(&(struct input){ 0 });
	weft_progress_attend(endpoint->domain);
	advance(&(struct input){ 0 });
	weft_progress_attend(endpoint->domain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	uint8_t choice = take_byte(&input);
	struct subject subject;

	setenv("FI_WEFT_VERBS_RECEIVES", "8", 1);
	setenv("FI_WEFT_VERBS_TIMEOUT", "1", 1);
	setenv("FI_WEFT_VERBS_CACHE", "no", 1);
	subject_transports = "verbs";
	/* Enough to be pinned for a single use. */
	subject_largest = 132 << 10;
	device_choose(take_byte(&input));
	device_polls = 0;
	open_subject(&subject, choice);
	while (input.left)
		take_step(&subject, &input, choice >= 240);
	if (choice & 8)
		device_raise(IBV_EVENT_DEVICE_FATAL, NULL);
	for (int turn = 0; choice & 8 && turn < 3; turn++) {
		weft_progress_attend(endpoint->domain);
		weft_progress_check_links(endpoint->domain);
		subject_poll(&subject);
	}
	subject_close(&subject, choice & 8);
	subject_close_domain();
	return 0;
}
