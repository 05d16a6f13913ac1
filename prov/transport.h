/*
 * The interface between core and the transports. A transport moves bytes between two endpoints;
 * it knows no tags, keys or completion queues. Packets alone make a complete transport.
 *
 * A device is a transport's share of a domain, a port its share of an endpoint, and a link is one
 * reliable, ordered, two-way channel to a peer. Every call on them holds the domain's lock.
 * Errors are negative FI_E* codes, and each `why` is static text for the user.
 *
 * A transport makes upcalls only from `progress`, `attend` and `tick`. Within one, core may call
 * `connect`, and everything in the table from `reserve` on.
 */
#ifndef WEFT_TRANSPORT_H
#define WEFT_TRANSPORT_H

#include "base/address.h"
#include "base/iov.h"
#include "base/list.h"
#include "weft/clock.h"
#include "weft/tuning.h"

/* Every link takes packets of this size. */
#define WEFT_PACKET_MINIMUM 1024
/* Packet kinds from here on are the transport's own. */
#define WEFT_KIND_TRANSPORT 0xff00

enum weft_packet_flags {
	/* Exactly one of these two; `arm` takes a set of them. */
	WEFT_PACKET_ORDINARY = 1 << 0,
	WEFT_PACKET_URGENT = 1 << 1, /* someone waits for the peer to act on it */
	/* Make the upcall `confirmed` once the peer has it. Never set on a durable link. */
	WEFT_PACKET_CONFIRM = 1 << 2,
};

enum weft_access {
	WEFT_ACCESS_READ = 1 << 0,
	WEFT_ACCESS_WRITE = 1 << 1,
	/* The range is a region without holes, which the peer may ask to map. */
	WEFT_ACCESS_REGISTERED = 1 << 2,
	/* For one copy of the whole range, which a transport may decline if packets are faster. */
	WEFT_ACCESS_ONCE = 1 << 3,
	/* The application has promised that the range keeps its pages while it is exposed. */
	WEFT_ACCESS_FIXED = 1 << 4,
};

struct weft_device {
	const struct weft_transport *transport;
	int wait_fd;         /* readable when `attend` has work */
	size_t polled_links; /* that each call of `progress` looks at */
	/*
	 * A device that `arm` wakes for any packet counts the application's polls of it here, and
	 * stays unarmed while they go on. The service thread reads this without the lock.
	 */
	_Atomic uint64_t polls;
};

struct weft_port {
	struct weft_device *device;
	/* These two are set by whoever opened the port, as a link's are by whoever takes it. */
	void *owner;
	const struct weft_upcalls *upcalls;
};

/* A link as its owner sees it: the limits that it publishes, and nothing of how it works. */
struct weft_link {
	const struct weft_transport *transport;
	void *owner;
	const struct weft_upcalls *upcalls;
	const uint32_t *packets; /* a count, which wraps, of those that it has sent */
	size_t packet_limit;     /* only ever grows */
	size_t piece_size;       /* in which long data flows best; `packet_limit` may be lower */
	size_t eager_limit; /* longer messages go by rendezvous; the user's setting overrides it */
	size_t copy_threshold; /* RMA of fewer bytes is faster in packets than by `copy` */
	bool durable; /* a committed packet reaches the peer even if this process dies at once */
	bool inlined; /* prov/fast knows its layout, and may write packets to it without a call */
	bool opening; /* the peer has not taken it, and `reserve` refuses: another can replace it */
	bool takes_early_injects; /* it waits for a peer that is not running, and has no room yet */
	pid_t process;            /* the peer's, if it has a number here; for the log */
	size_t lost_packets; /* at its failure: how many of the last ones a live peer may lack */
};

/* Lets the peer copy to or from exposed memory. Comes off the wire, so it may be garbage. */
struct weft_descriptor {
	uint64_t words[3];
};

/* A transport's own record of exposed memory. */
struct weft_exposure;

struct weft_copy {
	void *local;   /* any memory: not registered, and perhaps read-only if it is the source */
	size_t length; /* not 0; may exceed 2 GiB */
	struct weft_descriptor remote;
	uint64_t offset; /* within the exposed range */
	bool to_peer;
	/*
	 * The upcall. If `copied`, the data is visible at its destination, to the CPU and to any
	 * packet sent later. If not, core sends the range in packets. Not called once the link has
	 * failed or been closed.
	 */
	void (*done)(struct weft_copy *copy, bool copied);

	/* The transport's, until `done`. */
	struct weft_list entry;
	uint64_t scratch[4];
};

/* A peer's exposed memory, mapped into this process. */
struct weft_mapping {
	char *pointer;
	size_t length;
	void *base;
	size_t size;
	/* These two last only as long as the link. */
	const _Atomic uint64_t *live; /* equals `generation` until the peer conceals the memory */
	_Atomic uint64_t *in_use;     /* likewise during an access, which `bar` waits out */
	uint64_t generation;          /* not 0 */
};

/* In order of preference. */
enum weft_transport_id {
	WEFT_SHM,
	WEFT_VERBS,
	WEFT_TCP,
	WEFT_TRANSPORT_LIMIT,
};

