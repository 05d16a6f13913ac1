/* The calls from which the transport makes its upcalls. */
#ifndef WEFT_TCP_PROGRESS_H
#define WEFT_TCP_PROGRESS_H

#include "tcp/tcp.h"

unsigned tcp_progress(struct weft_device *base, bool background);
void tcp_attend(struct weft_device *base);
void tcp_arm(struct weft_device *base, unsigned flags);
void tcp_tick(struct weft_device *base);

#endif
