/* Hints that cannot be met, arguments that are wrong, and posts that are turned away. */
#include "../harness/harness.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define EVERYTHING (FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV)

static const char *spoil_hint(struct fi_info *hints, int which)
{
	switch (which) {
	case 0:
		hints->ep_attr->type = FI_EP_DGRAM;
		return "type";
	case 1:
		hints->caps |= FI_MULTICAST;
		return "FI_MULTICAST";
	case 2:
		hints->tx_attr->inject_size = 1 << 30;
		return "inject_size";
	case 3:
		hints->tx_attr->iov_limit = 1 << 20;
		return "iov_limit";
	case 4:
		hints->domain_attr->cq_data_size = 64;
		return "cq_data_size";
	case 5:
		hints->addr_format = FI_ADDR_PSMX2;
		return "addr_format";
	default:
		return NULL;
	}
}

JOB(bad_input, unmet_hint_is_named_in_the_log, .ranks = 1, .bare = true, .weft_only = true,
    .setting = "FI_LOG_LEVEL=info")
{
	static char text[256 * 1024];
	int log = memfd_create("log", 0), saved = dup(STDERR_FILENO);

	for (int which = 0;; which++) {
		struct fi_info *hints = node_hints(&node->options), *info = NULL;
		const char *name = spoil_hint(hints, which);
		off_t start = lseek(log, 0, SEEK_CUR);
		ssize_t length;
		int result;

		CHECK(dup2(log, STDERR_FILENO) >= 0);
		result = fi_getinfo(NODE_API, NULL, NULL, 0, hints, &info);
		fi_freeinfo(hints);
		fi_freeinfo(info);
		if (!name)
			break;
		dup2(saved, STDERR_FILENO);
		CHECK_THAT(result == -FI_ENODATA, "a bad %s gave %d", name, result);
		length = pread(log, text, sizeof(text) - 1, start);
		CHECK(length > 0);
		text[length] = '\0';
		CHECK_THAT(strstr(text, ":weft:") && strstr(strstr(text, ":weft:"), name),
			   "the log does not name %s", name);
	}
}

#define REFUSED(call)                                                                              \
	do {                                                                                       \
		ssize_t refusal;                                                                   \
		TRY_POST(node, refusal, call);                                                     \
		CHECK_THAT(refusal < 0, "%s was accepted", #call);                                 \
	} while (0)

JOB(bad_input, wrong_arguments_are_refused, .ranks = 1, .node.caps = EVERYTHING, .weft_only = true)
{
	size_t too_long = node->info->tx_attr->inject_size + 1;
	size_t too_many = node->info->tx_attr->iov_limit + 1;
	uint8_t *bytes = node_buffer(node, MEDIUM);
	struct window to = node_register(node, bytes, MEDIUM, REMOTE_ACCESS)->window;
	struct iovec *vector = node_array(node, too_many, sizeof(*vector));
	struct fi_rma_iov *remote = node_array(node, too_many, sizeof(*remote));
	struct request request = { 0 };
	struct fi_msg_rma message = { vector, NULL, 1, node->peer, remote, 1, &request, 0 };
	struct fid_ep *ep = node->ep;
	fi_addr_t peer = node->peer;

	REFUSED(fi_inject(ep, bytes, too_long, peer));
	REFUSED(fi_tinject(ep, bytes, too_long, peer, 1));
	REFUSED(fi_tinjectdata(ep, bytes, too_long, 0, peer, 1));
	REFUSED(post_tagged(node, peer, bytes, too_long, 1, FI_INJECT, &request));
	REFUSED(fi_inject_write(ep, bytes, too_long, peer, to.address, to.key));
	REFUSED(fi_inject_atomic(ep, bytes, too_long, peer, to.address, to.key, FI_UINT8, FI_SUM));
	REFUSED(fi_sendv(ep, vector, NULL, too_many, peer, &request));
	REFUSED(fi_trecvv(ep, vector, NULL, too_many, peer, 1, 0, &request));
	REFUSED(fi_readv(ep, vector, NULL, too_many, peer, to.address, to.key, &request));
	vector[0] = (struct iovec){ bytes, 8 };
	remote[0] = (struct fi_rma_iov){ to.address, 8, to.key };
	message.rma_iov_count = too_many;
	REFUSED(fi_writemsg(ep, &message, 0));
	for (fi_addr_t nobody = 1; nobody; nobody = nobody < 1ULL << 40 ? nobody << 20 : 0) {
		REFUSED(fi_tsend(ep, bytes, 8, NULL, nobody, 1, &request));
		REFUSED(fi_inject(ep, bytes, 8, nobody));
		REFUSED(fi_write(ep, bytes, 8, NULL, nobody, to.address, to.key, &request));
		REFUSED(fi_trecv(ep, bytes, 8, NULL, nobody, 1, 0, &request));
	}
	REFUSED(fi_tsend(ep, bytes, 8, NULL, FI_ADDR_NOTAVAIL, 1, &request));
	REFUSED(post_receive(node, peer, bytes, 8, 1, FI_CLAIM, &request));
	node_settle(node);
	CHECK(!request.done && !node->events_added);
	EXCHANGE(node, peer);
}

JOB(bad_input, calls_out_of_order_are_refused, .ranks = 1, .node.caps = EVERYTHING,
    .weft_only = true)
{
	struct region *region = node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS);
	struct fid_ep *ep;
	size_t length = 0;

	CHECK_EQ(fi_getname(&node->ep->fid, NULL, &length), -FI_ETOOSMALL);
	CHECK(length > 0 && length <= 64);
	CALL(fi_endpoint(node->domain, node->info, &ep, NULL));
	CHECK(fi_enable(ep) < 0);
	CHECK_EQ(fi_send(ep, region->bytes, 8, NULL, node->peer, NULL), -FI_EOPBADSTATE);
	CALL(fi_close(&ep->fid));
	CHECK_EQ(fi_close(&node->cq->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&node->av->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&node->domain->fid), -FI_EBUSY);
	CHECK_EQ(fi_close(&node->fabric->fid), -FI_EBUSY);
	EXCHANGE(node, node->peer);
}

