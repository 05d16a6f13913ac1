/*
 * Survivor mode: finds dead ranks, and fails the requests that wait for them. A put to a neighbour
 * is a bare store that asks nobody, so a thread sleeps on descriptors that tell of deaths.
 */
#include "am/am.h"
#include "ext/ext.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Polls ask the launcher and the provider about the other ranks this often. */
#define INQUIRY_NS 1000000

/* Descriptors beyond this share of the limit are left to the client. */
#define DESCRIPTOR_DIVISOR 2

static int *descriptors; /* by job rank: a pidfd or a lifeline, or -1 */

static void note_death(gex_Rank_t rank)
{
	gexi_mark_dead(rank);
	if (gexi_client.launcher->note_death)
		gexi_client.launcher->note_death(rank);
}

/* Returns false once there is none left to wait for. */
static bool await_processes(int milliseconds)
{
	struct pollfd *watched = gexi_allocate(gasneti_nodes, sizeof(*watched));
	nfds_t count = 0;

	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (descriptors[rank] >= 0 && !gexi_is_dead(rank))
			watched[count++] = (struct pollfd){ descriptors[rank], POLLIN, 0 };
	if (count && poll(watched, count, milliseconds) > 0)
		for (gex_Rank_t rank = 0, i = 0; rank < gasneti_nodes && i < count; rank++)
			if (descriptors[rank] == watched[i].fd && (watched[i++].revents & POLLIN))
				note_death(rank);
	/* A client that closes descriptors which it does not own must not make the thread spin. */
	for (nfds_t i = 0; i < count; i++)
		if (watched[i].revents & POLLNVAL)
			count = 0;
	free(watched);
	return count;
}

static void *watch_processes(void *unused)
{
	while (await_processes(-1))
		continue;
	return unused;
}

/* Going round from this rank spreads the lifelines evenly, if there cannot be one to each. */
static void open_processes(const struct gexi_lifeline *lifelines)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur /= DESCRIPTOR_DIVISOR;
	descriptors = gexi_allocate(gasneti_nodes, sizeof(*descriptors));
	for (gex_Rank_t step = 0; step < gasneti_nodes; step++) {
		gex_Rank_t rank = (gasneti_mynode + step) % gasneti_nodes;

		descriptors[rank] = -1;
		if (!step || !limit.rlim_cur)
			continue;
		if (gexi_processes[rank])
			descriptors[rank] = syscall(SYS_pidfd_open, gexi_processes[rank], 0);
		else if (step <= lifelines[rank].capacity)
			descriptors[rank] = gexi_lifeline_connect(&lifelines[rank]);
		limit.rlim_cur -= descriptors[rank] >= 0;
	}
}

static void start_watching_processes(void)
{
	sigset_t all, previous;
	pthread_t thread;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	error = pthread_create(&thread, NULL, watch_processes, NULL);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	if (error)
		gexi_fatal("gexw_SurviveFailures", "cannot start a thread: %s", strerror(error));
	pthread_detach(thread);
}

/* For a rank that the thread does not watch. */
static bool has_died(gex_Rank_t rank)
{
	if (gexi_processes[rank])
		return gexi_process_has_ended(rank);
	if (gexi_client.launcher->is_dead)
		return gexi_client.launcher->is_dead(rank);
	return gexi_fabric_has_lost(rank);
}

static void inquire(void)
{
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		if (rank != gasneti_mynode && descriptors[rank] < 0 && !gexi_is_dead(rank) &&
		    has_died(rank))
			note_death(rank);
}

static void watch(bool may_report)
{
	static uint64_t next_inquiry;
	uint64_t now = gasnett_ticks_now();

	if (now >= next_inquiry) {
		next_inquiry = now + INQUIRY_NS;
		inquire();
	}
	if (may_report)
		gexi_fail_unanswerable();
}

void gexi_find_deaths(void)
{
	gexi_lock();
	if (descriptors) {
		await_processes(0);
		inquire();
	}
	gexi_unlock();
}

void gexi_survive(const struct gexi_lifeline *lifelines)
{
	gexi_lock();
	gexi_allow_deaths();
	if (gexi_client.launcher->survive)
		gexi_client.launcher->survive();
	open_processes(lifelines);
	start_watching_processes();
	/* The provider watches a peer from the first time that it is asked. */
	inquire();
	gexi_watch_add(watch);
	gexi_unlock();
}
