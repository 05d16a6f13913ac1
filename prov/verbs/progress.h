/* Drives a domain's links: completions, events, timeouts and the end of each link. */
#ifndef WEFT_VERBS_PROGRESS_H
#define WEFT_VERBS_PROGRESS_H

#include "verbs/link.h"

unsigned weft_verbs_progress(struct weft_device *device, bool background);
void weft_verbs_attend(struct weft_device *device);
void weft_verbs_arm(struct weft_device *device, unsigned flags);
void weft_verbs_tick(struct weft_device *device);

bool weft_verbs_part(struct weft_link *base, bool orderly);
void weft_verbs_close_link(struct weft_link *base, bool orderly);

#endif
