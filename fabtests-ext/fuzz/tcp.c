/*
 * A caller on a real socket. It goes through the handshake, perhaps with a fault in it, and then
 * sends frames that are cut at any byte. Only a flawless handshake may make a link.
 */
#include "../harness/network.h"
#include "api/resolve.h"
#include "packet.h"
#include "subject.h"
#include "tcp/proof.h"

#include <netinet/tcp.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_weft.h>
#include <unistd.h>

/* It listens on no transport, so the subject never dials it. */
static const struct weft_address self = {
	.version = WEFT_WIRE_VERSION, .id = 1, .token = 2, .lacks = (1U << WEFT_TRANSPORT_LIMIT) - 1
};

static struct subject subject;
static int connection;
static uint32_t packets_heard;
static size_t heard;
static union {
	struct tcp_frame frame;
	char bytes[sizeof(struct tcp_frame) + TCP_PACKET_LIMIT];
} incoming;

static struct weft_address dial(void)
{
	char name[WEFT_NATIVE_ADDRESS_SIZE];
	struct sockaddr_storage destination;
	struct weft_address callee;
	socklen_t size;

	REQUIRE(!fi_getname(&subject.ep->fid, name, &(size_t){ sizeof(name) }));
	REQUIRE(!weft_address_import(FI_FORMAT_UNSPEC, name, &callee));
	size = weft_address_to_socket(&callee, &destination);
	connection = socket(destination.ss_family, SOCK_STREAM, 0);
	/* A reset leaves no port lingering. */
	setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
		   sizeof(struct linger));
	setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	REQUIRE(!connect(connection, (struct sockaddr *)&destination, size));
	weft_address_export(FI_FORMAT_UNSPEC, &self, name);
	REQUIRE(fi_av_insert(subject.av, name, 1, &subject.peer, 0, NULL) == 1);
	return callee;
}

static void send_in_two(const void *bytes, size_t size, struct input *input)
{
	size_t cut = weft_min(take_byte(input), size);

	send(connection, bytes, cut, MSG_NOSIGNAL | MSG_DONTWAIT);
	subject_poll(&subject);
	send(connection, (const char *)bytes + cut, size - cut, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Returns whether the message went unharmed, and then the reply is the verdict that is due. */
static bool say(void *message, size_t size, struct tcp_reply *reply, enum tcp_verdict due,
		struct input *input)
{
	uint8_t harm = take_byte(input) % 16 == 1 ? take_byte(input) : 0;
	bool answered;

	if (harm)
		((uint8_t *)message)[take_byte(input) % size] ^= harm;
	send_in_two(message, size, input);
	answered = recv(connection, reply, sizeof(*reply), MSG_WAITALL) == sizeof(*reply);
	REQUIRE((answered && reply->verdict == due) == !harm);
	REQUIRE(!harm || !answered || !reply->proof);
	return !harm;
}

static bool shake_hands(const struct weft_address *callee, struct input *input)
{
	struct tcp_hello hello = tcp_make_hello(callee, &self, 0);
	struct tcp_reply reply, choice;

	if (!say(&hello, sizeof(hello), &reply, TCP_CHALLENGE, input))
		return false;
	REQUIRE(tcp_reply_is_proven(callee, &reply, hello.nonce));
	choice = tcp_make_reply(callee, TCP_CHOSEN, hello.nonce, reply.nonce);
	return say(&choice, sizeof(choice), &reply, TCP_ACCEPTED, input);
}

static size_t incoming_size(void)
{
	if (heard < sizeof(incoming.frame) || incoming.frame.kind >= WEFT_KIND_TRANSPORT)
		return sizeof(incoming.frame);
	REQUIRE(incoming.frame.length <= TCP_PACKET_LIMIT);
	return tcp_frame_size(incoming.frame.length);
}

static void listen_to_subject(void)
{
	ssize_t length;

	while ((length = recv(connection, incoming.bytes + heard, incoming_size() - heard,
			      MSG_DONTWAIT)) > 0) {
		heard += length;
		if (heard < incoming_size())
			continue;
		heard = 0;
		if (incoming.frame.kind >= WEFT_KIND_TRANSPORT)
			continue;
		note_packet(incoming.frame.kind, &incoming.frame + 1, incoming.frame.length);
		packets_heard++;
	}
}

static void send_frame(struct input *input, uint8_t choice)
{
	struct {
		struct tcp_frame frame;
		union packet packet;
	} outgoing = { .frame = { packets_heard, TCP_KIND_RECEIPT, choice & 1 } };
	size_t size = sizeof(outgoing.frame);

	if (choice % 64 == 2) {
		outgoing.frame.length = take_word(input);
		outgoing.frame.kind = take_word(input);
	} else if (choice % 8 > 1) {
		outgoing.frame.kind = take_kind(input);
		outgoing.frame.length = take_packet(input, outgoing.frame.kind, &outgoing.packet);
		size = tcp_frame_size(outgoing.frame.length);
	}
	send_in_two(&outgoing, size, input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct weft_address callee;
	struct fi_weft_ops *ops;
	bool admitted;

	subject_open(&subject);
	REQUIRE(!fi_open_ops(&subject.ep->fid, FI_WEFT_OPS_1, 0, (void **)&ops, NULL));
	callee = dial();
	heard = packets_heard = 0;
	admitted = shake_hands(&callee, &input);
	REQUIRE(ops->links(subject.ep, "tcp") == admitted);
	while (admitted && input.left) {
		uint8_t choice = take_byte(&input);

		if (choice >= 160)
			subject_act(&subject, &input, true);
		else
			send_frame(&input, choice);
		subject_poll(&subject);
		listen_to_subject();
	}
	close(connection);
	while (admitted && !ops->peer_health(subject.ep, subject.peer))
		subject_poll(&subject);
	subject_poll(&subject);
	subject_close(&subject, admitted);
	return 0;
}

int LLVMFuzzerInitialize(int *count, char ***arguments);

int LLVMFuzzerInitialize(weft_unused int *count, weft_unused char ***arguments)
{
	if (!network_isolate()) {
		perror("skipped: this system does not allow a network namespace");
		_exit(77);
	}
	subject_transports = "tcp";
	return 0;
}
