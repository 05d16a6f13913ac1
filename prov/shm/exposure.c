/*
 * A peer announces an access in its control segment, checks that the exposure is live, copies, and
 * withdraws the announcement. So once an exposure is dead, only an access under way can still touch
 * it.
 */
#include "shm/exposure.h"

#include "base/settings.h"
#include "shm/stopped.h"

#include <linux/membarrier.h>
#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The other slots are kept for messages. */
#define REGION_SLOTS (SHM_EXPOSURES / 4 * 3)
/* Far from where the kernel and the sanitizers put things, on 47-bit address spaces. */
#define GUARD_BASE 0x200000000000ULL
#define GUARD_MASK 0x0fffffff0000ULL

static struct weft_exposure *take_spare(struct shm_device *device)
{
	struct weft_list *spare = weft_list_pop(&device->spare_exposures);
	size_t slot = device->exposure_slots;
	struct weft_exposure *exposure;

	if (spare)
		return weft_container_of(spare, struct weft_exposure, entry);
	if (slot == SHM_EXPOSURES)
		return NULL;
	if (!(slot & (slot - 1))) {
		struct weft_exposure **grown =
			reallocarray(device->exposures, weft_max(2 * slot, 1), sizeof(*grown));

		if (!grown)
			return NULL;
		device->exposures = grown;
	}
	exposure = malloc(sizeof(*exposure));
	if (exposure) {
		exposure->slot = slot;
		device->exposures[device->exposure_slots++] = exposure;
	}
	return exposure;
}

int shm_expose(struct weft_link *base, void *address, size_t length, unsigned access,
	       uint64_t lease, struct weft_exposure **exposure, struct weft_descriptor *descriptor)
{
	struct shm_link *link = shm_link_of(base);
	struct shm_device *device = link->device;
	struct weft_exposure *made;

	if ((access & WEFT_ACCESS_ONCE) && !weft_load_relaxed(&device->control->crowded) &&
	    shm_bypass_takes(&link->bypass, &link->rings.trials, length))
		return -FI_EAGAIN;
	if (link->parting ||
	    (!(access & WEFT_ACCESS_ONCE) && device->exposure_count >= REGION_SLOTS))
		return -FI_ENOSPC;
	made = take_spare(device);
	if (!made)
		return -FI_ENOSPC;
	*made = (struct weft_exposure){ .link = link,
					.address = address,
					.length = length,
					.access = access,
					.lease = lease,
					.slot = made->slot,
					.generation = ++device->last_generation };
	weft_list_append(&link->exposures, &made->entry);
	device->exposure_count++;
	weft_store_release(&device->control->live[made->slot], made->generation);
	descriptor->words[SHM_ADDRESS] = (uintptr_t)address;
	descriptor->words[SHM_SLOT] = made->slot;
	descriptor->words[SHM_GENERATION] = made->generation;
	*exposure = made;
	return 0;
}

struct weft_exposure *shm_exposure_find(const struct shm_link *link, uint64_t slot,
					uint64_t generation)
{
	struct weft_exposure *exposure =
		slot < link->device->exposure_slots ? link->device->exposures[slot] : NULL;

	return exposure && exposure->link == link && !exposure->quiescence.since &&
			       exposure->generation == generation
		       ? exposure
		       : NULL;
}

bool shm_peer_is_gone(struct shm_link *link)
{
	if (!shm_peer_is_dead(link))
		return false;
	if (!link->seen_dead)
		link->seen_dead = weft_now();
	return !(weft_load_acquire(&link->control->accesses) & 1 ||
		 weft_load_acquire(&link->control->mapping_in_use)) ||
	       weft_now() - link->seen_dead >= WEFT_TICK / 2;
}

/* Follows the stores that bar the memory. */
static void begin_quiescing(const struct shm_link *link, struct shm_quiescence *quiescence,
			    bool mapped)
{
	/* Partner: weft_mapping_enter, which has no fence of its own. */
	if (mapped && syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0))
		weft_nap();
	/* Partner: the fence with which a copy begins. */
	atomic_thread_fence(memory_order_seq_cst);
	quiescence->access = link->control ? weft_load_acquire(&link->control->accesses) : 0;
	quiescence->since = weft_now();
	quiescence->next_look = quiescence->since + WEFT_ACCESS_PATIENCE;
}

