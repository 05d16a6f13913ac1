/* Opens a datagram's files as it is sent, so that a queue of them holds no descriptors. */
#include "shm/datagram.h"

#include "base/fork.h"
#include "shm/backing.h"
#include "shm/exposure.h"
#include "shm/segment.h"
#include "shm/socket.h"
#include "shm/stopped.h"
#include "shm/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* What holds up one datagram mostly holds up the rest. */
#define RETRY_FAILURES 8

struct queued {
	struct weft_list entry;
	struct shm_link *link;
	struct shm_datagram datagram;
};

/*
 * Descriptors in flight count against the RLIMIT_NOFILE of all the user's processes, and stay in
 * flight for as long as their recipient does not run.
 */
static bool must_knock(const struct shm_link *link, int connection)
{
	struct rlimit limit;

	if (link->hello == SHM_HELLO_INVITED)
		return false;
	getrlimit(RLIMIT_NOFILE, &limit);
	return link->device->hellos_in_flight >=
		       limit.rlim_cur / WEFT_IN_FLIGHT_PARTS / SHM_DATAGRAM_FDS ||
	       shm_process_is_stopped(shm_socket_owner(connection));
}

static int knock(struct shm_link *link, int connection, struct shm_datagram datagram)
{
	int error;

	datagram.type = SHM_KNOCK;
	error = shm_socket_send(connection, &datagram, NULL, 0);
	if (!error) {
		link->hello = SHM_HELLO_KNOCKED;
		link->base.takes_early_injects = true;
	}
	return error;
}

static int send_hello(struct shm_link *link, int connection, const struct shm_datagram *datagram)
{
	int fds[SHM_DATAGRAM_FDS] = { -1, link->device->control_fd };
	struct shm_channel *channel;
	int error;

	if (!link->base.process)
		link->base.process = shm_socket_owner(connection);
	if (must_knock(link, connection))
		return knock(link, connection, *datagram);
	channel = shm_segment_create("weft-ring", sizeof(*channel), &fds[0]);
	if (!channel)
		return -errno;
	error = shm_socket_send(connection, datagram, fds, SHM_DATAGRAM_FDS);
	close(fds[0]);
	if (error) {
		munmap(channel, sizeof(*channel));
		return error;
	}
	shm_writer_open(link, channel);
	link->base.takes_early_injects = false;
	link->hello = SHM_HELLO_IN_FLIGHT;
	link->device->hellos_in_flight++;
	return 0;
}

void shm_datagram_note_hello_taken(struct shm_link *link)
{
	link->device->hellos_in_flight -= link->hello == SHM_HELLO_IN_FLIGHT;
	link->hello = SHM_HELLO_TAKEN;
}

/* The next tick sends another. */
static bool is_repeated(const struct shm_datagram *datagram)
{
	return datagram->type == SHM_PROBE || datagram->type == SHM_KNOCK;
}

/* Sends the datagram on a connection of its own. */
static int dial_and_send(struct shm_link *link, const struct shm_datagram *datagram,
			 const int *file)
{
	int connection = shm_socket_dial(&link->address);
	int error;

	if (connection < 0)
		return connection;
	if (datagram->type == SHM_HELLO)
		error = send_hello(link, connection, datagram);
	else if (is_repeated(datagram) && shm_socket_is_orphaned(connection))
		error = -ECONNREFUSED;
	else
		error = shm_socket_send(connection, datagram, file, !!file);
	weft_fork_close(connection);
	return error;
}

static int send_mapped(struct shm_link *link, struct shm_datagram *datagram)
{
	const uint64_t *words = datagram->descriptor.words;
	struct weft_exposure *exposure =
		shm_exposure_find(link, words[SHM_SLOT], words[SHM_GENERATION]);
	struct shm_backing backing;
	int error = -ENOENT;

	if (exposure && (exposure->access & WEFT_ACCESS_REGISTERED))
		error = shm_backing_find(&link->device->backings, exposure->lease,
					 exposure->address, exposure->length,
					 exposure->access & WEFT_ACCESS_WRITE, &backing);
	if (error)
		return error == -EAGAIN ? error : dial_and_send(link, datagram, NULL);
	exposure->shared = true;
	datagram->length = exposure->length;
	datagram->writable = exposure->access & WEFT_ACCESS_WRITE;
	datagram->file_offset = backing.offset;
	datagram->file_inode = backing.inode;
	error = dial_and_send(link, datagram, &backing.fd);
	if (backing.opened)
		close(backing.fd);
	/* The application may have closed its descriptor just now. */
	return error == -EBADF ? -EAGAIN : error;
}

static int try_to_send(struct shm_link *link, struct shm_datagram *datagram)
{
	int error;

	datagram->from = link->port->address;
	datagram->token = link->address.token;
	datagram->link_id = link->id;
	datagram->peer_link_id = link->peer_id;
	error = datagram->type == SHM_MAPPED ? send_mapped(link, datagram)
					     : dial_and_send(link, datagram, NULL);
	return shm_shortage_may_pass(&link->shortage, error) ? -EAGAIN : error;
}

int shm_datagram_send(struct shm_link *link, const struct shm_datagram *datagram)
{
	struct shm_datagram copy = *datagram;
	int error = try_to_send(link, &copy);
	struct queued *queued;

	if (error != -EAGAIN || is_repeated(datagram))
		return error == -EAGAIN ? 0 : error;
	queued = malloc(sizeof(*queued));
	if (!queued)
		return -ENOMEM;
	*queued = (struct queued){ .link = link, .datagram = copy };
	weft_list_append(&link->device->outgoing, &queued->entry);
	shm_retry_soon(link->device);
	return 0;
}

void shm_datagram_answer(struct shm_port *port, const struct shm_datagram *cause,
			 enum shm_datagram_type type, int error)
{
	struct shm_datagram datagram = { .from = port->address,
					 .token = cause->from.token,
					 .peer_link_id = cause->link_id,
					 .type = type,
					 .cookie = -error };

	/* The sender knows us by the token that it used, and must not learn the right one. */
	datagram.from.token = weft_address_is_well_known(&port->address) ? 0 : cause->token;
	shm_socket_post(&cause->from, &datagram);
}

void shm_datagram_retry(struct shm_device *device, void (*fail)(struct shm_link *link, int error))
{
	struct weft_list postponed;
	struct queued *queued;
	unsigned failures = 0;

	weft_list_init(&postponed);
	weft_list_drain(queued, &device->outgoing, entry) {
		int error = try_to_send(queued->link, &queued->datagram);

		if (error == -EAGAIN) {
			weft_list_append(&postponed, &queued->entry);
			if (++failures == RETRY_FAILURES)
				break;
			continue;
		}
		if (error)
			fail(queued->link, error);
		free(queued);
	}
	weft_list_splice(&device->outgoing, &postponed);
	if (!weft_list_empty(&device->outgoing))
		shm_retry_soon(device);
}

void shm_datagram_forget(struct shm_link *link)
{
	struct queued *queued;

	shm_datagram_note_hello_taken(link);
	weft_list_for_each_safe(queued, &link->device->outgoing, entry) {
		if (queued->link == link) {
			weft_list_unlink(&queued->entry);
			free(queued);
		}
	}
}
