/* Picks the back end that a name stands for. */
#include "backend.h"

#include "bare.h"
#include "fabric_open.h"
#include "ucx.h"

#include <stdio.h>
#include <string.h>

#define FABRIC_PREFIX "fi:"

struct channel *backend_open(const char *backend, const struct channel_needs *needs,
			     char refusal[JOB_TEXT_SIZE])
{
	memset(refusal, 0, JOB_TEXT_SIZE);
	if (!strncmp(backend, FABRIC_PREFIX, strlen(FABRIC_PREFIX)))
		return fabric_open(backend + strlen(FABRIC_PREFIX), needs, refusal);
	if (!strcmp(backend, BARE_BACKEND))
		return bare_open(needs, refusal);
	if (strcmp(backend, "ucx") != 0)
		return fabric_open(backend, needs, refusal);
#ifdef WEFT_HAVE_UCX
	return ucx_open(needs, refusal);
#else
	snprintf(refusal, JOB_TEXT_SIZE, "weft-bench was built without UCX");
	return NULL;
#endif
}
