/* The first rank of each host makes its network, and the others enter that. */
#include "hosts.h"

#include "../harness/network.h"

#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_FOUND 127

void shell(const char *format, ...)
{
	char command[1024] = "PATH=$PATH:/usr/sbin:/sbin; ";
	size_t length = strlen(command);
	va_list arguments;
	int status;

	va_start(arguments, format);
	vsnprintf(command + length, sizeof(command) - length, format, arguments);
	va_end(arguments);
	status = system(command); /* NOLINT(cert-env33-c): the tests write every command. */
	if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND)
		job_skip("this test needs iproute2, and a kernel with what it asks for");
	CHECK_THAT(!status, "failed: %s", command + length);
}

int host(void)
{
	return 1 + (job_rank >= job_size / 2);
}

bool leads_host(void)
{
	return job_rank == 0 || job_rank == job_size / 2;
}

void hosts_part(void)
{
	char path[64];
	int network;

	if (leads_host())
		CHECK(network_isolate());
	QUIET_BARRIER();
	if (leads_host())
		return;
	snprintf(path, sizeof(path), "/proc/%d/ns/net", job_pid(host() == 1 ? 0 : job_size / 2));
	network = open(path, O_RDONLY);
	CHECK(network >= 0 && !setns(network, CLONE_NEWNET));
	close(network);
}

static void configure(const char *name, const char *address)
{
	char own[INET6_ADDRSTRLEN + 4];

	snprintf(own, sizeof(own), address, host());
	if (leads_host())
		shell("ip address add %s dev %s %s && ip link set %s up", own, name,
		      strchr(own, ':') ? "nodad" : "", name);
	QUIET_BARRIER();
	/* The kernel takes a moment to notice the carrier. */
	if (leads_host())
		shell("until ip link show %s | grep -q 'state UP'; do sleep 0.02; done", name);
	QUIET_BARRIER();
}

void hosts_cable(const char *name, const char *address)
{
	if (job_rank == 0)
		shell("ip link add %s type veth peer name %s netns %d || exit 127", name, name,
		      job_pid(job_size / 2));
	QUIET_BARRIER();
	configure(name, address);
}

void hosts_dead_end(const char *name, const char *address)
{
	if (leads_host())
		shell("ip link add %s type veth peer name %s-end && ip link set %s-end up", name,
		      name, name);
	configure(name, address);
}

void hosts_start(struct node *node)
{
	hosts_part();
	hosts_cable("eth0", "10.1.0.%d/24");
	node_start(node);
}

void open_at(struct node *node, uint32_t format, const char *ip, const char *service,
	     const char *auth_key)
{
	struct fi_info *hints = node_hints(&node->options);
	struct fi_cq_attr cq = { .format = FI_CQ_FORMAT_TAGGED };

	hints->addr_format = format;
	if (auth_key) {
		hints->ep_attr->auth_key = (uint8_t *)strdup(auth_key);
		hints->ep_attr->auth_key_size = strlen(auth_key);
	}
	CALL(fi_getinfo(NODE_API, ip, service, ip || service ? FI_SOURCE : 0, hints, &node->info));
	fi_freeinfo(hints);
	CALL(fi_fabric(node->info->fabric_attr, &node->fabric, NULL));
	CALL(fi_domain(node->fabric, node->info, &node->domain, NULL));
	CALL(fi_av_open(node->domain, &(struct fi_av_attr){ 0 }, &node->av, NULL));
	CALL(fi_cq_open(node->domain, &cq, &node->cq, NULL));
	node->ep = node_open_endpoint(node);
}

uint64_t links_by(struct node *node, const char *transport)
{
	return node_extension(node)->links(node->ep, transport);
}

void expect_refusal(struct node *node, fi_addr_t peer, const char *words)
{
	struct request *send = &start_send(node, peer, SMALL, 1)->request;

	AWAIT_ERROR(node, send, ANY_ERROR);
	CHECK_THAT(strstr(send->completion.text, words), "\"%s\" does not mention \"%s\"",
		   send->completion.text, words);
}
