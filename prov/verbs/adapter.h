/* An open RDMA device, which all domains of a process share, and with it the pin cache. */
#ifndef WEFT_VERBS_ADAPTER_H
#define WEFT_VERBS_ADAPTER_H

#include "verbs/pin.h"

/* The context of a queue: one bit for each IBV_EVENT_* that it has had. Any domain may set one. */
typedef _Atomic uint32_t verbs_events;

#define VERBS_EVENT(type) (1U << (type))

struct verbs_adapter {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr limits;
	/*
	 * Soft-RoCE takes the highest retry count to mean for ever. A lower one will not do: it
	 * counts retries that made headway too, so that mild loss would end a long write.
	 */
	bool is_soft_roce;
	struct verbs_pin_cache pins;
	pthread_mutex_t event_order;
	verbs_events events;
	_Atomic uint64_t down_since[UINT8_MAX + 1]; /* by port; 0 while the port is up */
	unsigned users;
	unsigned generation;
	struct weft_list entry;
};

int weft_verbs_acquire_adapter(const char *name, struct verbs_adapter **adapter);
void weft_verbs_release_adapter(struct verbs_adapter *adapter);

/* Records the events that wait on `context->async_fd`. */
void weft_verbs_collect_events(struct verbs_adapter *adapter);

static inline const char *weft_verbs_adapter_name(const struct verbs_adapter *adapter)
{
	return ibv_get_device_name(adapter->context->device);
}

/* It has failed or been removed, and reports nothing more. */
static inline bool weft_verbs_adapter_is_lost(const struct verbs_adapter *adapter)
{
	return adapter->events & VERBS_EVENT(IBV_EVENT_DEVICE_FATAL);
}

int weft_verbs_set_nonblocking(int fd);

#endif
