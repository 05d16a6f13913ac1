/* Reads the setting's list of names and subnets, and ranks the host's addresses. */
#include "base/interface.h"

#include "base/log.h"
#include "base/settings.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define IP_BITS 128
#define MAPPED_PREFIX 96
#define WORD_SIZE 64

/* The bits of a merit, from the weightiest down. Its low half is a speed in Mb/s. */
#define PLACE_SHIFT 40 /* in the setting's list */
#define LEAVES_THE_HOST (1ULL << 35)
#define HAS_CARRIER (1ULL << 34)
#define NOT_FOR_CONTAINERS (1ULL << 33)
#define PREFERRED_FAMILY (1ULL << 32)

/* Copies the list's next word, cut to WORD_SIZE, and returns what follows it. NULL at the end. */
static const char *next_word(const char *list, char word[WORD_SIZE])
{
	static const char separators[] = ",; \t\r\n";
	size_t length;

	list += strspn(list, separators);
	length = strcspn(list, separators);
	snprintf(word, WORD_SIZE, "%.*s", (int)length, list);
	return length ? list + length : NULL;
}

/* An address without a prefix is a subnet of one. */
static bool parse_subnet(const char *word, struct weft_interface *subnet)
{
	const char *slash = strchrnul(word, '/');
	unsigned long offset = 0, bits;
	char ip[WORD_SIZE];
	uint32_t ipv4;
	char *end;

	snprintf(ip, sizeof(ip), "%.*s", (int)(slash - word), word);
	if (inet_pton(AF_INET, ip, &ipv4) == 1) {
		subnet->ip = weft_ip_from_ipv4(ipv4);
		offset = MAPPED_PREFIX;
	} else if (inet_pton(AF_INET6, ip, &subnet->ip) != 1) {
		return false;
	}
	subnet->prefix = IP_BITS;
	if (!*slash)
		return true;
	bits = strtoul(slash + 1, &end, 10);
	subnet->prefix = offset + bits;
	return end > slash + 1 && !*end && bits <= IP_BITS - offset;
}

static bool holds(const struct weft_interface *subnet, const struct in6_addr *ip)
{
	unsigned bytes = subnet->prefix / 8, bits = subnet->prefix % 8;

	return IN6_IS_ADDR_V4MAPPED(ip) == IN6_IS_ADDR_V4MAPPED(&subnet->ip) &&
	       !memcmp(ip, &subnet->ip, bytes) &&
	       (!bits || !((ip->s6_addr[bytes] ^ subnet->ip.s6_addr[bytes]) >> (8 - bits)));
}

bool weft_interfaces_check_setting(void)
{
	const char *list = weft_settings.interfaces;
	struct weft_interface subnet;
	char word[WORD_SIZE];

	while (list && (list = next_word(list, word))) {
		bool is_name = !strchr(word, '/') && word[strspn(word, "0123456789.")];

		if (is_name || parse_subnet(word, &subnet))
			continue;
		weft_warn("FI_WEFT_TCP_INTERFACE=%s: %s is neither an interface such as eth0 nor a "
			  "subnet such as 10.0.0.0/8",
			  weft_settings.interfaces, word);
		return false;
	}
	return true;
}

/* 0 if the setting rules the interface out, and more the earlier it names it. */
static uint64_t place_in_setting(const struct weft_interface *interface)
{
	const char *list = weft_settings.interfaces;
	struct weft_interface subnet;
	char word[WORD_SIZE];

	if (!list)
		return 1;
	for (uint64_t place = UINT16_MAX; place && (list = next_word(list, word)); place--)
		if (parse_subnet(word, &subnet) ? holds(&subnet, &interface->ip)
						: !fnmatch(word, interface->name, FNM_CASEFOLD))
			return place;
	return 0;
}

/* Each host gives such a bridge the same address, or one that leads only to its own guests. */
static bool is_for_containers(const char *name)
{
	static const char patterns[] = "@(docker|br-|virbr|podman|cni|lxcbr|lxdbr|incusbr|flannel|"
				       "cilium_|kube-|nodelocaldns|vboxnet|vmnet)*";

	return !fnmatch(patterns, name, FNM_EXTMATCH);
}

static uint32_t speed_of(const char *name)
{
	struct ethtool_cmd command = { .cmd = ETHTOOL_GSET };
	struct ifreq request = { .ifr_data = (void *)&command };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	uint32_t speed;

	if (fd < 0)
		return 0;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	speed = ioctl(fd, SIOCETHTOOL, &request) ? 0
						 : (uint32_t)command.speed_hi << 16 | command.speed;
	close(fd);
	return speed == (uint32_t)SPEED_UNKNOWN ? 0 : speed;
}

