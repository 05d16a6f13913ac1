/* Keeps the epoll set behind `wait_fd`, and the timer in it. */
#include "tcp/events.h"

#include "base/fork.h"

#include <errno.h>
#include <sys/timerfd.h>

int tcp_watch(struct tcp_device *device, int operation, struct tcp_source *source, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = source };

	return epoll_ctl(device->base.wait_fd, operation, source->fd, &event) ? -errno : 0;
}

int tcp_detach(struct tcp_device *device, struct tcp_source *source)
{
	int fd = source->fd;

	if (fd >= 0)
		tcp_watch(device, EPOLL_CTL_DEL, source, 0);
	source->fd = -1;
	return fd;
}

/* A child between vfork and exec shares the descriptor, so closing would not be enough. */
void tcp_close_source(struct tcp_device *device, struct tcp_source *source)
{
	weft_fork_close(tcp_detach(device, source));
}

void tcp_follow_traffic(struct tcp_device *device)
{
	tcp_watch(device, EPOLL_CTL_MOD, &device->traffic, device->armed ? EPOLLIN : 0);
}

void tcp_set_timer(struct tcp_device *device)
{
	uint64_t time = device->release_time < device->chore_time ? device->release_time
								  : device->chore_time;
	struct itimerspec setting = { .it_value = weft_timespec(time == WEFT_NEVER ? 0 : time) };

	timerfd_settime(device->timer.fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

void tcp_schedule_chores(struct tcp_device *device, uint64_t time)
{
	if (time >= device->chore_time)
		return;
	device->chore_time = time;
	tcp_set_timer(device);
}

/* An application that goes on calling keeps pushing the timer ahead, and it never rings. */
void tcp_hold(struct tcp_device *device, uint64_t now, uint64_t longest)
{
	bool is_covered = device->holding || device->release_time > now + WEFT_TCP_HOLD / 2;

	device->holding = true;
	if (is_covered && device->release_time <= now + longest)
		return;
	device->release_time = now + longest;
	tcp_set_timer(device);
}

void tcp_spare_timer(struct tcp_device *device)
{
	if (device->release_time == WEFT_NEVER || !weft_list_empty(&device->due))
		return;
	device->holding = false;
	device->release_time = WEFT_NEVER;
	tcp_set_timer(device);
}
