/* A domain's devices and thread, and the list of the domains that are open. */
#include "core/domain_life.h"

#include "base/log.h"
#include "core/endpoint_life.h"
#include "core/operation.h"
#include "core/receive.h"
#include "core/service.h"
#include "core/stats.h"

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
		else if (error != -FI_ENODEV)
			return error;
	}
	return count ? 0 : -FI_ENODEV;
}

int weft_domain_init(struct weft_domain *domain)
{
	int error;

	weft_lock_init(&domain->lock);
	weft_list_init(&domain->busy_peers);
	weft_list_init(&domain->fired_triggers);
	weft_list_init(&domain->endpoints);
	weft_list_init(&domain->grants);
	weft_list_init(&domain->mappings);
	weft_hash_init(&domain->regions);
	weft_pool_init(&domain->operations, sizeof(struct weft_operation));
	weft_pool_init(&domain->receives, sizeof(struct weft_receive));
	domain->fork_generation = weft_fork_generation();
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
	pthread_mutex_lock(&domains_mutex);
	weft_list_unlink(&domain->entry);
	pthread_mutex_unlock(&domains_mutex);
	weft_service_stop(domain);
	close_devices(domain);
	weft_hash_destroy(&domain->regions);
	weft_pool_destroy(&domain->operations);
	weft_pool_destroy(&domain->receives);
}

void weft_domains_stop(void)
{
	struct weft_endpoint *endpoint;
	struct weft_domain *domain;

	/* In a forked child, the mutex may belong to a thread that is not there. */
	if (pthread_mutex_trylock(&domains_mutex))
		return;
	weft_list_for_each(domain, &domains, entry) {
		/* A signal handler may call exit while its thread is inside the provider. */
		if (weft_domain_is_inherited(domain) ||
		    !weft_lock_comes_free(&domain->lock, weft_now() + WEFT_SECOND))
			continue;
		weft_lock_enter_as_guest(&domain->lock);
		weft_list_for_each(endpoint, &domain->endpoints, entry) {
			weft_endpoint_linger(endpoint);
			weft_stats_print(endpoint);
		}
		weft_lock_leave(&domain->lock, NULL);
		weft_service_stop(domain);
	}
	pthread_mutex_unlock(&domains_mutex);
}
