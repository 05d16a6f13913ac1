/* What fi_getinfo answers, and the addresses that it derives from nodes and services. */
#include "../harness/harness.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#define ALONE .ranks = 1, .bare = true, .weft_only = true

/* Returns 0 if weft is among those who answer. */
static int ask(const char *host, const char *service, uint64_t flags, const struct fi_info *hints)
{
	struct fi_info *all = NULL;
	int result = -FI_ENODATA;

	fi_getinfo(NODE_API, host, service, flags, hints, &all);
	for (struct fi_info *info = all; info; info = info->next)
		if (!strcmp(info->fabric_attr->prov_name, "weft"))
			result = 0;
	fi_freeinfo(all);
	return result;
}

JOB(getinfo, no_hints_give_one_answer_that_can_be_asked_for_again, ALONE)
{
	struct fi_info *first, *second;

	setenv("FI_PROVIDER", "weft", 1);
	CALL(fi_getinfo(fi_version(), NULL, NULL, 0, NULL, &first));
	CHECK(!first->next);
	CHECK(!strcmp(first->fabric_attr->prov_name, "weft"));
	CHECK_EQ(first->mode | first->domain_attr->mr_mode, 0);
	CHECK(first->caps & FI_REMOTE_COMM && !(first->caps & FI_SOURCE_ERR));
	CHECK(first->src_addr && first->src_addrlen <= 32);
	/* Told FI_AV_TABLE, a caller that did not ask for it may take each new peer for index 0. */
	CHECK_EQ(first->domain_attr->av_type, FI_AV_UNSPEC);
	CALL(fi_getinfo(fi_version(), NULL, NULL, 0, first, &second));
	CHECK_EQ(second->caps, first->caps);
	CHECK_EQ(second->tx_attr->caps, first->tx_attr->caps);
	CHECK_EQ(second->rx_attr->msg_order, first->rx_attr->msg_order);
	fi_freeinfo(first);
	fi_freeinfo(second);
}

JOB(getinfo, no_utility_provider_layers_over_it, ALONE)
{
	struct fi_info *all;
	int answers = 0;

	setenv("FI_PROVIDER", "weft,ofi_rxm,ofi_rxd", 1);
	CALL(fi_getinfo(NODE_API, NULL, NULL, 0, NULL, &all));
	for (struct fi_info *info = all; info; info = info->next)
		answers += strstr(info->fabric_attr->prov_name, "weft") != NULL;
	CHECK_EQ(answers, 1);
	fi_freeinfo(all);
}

JOB(getinfo, other_hosts_are_claimed_without_a_device_only_by_name, ALONE,
    .setting = "FI_WEFT_TRANSPORTS=shm")
{
	struct fi_info *hints = fi_allocinfo();

	unsetenv("FI_PROVIDER");
	hints->caps = FI_TAGGED | FI_LOCAL_COMM;
	CALL(ask(NULL, NULL, 0, hints));
	hints->caps |= FI_REMOTE_COMM;
	CHECK_EQ(ask(NULL, NULL, 0, hints), -FI_ENODATA);
	hints->fabric_attr->prov_name = strdup("weft");
	CALL(ask(NULL, NULL, 0, hints));
	fi_freeinfo(hints);
}

JOB(getinfo, modifiers_narrow_only_their_own_kind_of_transfer, ALONE)
{
	struct fi_info *hints = node_hints(&node->options), *info;

	hints->caps = FI_MSG | FI_RMA | FI_WRITE;
	hints->mode = ~0ULL;
	CALL(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &info));
	CHECK_EQ(info->tx_attr->caps, FI_MSG | FI_RMA | FI_SEND | FI_WRITE);
	CHECK_EQ(info->rx_attr->caps, FI_MSG | FI_RMA | FI_RECV);
	CHECK_EQ(info->mode, 0);
	fi_freeinfo(info);
	/* libfabric 2 gave these bits new meanings. */
	for (int bit = 45; bit <= 48; bit++) {
		hints->caps = FI_TAGGED | 1ULL << bit;
		CHECK_EQ(ask(NULL, NULL, 0, hints), -FI_ENODATA);
	}
	fi_freeinfo(hints);
}

JOB(getinfo, only_an_offer_of_the_basic_registration_mode_is_taken_up, ALONE)
{
	static const int modes[][2] = {
		{ FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED,
		  FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED },
		{ FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED | FI_MR_LOCAL,
		  FI_MR_ALLOCATED },
		{ FI_MR_VIRT_ADDR | FI_MR_ENDPOINT, 0 },
		{ ~0, FI_MR_ALLOCATED },
	};
	struct fi_info *hints = node_hints(&node->options), *info;

	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		hints->domain_attr->mr_mode = modes[i][0];
		CALL(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &info));
		CHECK_EQ(info->domain_attr->mr_mode, modes[i][1]);
		fi_freeinfo(info);
	}
	fi_freeinfo(hints);
}

