/* Identity and locality of addresses. */
#include "base/address.h"

#include "base/hash.h"
#include "base/secret.h"
#include "weft/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <pthread.h>
#include <rdma/fabric.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>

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

uint32_t weft_host_id(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_host_id);
	return (uint32_t)host_id;
}

/* Where getrandom is denied, the kernel's gift to the process at its start serves as a key. */
static uint64_t draw_without_kernel(void)
{
	static _Atomic uint64_t draws;
	uint64_t occasion[] = { atomic_fetch_add(&draws, 1), weft_now(), (uint64_t)getpid() };
	struct weft_secret key;

	memcpy(&key, (const void *)getauxval(AT_RANDOM), sizeof(key));
	return weft_keyed_hash(key, occasion, sizeof(occasion));
}

uint64_t weft_random(void)
{
	uint64_t value;
	WEFT_NO_CANCELLATION;

	return TEMP_FAILURE_RETRY(getrandom(&value, sizeof(value), 0)) == sizeof(value)
		       ? value
		       : draw_without_kernel();
}

bool weft_address_is_valid(const struct weft_address *address)
{
	return address->version == WEFT_WIRE_VERSION && !address->reserved &&
	       (address->id || address->port);
}

uint8_t weft_address_family(uint32_t format)
{
	if (format == FI_FORMAT_UNSPEC)
		return AF_UNSPEC;
	return format == FI_SOCKADDR_IN6 ? AF_INET6 : AF_INET;
}

struct in6_addr weft_ip_from_ipv4(uint32_t ipv4)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, ipv4 ? htonl(UINT16_MAX) : 0, ipv4 } };
}

bool weft_ip_is_loopback(const struct in6_addr *ip)
{
	return IN6_IS_ADDR_LOOPBACK(ip) ||
	       (IN6_IS_ADDR_V4MAPPED(ip) &&
		ntohl(ip->s6_addr32[3]) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

static bool ip_is_local(const struct in6_addr *ip)
{
	struct ifaddrs *interfaces;
	bool found = false;

	if (IN6_IS_ADDR_UNSPECIFIED(ip) || weft_ip_is_loopback(ip))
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

static bool is_on_another_host(const struct weft_address *address)
{
	return address->host && weft_host_id() && address->host != weft_host_id();
}

/* Containers share a kernel, but each has its own ports. */
bool weft_address_is_local(const struct weft_address *address)
{
	return !is_on_another_host(address) &&
	       (!weft_address_is_well_known(address) || ip_is_local(&address->ip));
}

struct weft_identity weft_address_identity(const struct weft_address *address)
{
	struct weft_identity identity = { { (uint64_t)address->id << 16, address->token, 0 } };

	if (!weft_address_is_well_known(address))
		return identity;
	/* Every address of this host leads to the same service. */
	identity = (struct weft_identity){ { address->port } };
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

bool weft_address_is_same(const struct weft_address *one, const struct weft_address *other)
{
	struct weft_identity first = weft_address_identity(one);
	struct weft_identity second = weft_address_identity(other);

	return !memcmp(&first, &second, sizeof(first));
}

void weft_address_prefer_ip(struct weft_address *address, const struct in6_addr *ip)
{
	uint32_t *others = address->other_ips;
	uint32_t old[WEFT_ADDRESS_IPS] = { 0 };
	size_t kept = 0;

	if (IN6_IS_ADDR_V4MAPPED(&address->ip))
		old[0] = address->ip.s6_addr32[3];
	memcpy(old + 1, others, sizeof(address->other_ips));
	memset(others, 0, sizeof(address->other_ips));
	address->ip = *ip;
	for (size_t i = 0; i < WEFT_ADDRESS_IPS && kept < WEFT_ADDRESS_IPS - 1; i++)
		if (old[i] && !(IN6_IS_ADDR_V4MAPPED(ip) && old[i] == ip->s6_addr32[3]))
			others[kept++] = old[i];
}

size_t weft_address_list_ips(const struct weft_address *address,
			     struct in6_addr ips[WEFT_ADDRESS_IPS])
{
	struct in6_addr loopback = weft_ip_from_ipv4(htonl(INADDR_LOOPBACK));
	size_t count = 0;

	for (size_t i = 0; i < WEFT_ADDRESS_IPS && (!i || address->other_ips[i - 1]); i++) {
		ips[count] = i ? weft_ip_from_ipv4(address->other_ips[i - 1]) : address->ip;
		if (IN6_IS_ADDR_UNSPECIFIED(&ips[count]))
			ips[count] = loopback;
		count += !weft_ip_is_loopback(&ips[count]) || !is_on_another_host(address);
	}
	return count;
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
	ipv4.sin_addr.s_addr = address->ip.s6_addr32[3];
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
		address->ip = weft_ip_from_ipv4(ipv4.sin_addr.s_addr);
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
