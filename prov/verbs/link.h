/* The transport's device, port and link, and the life of a link's queue pair. */
#ifndef WEFT_VERBS_LINK_H
#define WEFT_VERBS_LINK_H

#include "base/hash.h"
#include "base/pool.h"
#include "verbs/pulse.h"
#include "verbs/queues.h"

#include <rdma/rdma_cma.h>

#define VERBS_SEND_DEPTH 128 /* a power of two */
#define VERBS_MOST_INLINE 256

struct verbs_domain {
	struct weft_device base; /* wait_fd is an epoll set */
	struct verbs_queues queues;
	struct verbs_link *recent; /* had the last completion */
	bool spared_receives;      /* in the last turn */
	struct weft_list due;      /* links that `progress` must tend */
	struct weft_list starved;  /* links that wait for something that all links share */

	/* The packet between `reserve` and `commit`, and the request that will send it. */
	struct verbs_buffer *reserved; /* unless it is small enough for `staging` */
	struct ibv_send_wr packet;
	struct ibv_sge packet_memory;
	uint64_t staging[VERBS_MOST_INLINE / sizeof(uint64_t)];

	struct verbs_adapter *adapter; /* NULL until the first port */
	struct rdma_event_channel *channel;
	int wake_fd;
	unsigned armed;
	struct weft_list ports;
	struct weft_list links;
	struct weft_hash links_by_number;
	struct weft_list calls;  /* connection requests not yet answered */
	struct weft_list barred; /* links whose peers may do no RDMA for now */
	struct weft_list unsaid; /* disconnections that wait for their port to come up */
	struct weft_pool exposures;
};

struct verbs_port {
	struct weft_port base;
	struct verbs_domain *domain;
	struct rdma_cm_id *listener;
	struct in6_addr ip;          /* of the listener */
	struct weft_address address; /* as peers know it, once `started` */
	bool started;
	bool host_only; /* the application chose an IP address that is not the device's */
	struct weft_list entry;
};

enum verbs_state {
	VERBS_WAITING, /* to call again */
	VERBS_RESOLVING,
	VERBS_CALLING,
	VERBS_ANSWERED, /* the caller has yet to confirm */
	VERBS_READY,
	VERBS_BROKEN, /* core has yet to hear of it */
};

enum verbs_work_flags {
	VERBS_WORK_PACKET = 1 << 0, /* took a credit */
	VERBS_WORK_SIGNALLED = 1 << 1,
	VERBS_WORK_CONFIRM = WEFT_PACKET_CONFIRM,
	VERBS_WORK_BUFFER = 1 << 3,
	VERBS_WORK_UNLOAD = 1 << 4, /* the buffer's `length` bytes belong at `destination` */
	VERBS_WORK_PIN = 1 << 5,
	VERBS_WORK_FINISH = 1 << 6, /* the last piece of `copy` */
};

/* What remains to be done when a send request completes. `flags` says which fields count. */
struct verbs_work {
	uint32_t flags;
	uint32_t length;
	union {
		struct verbs_buffer *buffer;
		struct verbs_pin *pin;
	};
	void *destination;
	struct weft_copy *copy;
};

struct verbs_link {
	struct weft_link base;
	struct verbs_domain *domain;
	struct ibv_qp *qp;
	enum verbs_state state;
	uint32_t number; /* of the queue pair */

	/* Counts of send requests, which wrap: retired <= completed <= posted. */
	uint32_t posted;
	uint32_t completed;
	uint32_t retired;
	uint32_t signalled; /* `posted` just after the last signalled request */
	uint32_t packets;   /* of them, those that core has committed */
	uint32_t depth;
	uint32_t inline_limit;
	uint32_t buffers; /* held by requests */

	uint32_t credits;      /* packets that the peer has room for */
	uint32_t credit_limit; /* its credits when nothing is under way */
	uint32_t owed;         /* credits that the peer has yet to get back */
	uint32_t granted;      /* the peer's `credit_limit` */
	bool peer_waits;       /* it has used its last credit */
	bool heard;            /* from the peer's device, since the last tick */
	bool deaf;             /* packets are dropped */
	bool parting;          /* core is letting go of it, and hears of no failure */
	bool closed;           /* core has let go of it */
	bool said_goodbye;

