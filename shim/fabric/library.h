/* libfabric itself, which is loaded only by a job that uses it. */
#ifndef SHIM_LIBRARY_H
#define SHIM_LIBRARY_H

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>

/* The calls that are not inline. */
struct gexi_libfabric {
	__typeof__(fi_getinfo) *getinfo;
	__typeof__(fi_dupinfo) *dupinfo;
	__typeof__(fi_freeinfo) *freeinfo;
	__typeof__(fi_fabric) *fabric;
	__typeof__(fi_strerror) *strerror;
};

extern struct gexi_libfabric gexi_libfabric;

/*
 * Loads libfabric, and finds a network's native provider for a job that spans hosts, or else weft,
 * or else what FI_PROVIDER allows. Ends the job if there is none.
 */
struct fi_info *gexi_choose_provider(bool is_smp);

#endif
