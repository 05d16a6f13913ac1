/* A domain's devices and thread, and the list of the domains that are open. */
#include "core/runtime/domain_life.h"

#include "base/fork.h"
#include "base/log.h"
#include "core/connection/operation.h"
#include "core/message/receive.h"
#include "core/runtime/closing.h"
#include "core/runtime/service.h"
#include "core/runtime/stats.h"

#include <sys/eventfd.h>
#include <unistd.h>

static pthread_mutex_t domains_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct weft_list domains = { &domains, &domains };

static void close_devices(struct weft_domain *domain)
{
	for (struct weft_device **device = domain->devices; *device; device++)
		(*device)->transport->close_device(*device);
	close(domain->service_fd);
	weft_lock_destroy(&domain->lock);
}

static int open_devices(struct weft_domain *domain)
{
	size_t count = 0;

	for (const struct weft_transport **transport = weft_transports; *transport; transport++) {
		struct weft_device *device;
		int error = (*transport)->open_device(&device);

		if (!error)
			domain->devices[count++] = device;
		else if (!weft_transports_may_skip(*transport, error))
			return error;
	}
	return count ? 0 : -FI_ENODEV;
}

static void lock_domains(void)
{
	pthread_mutex_lock(&domains_mutex);
}

static void unlock_domains(void)
{
	pthread_mutex_unlock(&domains_mutex);
}

/* Without a bias, every call takes the way on which it finds the mark. */
static void disown_domains(void)
{
	struct weft_domain *domain;

	weft_list_drain(domain, &domains, entry) {
		domain->inherited = true;
		domain->lock.bias = &domain->lock.nobody;
	}
	unlock_domains();
}

static void watch_forks(void)
{
	/* Installs fork.c's handlers first, so that their mutex is taken after ours. */
	weft_fork_generation();
	pthread_atfork(lock_domains, unlock_domains, disown_domains);
}

int weft_domain_init(struct weft_domain *domain)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int error;
	WEFT_NO_CANCELLATION;

	weft_lock_init(&domain->lock);
	weft_list_init(&domain->busy_connections);
	weft_list_init(&domain->fired_triggers);
	weft_list_init(&domain->endpoints);
	weft_list_init(&domain->throttling);
	weft_list_init(&domain->sleepers);
	weft_list_init(&domain->grants);
	weft_list_init(&domain->mappings);
	weft_hash_init(&domain->regions);
	weft_hash_init(&domain->deferred);
	weft_pool_init(&domain->operations, sizeof(struct weft_operation));
	weft_pool_init(&domain->receives, sizeof(struct weft_receive));
	domain->next_tick = WEFT_NEVER;
	pthread_once(&once, watch_forks);
	domain->service_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	error = domain->service_fd < 0 ? -errno : open_devices(domain);
	if (!error)
		error = weft_service_start(domain);
	if (error) {
		weft_warn("cannot open a domain: %s", weft_errno_text(-error));
		close_devices(domain);
		return error;
	}
	pthread_mutex_lock(&domains_mutex);
	weft_list_append(&domains, &domain->entry);
	pthread_mutex_unlock(&domains_mutex);
	return 0;
}

void weft_domain_destroy(struct weft_domain *domain)
{
	WEFT_NO_CANCELLATION;

	pthread_mutex_lock(&domains_mutex);
	weft_list_unlink(&domain->entry);
	pthread_mutex_unlock(&domains_mutex);
	weft_service_stop(domain);
	close_devices(domain);
	weft_hash_destroy(&domain->regions);
	weft_hash_destroy(&domain->deferred);
	weft_pool_destroy(&domain->operations);
	weft_pool_destroy(&domain->receives);
}

/* Other threads may go on until the process ends. */
static void flush_endpoints(struct weft_domain *domain)
{
	struct weft_endpoint *endpoint;

	weft_lock_enter_as_guest(&domain->lock);
	weft_list_for_each(endpoint, &domain->endpoints, entry) {
		if (endpoint->closing)
			continue;
		endpoint->kept = true;
		weft_lock_leave(&domain->lock, NULL);
		weft_close_flush(endpoint);
		weft_lock_enter_as_guest(&domain->lock);
		weft_stats_print(endpoint);
	}
	weft_lock_leave(&domain->lock, NULL);
}

void weft_domains_stop(void)
{
	struct weft_domain *domain;
	WEFT_NO_CANCELLATION;

	/* A signal handler may call exit while its thread is inside the provider. */
	if (pthread_mutex_trylock(&domains_mutex))
		return;
	weft_list_for_each(domain, &domains, entry) {
		if (!weft_lock_comes_free(&domain->lock, weft_now() + WEFT_SECOND))
			continue;
		flush_endpoints(domain);
		weft_service_stop(domain);
	}
	unlock_domains();
}
