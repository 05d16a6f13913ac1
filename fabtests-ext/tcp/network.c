/* Networks that lose packets or fail, and senders that make no further call. */
#include "hosts.h"

#include <signal.h>
#include <unistd.h>

#define FLOOD (32 * MIB)

/* More than the sockets hold, so that the receiver's window closes. */
static struct request *start_flood(struct node *node, struct window to)
{
	struct request *request = node_array(node, 1, sizeof(*request));

	POST(node, post_write(node, node->peer, node_buffer(node, FLOOD), FLOOD, to, 0, request));
	return request;
}

static struct window flood_window(struct node *node)
{
	return window_of(1, node_register(node, node_buffer(node, FLOOD), FLOOD, REMOTE_ACCESS));
}

/* The cable stays up, so only silence tells. The link is idle, or has data in flight. */
JOB(network, a_dead_host_is_noticed, NETWORKED, SHORT_TIMEOUT, .launches = 2)
{
	struct request *request;
	struct window to;
	double start;

	hosts_start(node);
	to = flood_window(node);
	EXCHANGE(node, node->peer);
	BARRIER(node);
	node_settle(node);
	if (job_rank == 1)
		shell("ip address flush dev eth0");
	BARRIER(node);
	start = job_clock();
	if (job_rank == 0) {
		request = test_launch ? start_flood(node, to)
				      : &start_receive(node, node->peer, SMALL, 1)->request;
		AWAIT_ERROR(node, request, FI_ETIMEDOUT);
		CHECK_PROMPT(start + 2);
	}
}

JOB(network, a_host_that_never_answers_is_given_up, NETWORKED, SHORT_TIMEOUT)
{
	hosts_start(node);
	if (job_rank == 1)
		shell("ip address flush dev eth0");
	BARRIER(node);
	if (job_rank == 0)
		expect_refusal(node, node->peer, "FI_WEFT_TCP_TIMEOUT");
}

/* It stops with a link, or before the handshake. */
JOB(network, a_stopped_peer_outlasts_the_timeout, NETWORKED, SHORT_TIMEOUT, .launches = 2)
{
	struct request *request;
	struct window to;

	hosts_start(node);
	to = flood_window(node);
	if (test_launch)
		EXCHANGE(node, node->peer);
	BARRIER(node);
	if (job_rank == 1)
		return;
	system_stop(1);
	request = start_flood(node, to);
	for (double until = job_clock() + 4; job_clock() < until; job_sleep(0.01))
		node_poll(node);
	CHECK(!request->done);
	system_resume(1);
	AWAIT(node, request);
}

/* Each host diverts the arrivals whose IP identification ends in 5: one packet in sixteen. */
JOB(network, lost_packets_lose_no_data, NETWORKED, .seconds = 90)
{
	hosts_start(node);
	shell("ip link set eth0 mtu 9000 gso_max_segs 1 && "
	      "ip route replace 10.1.0.0/24 dev eth0 rto_min 5ms");
	hosts_dead_end("sink", "10.2.0.%d/24");
	shell("tc qdisc add dev eth0 ingress && tc filter add dev eth0 ingress protocol ip u32 "
	      "match u16 5 0xf at 4 action mirred egress redirect dev sink || exit 127");
	BARRIER(node);
	for (int round = 0; round < 10; round++)
		EXCHANGE(node, node->peer);
	shell("tc -s filter show dev eth0 ingress | grep -q 'Sent [1-9]'");
}

JOB(network, the_end_of_a_burst_leaves_with_no_further_call, NETWORKED)
{
	hosts_start(node);
	EXCHANGE(node, node->peer);
	for (uint64_t count = 1; count < 200; count += count / 2 + 1) {
		struct request request;
		uint64_t got;

		BARRIER(node);
		for (uint64_t index = 0; job_rank == 0 && index < count; index++)
			CALL(fi_tinject(node->ep, &index, sizeof(index), node->peer, 1));
		for (uint64_t index = 0; job_rank == 1 && index < count; index++) {
			COMPLETE(node, &request,
				 post_receive(node, node->peer, &got, sizeof(got), 1, 0, &request));
			CHECK_EQ(got, index);
		}
		QUIET_BARRIER();
	}
}

JOB(network, a_lone_message_has_left_when_its_call_returns, NETWORKED)
{
	uint64_t word = 7;
	struct request request;

	hosts_start(node);
	EXCHANGE(node, node->peer);
	BARRIER(node);
	node_settle(node);
	QUIET_BARRIER();
	if (job_rank == 0) {
		CALL(fi_tinject(node->ep, &word, sizeof(word), node->peer, 1));
		job_kill(0);
	}
	word = 0;
	COMPLETE(node, &request,
		 post_receive(node, FI_ADDR_UNSPEC, &word, sizeof(word), 1, 0, &request));
	CHECK_EQ(word, 7);
}
