/* The process's one libfabric endpoint, and the addresses of its peers. */
#ifndef SHIM_OMPI_ENDPOINT_H
#define SHIM_OMPI_ENDPOINT_H

#include <ompi_config.h>

#include <ompi/communicator/communicator.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_weft.h>
#include <rdma/fi_tagged.h>
#include <weft/compiler.h>

struct weft_endpoint {
	struct fid_ep *ep;
	struct fid_cq *cq;
	size_t inject_size;
	struct fi_weft_ops *extension;
	struct fid_av *av;
	struct fid_domain *domain;
	struct fid_fabric *fabric;
};

extern struct weft_endpoint weft_endpoint __attribute__((visibility("hidden")));

/* Opens it and publishes its address. Says why, if it returns false. */
bool weft_endpoint_open(void);
void weft_endpoint_close(void);

/* These return Open MPI's error codes. */
int weft_endpoint_add_processes(ompi_proc_t **processes, size_t count);
int weft_endpoint_add_communicator(ompi_communicator_t *communicator);
int weft_endpoint_remove_communicator(ompi_communicator_t *communicator);

/* Says what went wrong, and returns MPI's code for libfabric's negative one. */
int weft_endpoint_failure(ssize_t error, const char *cause);

fi_addr_t weft_endpoint_look_up(ompi_communicator_t *communicator, int rank);

/*
 * A communicator has a word for each rank: its address plus one, so that the table starts as
 * untouched zeros.
 */
weft_inline _Atomic uint32_t *weft_addresses_of(const ompi_communicator_t *communicator)
{
	return (_Atomic uint32_t *)communicator->c_pml_comm;
}

/* FI_ADDR_NOTAVAIL if the rank has not been looked up. */
weft_inline fi_addr_t weft_known_address(const ompi_communicator_t *communicator, int rank)
{
	return (fi_addr_t)weft_load_acquire(&weft_addresses_of(communicator)[rank]) - 1;
}

/* FI_ADDR_NOTAVAIL if the rank has published none. */
weft_inline fi_addr_t weft_address_of(ompi_communicator_t *communicator, int rank)
{
	fi_addr_t address = weft_known_address(communicator, rank);

	return weft_likely(address != FI_ADDR_NOTAVAIL) ? address
							: weft_endpoint_look_up(communicator, rank);
}

#endif
