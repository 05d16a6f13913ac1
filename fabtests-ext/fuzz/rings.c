/*
 * Fuzzes the shared-memory transport: its records, the other words of a channel, and its datagrams.
 * The input speaks through the link of a second endpoint in this process.
 */
#include "api/context.h"
#include "base/fork.h"
#include "core/connection/connection.h"
#include "core/runtime/progress.h"
#include "core/runtime/service.h"
#include "packet.h"
#include "shm/link.h"
#include "shm/socket.h"
#include "shm/writer.h"
#include "subject.h"

#include <sys/mman.h>
#include <unistd.h>

enum step {
	ACT,
	RECORD,
	STAMP,
	POKE,
	CONSUME,
	DATAGRAM,
	COPY,
	TICK,
	STEPS,
};

static struct weft_domain *domain;
static struct weft_endpoint *victim, *forger;
static struct weft_copy copies[4]; /* free while their length is 0 */
static int file = -1;

/* The peer's addresses are the input's to choose, so only the local side is touched. */
static ssize_t pretend_to_copy(const struct iovec *local, unsigned long count, bool writes)
{
	ssize_t total = 0;

	for (unsigned long index = 0; index < count; total += (ssize_t)local[index++].iov_len)
		touch(local[index].iov_base, local[index].iov_len, writes);
	return total;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these replace glibc's
ssize_t process_vm_readv(weft_unused pid_t pid, const struct iovec *local, unsigned long count,
			 weft_unused const struct iovec *remote,
			 weft_unused unsigned long remote_count, weft_unused unsigned long flags)
{
	return pretend_to_copy(local, count, true);
}

ssize_t process_vm_writev(weft_unused pid_t pid, const struct iovec *local, unsigned long count,
			  weft_unused const struct iovec *remote,
			  weft_unused unsigned long remote_count, weft_unused unsigned long flags)
{
	return pretend_to_copy(local, count, false);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static struct shm_link *link_between(struct weft_endpoint *from, const struct weft_endpoint *to)
{
	struct weft_connection *peer = weft_connection_find(from, &to->address);

	return peer && peer->link ? shm_link_of(peer->link) : NULL;
}

static void write_record(struct shm_link *link, struct input *input)
{
	uint16_t kind = take_kind(input);
	union packet shaped;
	size_t length = take_packet(input, kind, &shaped);
	void *record = shm_reserve(&link->base, length);

	if (!record)
		return;
	memcpy(record, &shaped, length);
	shm_commit(&link->base, kind, length, WEFT_PACKET_ORDINARY);
}

/* The stamp goes wherever the reader looks next, with any length. */
static void forge_stamp(struct input *input)
{
	struct shm_link *link = link_between(victim, forger);
	uint64_t kind = take_kind(input), length = take_word(input) & UINT16_MAX;

	if (link && link->in)
		*weft_ring_stamp_at(link->rings.reader.lines, link->rings.reader.tail) =
			kind << 48 | length << 32 | link->rings.reader.sequence;
}

static void poke(struct shm_link *link, struct input *input)
{
	uint8_t choice = take_byte(input);
	struct shm_channel *channel = choice & 1 ? link->in : link->out;
	_Atomic uint32_t *words[] = { &channel->tail, &channel->parked, &channel->adopted,
				      &channel->stalled, &channel->closed };
	struct shm_job *job = &channel->jobs[choice >> 6];
	size_t which = choice >> 1 & 7;

	if (which < weft_array_size(words))
		*words[which] = (uint32_t)take_word(input);
	else
		*(which % 2 ? &job->unclaimed : &job->helped) = take_word(input);
}

static void end_copy(struct weft_copy *copy, weft_unused bool copied)
{
	copy->length = 0;
}

/* A copy on memory that the victim has exposed, with which it is asked to help. */
static void start_copy(struct shm_link *link, struct input *input)
{
	static char bytes[1 << 17];
	uint8_t choice = take_byte(input);
	struct weft_copy *copy = &copies[choice % weft_array_size(copies)];
	unsigned slot = choice >> 2 & 3;

	if (copy->length)
		return;
	*copy = (struct weft_copy){
		.local = bytes,
		.length = choice & 16 ? 1 + take_word(input) % sizeof(bytes) : subject_largest,
		.offset = choice & 32 ? take_word(input) : 0,
		.remote.words = { [SHM_SLOT] = slot, [SHM_GENERATION] = link->control->live[slot] },
		.to_peer = choice >> 7,
		.done = end_copy,
	};
	if (link->base.transport->copy(&link->base, copy))
		copy->length = 0;
}

/* Always from the forger's true address, so that answers go to no socket but its own. */
static void send_datagram(struct shm_link *link, struct input *input)
{
	int files[SHM_DATAGRAM_FDS] = { file, link->device->control_fd };
	int connection = shm_socket_dial(&victim->address);
	uint8_t choice = take_byte(input);
	struct shm_datagram datagram;

	REQUIRE(connection >= 0);
	take_words(input, &datagram.token, sizeof(datagram) - offsetof(struct shm_datagram, token));
	datagram.from = forger->address;
	datagram.token ^= victim->address.token;
	datagram.link_id ^= link->id;
	datagram.peer_link_id ^= choice & 4 ? 0 : link->peer_id;
	shm_socket_send(connection, &datagram, files, choice % 4 % 3);
	weft_fork_close(connection);
	weft_progress_attend(domain);
}

static void take_step(struct subject *subject, struct shm_link *link, struct input *input)
{
	struct shm_link *back = link_between(victim, forger);

	switch (take_byte(input) % STEPS) {
	case ACT:
		subject_act(subject, input, true);
		break;
	case RECORD:
		write_record(link, input);
		break;
	case STAMP:
		forge_stamp(input);
		break;
	case POKE:
		poke(link, input);
		break;
	case CONSUME:
		link->in->tail = back ? back->rings.writer.head : 0;
		break;
	case DATAGRAM:
		send_datagram(link, input);
		break;
	case COPY:
		start_copy(link, input);
		break;
	default:
		weft_progress_check_links(domain);
	}
}

/* The service thread goes, so that an input always does the same; its end is no death. */
static void find_endpoints(struct subject *subjects)
{
	victim = weft_context_of(&subjects[0].ep->fid)->tx.endpoint;
	forger = weft_context_of(&subjects[1].ep->fid)->tx.endpoint;
	domain = victim->domain;
	weft_service_stop(domain);
	domain->last_id = 0;
	shm_device_of(domain->devices[0])->control->life = 0;
	shm_device_of(domain->devices[0])->last_generation = 0;
	if (file < 0)
		REQUIRE((file = memfd_create("region", 0)) >= 0 && !ftruncate(file, 32768));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	struct subject subjects[2];
	struct shm_link *link;

	memset(copies, 0, sizeof(copies));
	subject_largest = 128 << 10;
	subject_open(&subjects[0]);
	subject_open(&subjects[1]);
	find_endpoints(subjects);
	subject_meet(&subjects[0], subjects[1].ep);
	weft_progress_attend(domain);
	weft_progress_attend(domain);
	while (input.left && (link = link_between(forger, victim)) && link->in && link->out) {
		take_step(&subjects[0], link, &input);
		/* The forger's own core is kept from reading, and so from objecting. */
		link = link_between(forger, victim);
		if (link)
			shm_link_deactivate(link);
		subject_poll(&subjects[0]);
	}
	for (int side = 0; side < 2; side++)
		if ((link = side ? link_between(victim, forger) : link_between(forger, victim)))
			shm_link_fail(link, -FI_ECONNRESET, "the input has ended");
	subject_close(&subjects[1], false);
	subject_close(&subjects[0], false);
	return 0;
}
