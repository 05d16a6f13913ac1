/* fi_getinfo, and the check of the fi_info that opens a domain or an endpoint. */
#ifndef WEFT_API_INFO_H
#define WEFT_API_INFO_H

#include <rdma/fabric.h>

int weft_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		 const struct fi_info *given, struct fi_info **answer);

/* Returns 0, or a negative error having logged each field that weft cannot meet. */
int weft_info_check(const struct fi_info *info);

#endif
