/* The pin cache: a sorted index of registrations, and their eviction in order of last use. */
#include "verbs/pin.h"

#include "base/log.h"
#include "verbs/settings.h"
#include "weft/tuning.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define REMOTE_ACCESS (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE)
#define MOST_PINS 16384

static struct verbs_range whole_pages(struct verbs_range range)
{
	size_t page = getpagesize();

	return (struct verbs_range){ range.start & ~(page - 1), weft_align_up(range.end, page) };
}

static size_t cost_of(struct verbs_range range)
{
	range = whole_pages(range);
	return range.end - range.start;
}

/* A quarter of the limit is left for the device's queues and for other libraries. */
static size_t find_budget(void)
{
	size_t budget = weft_verbs_settings.pin_limit;
	struct rlimit limit;

	if (!budget)
		budget = (size_t)sysconf(_SC_PHYS_PAGES) / 4 * getpagesize();
	if (!getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur != RLIM_INFINITY)
		budget = weft_min(budget, limit.rlim_cur / 4 * 3);
	return budget;
}

int weft_verbs_pins_init(struct verbs_pin_cache *cache, struct ibv_pd *pd,
			 const struct ibv_device_attr *limits)
{
	*cache = (struct verbs_pin_cache){
		.mutex = PTHREAD_MUTEX_INITIALIZER,
		.pd = pd,
		.budget = find_budget(),
		.largest = limits->max_mr_size,
		.most_pins = weft_min(MOST_PINS, limits->max_mr / 2 + 1),
		.fork_safe = ibv_is_fork_initialized() != IBV_FORK_DISABLED,
	};
	weft_list_init(&cache->idle);
	if (!cache->fork_safe)
		weft_warn("this kernel loses pinned pages at a fork, so all data is copied; "
			  "set RDMAV_FORK_SAFE=1 for zero-copy transfers");
	cache->index = malloc(cache->most_pins * sizeof(*cache->index));
	return cache->index ? 0 : -FI_ENOMEM;
}

