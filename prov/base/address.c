/* Identity and locality of addresses. */
#include "base/address.h"

#include "base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <pthread.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define MAPPED_IPV4_OFFSET 12

static uint64_t host_id;

static void read_host_id(void)
{
	uint64_t boot_id[5] = { 0 };
	int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	if (read(fd, boot_id, sizeof(boot_id)) > 0)
		for (size_t i = 0; i < weft_array_size(boot_id); i++)
			host_id = weft_hash_mix(host_id, boot_id[i]);
	close(fd);
}

uint64_t weft_host_id(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_host_id);
	return host_id;
}

uint64_t weft_random(void)
{
	uint64_t value = 0;

	TEMP_FAILURE_RETRY(getrandom(&value, sizeof(value), 0));
	return value;
}

bool weft_address_is_valid(const struct weft_address *address)
{
	return address->version == WEFT_WIRE_VERSION && !address->reserved &&
	       (address->id || (address->port && !address->token));
}

static bool ip_is_local(const struct in6_addr *ip)
{
	const uint8_t *ipv4 = &ip->s6_addr[MAPPED_IPV4_OFFSET];
	struct ifaddrs *interfaces;
	bool found = false;

	if (IN6_IS_ADDR_UNSPECIFIED(ip) || IN6_IS_ADDR_LOOPBACK(ip) ||
	    (IN6_IS_ADDR_V4MAPPED(ip) && ipv4[0] == IN_LOOPBACKNET))
		return true;
	if (getifaddrs(&interfaces))
		return false;
	for (struct ifaddrs *at = interfaces; at && !found; at = at->ifa_next) {
		struct weft_address own;

		found = at->ifa_addr && weft_address_from_socket(&own, at->ifa_addr) &&
			IN6_ARE_ADDR_EQUAL(&own.ip, ip);
	}
	freeifaddrs(interfaces);
	return found;
}

bool weft_address_is_local(const struct weft_address *address)
{
	if (address->host && weft_host_id())
		return address->host == weft_host_id();
	return !weft_address_is_well_known(address) || ip_is_local(&address->ip);
}

struct weft_identity weft_address_identity(const struct weft_address *address)
{
	struct weft_identity identity = { { (uint64_t)address->id << 16, address->token, 0 } };

	if (!weft_address_is_well_known(address))
		return identity;
	/* Every address of this host leads to the same service. */
	identity.words[0] = address->port;
	if (!weft_address_is_local(address))
		memcpy(&identity.words[1], &address->ip, sizeof(address->ip));
	return identity;
}

uint64_t weft_identity_hash(const struct weft_identity *identity)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < weft_array_size(identity->words); i++)
		hash = weft_hash_mix(hash, identity->words[i]);
	return hash;
}

socklen_t weft_address_to_socket(const struct weft_address *address,
				 struct sockaddr_storage *socket_address)
{
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(address->port) };
	struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6,
				     .sin6_port = ipv4.sin_port,
				     .sin6_addr = address->ip };

	if (!IN6_IS_ADDR_V4MAPPED(&address->ip) && !IN6_IS_ADDR_UNSPECIFIED(&address->ip)) {
		memcpy(socket_address, &ipv6, sizeof(ipv6));
		return sizeof(ipv6);
	}
	memcpy(&ipv4.sin_addr, &address->ip.s6_addr[MAPPED_IPV4_OFFSET], sizeof(ipv4.sin_addr));
	memcpy(socket_address, &ipv4, sizeof(ipv4));
	return sizeof(ipv4);
}

bool weft_address_from_socket(struct weft_address *address, const struct sockaddr *socket_address)
{
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;

	switch (socket_address->sa_family) {
	case AF_INET:
		memcpy(&ipv4, socket_address, sizeof(ipv4));
		address->port = ntohs(ipv4.sin_port);
		address->ip = in6addr_any;
		if (ipv4.sin_addr.s_addr != INADDR_ANY) {
			memset(&address->ip.s6_addr[MAPPED_IPV4_OFFSET - 2], 0xff, 2);
			memcpy(&address->ip.s6_addr[MAPPED_IPV4_OFFSET], &ipv4.sin_addr,
			       sizeof(ipv4.sin_addr));
		}
		return true;
	case AF_INET6:
		memcpy(&ipv6, socket_address, sizeof(ipv6));
		address->port = ntohs(ipv6.sin6_port);
		address->ip = ipv6.sin6_addr;
		return true;
	default:
		return false;
	}
}