struct weft_transport {
	enum weft_transport_id id;
	/*
	 * 0, or exposing memory pins it. Regions are then exposed in parts of 1 << grant_shift
	 * bytes, and core has the peer give up a descriptor before it conceals the memory.
	 */
	unsigned grant_shift;

	/* Optional. Declares and reads the transport's settings; opens no device. */
	bool (*load_settings)(void);
	/* Optional. Whether this host has what it takes to reach other hosts. */
	bool (*reaches_other_hosts)(void);

	/* -FI_ENODEV: quietly absent. */
	int (*open_device)(struct weft_device **device);
	/* After the service thread has ended and every port is closed. */
	void (*close_device)(struct weft_device *device);
	/* Optional. Called first thing on the service thread, which lives as long as the device. */
	void (*attach)(struct weft_device *device);

	/*
	 * Does a bounded amount of work and returns how much: 0 only if nothing is left to do until
	 * a peer or the device acts. `background` is true on the service thread.
	 */
	unsigned (*progress)(struct weft_device *device, bool background);
	/* Handles whatever made `wait_fd` readable, such as connections. May be called any time. */
	void (*attend)(struct weft_device *device);
	/*
	 * Makes `wait_fd` readable, once, when a packet with one of `flags` arrives, or when a
	 * copy, a confirmation or room that `reserve` refused comes due. Core calls `progress`
	 * afterwards to catch what came before. 0 withdraws the request, if that is possible.
	 */
	void (*arm)(struct weft_device *device, unsigned flags);
	/* Called every WEFT_TICK while the domain has links, to notice dead peers. */
	void (*tick)(struct weft_device *device);
	/*
	 * Optional. Tells the peers on this host on which processor the application runs, and
	 * returns whether they have to share it, or one another's. -1: the application needs none
	 * for now.
	 */
	bool (*share_processor)(struct weft_device *device, int processor);

	/*
	 * Binds to `address`, the least preferred transport first. One that needs `port` fills it
	 * in if it is zero, and adds its IPs unless the address is `bound`. Peers may connect from
	 * now on, but hear nothing until `start_port`. -FI_ENODEV: the endpoint does without it.
	 */
	int (*open_port)(struct weft_device *device, struct weft_address *address,
			 struct weft_port **port);
	/* `address` is final, and is what this port tells its peers. */
	int (*start_port)(struct weft_port *port, const struct weft_address *address);
	/* After every link of the port is closed. */
	void (*close_port)(struct weft_port *port);

	/*
	 * Starts to connect, without waiting; `reserve` may refuse until that is done. The peer may
	 * be the port itself, and may be connecting at the same time: either way one link results.
	 * -FI_EHOSTUNREACH: this transport does not lead there, so try the next. The next is also
	 * tried if the link fails while it is `opening`.
	 */
	int (*connect)(struct weft_port *port, const struct weft_address *peer,
		       struct weft_link **link, const char **why);
	/* Whether every committed packet would survive `close_link`. */
	bool (*flushed)(struct weft_link *link);
	/*
	 * Optional. Ends the link's traffic, and returns whether neither side touches the memory of
	 * its copies and exposures any more. Does not wait, and is repeated until then. The link
	 * makes no further upcall of failure.
	 */
	bool (*part)(struct weft_link *link, bool orderly);
	/*
	 * Frees a link that has parted, which the peer sees fail with -FI_ESHUTDOWN if `orderly`.
	 * Core conceals the link's exposures first.
	 */
	void (*close_link)(struct weft_link *link, bool orderly);

	/*
	 * Returns 8-byte-aligned room for a packet of at most `packet_limit` bytes, or NULL for
	 * now. Core commits the same length before it makes any other call. A peer that leaves
	 * a sender without room must be woken as if by an urgent packet.
	 */
	void *(*reserve)(struct weft_link *link, size_t length);
	void (*commit)(struct weft_link *link, uint16_t kind, size_t length, unsigned flags);
	/* Optional. Stands for memcpy into a reserved packet. `from` lasts until the commit. */
	void (*write)(struct weft_link *link, void *to, const void *from, size_t length);
	/* Optional. Raises `packet_limit` towards `length` if memory allows. */
	void (*widen)(struct weft_link *link, size_t length);
	/*
	 * Optional, for a link whose best choice changes with its traffic. `busy`: the caller has
	 * other long transfers under way on it.
	 *
	 * The first stands for `eager_limit`. It returns the size of the packets in which to send
	 * `length` bytes that the peer expects, or 0 if the peer had better `copy` them. The second
	 * says whether packets beat a copy that is past `copy_threshold`.
	 */
	size_t (*choose_packet_size)(struct weft_link *link, size_t length, bool busy);
	bool (*prefers_packets)(struct weft_link *link, size_t length, bool busy);