/*
 * The call that a stopped peer is about to make names the old guard, and will fail. A call that is
 * under way has passed the guard, and no thread stops until its call has returned.
 */
static bool void_access(struct shm_link *link, struct shm_quiescence *quiescence)
{
	WEFT_NO_CANCELLATION;

	if (weft_now() < quiescence->next_look)
		return false;
	quiescence->next_look = weft_now() + WEFT_TICK;
	if (!shm_process_is_stopped(link->base.process))
		return false;
	shm_guard_renew(link->device);
	if (!shm_process_is_stopped(link->base.process))
		return false;
	link->abandoned_access = quiescence->access;
	return true;
}

static bool copy_has_ended(struct shm_link *link, struct shm_quiescence *quiescence)
{
	return !(quiescence->access & 1) || quiescence->access == link->abandoned_access ||
	       weft_load_acquire(&link->control->accesses) != quiescence->access ||
	       void_access(link, quiescence);
}

/* Nothing can void a store, so a peer that is stopped just before one is waited for. */
static bool is_being_stored_to(const struct weft_exposure *exposure)
{
	return exposure->shared &&
	       weft_load_acquire(&exposure->link->control->mapping_in_use) == exposure->generation;
}

/* A peer closes its end between two accesses. */
static bool has_left(struct shm_link *link)
{
	return link->in && (weft_load_acquire(&link->in->closed) == SHM_CLOSED_IN_ORDER ||
			    shm_peer_is_gone(link));
}

static void end_generation(const struct weft_exposure *exposure)
{
	weft_store_release(&exposure->link->device->control->live[exposure->slot], 0);
}

bool shm_bar(struct weft_link *base, struct weft_exposure *exposure)
{
	struct shm_link *link = shm_link_of(base);

	if (!exposure->quiescence.since) {
		end_generation(exposure);
		begin_quiescing(link, &exposure->quiescence, exposure->shared);
	}
	return has_left(link) ||
	       (!is_being_stored_to(exposure) && copy_has_ended(link, &exposure->quiescence));
}

bool shm_bar_all(struct shm_link *link)
{
	struct weft_exposure *exposure;
	bool mapped = false;

	if (weft_list_empty(&link->exposures) && !link->jobs_in_use)
		return true;
	weft_list_for_each(exposure, &link->exposures, entry) {
		end_generation(exposure);
		mapped |= exposure->shared;
	}
	if (has_left(link))
		return true;
	if (!link->quiescence.since)
		begin_quiescing(link, &link->quiescence, mapped);
	weft_list_for_each(exposure, &link->exposures, entry)
		if (is_being_stored_to(exposure))
			return false;
	return copy_has_ended(link, &link->quiescence);
}

void shm_conceal(struct weft_link *base, struct weft_exposure *exposure, weft_unused bool idle)
{
	struct shm_device *device = shm_link_of(base)->device;

	end_generation(exposure);
	exposure->link = NULL;
	device->exposure_count--;
	weft_list_unlink(&exposure->entry);
	weft_list_append(device->spare_exposures.next, &exposure->entry);
}

void shm_exposures_destroy(struct shm_device *device)
{
	for (size_t slot = 0; slot < device->exposure_slots; slot++)
		free(device->exposures[slot]);
	free(device->exposures);
	if (device->guard)
		munmap(device->guard, SHM_PAGE);
}

/*
 * A process id may come to name another process between a peer's check and its system call. That
 * process will have nothing at this random address, so the call fails before it copies a byte.
 */
void shm_guard_renew(struct shm_device *device)
{
	void *wanted = (void *)(uintptr_t)(GUARD_BASE + (weft_random() & GUARD_MASK));
	void *page = MAP_FAILED;

	if (weft_settings.cma)
		page = mmap(wanted, SHM_PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (device->guard)
		munmap(device->guard, SHM_PAGE);
	device->guard = page == MAP_FAILED ? NULL : page;
	if (device->guard)
		madvise(device->guard, SHM_PAGE, MADV_DONTFORK);
	atomic_store(&device->control->guard, (uintptr_t)device->guard);
}
