/* Event queues: a list of events, and an eventfd that is readable while the list is not empty. */
#include "api/eq.h"

#include "api/parent.h"
#include "api/unsupported.h"
#include "base/fork.h"
#include "base/list.h"
#include "base/log.h"
#include "weft/clock.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct event {
	struct weft_list link;
	uint32_t type;
	int error; /* if set, `entry` is a struct fi_eq_entry */
	size_t length;
	char entry[];
};

struct weft_eq {
	struct fid_eq fid;
	struct weft_fabric *fabric;
	_Atomic unsigned users;
	int fd; /* -1 under FI_WAIT_NONE */
	pthread_mutex_t mutex;
	struct weft_list events;
};

static struct weft_eq *eq_of(struct fid *fid)
{
	return weft_container_of(fid, struct weft_eq, fid.fid);
}

static int append(struct weft_eq *eq, uint32_t type, int error, const void *entry, size_t length)
{
	struct event *event = length < SIZE_MAX / 2 ? malloc(sizeof(*event) + length) : NULL;

	if (!event)
		return -FI_ENOMEM;
	*event = (struct event){ .type = type, .error = error, .length = length };
	if (length)
		memcpy(event->entry, entry, length);
	pthread_mutex_lock(&eq->mutex);
	if (eq->fd >= 0 && weft_list_empty(&eq->events))
		weft_event_signal(eq->fd);
	weft_list_append(&eq->events, &event->link);
	pthread_mutex_unlock(&eq->mutex);
	return 0;
}

/* Needs the mutex. */
static struct event *oldest(struct weft_eq *eq)
{
	return weft_list_empty(&eq->events) ? NULL
					    : weft_list_first(&eq->events, struct event, link);
}

/* Needs the mutex. */
static void consume(struct weft_eq *eq, struct event *event, uint64_t flags)
{
	if (flags & FI_PEEK)
		return;
	weft_list_unlink(&event->link);
	free(event);
	if (eq->fd >= 0 && weft_list_empty(&eq->events))
		weft_event_clear(eq->fd);
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *type, void *buffer, size_t length,
		       uint64_t flags)
{
	struct weft_eq *eq = eq_of(&fid->fid);
	struct event *event;
	ssize_t result;

	pthread_mutex_lock(&eq->mutex);
	event = oldest(eq);
	if (!event) {
		result = -FI_EAGAIN;
	} else if (event->error) {
		result = -FI_EAVAIL;
	} else if (length < event->length) {
		result = -FI_ETOOSMALL;
	} else {
		result = (ssize_t)event->length;
		*type = event->type;
		if (result)
			memcpy(buffer, event->entry, result);
		consume(eq, event, flags);
	}
	pthread_mutex_unlock(&eq->mutex);
	return result;
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *failure, uint64_t flags)
{
	struct weft_eq *eq = eq_of(&fid->fid);
	ssize_t result = -FI_EAGAIN;
	struct fi_eq_entry entry;
	struct event *event;

	pthread_mutex_lock(&eq->mutex);
	event = oldest(eq);
	if (event && event->error) {
		memcpy(&entry, event->entry, sizeof(entry));
		failure->fid = entry.fid;
		failure->context = entry.context;
		failure->data = entry.data;
		failure->err = event->error;
		failure->prov_errno = event->error;
		if (!failure->err_data_size)
			failure->err_data = NULL;
		failure->err_data_size = 0;
		consume(eq, event, flags);
		result = sizeof(*failure);
	}
	pthread_mutex_unlock(&eq->mutex);
	return result;
}

static ssize_t eq_write(struct fid_eq *fid, uint32_t type, const void *buffer, size_t length,
			uint64_t flags weft_unused)
{
	int error = append(eq_of(&fid->fid), type, 0, buffer, length);

	return error ? error : (ssize_t)length;
}

static ssize_t eq_sread(struct fid_eq *fid, uint32_t *type, void *buffer, size_t length,
			int timeout, uint64_t flags)
{
	struct pollfd wait = { .fd = eq_of(&fid->fid)->fd, .events = POLLIN };
	uint64_t deadline = weft_deadline(timeout);

	if (wait.fd < 0)
		return -FI_ENOSYS;
	for (;;) {
		ssize_t result = eq_read(fid, type, buffer, length, flags);
		uint64_t now = weft_now();
		struct timespec left = weft_timespec(deadline - now);

		/* A signal ends the wait as a timeout does. */
		if (result != -FI_EAGAIN || now >= deadline ||
		    ppoll(&wait, 1, timeout < 0 ? NULL : &left, NULL) < 0)
			return result;
	}
}

