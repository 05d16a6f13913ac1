/* The calls of fi_rma(3). */
#ifndef WEFT_API_RMA_H
#define WEFT_API_RMA_H

#include <rdma/fi_rma.h>

extern struct fi_ops_rma weft_rma_ops;

#endif
