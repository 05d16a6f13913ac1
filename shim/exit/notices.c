/*
 * Ranks end a job themselves where the launcher would kill them without warning. Each shows in its
 * auxiliary segment how far it has got with exiting, and tells the next rank if that cannot look.
 * So every rank is known to another, and one that has left sees to those that it knows.
 */
#include "exit/notices.h"

#include "base/ending.h"
#include "job/job.h"
#include "launch/grace.h"
#include "rma/rma.h"

#include <sched.h>
#include <unistd.h>

/* Crashes are looked for this often, and believed when the launcher has had that long to act. */
#define CRASH_CHECK_NS 500000000

/* How long the start of an exit may wait to be reported. */
#define REPORT_NS 100000000

/* A launcher that signals every rank has this long to do so, before one passes the signal on. */
#define TERMINATION_NS 100000000

enum stage {
	RUNNING,
	FINISHING,
	LEFT,
	DONE,
	STAGES
};

/* What a rank has yet to be told is a bit for each stage, and this one. */
#define QUIT (1 << STAGES)

/* An order to quit is the job's status, and these. */
#define QUIT_ORDER 0x100
#define UNEXPLAINED 0x200 /* its giver knew of no rank that was running, and so said nothing */

struct notices {
	atomic_uint quit;              /* 0, or the order */
	atomic_bool signalled;         /* the owner has been sent SIGQUIT */
	atomic_bool has_crashed;       /* set by a neighbour */
	atomic_bool reached[][STAGES]; /* by job rank; flags, since puts may overtake */
};

static struct notices *own;
static uint64_t grace_ns;
static uint8_t *untold; /* by job rank: puts still to be made */
static gex_Rank_t ranks_untold;
static gex_Event_t puts_made;

static struct {
	bool may_use_fabric;
	bool has_told_all;
	int status;
	enum gexi_fence fence;
	gex_Rank_t most_left;
	uint64_t patience, deadline;
	uint64_t quit_at; /* 0 until it sees the order */
} departure;

static atomic_bool has_begun;

static struct notices *notices_of(gex_Rank_t neighbour)
{
	return (struct notices *)gexi_area(neighbour, GEXI_AREA_NOTICES);
}

static gex_Rank_t successor(gex_Rank_t rank)
{
	return (rank + 1) % gasneti_nodes;
}

static bool is_known(gex_Rank_t rank)
{
	return gexi_is_neighbour(rank) || successor(rank) == gasneti_mynode || gexi_job.deaths;
}

static enum stage stage_of(gex_Rank_t rank)
{
	const atomic_bool *reached =
		(gexi_is_neighbour(rank) ? notices_of(rank) : own)->reached[rank];
	enum stage stage = DONE;

	while (stage > RUNNING && !reached[stage] && !gexi_is_dead(rank))
		stage--;
	return stage;
}

struct census {
	struct gexi_stragglers running;
	gex_Rank_t finishing;
	gex_Rank_t left; /* known or not */
	gex_Rank_t neighbours_at_work;
	gex_Rank_t first_waiting; /* of the neighbours that have left, which speaks for them */
	gex_Rank_t crashes;
};

static struct census take_census(void)
{
	struct census census = { .first_waiting = gasneti_mynode };

	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		enum stage stage = stage_of(rank);

		if (stage == RUNNING && is_known(rank))
			gexi_add_straggler(&census.running, rank);
		census.finishing += stage == FINISHING;
		census.left += stage >= LEFT;
		if (!gexi_is_neighbour(rank))
			continue;
		census.neighbours_at_work += stage != DONE;
		census.crashes += notices_of(rank)->has_crashed;
		if (stage == LEFT)
			census.first_waiting = MIN(census.first_waiting, rank);
	}
	return census;
}

/* Telling the ranks that cannot look */

static void queue_notice(gex_Rank_t rank, uint8_t notice)
{
	if (gexi_is_neighbour(rank))
		return;
	ranks_untold += !untold[rank];
	untold[rank] |= notice;
}

static void queue_for_all(uint8_t notice)
{
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++)
		queue_notice(rank, notice);
}

/* Copies a field of this rank's notices to another's, unless that would have to wait. */
static bool copy_to(gex_Rank_t rank, void *field, size_t size)
{
	const struct gexi_bound_segment *segment = &gexi_job.auxiliary->segments[rank];

	return gexi_transfer_start(&(struct gexi_transfer){
		.jobrank = rank,
		.segment = segment,
		.remote = (char *)segment->base + gexi_area_offsets[GEXI_AREA_NOTICES] +
			  ((char *)field - (char *)own),
		.local = field,
		.size = size,
		.is_put = true,
		.copy = true,
		.flags = GEX_FLAG_IMMEDIATE,
		.event = puts_made,
	});
}

