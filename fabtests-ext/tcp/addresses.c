/* Socket addresses, services and the name `tcp`. */
#include "hosts.h"

#include <stdio.h>

#define BOTH_FAMILIES .launches = 2

/* What is left of an address that has travelled as text. */
static struct address ip_and_port(struct address address)
{
	struct sockaddr_in6 *ipv6 = (void *)&address;
	struct sockaddr_in *ipv4 = (void *)&address;

	if (ipv4->sin_family == AF_INET)
		memset(ipv4->sin_zero, 0, sizeof(ipv4->sin_zero));
	else
		ipv6->sin6_flowinfo = ipv6->sin6_scope_id = 0;
	return address;
}

static void join_by_ip_and_port(struct node *node)
{
	struct address mine = ip_and_port(address_of(&node->ep->fid));
	struct address *all = node_array(node, job_size, sizeof(*all));

	CHECK(((struct sockaddr_in *)(void *)&mine)->sin_port);
	node_gather(&mine, sizeof(mine), all);
	for (int rank = 0; rank < job_size; rank++)
		node->peers[rank] = node_insert(node, &all[rank]);
	node->peer = node->peers[(job_rank + 1) % job_size];
}

static void exchange_with_all(struct node *node)
{
	for (int step = 1; step < job_size; step++)
		EXCHANGE(node, node->peers[job_rank ^ step]);
}

JOB(addresses, ip_and_port_are_enough_on_loopback, NETWORKED, .ranks = 4, .launches = 4)
{
	setenv("FI_WEFT_TRANSPORTS", test_launch / 2 ? "tcp" : "shm", 1);
	open_at(node, test_launch % 2 ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN,
		test_launch % 2 ? "::1" : "127.0.0.1", "0", NULL);
	join_by_ip_and_port(node);
	exchange_with_all(node);
}

/* Both hosts have one kernel, and use the same ports. */
JOB(addresses, ip_and_port_are_enough_between_hosts, NETWORKED, .ranks = 4, BOTH_FAMILIES)
{
	char ip[INET6_ADDRSTRLEN];

	hosts_part();
	hosts_cable("eth0", test_launch ? "fd01::%d/64" : "10.1.0.%d/24");
	snprintf(ip, sizeof(ip), test_launch ? "fd01::%d" : "10.1.0.%d", host());
	open_at(node, FI_SOCKADDR, ip, job_rank % 2 ? "7471" : "7472", NULL);
	CHECK_EQ(node->info->addr_format, test_launch ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN);
	join_by_ip_and_port(node);
	exchange_with_all(node);
	CHECK_EQ(links_by(node, "shm"), 1);
}

JOB(addresses, one_that_is_not_bound_stays_private_but_can_be_answered, NETWORKED, BOTH_FAMILIES)
{
	hosts_part();
	hosts_cable("eth0", test_launch ? "fd01::%d/64" : "10.1.0.%d/24");
	open_at(node, test_launch ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN, NULL,
		job_rank ? NULL : "7471", NULL);
	join_by_ip_and_port(node);
	if (job_rank == 0)
		expect_refusal(node, node->peer, "token");
	BARRIER(node);
	if (job_rank == 0)
		RECEIVE(node, FI_ADDR_UNSPEC, SMALL, 2);
	else
		SEND(node, node->peer, SMALL, 2);
	EXCHANGE(node, node->peer);
}

JOB(addresses, a_service_may_start_late_and_start_again, NETWORKED)
{
	struct node_options options = node->options;
	fi_addr_t server;

	hosts_part();
	hosts_cable("eth0", "10.1.0.%d/24");
	if (job_rank == 1)
		open_at(node, FI_FORMAT_UNSPEC, NULL, NULL, NULL);
	for (int life = 0; life < 2; life++) {
		QUIET_BARRIER();
		if (job_rank == 1) {
			if (life)
				QUIET_BARRIER();
			CHECK_EQ(fi_av_insertsvc(node->av, "10.1.0.1", "7471", &server, 0, NULL),
				 1);
			SEND(node, server, LARGE, life);
			continue;
		}
		job_sleep(0.2);
		*node = (struct node){ .options = options };
		open_at(node, FI_FORMAT_UNSPEC, "10.1.0.1", "7471", NULL);
		if (life)
			QUIET_BARRIER();
		RECEIVE(node, FI_ADDR_UNSPEC, LARGE, life);
		node_close(node);
	}
}

JOB(addresses, under_the_name_tcp_a_domain_is_an_interface, NETWORKED,
    .setting = "FI_WEFT_PROVIDER_NAME=tcp")
{
	struct fi_info *hints, *info;

	setenv("FI_PROVIDER", "tcp", 1);
	hosts_part();
	hosts_cable("eth0", "10.1.0.%d/24");
	open_at(node, FI_FORMAT_UNSPEC, NULL, NULL, NULL);
	CHECK(!strcmp(node->info->fabric_attr->prov_name, "tcp"));
	CHECK(!strcmp(node->info->domain_attr->name, "eth0"));
	CHECK(!strcmp(node->info->next->domain_attr->name, "lo"));
	join_by_ip_and_port(node);
	workout(node);

	hints = node_hints(&node->options);
	hints->ep_attr->protocol = FI_PROTO_SOCK_TCP;
	hints->domain_attr->name = strdup("lo");
	CALL(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &info));
	CHECK(info->ep_attr->protocol == FI_PROTO_SOCK_TCP && !info->next);
	fi_freeinfo(info);
	fi_freeinfo(hints);
}
