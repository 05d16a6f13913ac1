/* Ports, and the connections that arrive at them. */
#ifndef WEFT_SHM_LISTENER_H
#define WEFT_SHM_LISTENER_H

#include "shm/shm.h"

int shm_open_port(struct weft_device *base, struct weft_address *address, struct weft_port **port);
int shm_start_port(struct weft_port *base, const struct weft_address *address);
void shm_close_port(struct weft_port *base);

/* Reads every datagram that has arrived at the port. The spare descriptors have been released. */
void shm_listen(struct shm_port *port);

/* Makes the device's `wait_fd` report `source` when `fd` is readable. 0 or a negative errno. */
int shm_watch(struct shm_device *device, int fd, uint32_t events, void *source);

/* Sets descriptors aside, so that a process that has used up the rest can still accept a link. */
void shm_take_spare_fds(struct shm_device *device);
void shm_release_spare_fds(struct shm_device *device);

#endif
