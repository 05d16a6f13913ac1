/*
 * A peer announces an access in its home, checks that the exposure is live, copies, and withdraws
 * the announcement. So once an exposure is dead, only an access under way can still touch it.
 */
#include "shm/exposure.h"

#include "base/settings.h"

#include <linux/membarrier.h>
#include <rdma/fi_errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A system call under way ends well within this; a peer that takes longer has been stopped. */
#define ACCESS_PATIENCE WEFT_SECOND
#define SPINS_BEFORE_NAP 1000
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

	if ((access & WEFT_ACCESS_ONCE) && shm_detour_takes(&link->detour, &base->filler, length))
		return -FI_EAGAIN;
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
	weft_store_release(&device->home->live[made->slot], made->generation);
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

	return exposure && exposure->link == link && exposure->generation == generation ? exposure
											: NULL;
}

/* Returns false if `word` still holds `value` after `patience`, or a moment after the peer's death.
 */
static bool wait_out(const struct shm_link *link, const _Atomic uint64_t *word, uint64_t value,
		     uint64_t patience)
{
	uint64_t deadline = 0;

	for (unsigned spins = 0; weft_load_acquire(word) == value; spins++) {
		if (spins < SPINS_BEFORE_NAP) {
			weft_cpu_relax();
			continue;
		}
		if (!deadline)
			deadline = patience == WEFT_NEVER ? WEFT_NEVER : weft_now() + patience;
		/* The other threads of a dying process may still be finishing a copy. */
		if (shm_peer_is_dead(link))
			deadline = weft_min(deadline, weft_now() + WEFT_TICK);
		if (weft_now() >= deadline)
			return false;
		weft_nap();
	}
	return true;
}

void shm_wait_out_access(struct shm_link *link)
{
	uint64_t access;

	/* Partner: the fence with which a copy begins. */
	atomic_thread_fence(memory_order_seq_cst);
	access = link->home ? weft_load_acquire(&link->home->accesses) : 0;
	if (!(access & 1) || access == link->abandoned_access || link->seen_dead ||
	    wait_out(link, &link->home->accesses, access, ACCESS_PATIENCE))
		return;
	/* The call that it is about to make names the old guard, and will fail. */
	shm_guard_renew(link->device);
	link->abandoned_access = access;
}

/* Nothing can void a store, so a peer that is stopped just before one is waited for. */
static void wait_out_mapping(const struct shm_link *link, const struct weft_exposure *exposure)
{
	/* Partner: weft_mapping_enter, which has no fence of its own. */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL_EXPEDITED, 0, 0))
		weft_nap();
	wait_out(link, &link->home->mapping_in_use, exposure->generation, WEFT_NEVER);
}

void shm_conceal(struct weft_link *base, struct weft_exposure *exposure, bool idle)
{
	struct shm_link *link = shm_link_of(base);
	struct shm_device *device = link->device;

	weft_store_release(&device->home->live[exposure->slot], 0);
	if (exposure->shared)
		wait_out_mapping(link, exposure);
	if (!idle)
		shm_wait_out_access(link);
	exposure->link = NULL;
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
	atomic_store(&device->home->guard, (uintptr_t)device->guard);
}