/* The number of indexed pins that start at or before `address`. */
static size_t count_up_to(const struct verbs_pin_cache *cache, uintptr_t address)
{
	size_t low = 0;
	size_t high = cache->indexed_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (cache->index[middle]->range.start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Whether the pin before `position`, or one before that, can reach as far as `address`. */
static bool may_reach(const struct verbs_pin_cache *cache, size_t position, uintptr_t address)
{
	return position && cache->index[position - 1]->range.start + cache->longest > address;
}

static void add_to_index(struct verbs_pin_cache *cache, struct verbs_pin *pin)
{
	size_t position = count_up_to(cache, pin->range.start);

	memmove(&cache->index[position + 1], &cache->index[position],
		(cache->indexed_count++ - position) * sizeof(*cache->index));
	cache->index[position] = pin;
	cache->longest = weft_max(cache->longest, pin->range.end - pin->range.start);
	pin->indexed = true;
}

static void remove_from_index(struct verbs_pin_cache *cache, struct verbs_pin *pin)
{
	size_t position;

	if (!pin->indexed)
		return;
	position = count_up_to(cache, pin->range.start) - 1;
	while (cache->index[position] != pin)
		position--;
	memmove(&cache->index[position], &cache->index[position + 1],
		(--cache->indexed_count - position) * sizeof(*cache->index));
	if (!cache->indexed_count)
		cache->longest = 0;
	pin->indexed = false;
}

static void leave_idle_list(struct verbs_pin_cache *cache, struct verbs_pin *pin)
{
	if (weft_list_empty(&pin->idle))
		return;
	weft_list_remove(&pin->idle);
	cache->idle_bytes -= cost_of(pin->range);
}

static void destroy(struct verbs_pin_cache *cache, struct verbs_pin *pin)
{
	WEFT_NO_CANCELLATION;

	remove_from_index(cache, pin);
	leave_idle_list(cache, pin);
	ibv_dereg_mr(pin->mr);
	cache->pinned -= cost_of(pin->range);
	cache->pin_count--;
	cache->revoked_count -= pin->revoked;
	free(pin);
}

static bool evict_oldest(struct verbs_pin_cache *cache)
{
	struct weft_list *oldest = weft_list_pop(&cache->idle);
	struct verbs_pin *pin;

	if (!oldest)
		return false;
	pin = weft_container_of(oldest, struct verbs_pin, idle);
	cache->idle_bytes -= cost_of(pin->range);
	destroy(cache, pin);
	return true;
}

static bool evict_all(struct verbs_pin_cache *cache)
{
	bool any = false;

	while (evict_oldest(cache))
		any = true;
	return any;
}

static void forget_unmapped(struct verbs_pin_cache *cache)
{
	struct verbs_range gone;

	while (weft_verbs_next_unmap(&cache->unmaps, &gone)) {
		/* The kernel rounds lengths up, and a pin need not start where its page does. */
		if (gone.end != UINTPTR_MAX)
			gone = whole_pages(gone);
		for (size_t position = count_up_to(cache, gone.end - 1);
		     may_reach(cache, position, gone.start); position--) {
			struct verbs_pin *pin = cache->index[position - 1];

			if (pin->range.end <= gone.start)
				continue;
			if (pin->users)
				remove_from_index(cache, pin);
			else
				destroy(cache, pin);
		}
	}
}

/* A peer must get no more rights than it was meant to. */
static bool suits(const struct verbs_pin *pin, unsigned access)
{
	return !(access & ~pin->access) &&
	       (!(access & REMOTE_ACCESS) || !(pin->access & ~access & REMOTE_ACCESS));
}

static struct verbs_pin *find(const struct verbs_pin_cache *cache, struct verbs_range range,
			      unsigned access)
{
	for (size_t position = count_up_to(cache, range.start);
	     may_reach(cache, position, range.end - 1); position--) {
		struct verbs_pin *pin = cache->index[position - 1];

		if (pin->range.end >= range.end && suits(pin, access))
			return pin;
	}
	return NULL;
}

/* Registers within the budget, which the kernel may find too high if others pin memory too. */
static struct ibv_mr *register_range(struct verbs_pin_cache *cache, struct verbs_range range,
				     unsigned access)
{
	size_t cost = cost_of(range);
	struct ibv_mr *mr;
	WEFT_NO_CANCELLATION;

	if (cache->pinned - cache->idle_bytes + cost > cache->budget) {
		errno = ENOMEM;
		return NULL;
	}
	while (cache->pinned + cost > cache->budget)
		evict_oldest(cache);
	do
		mr = ibv_reg_mr(cache->pd, (void *)range.start, range.end - range.start, access);
	while (!mr && errno == ENOMEM && evict_all(cache));
	if (mr)
		cache->pinned += cost;
	return mr;
}

static int create(struct verbs_pin_cache *cache, struct verbs_range range, unsigned access,
		  bool registered, struct verbs_pin **created)
{
	bool lasting = registered || cache->unmaps.log;
	struct verbs_pin *pin;

	if (!lasting && range.end - range.start < WEFT_VERBS_LEAST_UNCACHED)
		return -FI_EOPNOTSUPP;
	/* Grants last until they are revoked, so they must leave room. */
	if (registered &&
	    cache->pinned - cache->idle_bytes + cost_of(range) > cache->budget / 8 * 7)
		return -FI_ENOMEM;
	if (cache->pin_count == cache->most_pins && !evict_oldest(cache))
		return -FI_ENOMEM;
	pin = calloc(1, sizeof(*pin));
	if (!pin)
		return -FI_ENOMEM;
	pin->range = registered ? range : whole_pages(range);
	/* A source is often a destination next, but it may also be read-only. */
	pin->access = access | IBV_ACCESS_LOCAL_WRITE;
	pin->mr = register_range(cache, pin->range, pin->access);
	if (!pin->mr && errno != ENOMEM && pin->access != access) {
		pin->access = access;
		pin->mr = register_range(cache, pin->range, pin->access);
	}
	if (!pin->mr) {
		int error = errno == ENOMEM ? -FI_ENOMEM : -FI_EFAULT;

		free(pin);
		return error;
	}
	weft_list_init(&pin->idle);
	cache->pin_count++;
	if (lasting)
		add_to_index(cache, pin);
	*created = pin;
	return 0;
}

int weft_verbs_pin(struct verbs_pin_cache *cache, void *address, size_t length, unsigned access,
		   unsigned flags, struct verbs_pin **pin)
{
	struct verbs_range range = { (uintptr_t)address, (uintptr_t)address + length };
	bool registered = flags & VERBS_PIN_REGISTERED;
	struct verbs_pin *found;
	int error = 0;

	if (!cache->fork_safe || !length || length > weft_min(cache->budget / 2, cache->largest))
		return -FI_EOPNOTSUPP;
	pthread_mutex_lock(&cache->mutex);
	if (!cache->watching && weft_verbs_settings.cache)
		weft_verbs_watch_unmaps(&cache->unmaps);
	cache->watching = true;
	forget_unmapped(cache);
	found = find(cache, range, access);
	if (!found)
		error = create(cache, range, access, registered, &found);
	if (!error) {
		leave_idle_list(cache, found);
		found->users++;
		found->registrations += registered;
		*pin = found;
	}
	pthread_mutex_unlock(&cache->mutex);
	return error;
}

bool weft_verbs_unpin(struct verbs_pin_cache *cache, struct verbs_pin *pin, unsigned flags)
{
	bool gone;

	pthread_mutex_lock(&cache->mutex);
	pin->users--;
	pin->registrations -= !!(flags & VERBS_PIN_REGISTERED);
	if (flags & VERBS_PIN_REVOKE && !pin->revoked) {
		pin->revoked = true;
		cache->revoked_count++;
	}
	if (pin->revoked || (!pin->registrations && !cache->unmaps.log))
		remove_from_index(cache, pin);
	gone = !pin->users && !pin->indexed;
	if (gone) {
		destroy(cache, pin);
	} else if (!pin->users) {
		weft_list_append(&cache->idle, &pin->idle);
		cache->idle_bytes += cost_of(pin->range);
	}
	pthread_mutex_unlock(&cache->mutex);
	return gone;
}

void weft_verbs_drop_unmapped_pins(struct verbs_pin_cache *cache)
{
	pthread_mutex_lock(&cache->mutex);
	forget_unmapped(cache);
	pthread_mutex_unlock(&cache->mutex);
}

bool weft_verbs_drop_idle_pins(struct verbs_pin_cache *cache)
{
	bool any;

	pthread_mutex_lock(&cache->mutex);
	any = evict_all(cache);
	pthread_mutex_unlock(&cache->mutex);
	return any;
}

void weft_verbs_pins_destroy(struct verbs_pin_cache *cache)
{
	evict_all(cache);
	free(cache->index);
	pthread_mutex_destroy(&cache->mutex);
}

struct ibv_mr *weft_verbs_allocate_pinned(struct verbs_pin_cache *cache, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct verbs_range range = { (uintptr_t)memory, (uintptr_t)memory + size };
	struct ibv_mr *mr;
	int error;

	if (memory == MAP_FAILED)
		return NULL;
	/* A fork would copy every pinned page. */
	madvise(memory, size, MADV_DONTFORK);
	pthread_mutex_lock(&cache->mutex);
	mr = register_range(cache, range, IBV_ACCESS_LOCAL_WRITE);
	error = errno;
	pthread_mutex_unlock(&cache->mutex);
	if (!mr)
		munmap(memory, size);
	errno = error;
	return mr;
}

void weft_verbs_free_pinned(struct verbs_pin_cache *cache, struct ibv_mr *mr)
{
	void *memory = mr->addr;
	size_t size = mr->length;

	ibv_dereg_mr(mr);
	munmap(memory, size);
	pthread_mutex_lock(&cache->mutex);
	cache->pinned -= weft_align_up(size, getpagesize());
	pthread_mutex_unlock(&cache->mutex);
}
