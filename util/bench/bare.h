/* The floor under the TCP providers: a ping-pong on one bare socket over loopback. */
#ifndef BENCH_BARE_H
#define BENCH_BARE_H

#include "channel.h"

#define BARE_BACKEND "bare-tcp"

/* As backend_open. */
struct channel *bare_open(const struct channel_needs *needs, char refusal[JOB_TEXT_SIZE]);

#endif
