/* The shared-memory transport: its device, its slow housekeeping, and its table of calls. */
#include "base/fork.h"
#include "base/log.h"
#include "shm/choice.h"
#include "shm/copy.h"
#include "shm/datagram.h"
#include "shm/exposure.h"
#include "shm/handshake.h"
#include "shm/link.h"
#include "shm/listener.h"
#include "shm/mapping.h"
#include "shm/processor.h"
#include "shm/reader.h"
#include "shm/segment.h"
#include "shm/writer.h"

#include <linux/membarrier.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define EVENTS 16

static void close_device(struct weft_device *base)
{
	struct shm_device *device = shm_device_of(base);
	int fds[] = { device->control_fd, device->wake_fd, device->timer_fd, base->wait_fd };

	shm_release_spare_fds(device);
	for (size_t i = 0; i < weft_array_size(fds); i++)
		weft_fork_close(fds[i]);
	shm_exposures_destroy(device);
	if (device->control)
		munmap(device->control, sizeof(*device->control));
	free(device->links);
	free(device);
}

static int open_descriptors(struct shm_device *device)
{
	int control_fd;
	int error;

	device->control = shm_segment_create("weft-control", sizeof(*device->control), &control_fd);
	if (!device->control)
		return -errno;
	device->control_fd = weft_fork_guard(control_fd);
	device->base.wait_fd = weft_fork_guard(epoll_create1(EPOLL_CLOEXEC));
	device->timer_fd =
		weft_fork_guard(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	if (device->control_fd < 0 || device->base.wait_fd < 0 || device->timer_fd < 0)
		return -errno;
	device->wake_fd = shm_socket_open_wake(&device->control->wake_id);
	if (device->wake_fd < 0)
		return device->wake_fd;
	error = shm_watch(device, device->wake_fd, EPOLLIN, &device->wake_fd);
	return error ? error : shm_watch(device, device->timer_fd, EPOLLIN, &device->timer_fd);
}

static int open_device(struct weft_device **opened)
{
	struct shm_device *device = malloc(sizeof(*device));
	int error;

	if (!device)
		return -FI_ENOMEM;
	*device = (struct shm_device){ .base = { .transport = &weft_shm_transport, .wait_fd = -1 },
				       .control_fd = -1,
				       .wake_fd = -1,
				       .timer_fd = -1 };
	weft_list_init(&device->active);
	weft_list_init(&device->unadopted);
	weft_list_init(&device->copying);
	weft_list_init(&device->refused);
	weft_list_init(&device->spare_exposures);
	weft_list_init(&device->stalled_ports);
	weft_list_init(&device->troubled);
	weft_list_init(&device->outgoing);
	weft_list_init(&device->callers);
	for (size_t i = 0; i < SHM_SPARE_FDS; i++)
		device->spare_fds[i] = -1;
	error = open_descriptors(device);
	shm_take_spare_fds(device);
	if (error) {
		close_device(&device->base);
		return error;
	}
	shm_guard_renew(device);
	/* A generation then tells an exposure from those of all other processes too. */
	device->last_generation = weft_random() >> 1;
	/* Lets a peer that closes a region fence our accesses to its mapping. */
	syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED, 0, 0);
	*opened = &device->base;
	return 0;
}

/*
 * The kernel marks a thread's robust futexes when it ends. Unlike a socket, that needs no
 * descriptor at each peer, and no forked child can keep it alive. This thread locks no robust
 * mutex, so its list is ours to replace.
 */
static void attach(struct weft_device *base)
{
	struct shm_device *device = shm_device_of(base);

	device->robust_entry.next = &device->robust_head.list;
	device->robust_head.list.next = &device->robust_entry;
	device->robust_head.futex_offset =
		(long)((uintptr_t)&device->control->life - (uintptr_t)&device->robust_entry);
	atomic_store(&device->control->life, (uint32_t)gettid());
	if (syscall(SYS_set_robust_list, &device->robust_head, sizeof(device->robust_head)))
		atomic_store(&device->control->life, SHM_LIFE_UNMARKED);
}

static struct shm_link *first_troubled(const struct weft_list *links)
{
	return weft_list_empty(links) ? NULL
				      : weft_list_first(links, struct shm_link, troubled_entry);
}

/* A peer that is gone may have left a hello, and messages with it, so datagrams come first. */
static void report_errors(struct shm_device *device)
{
	struct weft_list parting;
	struct shm_link *link;

	weft_list_init(&parting);
	while ((link = first_troubled(&device->troubled))) {
		struct shm_port *port = link->port;

		shm_release_spare_fds(device);
		if (!link->failure)
			shm_listen(port);
		if (link != first_troubled(&device->troubled))
			continue;
		weft_list_unlink(&link->troubled_entry);
		weft_list_append(&parting, &link->troubled_entry);
		if (link->failure)
			shm_link_fail(link, link->failure, link->why);
		else if (port->postponed < 0)
			shm_handshake_fail(link, link->error);
	}
	weft_list_splice(&device->troubled, &parting);
	shm_take_spare_fds(device);
}

