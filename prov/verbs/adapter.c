/*
 * Opens devices and reads their asynchronous events. The context is not librdmacm's, whose events
 * belong to every library in the process.
 */
#include "verbs/adapter.h"

#include "base/fork.h"
#include "base/log.h"
#include "verbs/settings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define SOFT_ROCE_VENDOR 0xffffff

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct weft_list adapters = { &adapters, &adapters };

int weft_verbs_set_nonblocking(int fd)
{
	return fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) ? -errno : 0;
}

static struct ibv_context *open_context(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	if (!devices)
		return NULL;
	for (struct ibv_device **device = devices; *device && !context; device++) {
		if (!strcmp(ibv_get_device_name(*device), name)) {
			context = ibv_open_device(*device);
			error = errno;
		}
	}
	ibv_free_device_list(devices);
	errno = error;
	return context;
}

static int open_adapter(const char *name, struct verbs_adapter *adapter)
{
	int error;

	adapter->context = open_context(name);
	if (!adapter->context)
		return -errno;
	error = -ibv_query_device(adapter->context, &adapter->limits);
	if (!error)
		error = weft_verbs_set_nonblocking(adapter->context->async_fd);
	if (error)
		goto close;
	adapter->is_soft_roce = adapter->limits.vendor_id == SOFT_ROCE_VENDOR;
	adapter->pd = ibv_alloc_pd(adapter->context);
	if (!adapter->pd) {
		error = -errno;
		goto close;
	}
	error = weft_verbs_pins_init(&adapter->pins, adapter->pd, &adapter->limits);
	if (!error)
		return 0;
	ibv_dealloc_pd(adapter->pd);
close:
	ibv_close_device(adapter->context);
	return error;
}

static int add_adapter(const char *name, struct verbs_adapter **added)
{
	struct verbs_adapter *adapter = calloc(1, sizeof(*adapter));
	int error = adapter ? open_adapter(name, adapter) : -FI_ENOMEM;

	if (error) {
		weft_warn("cannot use the RDMA device %s: %s; check the rights to "
			  "/dev/infiniband/uverbs*, or name another in FI_WEFT_VERBS_DEVICE",
			  name, weft_errno_text(-error));
		free(adapter);
		return error;
	}
	weft_info("using the RDMA device %s, with up to %zu KiB pinned", name,
		  adapter->pins.budget >> 10);
	pthread_mutex_init(&adapter->event_order, NULL);
	adapter->generation = weft_fork_generation();
	weft_list_append(&adapters, &adapter->entry);
	*added = adapter;
	return 0;
}

/* A forked child passes over its parent's adapters. */
static struct verbs_adapter *find_adapter(const char *name)
{
	struct verbs_adapter *adapter;

	weft_list_for_each(adapter, &adapters, entry)
		if (adapter->generation == weft_fork_generation() &&
		    !strcmp(weft_verbs_adapter_name(adapter), name))
			return adapter;
	return NULL;
}

int weft_verbs_acquire_adapter(const char *name, struct verbs_adapter **adapter)
{
	struct verbs_adapter *found;
	int error = 0;

	pthread_mutex_lock(&mutex);
	found = find_adapter(name);
	if (!found)
		error = add_adapter(name, &found);
	if (found) {
		found->users++;
		*adapter = found;
	}
	pthread_mutex_unlock(&mutex);
	return error;
}

void weft_verbs_release_adapter(struct verbs_adapter *adapter)
{
	pthread_mutex_lock(&mutex);
	if (!--adapter->users) {
		weft_list_remove(&adapter->entry);
		weft_verbs_pins_destroy(&adapter->pins);
		ibv_dealloc_pd(adapter->pd);
		ibv_close_device(adapter->context);
		free(adapter);
	}
	pthread_mutex_unlock(&mutex);
}

static void record(struct verbs_adapter *adapter, const struct ibv_async_event *event)
{
	verbs_events *events = NULL;

	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
		events = event->element.qp->qp_context;
		break;
	case IBV_EVENT_SRQ_ERR:
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		events = event->element.srq->srq_context;
		break;
	case IBV_EVENT_CQ_ERR:
		events = event->element.cq->cq_context;
		break;
	case IBV_EVENT_DEVICE_FATAL:
		events = &adapter->events;
		break;
	case IBV_EVENT_PORT_ERR:
		if (!adapter->down_since[(uint8_t)event->element.port_num])
			adapter->down_since[(uint8_t)event->element.port_num] = weft_now();
		break;
	case IBV_EVENT_PORT_ACTIVE:
		adapter->down_since[(uint8_t)event->element.port_num] = 0;
		break;
	default:
		break;
	}
	if (events)
		*events |= VERBS_EVENT(event->event_type);
}

/* A queue cannot be destroyed until its event is acknowledged, so its context is still there. */
void weft_verbs_collect_events(struct verbs_adapter *adapter)
{
	struct ibv_async_event event;

	pthread_mutex_lock(&adapter->event_order);
	while (!ibv_get_async_event(adapter->context, &event)) {
		record(adapter, &event);
		ibv_ack_async_event(&event);
	}
	pthread_mutex_unlock(&adapter->event_order);
}
