/* Turns libfabric's completions into those of requests. */
#ifndef SHIM_OMPI_PROGRESS_H
#define SHIM_OMPI_PROGRESS_H

#include "request.h"

/* Returns the number of completions. A completion's callback may call it again. */
int weft_progress(void);

/* Waits for a request, and releases it. Returns MPI's error code. */
int weft_progress_finish(struct weft_request *request, ompi_status_public_t *status);

#endif
