/* Keeps the open fabrics and domains in the order of their opening, and counts a domain's users. */
#include "api/parent.h"

#include "base/fork.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct weft_list parents = { &parents, &parents };

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

static void watch_forks(void)
{
	pthread_atfork(lock, unlock, unlock);
}

uint64_t weft_auth_key_digest(const uint8_t *key, size_t size, uint64_t otherwise)
{
	return key && size ? weft_keyed_hash((struct weft_secret){ 0 }, key, size) : otherwise;
}

void weft_parent_add(struct weft_parent *parent, struct fid *fid)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	parent->fid = fid;
	parent->fork_generation = weft_fork_generation();
	pthread_mutex_lock(&mutex);
	weft_list_append(&parents, &parent->entry);
	pthread_mutex_unlock(&mutex);
}

void weft_parent_remove(struct weft_parent *parent)
{
	pthread_mutex_lock(&mutex);
	weft_list_unlink(&parent->entry);
	pthread_mutex_unlock(&mutex);
}

struct fid *weft_parent_find(size_t class, bool (*suits)(struct fid *fid, const void *argument),
			     const void *argument)
{
	struct weft_parent *parent;
	struct fid *found = NULL;

	pthread_mutex_lock(&mutex);
	weft_list_for_each(parent, &parents, entry)
		if (!found && parent->fork_generation == weft_fork_generation() &&
		    parent->fid->fclass == class && suits(parent->fid, argument))
			found = parent->fid;
	pthread_mutex_unlock(&mutex);
	return found;
}

void weft_domain_add_user(struct weft_domain *domain)
{
	struct weft_bias *bias = weft_lock_enter(&domain->lock);

	domain->users++;
	weft_lock_leave(&domain->lock, bias);
}

int weft_domain_close_user(struct weft_domain *domain, struct fid *fid,
			   int (*release)(struct fid *fid))
{
	struct weft_bias *bias;
	int error;
	WEFT_NO_CANCELLATION;

	if (!weft_domain_enter(domain, &bias))
		return 0;
	error = release(fid);
	domain->users -= !error;
	weft_lock_leave(&domain->lock, bias);
	return error;
}
