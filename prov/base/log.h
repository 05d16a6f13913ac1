/* Logging through libfabric, which prints only under FI_LOG_LEVEL. */
#ifndef WEFT_BASE_LOG_H
#define WEFT_BASE_LOG_H

#include "weft/cancel.h"

#include <errno.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_log.h>
#include <rdma/providers/fi_prov.h>

/* Holds the name from the start; fi_prov_ini fills in the rest. */
extern struct fi_provider weft_provider;

/* Formats take no closing newline. */
#define weft_log(level, format, ...)                                                               \
	do {                                                                                       \
		WEFT_NO_CANCELLATION;                                                              \
		FI_LOG(&weft_provider, level, FI_LOG_CORE, format "\n", ##__VA_ARGS__);            \
	} while (0)
#define weft_warn(...) weft_log(FI_LOG_WARN, __VA_ARGS__)
#define weft_info(...) weft_log(FI_LOG_INFO, __VA_ARGS__)

/* Static text for a failed system call's errno, naming the limit to raise where there is one. */
const char *weft_errno_text(int error);

#endif
