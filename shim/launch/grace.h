/* The time that ranks are given when a job ends, and what is said when it runs out. */
#ifndef SHIM_GRACE_H
#define SHIM_GRACE_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define GEXI_NS_PER_SECOND 1000000000

/* A rank has this many grace times between SIGQUIT and SIGKILL. */
#define GEXI_GRACES_TO_QUIT 2

/* The status of a job that had to kill a rank, unless it has failed already. */
#define GEXI_KILLED_STATUS (128 + SIGKILL)

/* How long the other ranks may go on after one exits. */
uint64_t gexi_exit_grace_ns(uint32_t ranks, bool is_smp);

/* The ranks that have not begun to exit. */
struct gexi_stragglers {
	uint32_t count, first;
};

static inline void gexi_add_straggler(struct gexi_stragglers *stragglers, uint32_t rank)
{
	if (!stragglers->count++)
		stragglers->first = rank;
}

/* These print nothing if there are no stragglers. A signal handler may call them. */
void gexi_announce_quit(struct gexi_stragglers stragglers, uint64_t waited_ns);
void gexi_announce_kill(struct gexi_stragglers stragglers, uint64_t waited_ns);

/* Prints the member's name and a line, in one write and without allocating. */
void gexi_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