JOB(bad_input, garbage_is_no_address, .ranks = 1, .weft_only = true)
{
	struct address garbage;
	fi_addr_t inserted = 0;

	for (int seed = 0; seed < 100; seed++) {
		FILL(&garbage, sizeof(garbage), seed);
		CHECK(fi_av_insert(node->av, &garbage, 1, &inserted, 0, NULL) <= 0);
		CHECK_EQ(inserted, FI_ADDR_NOTAVAIL);
	}
	EXCHANGE(node, node->peer);
}

/* A refused post offers data that would stand out at the target. */
JOB(bad_input, a_post_turned_away_has_no_effect, .node.caps = EVERYTHING, .node.counters = true,
    .node.selective = true, .paths = PATH_HEAP | PATH_MEMFD)
{
	uint64_t *sum = memset(node_buffer(node, 8), 0, 8), *accepted = job_shared();
	struct window to = window_of(1, node_register(node, sum, 8, REMOTE_ACCESS));
	uint64_t sends = 0, adds = 0, refusals = 0, one = 1, got;
	struct request request;

	EXCHANGE(node, node->peer);
	for (int class = 0; class < COUNTER_REMOTE_READ; class ++)
		CALL(fi_cntr_set(node->counters[class], 0));
	QUIET_BARRIER();
	while (job_rank == 0 && refusals < 100 && sends < job_scaled(50000)) {
		ssize_t sent = fi_tinject(node->ep, &sends, 8, node->peer, 1);
		ssize_t added = fi_inject_atomic(node->ep, &one, 1, node->peer, to.address, to.key,
						 FI_UINT64, FI_SUM);

		CHECK((!sent || sent == -FI_EAGAIN) && (!added || added == -FI_EAGAIN));
		sends += !sent;
		adds += !added;
		refusals += sent || added;
		accepted[0] = sends;
		accepted[1] = adds;
	}
	QUIET_BARRIER();
	if (job_rank == 0) {
		POLL_UNTIL(node, fi_cntr_read(node->counters[COUNTER_WRITE]) == adds);
		POST(node, fi_tinject(node->ep, &sends, 8, node->peer, 1));
	}
	for (uint64_t index = 0; job_rank == 1 && index <= accepted[0]; index++) {
		COMPLETE(node, &request,
			 post_receive(node, node->peer, &got, 8, 1, FI_COMPLETION, &request));
		CHECK_EQ(got, index);
	}
	BARRIER(node);
	node_settle(node);
	CHECK_EQ(*sum, job_rank ? accepted[1] : 0);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_SEND]), job_rank ? 0 : sends + 1);
	CHECK_EQ(fi_cntr_read(node->counters[COUNTER_WRITE]), adds);
}
