/*
 * The owner of a copy claims units from its front and the helper from its back, so either can
 * finish alone, and when both work each keeps the same half of a buffer in its own cache.
 */
#include "shm/copy.h"

#include "base/settings.h"
#include "shm/exposure.h"
#include "shm/writer.h"

#include <errno.h>
#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

/* Copies that one system call can serve. */
#define BATCH_PIECES 32
/* How far down the queue a batch looks. */
#define BATCH_REACH (2 * SHM_JOBS)

/* A job's `unclaimed` word is its generation, then the first and the end of the units left. */
#define UNIT_BITS 24
#define UNIT_MASK ((1U << UNIT_BITS) - 1)
#define HELP_FAILED (1ULL << 63)

/* What a struct weft_copy's scratch words hold. */
enum {
	JOB,     /* its index + 1, or 0 if the owner works alone */
	CLAIMED, /* units that the owner has claimed */
	FAILED,
	SOLO, /* the helper has failed, and is not asked again */
};

struct piece {
	void *key; /* the copy or the help that it is part of */
	size_t units;
};

/* The first element of each vector is the guard. */
struct batch {
	struct iovec local[BATCH_PIECES + 1];
	struct iovec remote[BATCH_PIECES + 1];
	struct piece pieces[BATCH_PIECES];
	size_t count;
	size_t bytes;
	bool to_peer;
	char guard_byte;
};

static size_t unit_of(uint64_t length)
{
	return weft_align_up((length >> (UNIT_BITS - 1)) + 1, SHM_PAGE);
}

static size_t units_in(uint64_t length)
{
	return (length + unit_of(length) - 1) / unit_of(length);
}

static size_t units_per_batch(uint64_t length)
{
	return weft_max(weft_settings.cma_batch / unit_of(length), 1);
}

static uint64_t unclaimed_word(uint16_t generation, size_t first, size_t end)
{
	return (uint64_t)generation << 2 * UNIT_BITS | (uint64_t)first << UNIT_BITS | end;
}

static size_t first_of(uint64_t unclaimed)
{
	return unclaimed >> UNIT_BITS & UNIT_MASK;
}

static size_t end_of(uint64_t unclaimed)
{
	return unclaimed & UNIT_MASK;
}

void shm_copy_set_peer(struct shm_link *link, pid_t pid)
{
	link->pid = weft_settings.cma ? pid : 0;
	link->base.copy_threshold = link->pid ? WEFT_CMA_THRESHOLD : SIZE_MAX;
}

static void begin_batch(struct shm_link *link, struct batch *batch)
{
	struct shm_control *own = link->device->control;

	batch->count = 0;
	batch->bytes = 0;
	batch->guard_byte = 0;
	batch->local[0] = (struct iovec){ &batch->guard_byte, 1 };
	/* Read before anything is checked, so that a peer that gives up on us can void the call. */
	batch->remote[0] =
		(struct iovec){ (void *)(uintptr_t)weft_load_acquire(&link->control->guard), 1 };
	/* Partner: the fence in begin_quiescing. */
	atomic_fetch_add(&own->accesses, 1);
}

static bool batch_takes(const struct batch *batch, bool to_peer)
{
	return !batch->count ||
	       (batch->count < BATCH_PIECES && batch->bytes < weft_settings.cma_batch &&
		batch->to_peer == to_peer);
}

/* Adds the units from `first` on of a copy of `length` bytes. */
static void add_piece(struct batch *batch, struct piece piece, size_t first, char *local,
		      uint64_t remote, uint64_t length)
{
	size_t offset = first * unit_of(length);
	size_t bytes = weft_min(piece.units * unit_of(length), length - offset);

	batch->pieces[batch->count++] = piece;
	batch->local[batch->count] = (struct iovec){ local + offset, bytes };
	batch->remote[batch->count] = (struct iovec){ (void *)(uintptr_t)(remote + offset), bytes };
	batch->bytes += bytes;
}

