/* Asks rdma_cm which device lies behind each IP address, and hwloc which device is nearest. */
#include "verbs/interface.h"

#include "base/log.h"
#include "verbs/settings.h"

#include <hwloc.h>
#include <hwloc/openfabrics-verbs.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MOST_CANDIDATES 64

struct candidate {
	struct verbs_interface interface;
	struct ibv_device *device; /* librdmacm's, which outlives the survey */
	struct in6_addr subnet;
	uint64_t merit;
};

struct survey {
	struct candidate candidates[MOST_CANDIDATES];
	size_t count;
};

/* In units of 500 Mb/s. Both fields of the port hold one bit. */
static unsigned port_rate(const struct ibv_port_attr *port)
{
	static const unsigned lanes[] = { 1, 4, 8, 12, 2, 1, 1, 1, 1 };
	static const unsigned lane_rates[] = { 5, 10, 20, 20, 28, 50, 100, 200, 400 };

	return lanes[__builtin_ctz(port->active_width | 0x100)] *
	       lane_rates[__builtin_ctz(port->active_speed | 0x100)];
}

static bool is_listed(const char *list, const char *name)
{
	static const char separators[] = ", \t";

	while (*(list += strspn(list, separators))) {
		size_t length = strcspn(list, separators);

		if (strlen(name) == length && !strncasecmp(name, list, length))
			return true;
		list += length;
	}
	return false;
}

static bool is_allowed(const char *device, unsigned port, const char *network_interface)
{
	const char *list = weft_verbs_settings.device;
	char device_and_port[IBV_SYSFS_NAME_MAX + 16];

	snprintf(device_and_port, sizeof(device_and_port), "%s:%u", device, port);
	return !list || is_listed(list, device) || is_listed(list, device_and_port) ||
	       is_listed(list, network_interface);
}

static bool describe(struct rdma_cm_id *id, const struct ifaddrs *entry,
		     struct candidate *candidate)
{
	struct weft_address address;
	struct weft_address mask;
	struct ibv_device_attr limits;
	struct ibv_port_attr port;
	const char *name;

	if (!weft_address_from_socket(&address, entry->ifa_addr) ||
	    !weft_address_from_socket(&mask, entry->ifa_netmask) ||
	    IN6_IS_ADDR_LINKLOCAL(&address.ip) || rdma_bind_addr(id, entry->ifa_addr) ||
	    !id->verbs || id->verbs->device->transport_type != IBV_TRANSPORT_IB)
		return false;
	name = ibv_get_device_name(id->verbs->device);
	if (!is_allowed(name, id->port_num, entry->ifa_name) ||
	    ibv_query_port(id->verbs, id->port_num, &port) || port.state != IBV_PORT_ACTIVE)
		return false;
	if (ibv_query_device(id->verbs, &limits) || !limits.max_srq) {
		weft_info("the RDMA device %s has no shared receive queues", name);
		return false;
	}

	snprintf(candidate->interface.device, sizeof(candidate->interface.device), "%s", name);
	candidate->interface.ip = address.ip;
	candidate->device = id->verbs->device;
	for (size_t i = 0; i < sizeof(address.ip); i++)
		candidate->subnet.s6_addr[i] = address.ip.s6_addr[i] & mask.ip.s6_addr[i];
	candidate->merit = (uint64_t)port_rate(&port) << 2 |
			   (port.link_layer != IBV_LINK_LAYER_ETHERNET) << 1 |
			   IN6_IS_ADDR_V4MAPPED(&address.ip);
	return true;
}

static void take_survey(struct survey *survey)
{
	struct ifaddrs *entries;

	survey->count = 0;
	/* Without this, libibverbs would load its drivers, and might print warnings. */
	if (access("/dev/infiniband/rdma_cm", R_OK | W_OK) || getifaddrs(&entries))
		return;
	for (struct ifaddrs *entry = entries; entry && survey->count < MOST_CANDIDATES;
	     entry = entry->ifa_next) {
		struct rdma_cm_id *id;

		if (!entry->ifa_addr || !entry->ifa_netmask ||
		    (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP ||
		    rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP))
			continue;
		survey->count += describe(id, entry, &survey->candidates[survey->count]);
		rdma_destroy_id(id);
	}
	freeifaddrs(entries);
}