	/*
	 * The rest is optional. Any failure makes core use packets. -FI_ENOMEM from `expose` also
	 * makes it take back its oldest grants. Exposures with one `lease`,
	 * unless that is 0, are of the same pages.
	 */
	int (*expose)(struct weft_link *link, void *address, size_t length, unsigned access,
		      uint64_t lease, struct weft_exposure **exposure,
		      struct weft_descriptor *descriptor);
	/*
	 * For memory that is not pinned. Keeps new accesses out, and returns whether the last has
	 * ended. Does not wait, and is repeated until then.
	 */
	bool (*bar)(struct weft_link *link, struct weft_exposure *exposure);
	/* `idle`: the peer is known to have finished with it. If not, it is barred or pinned. */
	void (*conceal)(struct weft_link *link, struct weft_exposure *exposure, bool idle);
	/* Queues the copy, however many are queued already. Copies may finish in any order. */
	int (*copy)(struct weft_link *link, struct weft_copy *copy);
	/* Asks for a mapping of `length` exposed bytes. The upcall `mapped` gives the answer. */
	int (*map)(struct weft_link *link, const struct weft_descriptor *descriptor, size_t length,
		   uint64_t cookie);
	void (*unmap)(const struct weft_mapping *mapping);
};

/* What a transport tells the owner of its ports and links: core, or a transport stacked on it. */
struct weft_upcalls {
	/* The link that the port has to `peer`, on any transport, or NULL. */
	struct weft_link *(*find_link)(struct weft_port *port, const struct weft_address *peer);
	/*
	 * Hands over a link that a peer has opened. It replaces one of a more preferred transport
	 * that is still `opening`. On failure the transport drops it.
	 */
	int (*accepted)(struct weft_port *port, const struct weft_address *peer,
			struct weft_link *link);

	/*
	 * `packet` is 8-byte-aligned and valid during the call. On an error the transport fails the
	 * link with that code, but after -FI_ENOMEM nothing has happened, and it may try again.
	 */
	int (*deliver)(struct weft_link *link, uint16_t kind, const void *packet, size_t length);
	/*
	 * Optional. Where the next bytes of a packet of `kind` belong, or NULL. Lowers `length` to
	 * what fits there. Once it has named a place, the packet may be delivered in any number of
	 * parts, of any alignment: from that place, within the same call, or from anywhere else.
	 */
	void *(*place)(struct weft_link *link, uint16_t kind, size_t *length);
	/*
	 * Optional. Lets the owner of an `inlined` link take up to `most` small packets of `kind`
	 * by itself. Returns how many it took; the next, if there is one, goes to `deliver`.
	 */
	unsigned (*take)(struct weft_link *link, uint16_t kind, unsigned most);
	/* Once for each packet committed with WEFT_PACKET_CONFIRM, in order. */
	void (*confirmed)(struct weft_link *link);
	/* Confirms every packet so far, and makes the link durable. */
	void (*established)(struct weft_link *link);
	/* `mapping` is NULL if the memory cannot be shared. */
	void (*mapped)(struct weft_link *link, uint64_t cookie,
		       const struct weft_descriptor *descriptor,
		       const struct weft_mapping *mapping);
	/*
	 * The link is over: all that arrived has been delivered, and neither side touches the
	 * memory of its copies any more. The owner conceals the link's exposures and forgets it;
	 * the transport frees it afterwards. -FI_ESHUTDOWN means that the peer closed in order.
	 */
	void (*failed)(struct weft_link *link, int error, const char *why);
};

weft_inline void *weft_link_reserve(struct weft_link *link, size_t length)
{
	return link->transport->reserve(link, length);
}

weft_inline void weft_link_widen(struct weft_link *link, size_t length)
{
	if (length > link->packet_limit && link->transport->widen)
		link->transport->widen(link, length);
}

/* Copies into a reserved packet. */
weft_inline void weft_link_fill(struct weft_link *link, void *to, const void *from, size_t length)
{
	if (length >= WEFT_NONTEMPORAL_THRESHOLD && link->transport->write)
		link->transport->write(link, to, from, length);
	else
		weft_copy_bytes(to, from, length);
}

weft_inline void weft_link_gather(struct weft_link *link, void *to,
				  const struct weft_buffer *buffer, size_t offset, size_t length)
{
	for (size_t done = 0; done < length;) {
		struct iovec run = weft_buffer_run(buffer, offset + done);
		size_t step = weft_min(run.iov_len, length - done);

		weft_link_fill(link, (char *)to + done, run.iov_base, step);
		done += step;
	}
}

/* Brackets loads and stores on a mapping. Returns false if the peer has concealed the memory. */
weft_inline bool weft_mapping_enter(const struct weft_mapping *mapping)
{
	const _Atomic uint64_t *live = mapping->live;
	uint64_t generation = mapping->generation;

	weft_store_relaxed(mapping->in_use, generation);
	/* Partner: the membarrier in the peer's `bar`. */
	atomic_signal_fence(memory_order_seq_cst);
	return weft_load_acquire(live) == generation;
}

/* Follows every weft_mapping_enter, whatever that returned. */
weft_inline void weft_mapping_leave(const struct weft_mapping *mapping)
{
	weft_store_release(mapping->in_use, 0);
}

extern const struct weft_transport weft_shm_transport;
extern const struct weft_transport weft_verbs_transport;
extern const struct weft_transport weft_tcp_transport;

#endif
