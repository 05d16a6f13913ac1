/* What the back ends share: the exchange of addresses, and completions across threads. */
#include "channel.h"

#include <stdlib.h>
#include <string.h>

char *channel_exchange(const void *mine, size_t size, size_t *stride)
{
	size_t *sizes = job_allocate(job.ranks, sizeof(*sizes));
	char *padded, *all;

	job_gather(&size, sizeof(size), sizes);
	*stride = size;
	for (unsigned rank = 0; rank < job.ranks; rank++)
		if (sizes[rank] > *stride)
			*stride = sizes[rank];
	*stride = (*stride + 7) & ~(size_t)7;
	padded = memcpy(job_allocate(1, *stride), mine, size);
	all = job_allocate(job.ranks, *stride);
	job_gather(padded, *stride, all);
	free(padded);
	free(sizes);
	return all;
}

bool channel_collect(struct channel *channel)
{
	bool any = false;

	for (int direction = TRANSMIT; direction <= RECEIVE; direction++) {
		atomic_long *completed = &channel->completed_elsewhere[direction];

		if (!atomic_load_explicit(completed, memory_order_relaxed))
			continue;
		channel->pending[direction] -= atomic_exchange(completed, 0);
		any = true;
	}
	return any;
}
