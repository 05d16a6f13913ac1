/* The fabric object. */
#ifndef WEFT_API_FABRIC_H
#define WEFT_API_FABRIC_H

#include <rdma/fabric.h>

struct weft_fabric {
	struct fid_fabric fid;
	_Atomic unsigned users; /* open domains and event queues */
	unsigned fork_generation;
};

#endif
