/* The TCP transport's table, and the opening and closing of its devices. */
#include "base/fork.h"
#include "base/log.h"
#include "tcp/dial.h"
#include "tcp/events.h"
#include "tcp/link.h"
#include "tcp/listener.h"
#include "tcp/progress.h"
#include "tcp/send.h"
#include "tcp/settings.h"

#include <stdlib.h>
#include <sys/timerfd.h>

static void close_device(struct weft_device *base)
{
	struct tcp_device *device = tcp_device_of(base);
	int fds[] = { device->spare_fd, device->timer.fd, device->traffic.fd, base->wait_fd };

	for (size_t i = 0; i < weft_array_size(fds); i++)
		weft_fork_close(fds[i]);
	free(device->staging);
	free(device);
}

static int open_descriptors(struct tcp_device *device)
{
	int error;

	device->base.wait_fd = weft_fork_guard(epoll_create1(EPOLL_CLOEXEC));
	device->traffic.fd = weft_fork_guard(epoll_create1(EPOLL_CLOEXEC));
	device->timer.fd =
		weft_fork_guard(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	if (device->base.wait_fd < 0 || device->traffic.fd < 0 || device->timer.fd < 0)
		return -errno;
	tcp_listener_chores(device);
	error = tcp_watch(device, EPOLL_CTL_ADD, &device->traffic, 0);
	return error ? error : tcp_watch(device, EPOLL_CTL_ADD, &device->timer, EPOLLIN);
}

static int open_device(struct weft_device **opened)
{
	struct tcp_device *device = malloc(sizeof(*device));
	int error;

	if (!device)
		return -FI_ENOMEM;
	*device = (struct tcp_device){ .base.transport = &weft_tcp_transport,
				       .traffic.type = TCP_TRAFFIC,
				       .timer.type = TCP_TIMER,
				       .release_time = WEFT_NEVER,
				       .chore_time = WEFT_NEVER,
				       .spare_fd = -1 };
	weft_list_init(&device->busy);
	weft_list_init(&device->due);
	weft_list_init(&device->links);
	weft_list_init(&device->dialling);
	weft_list_init(&device->paused_ports);
	weft_list_init(&device->strangers.callers);
	weft_list_init(&device->challenged.callers);
	error = open_descriptors(device);
	if (error)
		close_device(&device->base);
	else
		*opened = &device->base;
	return error;
}

static void close_link(struct weft_link *link, weft_unused bool orderly)
{
	tcp_link_destroy(tcp_link_of(link));
}

const struct weft_transport weft_tcp_transport = {
	.id = WEFT_TCP,
	.load_settings = tcp_load_settings,
	.open_device = open_device,
	.close_device = close_device,
	.progress = tcp_progress,
	.attend = tcp_attend,
	.arm = tcp_arm,
	.tick = tcp_tick,
	.open_port = tcp_open_port,
	.start_port = tcp_start_port,
	.close_port = tcp_close_port,
	.connect = tcp_connect,
	.flushed = tcp_flushed,
	.part = tcp_part,
	.close_link = close_link,
	.reserve = tcp_reserve,
	.commit = tcp_commit,
	.write = tcp_write,
};