static void send_notices(void)
{
	for (gex_Rank_t rank = 0; ranks_untold && rank < gasneti_nodes; rank++) {
		if (!untold[rank])
			continue;
		if ((untold[rank] & QUIT) && copy_to(rank, &own->quit, sizeof(own->quit)))
			untold[rank] &= ~QUIT;
		for (enum stage stage = RUNNING; stage < STAGES; stage++)
			if ((untold[rank] & 1 << stage) &&
			    copy_to(rank, &own->reached[gasneti_mynode][stage], 1))
				untold[rank] &= ~(1 << stage);
		ranks_untold -= !untold[rank];
	}
}

static bool all_are_sent(void)
{
	return !ranks_untold && gexi_event_is_complete(puts_made);
}

static void reach(enum stage stage)
{
	own->reached[gasneti_mynode][stage] = true;
	queue_notice(successor(gasneti_mynode), 1 << stage);
}

/* Ending the job */

/* The first rank of a neighbourhood to give the order gets true. */
static bool order_neighbours_to_quit(int status)
{
	bool is_first = true;

	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		unsigned int none = 0;

		if (gexi_is_neighbour(rank))
			is_first &= atomic_compare_exchange_strong(&notices_of(rank)->quit, &none,
								   QUIT_ORDER | status);
		if (!is_first)
			break;
	}
	return is_first;
}

/* True once for each rank. */
static bool may_signal(gex_Rank_t rank)
{
	struct gexi_stragglers straggler = { .count = 1, .first = rank };

	if (atomic_exchange(&notices_of(rank)->signalled, true))
		return false;
	if (own->quit & UNEXPLAINED)
		gexi_announce_quit(straggler, grace_ns);
	return true;
}

/* They may be computing, and would then never look at their notices. */
static void signal_neighbours(void)
{
	static atomic_flag has_signalled = ATOMIC_FLAG_INIT;

	if (!own->quit || atomic_flag_test_and_set(&has_signalled))
		return;
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		if (rank == gasneti_mynode || !gexi_is_neighbour(rank))
			continue;
		notices_of(rank)->quit = own->quit;
		if (gexi_processes[rank] && stage_of(rank) == RUNNING && may_signal(rank))
			kill(gexi_processes[rank], SIGQUIT);
	}
}

static _Noreturn void abort_job(int status)
{
	gexi_client.launcher->abort(status);
	_exit(status);
}

static bool has_vanished(gex_Rank_t rank)
{
	return gexi_is_neighbour(rank) && stage_of(rank) != DONE && gexi_process_has_ended(rank);
}

/* srun lets the other tasks wait for a dead one for ever. */
static void look_for_crashes(void)
{
	static uint64_t next_check;
	static bool had_suspects;
	uint64_t now = gasnett_ticks_now();
	bool has_suspects = false;

	if (now < next_check || gexi_deaths_are_allowed())
		return;
	next_check = now + CRASH_CHECK_NS;
	for (gex_Rank_t rank = 0; rank < gasneti_nodes; rank++) {
		if (!has_vanished(rank))
			continue;
		has_suspects = !had_suspects;
		if (!had_suspects)
			continue;
		if (stage_of(rank) == RUNNING && order_neighbours_to_quit(1))
			gexi_say("rank %u has died, so the others get SIGQUIT", rank);
		notices_of(rank)->has_crashed = true;
		notices_of(rank)->reached[rank][DONE] = true;
	}
	had_suspects = has_suspects;
}

/* A rank may have no neighbour to miss it. */
static void look_for_distant_crash(void)
{
	static uint64_t next_check;
	static bool was_suspect;
	gex_Rank_t rank = (gasneti_mynode + gasneti_nodes - 1) % gasneti_nodes;
	uint64_t now = gasnett_ticks_now();

	if (now < next_check || gexi_is_neighbour(rank) || gexi_deaths_are_allowed())
		return;
	next_check = now + CRASH_CHECK_NS;
	if (was_suspect)
		gexi_fatal("libfabric", "rank %u has died, or cannot be reached", rank);
	was_suspect = stage_of(rank) == RUNNING && gexi_fabric_has_lost(rank);
}

static bool job_is_ending(bool may_interrupt)
{
	look_for_crashes();
	look_for_distant_crash();
	if (!weft_load_relaxed(&own->quit))
		return false;
	signal_neighbours();
	if (may_interrupt && !has_begun && may_signal(gasneti_mynode)) {
		gexi_unlock();
		raise(SIGQUIT);
		gexi_lock();
	}
	return true;
}

static bool was_signalled(void)
{
	return own->signalled;
}

static void begin(void)
{
	uint64_t until = gasnett_ticks_now() + REPORT_NS;

	if (atomic_exchange(&has_begun, true))
		return;
	reach(FINISHING);
	while (ranks_untold && !gexi_thread.lock_depth && gasnett_ticks_now() < until) {
		send_notices();
		gexi_fabric_progress_locking();
	}
}

static void leave(int status, bool may_use_fabric)
{
	departure.status = status;
	departure.may_use_fabric = may_use_fabric;
	departure.patience = gexi_ending.is_terminated ? TERMINATION_NS : grace_ns;
	departure.deadline = gasnett_ticks_now() + departure.patience;
	reach(LEFT);
	/* Neighbours see one another, and a fence would wait for the dead. */
	departure.fence =
		gexi_job.all_mapped || gexi_job.deaths ? GEXI_FENCE_BROKEN : GEXI_FENCE_WAITING;
	if (departure.fence == GEXI_FENCE_WAITING)
		gexi_client.launcher->start_fence();
}