static void retry(struct shm_device *device)
{
	struct weft_list stalled;
	struct shm_port *port;
	uint64_t expirations;

	if (read(device->timer_fd, &expirations, sizeof(expirations)) <= 0)
		return;
	shm_datagram_retry(device, shm_link_postpone_error);
	weft_list_init(&stalled);
	weft_list_splice(&stalled, &device->stalled_ports);
	weft_list_drain(port, &stalled, stalled_entry)
		shm_listen(port);
}

static void attend(struct weft_device *base)
{
	struct shm_device *device = shm_device_of(base);
	struct epoll_event events[EVENTS];
	int count;

	do {
		count = epoll_wait(base->wait_fd, events, EVENTS, 0);
		for (int i = 0; i < count; i++) {
			void *source = events[i].data.ptr;

			if (source == &device->wake_fd) {
				shm_socket_clear_wake(device->wake_fd);
				continue;
			}
			shm_release_spare_fds(device);
			if (source == &device->timer_fd)
				retry(device);
			else
				shm_listen(source);
		}
	} while (count == EVENTS);
	report_errors(device);
}

static void arm(struct weft_device *base, unsigned flags)
{
	struct shm_device *device = shm_device_of(base);
	struct shm_link *link;

	/* Partner: weft_ring_link_needs_alert. */
	atomic_store(&device->control->wake_mask, flags);
	if (flags)
		weft_list_drain(link, &device->refused, refused_entry)
			shm_writer_await_room(link);
}

/*
 * The last resort against a writer that neither set its ready bit nor was seen in time. Where a
 * record is yet to come, the ring holds zero or a recent stamp; any other word would never change.
 */
static void check_ring(struct shm_link *link)
{
	uint64_t stamp;

	if (weft_ring_peek(&link->rings.reader, &stamp))
		shm_link_activate(link);
	else if (stamp &&
		 link->rings.reader.sequence - (uint32_t)stamp > SHM_RING_BYTES / WEFT_LINE)
		shm_link_fail(link, -FI_EIO, "the peer's ring is corrupt");
}

/* With nothing shared to watch yet, only the socket shows that the peer lives. */
static void probe(struct shm_link *link, enum shm_datagram_type type)
{
	int error = shm_datagram_send(link, &(struct shm_datagram){ .type = type });

	if (error == -ECONNREFUSED || error == -EACCES)
		shm_link_postpone_error(link, error);
}

/* A port is closed after its links, so a refusal on a link that is open means death. */
static bool is_found_dead(struct shm_link *link)
{
	return link->in && weft_load_relaxed(&link->control->life) == SHM_LIFE_UNMARKED &&
	       shm_datagram_send(link, &(struct shm_datagram){ .type = SHM_PROBE }) ==
		       -ECONNREFUSED &&
	       !weft_load_acquire(&link->in->closed);
}

static void check_link(struct shm_link *link)
{
	link->found_dead |= is_found_dead(link);
	if (link->parting)
		return;
	if (shm_peer_is_gone(link)) {
		shm_reader_finish(link, -FI_ECONNRESET, "the peer has died");
		return;
	}
	if (link->in && weft_load_acquire(&link->in->closed)) {
		shm_reader_finish(link, 0, NULL);
		return;
	}
	if (link->hello == SHM_HELLO_KNOCKED)
		probe(link, SHM_KNOCK);
	else if (link->out && (!link->in || !weft_load_acquire(&link->out->adopted)))
		probe(link, SHM_PROBE);
	if (link->in)
		check_ring(link);
}

static void tick(struct weft_device *base)
{
	struct shm_device *device = shm_device_of(base);

	for (size_t slot = 0; slot < device->link_slots; slot++)
		if (device->links[slot])
			check_link(device->links[slot]);
	report_errors(device);
}

static bool flushed(weft_unused struct weft_link *link)
{
	return true;
}

static void close_link(struct weft_link *link, bool orderly)
{
	shm_link_destroy(shm_link_of(link), orderly ? SHM_CLOSED_IN_ORDER : SHM_CLOSED_ON_ERROR);
}

const struct weft_transport weft_shm_transport = {
	.id = WEFT_SHM,
	.open_device = open_device,
	.close_device = close_device,
	.attach = attach,
	.progress = shm_progress,
	.attend = attend,
	.arm = arm,
	.tick = tick,
	.share_processor = shm_share_processor,
	.open_port = shm_open_port,
	.start_port = shm_start_port,
	.close_port = shm_close_port,
	.connect = shm_connect,
	.flushed = flushed,
	.part = shm_link_part,
	.close_link = close_link,
	.reserve = shm_reserve,
	.commit = shm_commit,
	.write = shm_write,
	.widen = shm_widen,
	.choose_packet_size = shm_choose_packet_size,
	.prefers_packets = shm_prefers_packets,
	.expose = shm_expose,
	.bar = shm_bar,
	.conceal = shm_conceal,
	.copy = shm_copy,
	.map = shm_map,
	.unmap = shm_unmap,
};
