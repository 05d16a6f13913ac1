/* The UCP back end. See backend_open. */
#ifndef BENCH_UCX_H
#define BENCH_UCX_H

#include "channel.h"

struct channel *ucx_open(const struct channel_needs *needs, char refusal[JOB_TEXT_SIZE]);

#endif