/* Ends the access that begin_batch began. Returns whether every byte was copied. */
static bool run_batch(struct shm_link *link, struct batch *batch)
{
	uint64_t start = weft_now();
	ssize_t copied = -1;

	if (batch->count && link->pid && !shm_peer_is_dead(link)) {
		copied = (batch->to_peer ? process_vm_writev : process_vm_readv)(
			link->pid, batch->local, batch->count + 1, batch->remote, batch->count + 1,
			0);
		if (copied < 0 && errno != EFAULT && errno != ENOMEM)
			shm_copy_set_peer(link, 0);
	}
	atomic_fetch_add(&link->device->control->accesses, 1);
	if (copied != (ssize_t)batch->bytes + 1)
		return false;
	if (!link->device->background)
		shm_bypass_note_copy(&link->bypass, &link->rings.trials, batch->bytes,
				     weft_now() - start);
	return true;
}

static bool is_live(const struct shm_link *link, const struct weft_copy *copy)
{
	const uint64_t *words = copy->remote.words;

	return atomic_load(&link->control->live[words[SHM_SLOT]]) == words[SHM_GENERATION];
}

static void ask_for_help(struct shm_link *link, struct weft_copy *copy)
{
	struct shm_help *help;
	unsigned job;

	if (copy->length < WEFT_HELP_THRESHOLD || copy->scratch[JOB] || copy->scratch[SOLO] ||
	    !~link->jobs_in_use)
		return;
	help = shm_reserve(&link->base, sizeof(*help));
	if (!help)
		return;
	job = __builtin_ctzll(~link->jobs_in_use);
	link->jobs_in_use |= 1ULL << job;
	copy->scratch[JOB] = job + 1;
	weft_store_relaxed(&link->out->jobs[job].helped, 0);
	weft_store_release(&link->out->jobs[job].unclaimed,
			   unclaimed_word(++link->job_generation, copy->scratch[CLAIMED],
					  units_in(copy->length)));
	*help = (struct shm_help){ .owner_address = (uintptr_t)copy->local,
				   .offset = copy->offset,
				   .length = copy->length,
				   .exposure_generation = copy->remote.words[SHM_GENERATION],
				   .exposure_slot = copy->remote.words[SHM_SLOT],
				   .job_generation = link->job_generation,
				   .job = job,
				   .to_helper = copy->to_peer };
	/* Nobody is woken for it: a peer that is computing has better things to do. */
	shm_commit(&link->base, SHM_RECORD_HELP, sizeof(*help), 0);
}

int shm_copy(struct weft_link *base, struct weft_copy *copy)
{
	struct shm_link *link = shm_link_of(base);

	if (!link->pid || !weft_load_relaxed(&link->control->guard) ||
	    copy->remote.words[SHM_SLOT] >= SHM_EXPOSURES)
		return -FI_EOPNOTSUPP;
	memset(copy->scratch, 0, sizeof(copy->scratch));
	weft_list_append(&link->copies, &copy->entry);
	weft_list_enlist(&link->device->copying, &link->copying_entry);
	ask_for_help(link, copy);
	return 0;
}

static struct shm_job *job_of(const struct shm_link *link, const struct weft_copy *copy)
{
	return copy->scratch[JOB] ? &link->out->jobs[copy->scratch[JOB] - 1] : NULL;
}

/* Claims up to `wanted` units from the front, and returns how many it got. */
static size_t claim_front(struct shm_link *link, struct weft_copy *copy, size_t wanted)
{
	size_t first = copy->scratch[CLAIMED];
	struct shm_job *job = job_of(link, copy);
	uint64_t unclaimed;
	size_t units;

	wanted = weft_min(wanted, units_in(copy->length) - first);
	if (!job || !wanted)
		return wanted;
	unclaimed = weft_load_relaxed(&job->unclaimed);
	do {
		units = end_of(unclaimed) > first ? weft_min(wanted, end_of(unclaimed) - first) : 0;
	} while (units &&
		 !atomic_compare_exchange_weak(&job->unclaimed, &unclaimed,
					       unclaimed + ((uint64_t)units << UNIT_BITS)));
	return units;
}