static bool describe(const struct ifaddrs *entry, int family, struct weft_interface *interface)
{
	struct weft_address address, mask;
	bool is_ipv4;

	if (!entry->ifa_addr || !entry->ifa_netmask || !(entry->ifa_flags & IFF_UP) ||
	    !weft_address_from_socket(&address, entry->ifa_addr) ||
	    !weft_address_from_socket(&mask, entry->ifa_netmask) ||
	    IN6_IS_ADDR_LINKLOCAL(&address.ip))
		return false;
	is_ipv4 = IN6_IS_ADDR_V4MAPPED(&address.ip);
	*interface =
		(struct weft_interface){ .ip = address.ip, .prefix = is_ipv4 ? MAPPED_PREFIX : 0 };
	snprintf(interface->name, sizeof(interface->name), "%s", entry->ifa_name);
	for (size_t i = interface->prefix / 8; i < sizeof(mask.ip); i++)
		interface->prefix += __builtin_popcount(mask.ip.s6_addr[i]);
	interface->merit = place_in_setting(interface) << PLACE_SHIFT;
	if (!interface->merit || (family == AF_INET && !is_ipv4))
		return false;
	interface->merit |= (entry->ifa_flags & IFF_LOOPBACK ? 0 : LEAVES_THE_HOST) |
			    (entry->ifa_flags & IFF_RUNNING ? HAS_CARRIER : 0) |
			    (is_for_containers(interface->name) ? 0 : NOT_FOR_CONTAINERS) |
			    (is_ipv4 != (family == AF_INET6) ? PREFERRED_FAMILY : 0);
	return true;
}

/* Equals keep their order, and the worst falls off the end. */
static void insert(struct weft_interfaces *interfaces, struct weft_interface interface)
{
	size_t at = interfaces->count;

	interfaces->count = weft_min(at + 1, WEFT_INTERFACE_LIMIT);
	for (; at && interfaces->list[at - 1].merit < interface.merit; at--)
		if (at < WEFT_INTERFACE_LIMIT)
			interfaces->list[at] = interfaces->list[at - 1];
	if (at < WEFT_INTERFACE_LIMIT)
		interfaces->list[at] = interface;
}

/* Some drivers take milliseconds to tell their speed, so it is asked only to break a tie. */
static void break_tie(struct weft_interfaces *interfaces)
{
	struct weft_interfaces tied = *interfaces;

	if (tied.count < 2 || tied.list[1].merit != tied.list[0].merit)
		return;
	interfaces->count = 0;
	for (size_t i = 0; i < tied.count; i++) {
		struct weft_interface interface = tied.list[i];

		if (interface.merit == tied.list[0].merit)
			interface.merit |= speed_of(interface.name);
		insert(interfaces, interface);
	}
}

int weft_interfaces_survey(struct weft_interfaces *interfaces, int family)
{
	struct weft_interface interface;
	struct ifaddrs *entries = NULL;

	interfaces->count = 0;
	/* A sandbox may deny netlink, and still have loopback. */
	if (getifaddrs(&entries) && (errno == ENOMEM || errno == EMFILE || errno == ENFILE))
		return -errno;
	for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
		if (describe(entry, family, &interface))
			insert(interfaces, interface);
	if (entries)
		freeifaddrs(entries);
	break_tie(interfaces);
	if (interfaces->count)
		return 0;
	if (weft_settings.interfaces) {
		weft_warn("FI_WEFT_TCP_INTERFACE=%s names no interface that is up and has an %s "
			  "address",
			  weft_settings.interfaces, family == AF_INET ? "IPv4" : "IP");
		return -FI_EADDRNOTAVAIL;
	}
	insert(interfaces, (struct weft_interface){ .name = "lo",
						    .ip = weft_ip_from_ipv4(htonl(INADDR_LOOPBACK)),
						    .prefix = IP_BITS });
	return 0;
}

const struct weft_interface *weft_interfaces_find(const struct weft_interfaces *interfaces,
						  const struct in6_addr *ip)
{
	for (size_t i = 0; i < interfaces->count; i++)
		if (IN6_ARE_ADDR_EQUAL(&interfaces->list[i].ip, ip))
			return &interfaces->list[i];
	return NULL;
}

enum weft_whereabouts weft_interfaces_locate(const struct weft_interfaces *interfaces,
					     const struct in6_addr *ip)
{
	if (weft_ip_is_loopback(ip) || weft_interfaces_find(interfaces, ip))
		return WEFT_OWN_ADDRESS;
	for (size_t i = 0; i < interfaces->count; i++)
		if (holds(&interfaces->list[i], ip))
			return WEFT_ON_OWN_SUBNET;
	return WEFT_BEHIND_A_ROUTER;
}
