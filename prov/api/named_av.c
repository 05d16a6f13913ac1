/*
 * A named AV is a sealed memfd and an abstract socket that bears the name. Each process that has
 * it open hands both to newcomers, so the name lasts exactly as long as its last user.
 */
#include "api/named_av.h"

#include "base/fork.h"
#include "base/list.h"
#include "base/log.h"
#include "base/system.h"
#include "weft/clock.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define NAME_LIMIT 80
#define ANSWER_SECONDS 10
#define BACKOFF_MILLISECONDS 10

struct descriptors {
	int listener;
	int memory;
};

struct weft_named_av {
	struct weft_list link; /* on `serving` while the thread runs */
	struct weft_shared_addresses *addresses;
	struct descriptors shared;
	int stop;
	pthread_t thread;
	unsigned generation;
};

struct handover {
	struct msghdr header;
	struct iovec iov;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct descriptors))];
};

static pthread_mutex_t serving_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct weft_list serving = { &serving, &serving };

static void handover_init(struct handover *handover)
{
	*handover = (struct handover){
		.header = { .msg_iov = &handover->iov,
			    .msg_iovlen = 1,
			    .msg_control = handover->control,
			    .msg_controllen = sizeof(handover->control) },
		.iov = { &handover->byte, 1 },
	};
}

static bool is_same_user(int connection)
{
	struct ucred peer;
	socklen_t length = sizeof(peer);

	return !getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) &&
	       peer.uid == geteuid();
}

