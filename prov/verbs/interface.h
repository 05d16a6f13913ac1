/* Finds the IP addresses that lead to active RDMA ports, and chooses one. */
#ifndef WEFT_VERBS_INTERFACE_H
#define WEFT_VERBS_INTERFACE_H

#include "base/address.h"

#include <infiniband/verbs.h>

struct verbs_interface {
	char device[IBV_SYSFS_NAME_MAX];
	struct in6_addr ip;
};

/* Quick and silent on a host that has no device. */
bool weft_verbs_has_interface(void);

/*
 * Chooses the interface that has `wanted`, or else the nearest on the fastest network. `device`,
 * unless NULL, limits the choice to that device.
 */
int weft_verbs_choose_interface(const struct in6_addr *wanted, const char *device,
				struct verbs_interface *chosen);

#endif
