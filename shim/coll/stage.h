/*
 * Stages are buffers in the auxiliary segment, through which the root of a broadcast passes data to
 * its neighbours: it writes each chunk once, and all read it. A rank has one for each of its first
 * few team ids, so teams never wait for one another's.
 */
#ifndef SHIM_STAGE_H
#define SHIM_STAGE_H

#include "base/base.h"

#define GEXI_STAGES 8
#define GEXI_STAGE_SIZE ((size_t)1 << 20)
#define GEXI_STAGE_SPACE (GEXI_STAGES * GEXI_STAGE_SIZE)

/* `auxiliary_offset` is a multiple of 64. */
void gexi_stages_init(size_t auxiliary_offset);

/* The stage of a neighbour for the team that it calls `id`, or NULL if that team has none. */
char *gexi_stage_of(gex_Rank_t jobrank, uint32_t id);

/* Copies a chunk to a multiple of 64 bytes into a stage. Needs the lock. */
void gexi_stage_write(char *to, const char *from, size_t size);

#endif
