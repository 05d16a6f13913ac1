/* The shared-memory transport's own devices, ports and links. */
#ifndef WEFT_SHM_SHM_H
#define WEFT_SHM_SHM_H

#include "shm/backing.h"
#include "shm/bypass.h"
#include "shm/layout.h"
#include "shm/ring_link.h"
#include "shm/shortage.h"

#include <linux/futex.h>
#include <sys/timerfd.h>
#include <sys/types.h>

/* Accepting a link takes a socket, two files that come with it, and two more to answer. */
#define SHM_SPARE_FDS 5

struct shm_device {
	struct weft_device base; /* `wait_fd` is an epoll set */
	struct shm_control *control;
	struct weft_list active;    /* links that are polled */
	struct weft_list unadopted; /* links whose peer has said hello, but has yet to take ours */
	struct weft_list copying;   /* links with copies to make or to help with */
	struct weft_list refused; /* links that have had no room since the device was last armed */
	long polls_to_sweep;
	bool background; /* the last progress was made by the service thread */

	struct shm_link **links; /* by slot, which is also its ready bit; NULL where free */
	size_t link_slots;
	size_t link_count;
	size_t first_free_slot; /* none below it is free */
	size_t ring_growth;     /* bytes by which all rings have grown */

	struct weft_exposure **exposures; /* by slot */
	struct weft_list spare_exposures;
	size_t exposure_slots;
	size_t exposure_count;
	uint64_t last_generation;
	void *guard;

	struct weft_list stalled_ports; /* that have a connection to try again */
	struct weft_list outgoing;      /* datagrams that could not be sent yet */
	struct weft_list callers;       /* connections whose datagram has not come yet */
	size_t caller_count;
	struct weft_list troubled; /* links with an `error`, or a `failure` */
	size_t hellos_in_flight;
	int control_fd;
	int wake_fd;
	int timer_fd;
	int spare_fds[SHM_SPARE_FDS];
	struct robust_list_head robust_head;
	struct robust_list robust_entry;
	struct shm_backings backings;
};

struct shm_port {
	struct weft_port base;
	struct weft_list stalled_entry;
	struct weft_address address;
	int listener;
	bool started;
	int postponed; /* the connection whose datagram could not be taken yet, or -1 */
	struct shm_shortage shortage;
};

enum shm_poll_state {
	SHM_HEARD, /* since the last sweep */
	SHM_QUIET,
	SHM_PARKING, /* the writer has been told, and the ring is polled for one more sweep */
};

/* The wait for a peer's accesses to memory that has just been barred. Starts as zeroes. */
struct shm_quiescence {
	uint64_t since;
	uint64_t access;    /* the peer's count of them then */
	uint64_t next_look; /* at whether the peer is stopped */
};

enum shm_hello_state {
	SHM_HELLO_UNSENT,
	SHM_HELLO_KNOCKED,
	SHM_HELLO_INVITED,
	SHM_HELLO_IN_FLIGHT,
	SHM_HELLO_TAKEN,
};

struct shm_link {
	union {
		struct weft_link base;
		struct weft_ring_link rings;
	};
	struct weft_list active_entry;
	struct shm_channel *in; /* NULL until the peer's hello, as is `control` */
	enum shm_poll_state poll_state;
	uint32_t watched_span; /* that the next record is likely to have, or 0 */
	bool streaming;        /* the last poll found a record */

	struct shm_channel *out;     /* NULL until our hello has gone */
	struct shm_control *control; /* the peer's */
	struct shm_device *device;
	struct shm_port *port;
	unsigned refusals; /* of room, since the reader last moved */
	uint32_t refused_tail;
	struct weft_list refused_entry;

	pid_t pid; /* 0: no cross-memory attach */
	struct weft_list copying_entry;
	struct weft_list copies;
	uint64_t jobs_in_use;
	uint16_t job_generation;
	uint64_t unclaimed_seen; /* of the oldest job, by the service thread, and since when */
	uint64_t unclaimed_time;
	uint64_t help_wanted;  /* a bit for each entry of `help` */
	struct shm_help *help; /* SHM_JOBS of them */

	struct shm_bypass bypass;
	unsigned copies_unprobed;

	struct weft_list unadopted_entry;
	uint64_t id;
	uint64_t peer_id;
	size_t slot;
	enum shm_hello_state hello;
	int error; /* of a datagram, to be reported once the peer's own datagrams have been read */
	struct shm_shortage shortage;
	struct weft_list exposures;
	bool parting;    /* it delivers and exposes nothing more */
	bool dismissed;  /* core is closing it, and hears of no failure */
	bool found_dead; /* by a probe, where the kernel does not mark its control segment */
	int failure;     /* to be reported once it has parted */
	struct shm_quiescence quiescence; /* of the parting */
	const char *why;
	struct weft_list troubled_entry;
	uint64_t seen_dead;        /* when, or 0 */
	uint64_t abandoned_access; /* of a stopped peer, and not worth waiting for again */
	struct weft_address address;
};

static inline struct shm_device *shm_device_of(struct weft_device *device)
{
	return weft_container_of(device, struct shm_device, base);
}

static inline struct shm_port *shm_port_of(struct weft_port *port)
{
	return weft_container_of(port, struct shm_port, base);
}

static inline struct shm_link *shm_link_of(struct weft_link *link)
{
	return weft_container_of(link, struct shm_link, base);
}

/* Has the device's `wait_fd` become readable soon, for whatever is to be tried again. */
static inline void shm_retry_soon(struct shm_device *device)
{
	struct itimerspec timer;

	/* Setting a running timer again could put it off for ever. */
	timerfd_gettime(device->timer_fd, &timer);
	if (timer.it_value.tv_nsec)
		return;
	timer.it_value = weft_timespec(WEFT_RETRY_DELAY);
	timerfd_settime(device->timer_fd, 0, &timer, NULL);
}

static inline bool shm_peer_is_dead(const struct shm_link *link)
{
	return link->found_dead ||
	       (link->control && (weft_load_acquire(&link->control->life) & FUTEX_OWNER_DIED));
}

#endif