bool weft_verbs_has_interface(void)
{
	struct survey survey;

	take_survey(&survey);
	if (!survey.count && weft_verbs_settings.device)
		weft_warn("FI_WEFT_VERBS_DEVICE=%s names no active RDMA port with an IP address",
			  weft_verbs_settings.device);
	return survey.count;
}

static void keep_device(struct survey *survey, const char *device)
{
	size_t kept = 0;

	for (size_t i = 0; i < survey->count; i++)
		if (!strcmp(survey->candidates[i].interface.device, device))
			survey->candidates[kept++] = survey->candidates[i];
	survey->count = kept;
}

/*
 * Ranks that chose different networks could not reach each other, so nearness decides only
 * within the best subnet, or among the devices that the user has named.
 */
static void keep_best_network(struct survey *survey)
{
	struct candidate best = survey->candidates[0];
	size_t kept = 0;

	for (size_t i = 1; i < survey->count; i++)
		if (survey->candidates[i].merit > best.merit)
			best = survey->candidates[i];
	for (size_t i = 0; i < survey->count; i++) {
		const struct candidate *candidate = &survey->candidates[i];

		if (weft_verbs_settings.device
			    ? IN6_IS_ADDR_V4MAPPED(&candidate->interface.ip) ==
				      IN6_IS_ADDR_V4MAPPED(&best.interface.ip)
			    : candidate->merit == best.merit &&
				      IN6_ARE_ADDR_EQUAL(&candidate->subnet, &best.subnet))
			survey->candidates[kept++] = *candidate;
	}
	survey->count = kept;
}

/* The first of the candidates that are local to most of this thread's processors. */
static size_t nearest_in(hwloc_topology_t topology, const struct survey *survey)
{
	hwloc_cpuset_t here = hwloc_bitmap_alloc();
	hwloc_cpuset_t local = hwloc_bitmap_alloc();
	size_t nearest = 0;
	int most = 0;

	if (here && local && !hwloc_get_cpubind(topology, here, HWLOC_CPUBIND_THREAD)) {
		for (size_t i = 0; i < survey->count; i++) {
			if (hwloc_ibv_get_device_cpuset(topology, survey->candidates[i].device,
							local) ||
			    hwloc_bitmap_and(local, local, here) ||
			    hwloc_bitmap_weight(local) <= most)
				continue;
			most = hwloc_bitmap_weight(local);
			nearest = i;
		}
	}
	hwloc_bitmap_free(local);
	hwloc_bitmap_free(here);
	return nearest;
}

static size_t find_nearest(const struct survey *survey)
{
	hwloc_topology_t topology;
	size_t nearest = 0;

	if (survey->count == 1 || hwloc_topology_init(&topology))
		return 0;
	hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
	if (!hwloc_topology_load(topology))
		nearest = nearest_in(topology, survey);
	hwloc_topology_destroy(topology);
	return nearest;
}

int weft_verbs_choose_interface(const struct in6_addr *wanted, const char *device,
				struct verbs_interface *chosen)
{
	struct survey survey;

	take_survey(&survey);
	if (device)
		keep_device(&survey, device);
	if (!survey.count)
		return -FI_ENODEV;
	for (size_t i = 0; i < survey.count; i++) {
		if (IN6_ARE_ADDR_EQUAL(&survey.candidates[i].interface.ip, wanted)) {
			*chosen = survey.candidates[i].interface;
			return 0;
		}
	}
	keep_best_network(&survey);
	*chosen = survey.candidates[find_nearest(&survey)].interface;
	return 0;
}
