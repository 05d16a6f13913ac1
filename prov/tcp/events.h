/* What wakes the service thread: the device's sources and its timer. */
#ifndef WEFT_TCP_EVENTS_H
#define WEFT_TCP_EVENTS_H

#include "tcp/tcp.h"

#include <sys/epoll.h>

/* `operation` is one of epoll_ctl's. Returns 0 or a negative errno. */
int tcp_watch(struct tcp_device *device, int operation, struct tcp_source *source, uint32_t events);
/* Stops watching a source, and returns its descriptor, which the source no longer has. */
int tcp_detach(struct tcp_device *device, struct tcp_source *source);
void tcp_close_source(struct tcp_device *device, struct tcp_source *source);
/* Has `wait_fd` report the links' sockets if the device is armed, and otherwise not. */
void tcp_follow_traffic(struct tcp_device *device);

/* Sets the timer after a change to one of its times. */
void tcp_set_timer(struct tcp_device *device);
void tcp_schedule_chores(struct tcp_device *device, uint64_t time);
/* Makes sure that what is due is done in time, even if the application makes no further call. */
void tcp_hold(struct tcp_device *device, uint64_t now, uint64_t longest);
/* Stops the timer if nothing is due, lest it wake the service thread for nothing. */
void tcp_spare_timer(struct tcp_device *device);

#endif
