/* A caller that never reads the completions of its injected writes. */
#include "../harness/harness.h"

/* Were each entry kept, these would take several times the bound. */
#define WRITES 1000000
#define BOUND (16 * MIB)
/* Refusals in a row that count as final. */
#define PATIENCE 1500

/* The provider may refuse further posts, or keep the entries in less room. */
JOB(unread, completions_take_bounded_memory_and_none_is_lost, .ranks = 1, .weft_only = true,
    .node.caps = FI_RMA | FI_FENCE)
{
	uint64_t *word = memset(node_buffer(node, 8), 0, 8), posted = 0;
	struct window to = node_register(node, word, 8, REMOTE_ACCESS)->window;
	size_t before = usage_resident();

	for (unsigned refusals = 0; posted < WRITES && refusals < PATIENCE;) {
		ssize_t result = post_write(node, node->peer, &(uint64_t){ posted + 1 }, 8, to,
					    FI_INJECT | FI_FENCE, NULL);

		CHECK(!result || result == -FI_EAGAIN);
		posted += !result;
		refusals = result ? job_relax(refusals) : 0;
	}
	CHECK(posted > 0);
	CHECK(SANITIZED || usage_resident() < before + BOUND);
	for (uint64_t read = 0; read < posted; read++)
		CHECK_EQ(node_event(node).entry.flags, FI_RMA | FI_WRITE);
	node_settle(node);
	CHECK_EQ(node->events_added, node->events_taken);
	CHECK_EQ(*word, posted);
}
