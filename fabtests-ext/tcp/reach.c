/* The choice of a transport, an interface and a port. */
#include "hosts.h"

#include <stdio.h>

static const char *own_name(struct node *node)
{
	struct address address = address_of(&node->ep->fid);
	static char text[128];

	return fi_av_straddr(node->av, &address, text, &(size_t){ sizeof(text) });
}

static void expect_name(struct node *node, const char *part)
{
	CHECK_THAT(strstr(own_name(node), part), "%s lacks %s", own_name(node), part);
}

JOB(reach, shared_memory_within_a_host_and_tcp_between, NETWORKED, .ranks = 4)
{
	hosts_start(node);
	for (int step = 1; step < job_size; step++)
		EXCHANGE(node, node->peers[job_rank ^ step]);
	workout(node);
	CHECK_EQ(links_by(node, "shm"), 1);
	CHECK_EQ(links_by(node, "tcp"), 2);
}

JOB(reach, ends_with_different_transports_use_the_one_that_they_share, NETWORKED)
{
	setenv("FI_WEFT_TRANSPORTS", job_rank ? " SHM, Tcp" : "tcp", 1);
	node_start(node);
	workout(node);
	CHECK_EQ(links_by(node, "shm"), 0);
	CHECK_EQ(links_by(node, "tcp"), 1);
}

JOB(reach, ends_that_share_no_transport_are_told_so, NETWORKED)
{
	setenv("FI_WEFT_TRANSPORTS", job_rank ? "shm" : "tcp", 1);
	node_start(node);
	expect_refusal(node, node->peer, "FI_WEFT_TRANSPORTS");
}

JOB(reach, calls_that_cross_make_one_link, NETWORKED, .ranks = 4, .launches = 10, .preload = true,
    .setting = "FI_WEFT_TRANSPORTS=tcp")
{
	struct transfer **sends;

	node_start(node);
	sends = node_array(node, job_size, sizeof(*sends));
	QUIET_BARRIER();
	for (int rank = 0; rank < job_size; rank++)
		sends[rank] = start_send(node, node->peers[rank], MEDIUM, job_rank);
	for (int rank = 0; rank < job_size; rank++) {
		RECEIVE(node, node->peers[rank], MEDIUM, rank);
		AWAIT(node, &sends[rank]->request);
	}
	CHECK_EQ(links_by(node, "tcp"), job_size);
}

JOB(reach, over_ipv6_alone, NETWORKED)
{
	hosts_part();
	hosts_dead_end("docker0", "172.17.0.1/16");
	hosts_cable("eth0", "fd01::%d/64");
	node_start(node);
	expect_name(node, "[fd01::");
	workout(node);
}

/* Neither of the first two leads to the peer, and no name gives them away. */
JOB(reach, past_a_bridge_that_both_have_and_a_network_that_is_not_shared, NETWORKED)
{
	hosts_part();
	hosts_dead_end("guests", "172.17.0.1/16");
	hosts_dead_end("storage", "10.2.0.%d/24");
	hosts_cable("eth0", "10.1.0.%d/24");
	node_start(node);
	expect_name(node, "172.17.0.1");
	workout(node);
}

JOB(reach, a_host_with_loopback_alone_is_told_why_not, NETWORKED)
{
	hosts_part();
	node_start(node);
	expect_refusal(node, node->peer, "container");
}

JOB(reach, only_through_the_interface_that_is_set, NETWORKED, .launches = 3)
{
	static const char *const settings[] = { "ETH1", "192.168.0.0/16, 10.2.0.0/24", "ib*,eth1" };

	setenv("FI_WEFT_TCP_INTERFACE", settings[test_launch], 1);
	hosts_part();
	hosts_cable("eth0", "10.1.0.%d/24");
	hosts_cable("eth1", "10.2.0.%d/24");
	node_start(node);
	expect_name(node, "10.2.0.");
	EXCHANGE(node, node->peer);
	shell("ss -Htn | grep -q 10.2.0. && ! ss -Htan | grep -q '10.1.0.\\|\\*:[0-9]'");
}

JOB(reach, only_on_the_ports_that_are_set, NETWORKED, .setting = "FI_WEFT_TCP_PORTS=5000 - 5001")
{
	struct fid_ep *third;

	system_capture_warnings();
	hosts_start(node);
	expect_name(node, ":500");
	EXCHANGE(node, node->peer);
	third = node_open_endpoint(node);
	CHECK_EQ(fi_endpoint(node->domain, node->info, &(struct fid_ep *){ 0 }, NULL),
		 -FI_EADDRINUSE);
	CHECK(system_has_warned("FI_WEFT_TCP_PORTS=5000-5001"));
	CALL(fi_close(&third->fid));
}

JOB(reach, a_bad_setting_is_named, NETWORKED, .ranks = 6)
{
	static char *const settings[] = {
		"FI_WEFT_TCP_PORTS=5100-5000",       "FI_WEFT_TCP_PORTS=70000",
		"FI_WEFT_TCP_INTERFACE=10.0.0.0/33", "FI_WEFT_TCP_INTERFACE=10.0.0",
		"FI_WEFT_TCP_TIMEOUT=soon",          "FI_WEFT_PROVIDER_NAME=verbs",
	};
	struct fi_info *hints, *info;

	system_capture_warnings();
	putenv(settings[job_rank]);
	hints = node_hints(&node->options);
	CHECK_EQ(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &info), -FI_ENODATA);
	CHECK(system_has_warned(settings[job_rank]));
	fi_freeinfo(hints);
}

JOB(reach, an_interface_that_is_not_there_is_named, NETWORKED, .ranks = 1,
    .setting = "FI_WEFT_TCP_INTERFACE=eth7")
{
	system_capture_warnings();
	node_open_domain(node, &(struct node_options){ 0 });
	CHECK_EQ(fi_endpoint(node->domain, node->info, &(struct fid_ep *){ 0 }, NULL),
		 -FI_EADDRNOTAVAIL);
	CHECK(system_has_warned("FI_WEFT_TCP_INTERFACE=eth7"));
}
