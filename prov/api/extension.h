/* The calls of <rdma/fi_ext_weft.h>. */
#ifndef WEFT_API_EXTENSION_H
#define WEFT_API_EXTENSION_H

#include <rdma/fabric.h>

int weft_extension_open(struct fid *fid, const char *name, uint64_t flags, void **ops,
			void *context);

#endif
