/* A caller that never reads the completions of its injected writes. */
#include "../harness/harness.h"

#define WRITES 80000

JOB(unread, completions_of_injected_writes_stop_nothing, .ranks = 1, .weft_only = true,
    .node.caps = FI_RMA | FI_FENCE)
{
	uint64_t *word = memset(node_buffer(node, 8), 0, 8);
	struct window to = node_register(node, word, 8, REMOTE_ACCESS)->window;

	for (uint64_t value = 1; value <= WRITES; value++) {
		ssize_t result;

		QUIETLY_UNTIL((result = post_write(node, node->peer, &value, 8, to,
						   FI_INJECT | FI_FENCE, NULL)) != -FI_EAGAIN);
		CALL(result);
	}
	POLL_UNTIL(node, node->events_added == WRITES);
	CHECK_EQ(*word, WRITES);
}
