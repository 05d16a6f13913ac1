/*
 * The weft provider's extension, opened on an enabled endpoint:
 *
 *	struct fi_weft_ops *ops;
 *	fi_open_ops(&ep->fid, FI_WEFT_OPS_1, 0, (void **)&ops, NULL);
 *
 * Other providers refuse the name.
 */
#ifndef FI_EXT_WEFT_H
#define FI_EXT_WEFT_H

#include <rdma/fabric.h>
#include <rdma/fi_endpoint.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FI_WEFT_OPS_1 "weft ops 1"

/* What an endpoint has sent and received since it was opened. */
struct fi_weft_stats {
	uint64_t shm_links; /* links made; `links` below knows every transport */
	uint64_t verbs_links;
	uint64_t packets_sent;
	uint64_t packets_received;
	uint64_t mapped_bytes;     /* moved by loads and stores on a peer's region */
	uint64_t copied_bytes;     /* moved by cross-memory attach or RDMA, started here */
	uint64_t streamed_bytes;   /* of RMA and large messages, sent in packets */
	uint64_t unexpected_bytes; /* held now for messages that no receive has matched */
};

struct fi_weft_ops {
	size_t size; /* an older provider has only the members that lie within it */

	/*
	 * Gives the local address and the length of the region that `peer` registered as `key`.
	 * The mapping stays until `peer` is removed from the AV or `ep` is closed, even if the
	 * peer dies, and keeps its pages if the peer replaces them. Returns 0; -FI_EAGAIN while the
	 * peer is being asked; -FI_EOPNOTSUPP if the peer is on another host or the memory is not
	 * shareable; or another negative error.
	 */
	int (*region_pointer)(struct fid_ep *ep, fi_addr_t peer, uint64_t key, void **pointer,
			      size_t *length);

	/*
	 * Returns 0 unless `peer` is known to be gone: -FI_ESHUTDOWN if it closed its endpoint,
	 * another negative error if it died or cannot be reached. The first call starts to watch
	 * the peer.
	 */
	int (*peer_health)(struct fid_ep *ep, fi_addr_t peer);

	void (*stats)(struct fid_ep *ep, struct fi_weft_stats *stats);

	/* The links made by a transport that is named as in FI_WEFT_TRANSPORTS, such as "tcp". */
	uint64_t (*links)(struct fid_ep *ep, const char *transport);
};

#ifdef __cplusplus
}
#endif

#endif