/* Each further exit renews the grace. An exit handler may be waiting too, so it is told as well. */
static void order_quit_if_late(const struct census *census, uint64_t now)
{
	if (census->left > departure.most_left) {
		departure.most_left = census->left;
		departure.deadline = now + departure.patience;
	}
	if (now < departure.deadline || own->quit || !(census->running.count + census->finishing) ||
	    !order_neighbours_to_quit(departure.status | (census->running.count ? 0 : UNEXPLAINED)))
		return;
	if (!gexi_ending.is_terminated)
		gexi_announce_quit(census->running, grace_ns);
	else if (census->running.count)
		gexi_say("rank %u was told to terminate, so the others get SIGQUIT",
			 gasneti_mynode);
	queue_for_all(QUIT);
}

static bool is_out_of_time(uint64_t now)
{
	if (own->quit && !departure.quit_at)
		departure.quit_at = now;
	return own->quit && now - departure.quit_at > GEXI_GRACES_TO_QUIT * grace_ns;
}

static int job_status(int own_status)
{
	int ordered = own->quit & 0xff;

	return own->signalled || ordered ? ordered : own_status;
}

/* An abort is the only way to kill a rank, and it would take those that are finishing too. */
static void abort_if_stuck(const struct census *census, uint64_t now)
{
	bool is_late = is_out_of_time(now);

	if (census->finishing)
		return;
	if (is_late && census->running.count) {
		if (census->first_waiting == gasneti_mynode) {
			gexi_announce_kill(census->running, now - departure.quit_at);
			abort_job(job_status(departure.status) ?: GEXI_KILLED_STATUS);
		}
	} else if (census->crashes && !census->running.count && !gexi_job.all_mapped) {
		abort_job(job_status(departure.status) ?: 1);
	}
}

static bool all_have_left(void)
{
	struct census census = take_census();
	uint64_t now = gasnett_ticks_now();
	bool all_are_seen = census.left == gasneti_nodes;

	if (departure.fence == GEXI_FENCE_WAITING)
		departure.fence = gexi_client.launcher->await_fence(0);
	if (departure.fence == GEXI_FENCE_PASSED)
		return true;
	/* Without the fence, each rank must hear from all the others. */
	if (!departure.has_told_all && (departure.fence == GEXI_FENCE_BROKEN || gexi_job.deaths)) {
		departure.has_told_all = true;
		queue_for_all(1 << LEFT);
	}
	look_for_crashes();
	order_quit_if_late(&census, now);
	signal_neighbours();
	if (departure.may_use_fabric)
		send_notices();
	abort_if_stuck(&census, now);
	return departure.has_told_all && all_are_seen &&
	       (all_are_sent() || now > departure.deadline);
}

/*
 * Handlers that were registered before start-up, and destructors, run after a rank has left. A
 * launcher would kill the ranks that are still in them as soon as one exits with a failure.
 */
static int finish(int own_status)
{
	const struct gexi_launcher *launcher = gexi_client.launcher;
	bool in_fence = departure.fence == GEXI_FENCE_PASSED;
	int status = job_status(own_status);

	own->reached[gasneti_mynode][DONE] = true;
	departure.quit_at = 0;
	if (in_fence)
		launcher->start_fence();
	while (in_fence ? launcher->await_fence(1) == GEXI_FENCE_WAITING
			: (status || own->quit) && take_census().neighbours_at_work) {
		/* After a one-sided exit, MPI_Finalize in such a handler waits for ever. */
		if (own->signalled && is_out_of_time(gasnett_ticks_now())) {
			gexi_say("killing the ranks whose last exit handlers outlast the job");
			abort_job(status ?: GEXI_KILLED_STATUS);
		}
		look_for_crashes();
		if (!in_fence)
			usleep(1000);
	}
	launcher->finalize();
	return status;
}

static void fail(int status)
{
	order_neighbours_to_quit(status);
	own->reached[gasneti_mynode][DONE] = true;
	signal_neighbours();
	if (!gexi_job.all_mapped)
		abort_job(status);
}

size_t gexi_notices_space(void)
{
	return sizeof(struct notices) + gasneti_nodes * sizeof(*own->reached);
}

const struct gexi_parting *gexi_notices_open(void)
{
	static const struct gexi_parting parting = {
		begin, leave, all_have_left, finish, fail, job_is_ending, was_signalled,
	};

	own = notices_of(gasneti_mynode);
	grace_ns = gexi_exit_grace_ns(gasneti_nodes, gexi_client.variant->maps_all);
	untold = gexi_allocate(gasneti_nodes, sizeof(*untold));
	puts_made = gexi_event_create();
	/* The first put needs its target to poll, which it may not do when this rank exits. */
	reach(RUNNING);
	for (send_notices(); !all_are_sent(); send_notices())
		if (!gexi_fabric_progress_locking())
			sched_yield();
	return &parting;
}