/* Unless it is to `steal`, the owner leaves the back half of each job to the helper. */
static void gather_own(struct shm_link *link, struct batch *batch, bool steal)
{
	struct weft_copy *copy;
	size_t reach = 0;

	weft_list_for_each(copy, &link->copies, entry) {
		size_t first = copy->scratch[CLAIMED];
		size_t half = (units_in(copy->length) + 1) / 2;
		size_t units = units_per_batch(copy->length);

		if (!batch_takes(batch, copy->to_peer) || reach++ == BATCH_REACH)
			return;
		if (!first)
			ask_for_help(link, copy);
		if (copy->scratch[JOB] && !steal && !copy->scratch[FAILED])
			units = first < half ? weft_min(units, half - first) : 0;
		if (units && !is_live(link, copy))
			copy->scratch[FAILED] = true;
		units = claim_front(link, copy, copy->scratch[FAILED] ? SIZE_MAX : units);
		copy->scratch[CLAIMED] += units;
		if (!units || copy->scratch[FAILED])
			continue;
		batch->to_peer = copy->to_peer;
		add_piece(batch, (struct piece){ copy, units }, first, copy->local,
			  copy->remote.words[SHM_ADDRESS] + copy->offset, copy->length);
	}
}

/* Returns whether the copy is over. One that the helper failed starts again without it. */
static bool settle(struct shm_link *link, struct weft_copy *copy)
{
	struct shm_job *job = job_of(link, copy);
	uint64_t helped = job ? weft_load_acquire(&job->helped) : 0;

	if (copy->scratch[CLAIMED] + (helped & ~HELP_FAILED) < units_in(copy->length))
		return false;
	if (job)
		link->jobs_in_use &= ~(1ULL << (copy->scratch[JOB] - 1));
	copy->scratch[JOB] = 0;
	if (!(helped & HELP_FAILED) || copy->scratch[FAILED])
		return true;
	copy->scratch[CLAIMED] = 0;
	copy->scratch[SOLO] = true;
	return false;
}

static unsigned finish_own(struct shm_link *link)
{
	struct weft_list finished;
	struct weft_copy *copy;
	unsigned work = 0;
	size_t reach = 0;

	weft_list_init(&finished);
	weft_list_for_each_safe(copy, &link->copies, entry) {
		if (reach++ == BATCH_REACH)
			break;
		if (settle(link, copy)) {
			weft_list_unlink(&copy->entry);
			weft_list_append(&finished, &copy->entry);
		} else if (copy->scratch[SOLO]) {
			work++;
		}
	}
	weft_list_drain(copy, &finished, entry) {
		copy->done(copy, !copy->scratch[FAILED]);
		work++;
	}
	return work;
}

/* Whether the helper has been at the oldest copy within the last moment. */
static bool is_being_helped(struct shm_link *link)
{
	struct weft_copy *copy = weft_list_first(&link->copies, struct weft_copy, entry);
	struct shm_job *job = job_of(link, copy);
	uint64_t unclaimed = job ? weft_load_relaxed(&job->unclaimed) : 0;

	if (!job || end_of(unclaimed) == units_in(copy->length))
		return false;
	if (unclaimed != link->unclaimed_seen) {
		link->unclaimed_seen = unclaimed;
		link->unclaimed_time = weft_now();
	}
	return weft_now() - link->unclaimed_time < WEFT_HELPER_PATIENCE;
}

static unsigned work_as_owner(struct shm_link *link)
{
	struct batch batch;
	bool copied;

	begin_batch(link, &batch);
	gather_own(link, &batch, false);
	if (!batch.count)
		gather_own(link, &batch, true);
	copied = run_batch(link, &batch);
	for (size_t i = 0; i < batch.count; i++) {
		struct weft_copy *copy = batch.pieces[i].key;

		/* A peer that gave up waiting for us may have reused what we read. */
		if (!copied || (!copy->to_peer && !is_live(link, copy)))
			copy->scratch[FAILED] = true;
	}
	return batch.count + finish_own(link);
}

int shm_copy_on_help(struct shm_link *link, const void *record, size_t length)
{
	struct shm_help help;

	if (length != sizeof(help))
		return -EPROTO;
	memcpy(&help, record, sizeof(help));
	if (help.job >= SHM_JOBS || help.length >> 48)
		return -EPROTO;
	if (link->pid && !link->help)
		link->help = calloc(SHM_JOBS, sizeof(*link->help));
	if (!link->pid || !link->help)
		return 0;
	link->help[help.job] = help;
	link->help_wanted |= 1ULL << help.job;
	weft_list_enlist(&link->device->copying, &link->copying_entry);
	return 0;
}