static void hand_over(int connection, const struct descriptors *shared)
{
	struct handover handover;
	struct cmsghdr *rights;

	handover_init(&handover);
	rights = (struct cmsghdr *)handover.control;
	*rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof(*shared)),
				    .cmsg_level = SOL_SOCKET,
				    .cmsg_type = SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), shared, sizeof(*shared));
	sendmsg(connection, &handover.header, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void *serve(void *argument)
{
	struct weft_named_av *av = argument;
	struct pollfd waits[] = { { av->stop, POLLIN, 0 }, { av->shared.listener, POLLIN, 0 } };

	while (poll(waits, weft_array_size(waits), -1) < 0 || !waits[0].revents) {
		int connection = accept4(av->shared.listener, NULL, NULL, SOCK_CLOEXEC);

		if (connection < 0) {
			/* Another process took it, or this one is out of descriptors. */
			poll(waits, 1, BACKOFF_MILLISECONDS);
			continue;
		}
		if (is_same_user(connection))
			hand_over(connection, &av->shared);
		close(connection);
	}
	return NULL;
}

static int take_over(int connection, struct descriptors *shared)
{
	struct handover handover;
	struct descriptors received = { -1, -1 };
	struct cmsghdr *rights;
	ssize_t length;

	if (!is_same_user(connection))
		return -FI_EACCES;
	handover_init(&handover);
	length = TEMP_FAILURE_RETRY(recvmsg(connection, &handover.header, MSG_CMSG_CLOEXEC));
	if (length <= 0)
		return length ? -errno : -FI_ECONNRESET;
	rights = CMSG_FIRSTHDR(&handover.header);
	if (rights && rights->cmsg_type == SCM_RIGHTS)
		memcpy(&received, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
	shared->listener = weft_fork_guard(received.listener);
	shared->memory = weft_fork_guard(received.memory);
	return shared->listener < 0 || shared->memory < 0 ? -FI_EMFILE : 0;
}

static int join(const struct sockaddr_un *name, struct descriptors *shared)
{
	struct timeval patience = { .tv_sec = ANSWER_SECONDS };
	int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int error;

	if (connection < 0)
		return -errno;
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (TEMP_FAILURE_RETRY(connect(connection, (const struct sockaddr *)name, sizeof(*name))))
		error = errno == ECONNREFUSED ? -FI_ENOENT : -errno;
	else
		error = take_over(connection, shared);
	close(connection);
	return error;
}

static int create(const struct sockaddr_un *name, struct descriptors *shared)
{
	shared->memory = weft_fork_guard(
		weft_create_sealed_memory("weft-av", sizeof(struct weft_shared_addresses)));
	if (shared->memory < 0)
		return -errno;
	shared->listener =
		weft_fork_guard(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	if (shared->listener < 0 ||
	    bind(shared->listener, (const struct sockaddr *)name, sizeof(*name)) ||
	    listen(shared->listener, SOMAXCONN))
		return -errno;
	return 0;
}

static void close_descriptors(struct descriptors *shared)
{
	weft_fork_close(shared->listener);
	weft_fork_close(shared->memory);
	*shared = (struct descriptors){ -1, -1 };
}

static int join_or_create(const char *text, bool may_create, struct descriptors *shared)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	uint64_t deadline = weft_now() + ANSWER_SECONDS * WEFT_SECOND;

	snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "weft%d-av/%u/%s", WEFT_WIRE_VERSION,
		 geteuid(), text);
	while (weft_now() < deadline) {
		int error = join(&name, shared);

		if (error == -FI_ENOENT && may_create)
			error = create(&name, shared);
		/* These two come of a race with another creator, or with the last user's close. */
		if (error != -FI_EADDRINUSE && error != -FI_ECONNRESET)
			return error == -FI_EAGAIN ? -FI_ETIMEDOUT : error;
		close_descriptors(shared);
		weft_nap();
	}
	return -FI_ETIMEDOUT;
}

static int map(struct weft_named_av *av)
{
	struct stat status;
	void *memory;

	if (fstat(av->shared.memory, &status) || status.st_size != sizeof(*av->addresses))
		return -FI_EINVAL;
	memory = mmap(NULL, sizeof(*av->addresses), PROT_READ | PROT_WRITE, MAP_SHARED,
		      av->shared.memory, 0);
	if (memory == MAP_FAILED)
		return -errno;
	av->addresses = memory;
	return 0;
}

static int start_serving(struct weft_named_av *av)
{
	int error;

	av->stop = weft_fork_guard(eventfd(0, EFD_CLOEXEC));
	if (av->stop < 0)
		return -errno;
	error = weft_start_thread(&av->thread, serve, av);
	if (error)
		return error;
	pthread_mutex_lock(&serving_mutex);
	weft_list_append(&serving, &av->link);
	pthread_mutex_unlock(&serving_mutex);
	return 0;
}

/* Needs serving_mutex. A forked child has no such thread. */
static void stop_serving(struct weft_named_av *av)
{
	if (!weft_list_empty(&av->link) && av->generation == weft_fork_generation()) {
		eventfd_write(av->stop, 1);
		pthread_join(av->thread, NULL);
	}
	weft_list_remove(&av->link);
}

int weft_named_av_open(const char *name, bool may_create, struct weft_named_av **opened)
{
	struct weft_named_av *av;
	int error;

	if (strlen(name) > NAME_LIMIT) {
		weft_warn("the name of an AV may have %d bytes at most", NAME_LIMIT);
		return -FI_EINVAL;
	}
	av = malloc(sizeof(*av));
	if (!av)
		return -FI_ENOMEM;
	*av = (struct weft_named_av){ .shared = { -1, -1 },
				      .stop = -1,
				      .generation = weft_fork_generation() };
	weft_list_init(&av->link);
	error = join_or_create(name, may_create, &av->shared);
	if (!error)
		error = map(av);
	if (!error)
		error = start_serving(av);
	if (error) {
		weft_warn("cannot open the AV named \"%s\": %s", name, weft_errno_text(-error));
		weft_named_av_close(av);
		return error;
	}
	*opened = av;
	return 0;
}

void weft_named_av_close(struct weft_named_av *av)
{
	pthread_mutex_lock(&serving_mutex);
	stop_serving(av);
	pthread_mutex_unlock(&serving_mutex);
	close_descriptors(&av->shared);
	weft_fork_close(av->stop);
	if (av->addresses)
		munmap(av->addresses, sizeof(*av->addresses));
	free(av);
}

struct weft_shared_addresses *weft_named_av_addresses(const struct weft_named_av *av)
{
	return av->addresses;
}

void weft_named_avs_stop(void)
{
	struct weft_named_av *av;

	pthread_mutex_lock(&serving_mutex);
	weft_list_for_each_safe(av, &serving, link)
		stop_serving(av);
	pthread_mutex_unlock(&serving_mutex);
}
