/* Posts that carry FI_TRIGGER. Both calls need the lock, and take what they are given. */
#ifndef WEFT_API_DEFER_H
#define WEFT_API_DEFER_H

#include "api/context.h"
#include "core/runtime/trigger.h"

int weft_defer_operation(struct weft_operation *operation);
int weft_defer_receive(struct weft_context *context, struct weft_receive *receive);

#endif
