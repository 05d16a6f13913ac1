/* A caller that never reads the completions of its injected writes. */
#include "../harness/harness.h"

#define WRITES 400000

JOB(unread, completions_without_a_context_take_no_memory, .ranks = 1, .weft_only = true,
    .node.caps = FI_RMA | FI_FENCE)
{
	uint64_t *word = memset(node_buffer(node, 8), 0, 8);
	struct window to = node_register(node, word, 8, REMOTE_ACCESS)->window;
	size_t before = usage_resident(), read = 0;
	struct request request = { 0 };

	for (uint64_t value = 1; value <= WRITES; value++) {
		ssize_t result;

		QUIETLY_UNTIL((result = post_write(node, node->peer, &value, 8, to,
						   FI_INJECT | FI_FENCE, NULL)) != -FI_EAGAIN);
		CALL(result);
	}
	CHECK(SANITIZED || usage_resident() < before + 2 * MIB);
	CALL(post_read(node, node->peer, &before, 8, to, 0, &request));
	for (; read < WRITES; read++)
		CHECK_EQ(node_event(node).entry.flags, FI_RMA | FI_WRITE);
	AWAIT(node, &request);
	node_settle(node);
	CHECK_EQ(node->events_added, node->events_taken);
	CHECK_EQ(*word, WRITES);
}
