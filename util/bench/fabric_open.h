/* The libfabric back end. See backend_open. */
#ifndef BENCH_FABRIC_OPEN_H
#define BENCH_FABRIC_OPEN_H

#include "channel.h"

struct channel *fabric_open(const char *provider, const struct channel_needs *needs,
			    char refusal[JOB_TEXT_SIZE]);

#endif
