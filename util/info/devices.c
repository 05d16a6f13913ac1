/* The RDMA devices of this host and the state of their ports. */
#include "info.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WEFT_HAVE_VERBS
#include <infiniband/verbs.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>

static void report_port(struct ibv_device *device, unsigned number,
			const struct ibv_port_attr *port)
{
	char name[IBV_SYSFS_NAME_MAX + 16], path[IBV_SYSFS_PATH_MAX + 32];
	const char *node;

	snprintf(name, sizeof(name), "%s port %u", ibv_get_device_name(device), number);
	snprintf(path, sizeof(path), "%s/device/numa_node", device->ibdev_path);
	node = info_read_line(path);
	info_fact(name, "%s, %s, MTU %d, NUMA node %s", ibv_port_state_str(port->state),
		  port->link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet" : "InfiniBand",
		  128 << port->active_mtu, node[0] && node[0] != '-' ? node : "unknown");
}

static unsigned visit_device(struct ibv_device *device, bool report)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_device_attr attributes = { 0 };
	struct ibv_port_attr port;
	unsigned active = 0;

	if (!context) {
		if (report)
			info_advice("%s cannot be opened (%s). Give this user access to "
				    "/dev/infiniband/%s.",
				    ibv_get_device_name(device), strerror(errno), device->dev_name);
		return 0;
	}
	ibv_query_device(context, &attributes);
	for (unsigned number = 1; number <= attributes.phys_port_cnt; number++) {
		if (ibv_query_port(context, number, &port))
			continue;
		active += port.state == IBV_PORT_ACTIVE;
		if (report)
			report_port(device, number, &port);
	}
	ibv_close_device(context);
	return active;
}

/* Returns the number of active ports. */
static unsigned visit_devices(bool report, int *count)
{
	struct ibv_device **devices = ibv_get_device_list(count);
	unsigned active = 0;

	if (!devices) {
		*count = 0;
		return 0;
	}
	for (int i = 0; i < *count; i++)
		active += visit_device(devices[i], report);
	ibv_free_device_list(devices);
	return active;
}

unsigned count_active_ports(void)
{
	int count;

	return visit_devices(false, &count);
}

void report_devices(void)
{
	unsigned active;
	int count;

	info_section("RDMA devices");
	active = visit_devices(true, &count);
	if (!count)
		info_fact("none", "weft reaches other hosts by TCP");
	if (!count && !access("/sys/class/infiniband_verbs/uverbs0", F_OK))
		info_advice("The kernel has a device that libibverbs has no driver for. Install "
			    "ibverbs-providers.");
	if (count && !active)
		info_advice(
			"No port is active, so only TCP reaches other hosts. Check the cable, the "
			"interface ('rdma link') and, on InfiniBand, the subnet manager.");
	if (active && access("/dev/infiniband/rdma_cm", R_OK | W_OK))
		info_advice("/dev/infiniband/rdma_cm cannot be opened (%s), so only TCP reaches "
			    "other hosts. Run 'modprobe rdma_ucm'.",
			    strerror(errno));
}

/* Binding to an IP address tells its device. */
static bool report_device_at(const char *ip)
{
	const struct addrinfo numeric = { .ai_flags = AI_NUMERICHOST };
	struct addrinfo *address;
	struct rdma_cm_id *id;
	bool found = false;

	if (!count_active_ports() || getaddrinfo(ip, NULL, &numeric, &address))
		return false;
	if (!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP)) {
		found = !rdma_bind_addr(id, address->ai_addr) && id->verbs;
		if (found)
			info_fact("device in use", "%s port %u, at %s",
				  ibv_get_device_name(id->verbs->device), id->port_num, ip);
		rdma_destroy_id(id);
	}
	freeaddrinfo(address);
	return found;
}

void report_chosen_device(const char *address)
{
	const char *port = strrchr(address, ':');
	char ip[INET6_ADDRSTRLEN];

	if (port && port[1] != '0' &&
	    (sscanf(address, "fi_sockaddr_in://%45[^:]", ip) == 1 ||
	     sscanf(address, "fi_sockaddr_in6://[%45[^]]", ip) == 1) &&
	    allows_transport("verbs") && report_device_at(ip))
		return;
	info_fact("device in use", "none");
	if (getenv("FI_WEFT_VERBS_DEVICE"))
		info_advice(
			"Only TCP reaches other hosts: FI_WEFT_VERBS_DEVICE names no active port "
			"with an IP address. Choose one from the list above, or unset it.");
	else if (count_active_ports())
		info_advice("Only TCP reaches other hosts. Give an active port's interface an IP "
			    "address (IPoIB on InfiniBand), and check the settings below.");
}

#else

unsigned count_active_ports(void)
{
	return 0;
}

void report_devices(void)
{
	info_section("RDMA devices");
	info_fact("not looked for", "weft was built without verbs, and reaches other hosts by TCP");
	if (!access("/sys/class/infiniband_verbs/uverbs0", F_OK))
		info_advice("This host has a device. Install libibverbs-dev and librdmacm-dev, and "
			    "build weft again.");
}

void report_chosen_device(const char *address)
{
	(void)address;
}

#endif