static const char *eq_strerror(struct fid_eq *fid weft_unused, int error,
			       const void *data weft_unused, char *buffer, size_t length)
{
	if (!buffer || !length)
		return fi_strerror(error);
	snprintf(buffer, length, "%s", fi_strerror(error));
	return buffer;
}

static int eq_control(struct fid *fid, int command, void *argument)
{
	struct weft_eq *eq = eq_of(fid);

	switch (command) {
	case FI_GETWAIT:
		if (eq->fd < 0)
			return -FI_ENODATA;
		*(int *)argument = eq->fd;
		return 0;
	case FI_GETWAITOBJ:
		*(enum fi_wait_obj *)argument = eq->fd < 0 ? FI_WAIT_NONE : FI_WAIT_FD;
		return 0;
	default:
		return -FI_ENOSYS;
	}
}

static int eq_close(struct fid *fid)
{
	struct weft_eq *eq = eq_of(fid);
	struct event *event;
	WEFT_NO_CANCELLATION;

	if (eq->fabric->parent.fork_generation != weft_fork_generation())
		return 0;
	if (eq->users)
		return -FI_EBUSY;
	weft_list_for_each_safe(event, &eq->events, link)
		free(event);
	if (eq->fd >= 0)
		close(eq->fd);
	pthread_mutex_destroy(&eq->mutex);
	eq->fabric->users--;
	free(eq);
	return 0;
}

static struct fi_ops eq_fid_ops = WEFT_FID_OPS(eq_close, weft_no_bind, eq_control);

static struct fi_ops_eq eq_ops = {
	.size = sizeof(eq_ops),
	.read = eq_read,
	.readerr = eq_readerr,
	.write = eq_write,
	.sread = eq_sread,
	.strerror = eq_strerror,
};

static int check_attributes(const struct fi_eq_attr *attr)
{
	if (!attr)
		return -FI_EINVAL;
	if (attr->flags & ~(FI_WRITE | FI_AFFINITY))
		return -FI_EBADFLAGS;
	switch (attr->wait_obj) {
	case FI_WAIT_NONE:
	case FI_WAIT_UNSPEC:
	case FI_WAIT_FD:
	case FI_WAIT_YIELD:
		return 0;
	default:
		weft_warn("an event queue can wait only on a file descriptor");
		return -FI_ENOSYS;
	}
}

int weft_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **fid,
		 void *context)
{
	int error = check_attributes(attr);
	struct weft_eq *eq;

	if (error)
		return error;
	eq = calloc(1, sizeof(*eq));
	if (!eq)
		return -FI_ENOMEM;
	eq->fd = -1;
	if (attr->wait_obj != FI_WAIT_NONE) {
		eq->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		if (eq->fd < 0) {
			error = errno;
			weft_warn("cannot open an event queue: %s", weft_errno_text(error));
			free(eq);
			return -error;
		}
	}
	eq->fid.fid = (struct fid){ FI_CLASS_EQ, context, &eq_fid_ops };
	eq->fid.ops = &eq_ops;
	eq->fabric = weft_container_of(fabric, struct weft_fabric, fid);
	eq->fabric->users++;
	pthread_mutex_init(&eq->mutex, NULL);
	weft_list_init(&eq->events);
	*fid = &eq->fid;
	return 0;
}

int weft_eq_trywait(struct fid *fid)
{
	struct weft_eq *eq = eq_of(fid);
	int result;

	if (eq->fd < 0)
		return -FI_EINVAL;
	pthread_mutex_lock(&eq->mutex);
	result = oldest(eq) ? -FI_EAGAIN : 0;
	pthread_mutex_unlock(&eq->mutex);
	return result;
}

void weft_eq_hold(struct fid *fid)
{
	eq_of(fid)->users++;
}

void weft_eq_release(struct fid *fid)
{
	eq_of(fid)->users--;
}

int weft_eq_post(struct fid *fid, uint32_t event, fid_t source, void *context, uint64_t data)
{
	struct fi_eq_entry entry = { source, context, data };

	return append(eq_of(fid), event, 0, &entry, sizeof(entry));
}

int weft_eq_post_error(struct fid *fid, int error, fid_t source, void *context, uint64_t data)
{
	struct fi_eq_entry entry = { source, context, data };

	return append(eq_of(fid), 0, error, &entry, sizeof(entry));
}
