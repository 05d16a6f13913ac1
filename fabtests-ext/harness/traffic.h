/* Whole transfers of seeded data, for tests whose subject is something else. */
#ifndef WEFT_TEST_TRAFFIC_H
#define WEFT_TEST_TRAFFIC_H

#include "memory.h"

/* Sizes that weft sends in one line, in one packet, and by rendezvous. */
#define SMALL ((size_t)8)
#define MEDIUM ((size_t)3000)
#define LARGE (300 * KIB + 1)

/* Enough uses of one region for a provider to have switched to its fastest path. */
#define WARM_USES 40

/* Returns the size after `size`, starting from and ending with 0, and notes it for a report. */
size_t next_size(size_t size);
#define FOR_EACH_SIZE(size) for (size_t(size) = next_size(0); (size); (size) = next_size(size))

/* Sizes on both sides of every likely protocol threshold, from 0 up to LARGEST_EDGE. */
extern const size_t edge_sizes[];
extern const size_t edge_size_count;
#define LARGEST_EDGE (MIB + 1)

/* A tagged message whose data is seeded by its tag. It lasts until the node closes. */
struct transfer {
	struct request request;
	uint8_t *bytes;
	size_t size;
	uint64_t tag;
};

struct transfer *start_send(struct node *node, fi_addr_t peer, size_t size, uint64_t tag);
struct transfer *start_send_with(struct node *node, fi_addr_t peer, size_t size, uint64_t tag,
				 uint64_t flags);
struct transfer *start_receive(struct node *node, fi_addr_t peer, size_t size, uint64_t tag);
/* Waits for a receive, and checks its length, tag and data. */
void finish_receive(struct node *node, struct transfer *transfer);

#define SEND(node, peer, size, tag)                                                                \
	(HERE(), node_expect(node, &start_send(node, peer, size, tag)->request, 0))
#define RECEIVE(node, peer, size, tag)                                                             \
	(HERE(), finish_receive(node, start_receive(node, peer, size, tag)))
#define FINISH(node, transfer) (HERE(), finish_receive(node, transfer))

/* Sends a message of each size to a peer that does the same, and checks those that arrive. */
void exchange(struct node *node, fi_addr_t peer);
#define EXCHANGE(node, peer) (HERE(), exchange(node, peer))

/* Collective: messages, RMA and atomics of every size to the next rank, on every path. */
void workout(struct node *node);
#define WORKOUT_CAPS (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV | FI_FENCE)

/* Reads the start of a window WARM_USES times. */
void warm_window(struct node *node, fi_addr_t peer, struct window window, size_t size);

/* Each posts one operation on one buffer with the given flags, and returns the call's result. */
ssize_t post_tagged(struct node *node, fi_addr_t peer, void *bytes, size_t size, uint64_t tag,
		    uint64_t flags, void *context);
ssize_t post_receive(struct node *node, fi_addr_t peer, void *bytes, size_t size, uint64_t tag,
		     uint64_t flags, void *context);
ssize_t post_write(struct node *node, fi_addr_t peer, void *bytes, size_t size,
		   struct window window, uint64_t flags, void *context);
ssize_t post_read(struct node *node, fi_addr_t peer, void *bytes, size_t size, struct window window,
		  uint64_t flags, void *context);
/* The remote CQ data that post_tagged and post_write send when their flags ask for it. */
#define POSTED_DATA 0x1234abcd

static inline struct window window_at(struct window window, uint64_t offset)
{
	return (struct window){ window.address + offset, window.key };
}

#endif
