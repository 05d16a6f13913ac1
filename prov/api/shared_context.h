/* Transmit and receive contexts that several endpoints share. */
#ifndef WEFT_API_SHARED_CONTEXT_H
#define WEFT_API_SHARED_CONTEXT_H

#include <rdma/fi_endpoint.h>

int weft_shared_tx_open(struct fid_domain *domain, struct fi_tx_attr *attr, struct fid_stx **fid,
			void *user_context);
int weft_shared_rx_open(struct fid_domain *domain, struct fi_rx_attr *attr, struct fid_ep **fid,
			void *user_context);

#endif
