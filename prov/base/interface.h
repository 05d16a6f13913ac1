/* The IP addresses of this host that FI_WEFT_TCP_INTERFACE allows, in order of merit. */
#ifndef WEFT_BASE_INTERFACE_H
#define WEFT_BASE_INTERFACE_H

#include "base/address.h"

#include <net/if.h>

#define WEFT_INTERFACE_LIMIT 16

struct weft_interface {
	char name[IF_NAMESIZE];
	struct in6_addr ip;
	unsigned prefix; /* the bits of `ip` that name its subnet */
	uint64_t merit;
};

struct weft_interfaces {
	size_t count;
	struct weft_interface list[WEFT_INTERFACE_LIMIT]; /* the best first */
};

enum weft_whereabouts {
	WEFT_ON_OWN_SUBNET,
	WEFT_BEHIND_A_ROUTER,
	WEFT_OWN_ADDRESS,
};

/* Returns false, having logged why, if the setting is no list of names and subnets. */
bool weft_interfaces_check_setting(void);
/*
 * `family` is AF_INET for that alone, AF_INET6 to prefer that, or 0. Finds at least one, or returns
 * an error, which is -FI_EADDRNOTAVAIL, with a warning, if the setting names none.
 */
int weft_interfaces_survey(struct weft_interfaces *interfaces, int family);

/* NULL if none of them has this address. */
const struct weft_interface *weft_interfaces_find(const struct weft_interfaces *interfaces,
						  const struct in6_addr *ip);
enum weft_whereabouts weft_interfaces_locate(const struct weft_interfaces *interfaces,
					     const struct in6_addr *ip);

#endif
