/*
 * Connections that carry nothing, and break when a rank dies. To the tcp provider a dead peer looks
 * like a busy one. A rank only listens: the kernel completes the connections, keeps them in its
 * backlog, and resets them when the process ends.
 */
#include "fabric/lifeline.h"

#include "fabric/fabric.h"

#include <netinet/tcp.h>
#include <rdma/fi_cm.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CONNECT_SECONDS 2

/* A host that fails resets nothing; it is given up after tcp_keepalive_probes at this interval. */
#define PROBE_SECONDS 5

static uint32_t longest_backlog(void)
{
	FILE *file = fopen("/proc/sys/net/core/somaxconn", "re");
	char text[16] = "";

	if (file && !fgets(text, sizeof(text), file))
		text[0] = '\0';
	if (file)
		fclose(file);
	return strtoul(text, NULL, 10);
}

static bool has_ip_address(void)
{
	uint32_t format = gexi_fabric.info->addr_format;

	return format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6;
}

struct gexi_lifeline gexi_lifeline_listen(void)
{
	struct gexi_lifeline lifeline = { 0 }, none = { 0 };
	struct sockaddr *address = (struct sockaddr *)&lifeline.address;
	socklen_t length = sizeof(lifeline.address);
	int listener;

	if (!gexi_fabric.endpoint || gexi_fabric.weft || !has_ip_address() ||
	    fi_getname(&gexi_fabric.endpoint->fid, address, &(size_t){ length }))
		return none;
	/* Both families have the port at the same place. */
	lifeline.address.sin6_port = 0;
	lifeline.capacity = longest_backlog();
	listener = socket(lifeline.address.sin6_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0)
		return none;
	if (bind(listener, address, length) || listen(listener, lifeline.capacity) ||
	    getsockname(listener, address, &length)) {
		close(listener);
		return none;
	}
	return lifeline;
}

static int set_option(int line, int level, int name, int value)
{
	return setsockopt(line, level, name, &value, sizeof(value));
}

int gexi_lifeline_connect(const struct gexi_lifeline *lifeline)
{
	const struct timeval patience = { .tv_sec = CONNECT_SECONDS };
	int family = lifeline->address.sin6_family;
	int line = family ? socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;

	if (line < 0)
		return -1;
	if (setsockopt(line, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    set_option(line, SOL_SOCKET, SO_KEEPALIVE, 1) ||
	    set_option(line, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_SECONDS) ||
	    set_option(line, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS) ||
	    connect(line, (const struct sockaddr *)&lifeline->address, sizeof(lifeline->address))) {
		close(line);
		return -1;
	}
	return line;
}