JOB(getinfo, nodes_and_services_become_socket_addresses, ALONE)
{
	static const char *const spellings[][2] = {
		{ "127.0.0.1", "7471" },
		{ NULL, "7471" },
		{ "fi_sockaddr_in://127.0.0.1:7471", NULL },
	};
	struct fi_info *hints = node_hints(&node->options), *info;
	struct sockaddr_in destination;

	hints->addr_format = FI_SOCKADDR;
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		CALL(fi_getinfo(NODE_API, spellings[i][0], spellings[i][1], 0, hints, &info));
		CHECK_EQ(info->addr_format, FI_SOCKADDR_IN);
		CHECK_EQ(info->dest_addrlen, sizeof(destination));
		memcpy(&destination, info->dest_addr, sizeof(destination));
		CHECK_EQ(ntohl(destination.sin_addr.s_addr), INADDR_LOOPBACK);
		CHECK_EQ(ntohs(destination.sin_port), 7471);
		fi_freeinfo(info);
	}
	CHECK_EQ(ask("127.0.0.1", "65536", 0, hints), -FI_ENODATA);
	CHECK_EQ(ask("localhost", "7471", FI_NUMERICHOST, hints), -FI_ENODATA);
	CHECK_EQ(ask("fi_sockaddr_in6://[::1", NULL, FI_NUMERICHOST, hints), -FI_ENODATA);
	CHECK_EQ(ask("fi_sockaddr_in://127.0.0.1:1", "2", FI_NUMERICHOST, hints), -FI_ENODATA);
	fi_freeinfo(hints);
}

/* Rank 0 takes a service, and rank 1 reaches it with no exchange of addresses. */
static void meet_at_a_service(struct node *node, uint32_t format)
{
	struct fi_info *hints = node_hints(&node->options);
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_TAGGED };
	struct fi_av_attr av = { 0 };
	char service[8];

	/* Below the ephemeral ports, and different for jobs that run together. */
	snprintf(service, sizeof(service), "%d", 10000 + job_pid(0) % 20000);
	hints->addr_format = format;
	CALL(fi_getinfo(NODE_API, "127.0.0.1", service, job_rank ? 0 : FI_SOURCE, hints,
			&node->info));
	fi_freeinfo(hints);
	CALL(fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	CALL(fi_domain(node->fabric, node->info, &node->domain, NULL));
	CALL(fi_av_open(node->domain, &av, &node->av, NULL));
	CALL(fi_cq_open(node->domain, &cq, &node->cq, NULL));
	node->ep = node_open_endpoint(node);
	QUIET_BARRIER();
	if (job_rank) {
		CHECK_EQ(fi_av_insert(node->av, node->info->dest_addr, 1, &node->peer, 0, NULL), 1);
		SEND(node, node->peer, LARGE, 1);
	} else {
		RECEIVE(node, FI_ADDR_UNSPEC, LARGE, 1);
	}
	BARRIER(node);
	node_join(node);
	EXCHANGE(node, node->peer);
	BARRIER(node);
	node_close(node);
}

JOB(getinfo, a_service_is_reached_by_its_name, .bare = true, .weft_only = true)
{
	QUIET_BARRIER();
	meet_at_a_service(node, FI_FORMAT_UNSPEC);
}

JOB(getinfo, a_service_is_reached_by_its_socket_address, .bare = true, .weft_only = true)
{
	QUIET_BARRIER();
	meet_at_a_service(node, FI_SOCKADDR_IN);
}

JOB(getinfo, an_open_domain_fixes_the_registration_mode, .ranks = 1, .weft_only = true,
    .node.moving_pages = true)
{
	struct fi_info *hints = node_hints(&node->options), *info;

	hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED;
	hints->domain_attr->domain = node->domain;
	CALL(fi_getinfo(NODE_API, NULL, NULL, 0, hints, &info));
	CHECK(info->domain_attr->domain == node->domain);
	CHECK_EQ(info->domain_attr->mr_mode, 0);
	hints->domain_attr->data_progress = FI_PROGRESS_AUTO;
	CHECK_EQ(ask(NULL, NULL, 0, hints), -FI_ENODATA);
	fi_freeinfo(info);
	fi_freeinfo(hints);
}