	struct weft_list due;    /* on the domain's `due` or `starved` */
	struct weft_list copies; /* not yet posted in full */
	size_t largest_request;

	struct verbs_port *port; /* NULL once that is closed */
	struct rdma_cm_id *id;
	struct rdma_cm_id *ping;
	struct verbs_pulse pulse;
	struct weft_address peer;
	uint8_t port_number;
	int error;
	const char *why;
	uint64_t since;      /* the start of calling or of closing */
	uint64_t silence;    /* counted in ticks, so that a pause of this process adds nothing */
	uint64_t stopped_at; /* 0 while the queue pair may run */
	verbs_events events;
	struct weft_list entry;
	struct weft_list barred;
	struct weft_hash_node by_number;
	struct verbs_work works[VERBS_SEND_DEPTH];
};

weft_inline struct verbs_domain *verbs_domain_of(struct weft_device *device)
{
	return weft_container_of(device, struct verbs_domain, base);
}

weft_inline struct verbs_port *verbs_port_of(struct weft_port *port)
{
	return weft_container_of(port, struct verbs_port, base);
}

weft_inline struct verbs_link *verbs_link_of(struct weft_link *link)
{
	return weft_container_of(link, struct verbs_link, base);
}

struct verbs_link *weft_verbs_look_up_link(struct verbs_domain *domain, uint32_t number);

/* NULL for the completion of a queue pair that is gone. */
weft_inline struct verbs_link *weft_verbs_find_link(struct verbs_domain *domain, uint32_t number)
{
	if (weft_likely(domain->recent && domain->recent->number == number))
		return domain->recent;
	return weft_verbs_look_up_link(domain, number);
}

weft_inline void weft_verbs_make_due(struct verbs_link *link)
{
	weft_list_unlink(&link->due);
	weft_list_append(&link->domain->due, &link->due);
}

/* Makes `wait_fd` readable when `fd` is. */
int weft_verbs_watch(struct verbs_domain *domain, int fd);
/* Makes `wait_fd` readable now, for work that needs upcalls. */
void weft_verbs_wake(struct verbs_domain *domain);

/* Has send completions wake the service thread, which comes to arm their queue. */
weft_inline void weft_verbs_await_sends(struct verbs_domain *domain)
{
	if (!domain->queues.sends_matter && domain->armed)
		weft_verbs_wake(domain);
	domain->queues.sends_matter = true;
}

/* Has the link tended again after the next completion on any link. */
weft_inline void weft_verbs_starve(struct verbs_link *link)
{
	weft_list_enlist(&link->domain->starved, &link->due);
	weft_verbs_await_sends(link->domain);
}

int weft_verbs_create_link(struct verbs_port *port, const struct weft_address *peer,
			   struct verbs_link **created, const char **why);
/* Replaces a queue pair that has not been started. */
int weft_verbs_renumber_link(struct verbs_link *link);
/* Takes the queue pairs to the ready-to-send state, on the path that `id` has found. */
int weft_verbs_start_link(struct verbs_link *link, struct rdma_cm_id *id,
			  const struct rdma_conn_param *depths, uint32_t terms, bool to_itself);
/* Lets the peer's RDMA in, or makes it fatal to the link. */
int weft_verbs_allow_rdma(struct verbs_link *link, bool allowed);

/* Makes `*id`, one of the link's, and starts to look for a path. `*id` stays after a failure. */
int weft_verbs_resolve(struct verbs_link *link, const struct in6_addr *ip, uint16_t port,
		       struct rdma_cm_id **id);
void weft_verbs_drop_id(struct rdma_cm_id **id);

/* Records the first failure, which `progress` then reports. */
void weft_verbs_break_link(struct verbs_link *link, int error, const char *why);
void weft_verbs_break_on_status(struct verbs_link *link, enum ibv_wc_status status);
/* Disconnects, and has the device abandon the link's requests. */
void weft_verbs_stop_link(struct verbs_link *link);
/* Disconnects the links that stopped while their port was down, if it is up or if `anyway`. */
void weft_verbs_catch_up_on_disconnections(struct verbs_domain *domain, bool anyway);
/* Waits a moment for the device to have finished with a stopped link. */
void weft_verbs_await_stop(struct verbs_link *link);
/* For a link that was never used, or else follows weft_verbs_abandon_works. */
void weft_verbs_destroy_link(struct verbs_link *link);

#endif