/* Returns whether the job may have more for the helper. */
static bool gather_help(struct shm_link *link, struct batch *batch, struct shm_help *help,
			bool steal)
{
	struct weft_exposure *exposure =
		shm_exposure_find(link, help->exposure_slot, help->exposure_generation);
	_Atomic uint64_t *word = &link->in->jobs[help->job].unclaimed;
	size_t total = units_in(help->length);
	uint64_t unclaimed = weft_load_relaxed(word);
	size_t units, end;

	if (!exposure || !weft_range_fits(help->offset, help->length, exposure->length) ||
	    !(exposure->access & (help->to_helper ? WEFT_ACCESS_WRITE : WEFT_ACCESS_READ)))
		return false;
	do {
		size_t floor = weft_max(first_of(unclaimed), steal ? 0 : (total + 1) / 2);

		end = end_of(unclaimed);
		if (unclaimed >> 2 * UNIT_BITS != help->job_generation || end > total ||
		    end <= first_of(unclaimed))
			return false;
		if (end <= floor)
			return true;
		units = weft_min(units_per_batch(help->length), end - floor);
	} while (!atomic_compare_exchange_weak(word, &unclaimed, unclaimed - units));
	batch->to_peer = !help->to_helper;
	add_piece(batch, (struct piece){ help, units }, end - units,
		  exposure->address + help->offset, help->owner_address, help->length);
	return end - units > first_of(unclaimed);
}

static void gather_all_help(struct shm_link *link, struct batch *batch, bool steal)
{
	for (uint64_t jobs = link->help_wanted; jobs; jobs &= jobs - 1) {
		struct shm_help *help = &link->help[__builtin_ctzll(jobs)];

		if (!batch_takes(batch, !help->to_helper))
			return;
		if (!gather_help(link, batch, help, steal))
			link->help_wanted &= ~(1ULL << help->job);
	}
}

static unsigned work_as_helper(struct shm_link *link)
{
	struct batch batch;
	uint64_t wanted = link->help_wanted;
	uint64_t failed;

	begin_batch(link, &batch);
	gather_all_help(link, &batch, false);
	if (!batch.count)
		gather_all_help(link, &batch, true);
	failed = run_batch(link, &batch) ? 0 : HELP_FAILED;
	for (size_t i = 0; i < batch.count; i++) {
		const struct shm_help *help = batch.pieces[i].key;
		_Atomic uint64_t *helped = &link->in->jobs[help->job].helped;

		weft_store_release(helped,
				   (weft_load_relaxed(helped) + batch.pieces[i].units) | failed);
	}
	if (batch.count && failed)
		link->help_wanted = 0;
	if (batch.count && link->help_wanted != wanted)
		shm_wake(link, WEFT_PACKET_URGENT);
	return batch.count;
}

unsigned shm_copy_progress(struct shm_link *link)
{
	bool background = link->device->background;
	unsigned work = 0;

	/* The service thread works on time taken from the application, so only where it must. */
	if (background && !weft_list_empty(&link->copies) && is_being_helped(link)) {
		work = finish_own(link);
		shm_retry_soon(link->device);
	} else if (!weft_list_empty(&link->copies)) {
		work = work_as_owner(link);
	}
	if (link->help_wanted && !work && !background)
		work = work_as_helper(link);
	if (weft_list_empty(&link->copies) && !link->help_wanted)
		weft_list_remove(&link->copying_entry);
	return work;
}

void shm_copy_abandon(struct shm_link *link)
{
	for (uint64_t jobs = link->jobs_in_use; jobs; jobs &= jobs - 1)
		atomic_store(&link->out->jobs[__builtin_ctzll(jobs)].unclaimed, 0);
	link->help_wanted = 0;
	free(link->help);
	link->help = NULL;
	weft_list_init(&link->copies);
	weft_list_remove(&link->copying_entry);
	shm_copy_set_peer(link, 0);
}
