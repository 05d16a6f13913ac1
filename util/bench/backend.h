/* Opens a channel on the back end of a given name. */
#ifndef BENCH_BACKEND_H
#define BENCH_BACKEND_H

#include "channel.h"

/* Collective. Returns NULL on every rank, with the cause, if the back end cannot meet `needs`. */
struct channel *backend_open(const char *backend, const struct channel_needs *needs,
			     char refusal[JOB_TEXT_SIZE]);

#endif
