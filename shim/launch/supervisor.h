/* The process that starts the ranks of a job on one host and sees to it that they end together. */
#ifndef SHIM_SUPERVISOR_H
#define SHIM_SUPERVISOR_H

#include "launch/launcher.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#define GEXI_MAX_LOCAL_RANKS 4096

/* Tells a rank, across exec, "rank,board,quit pipe,kill pipe". */
#define GEXI_RANK_VARIABLE "WEFT_GASNET_RANK"

enum gexi_rank_state {
	GEXI_RANK_ABSENT,
	GEXI_RANK_JOINED,
	GEXI_RANK_FINISHING, /* in the client's exit handlers */
	GEXI_RANK_LEFT,
	GEXI_RANK_DEAD,
};

/* Shared by the supervisor and the ranks. A rank that writes to it sends the former SIGCHLD. */
struct gexi_board {
	uint32_t size;
	pid_t supervisor;
	_Atomic uint64_t grace_ns; /* it depends on the conduit, which only the ranks know */
	atomic_int status;         /* the first that is not zero */
	atomic_uint gone;          /* ranks that have left or died */
	atomic_bool failed;        /* a rank has reported an error */
	atomic_bool ending;
	atomic_bool survive;
	atomic_uint arrived;
	atomic_uint generation; /* of the barrier; a futex */
	struct {
		_Atomic(enum gexi_rank_state) state;
		_Atomic pid_t process;     /* not the supervisor's child, if there is a wrapper */
		atomic_bool began_in_time; /* to exit, before it was told to quit */
		cpu_set_t share;           /* of the processors, if it was bound only by default */
		char slots[2][GEXI_EXCHANGE_LIMIT];
	} ranks[];
};

static inline size_t gexi_board_size(uint32_t ranks)
{
	return sizeof(struct gexi_board) + ranks * sizeof(((struct gexi_board *)0)->ranks[0]);
}

/* Counts `rank` as gone, once. Its status may become the job's, unless it was told to quit. */
void gexi_board_depart(struct gexi_board *board, uint32_t rank, enum gexi_rank_state state,
		       int status);

/* Returns the number in `text`, or 0 if that is not a count of ranks from 1 to `limit`. */
uint32_t gexi_parse_rank_count(const char *text, uint32_t limit);

/*
 * Returns only in the `size` new processes, with GEXI_RANK_VARIABLE set. The caller stays behind
 * and exits with the job's status.
 */
void gexi_fork_ranks(uint32_t size, bool bind);

#endif
