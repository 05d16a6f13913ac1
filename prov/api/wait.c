/* Checks wait objects, and hands out their descriptors. */
#include "api/wait.h"

#include "base/log.h"

int weft_wait_check(const struct weft_domain *domain, enum fi_wait_obj object, uint64_t flags)
{
	if (domain->inherited)
		return WEFT_INHERITED;
	if (flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	if (object == FI_WAIT_NONE || object == FI_WAIT_UNSPEC || object == FI_WAIT_FD ||
	    object == FI_WAIT_YIELD)
		return 0;
	weft_warn(
		"the wait objects are FI_WAIT_NONE, FI_WAIT_UNSPEC, FI_WAIT_FD and FI_WAIT_YIELD");
	return -FI_ENOSYS;
}

int weft_wait_control(struct weft_waiter *waiter, enum fi_wait_obj object, int command,
		      void *argument)
{
	bool has_fd = object == FI_WAIT_FD || object == FI_WAIT_UNSPEC;
	struct weft_bias *bias;
	int error;

	if (command == FI_GETWAITOBJ) {
		*(enum fi_wait_obj *)argument = has_fd ? FI_WAIT_FD : object;
		return 0;
	}
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	if (!has_fd)
		return -FI_ENODATA;
	if (!weft_domain_enter(waiter->domain, &bias))
		return WEFT_INHERITED;
	error = weft_waiter_open_fd(waiter);
	if (!error)
		*(int *)argument = waiter->fd;
	weft_lock_leave(&waiter->domain->lock, bias);
	return error;
}
