/* The steps of patterns that need not be inline. */
#include "traffic.h"

#include <inttypes.h>

void traffic_corrupted(const struct trial *trial, uint64_t serial)
{
	job_fail("WRONG DATA on rank %u, in transfer %" PRIu64 " of %zu bytes", job.rank,
		 serial - trial->serial, trial->size);
}

void traffic_greet(const struct trial *trial)
{
	for (unsigned host = 0; host < 2; host++) {
		if (job.rank < host)
			continue;
		for (unsigned guest = host + 1; guest < job.ranks; guest++) {
			if (job.rank != host && job.rank != guest)
				continue;
			trial->channel->send(trial->channel, host + guest - job.rank,
					     TAG_DECOY + job.rank, trial->spare, 0);
			trial->channel->receive(trial->channel, TAG_DECOY + host + guest - job.rank,
						trial->spare, 0);
			channel_finish_all(trial->channel);
		}
	}
}
