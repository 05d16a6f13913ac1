/* Conversions between weft's address and socket addresses, names and text. */
#include "api/resolve.h"

#include "base/log.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* FI_FORMAT_UNSPEC. Some callers have no more room, so an IPv6 address stands alone. */
struct native_address {
	uint8_t version;
	uint8_t is_ipv6 : 1;
	uint8_t lacks : 7;
	uint16_t port;
	uint32_t id;
	uint64_t token;
	union {
		struct in6_addr ipv6;
		struct {
			uint32_t host;
			uint32_t ipv4;
			uint32_t other_ips[WEFT_ADDRESS_IPS - 1];
		};
	};
};

_Static_assert(sizeof(struct native_address) == WEFT_NATIVE_ADDRESS_SIZE, "it has no padding");

size_t weft_address_size(uint32_t format)
{
	if (format == FI_FORMAT_UNSPEC)
		return sizeof(struct native_address);
	return format == FI_SOCKADDR_IN6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
}

static bool is_ipv6(const struct weft_address *address)
{
	return !IN6_IS_ADDR_V4MAPPED(&address->ip) && !IN6_IS_ADDR_UNSPECIFIED(&address->ip);
}

static bool import_native(const void *external, struct weft_address *address)
{
	struct native_address native;

	memcpy(&native, external, sizeof(native));
	address->lacks = native.lacks;
	address->port = native.port;
	address->id = native.id;
	address->token = native.token;
	address->ip = native.is_ipv6 ? native.ipv6 : weft_ip_from_ipv4(native.ipv4);
	if (!native.is_ipv6) {
		address->host = native.host;
		memcpy(address->other_ips, native.other_ips, sizeof(native.other_ips));
	}
	return native.version == WEFT_WIRE_VERSION && native.is_ipv6 == is_ipv6(address) &&
	       (native.id || !native.token);
}

static void export_native(const struct weft_address *address, void *external)
{
	struct native_address native = {
		.version = address->version,
		.is_ipv6 = is_ipv6(address),
		.lacks = address->lacks,
		.port = address->port,
		.id = address->id,
		.token = address->token,
		.ipv6 = address->ip,
	};

	if (!native.is_ipv6) {
		native.host = address->host;
		native.ipv4 = address->ip.s6_addr32[3];
		memcpy(native.other_ips, address->other_ips, sizeof(native.other_ips));
	}
	memcpy(external, &native, sizeof(native));
}

/* A private endpoint keeps its token in the fields that mean nothing to such a socket. */
static bool import_ipv4(const void *external, struct weft_address *address)
{
	struct sockaddr_in ipv4;

	memcpy(&ipv4, external, sizeof(ipv4));
	memcpy(&address->token, ipv4.sin_zero, sizeof(address->token));
	return ipv4.sin_family == AF_INET &&
	       weft_address_from_socket(address, (struct sockaddr *)&ipv4);
}

static void export_ipv4(const struct weft_address *address, void *external)
{
	struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(address->port) };

	if (IN6_IS_ADDR_V4MAPPED(&address->ip))
		ipv4.sin_addr.s_addr = address->ip.s6_addr32[3];
	memcpy(ipv4.sin_zero, &address->token, sizeof(ipv4.sin_zero));
	memcpy(external, &ipv4, sizeof(ipv4));
}

/* The scope of a link-local address would hold only on one host. */
static bool import_ipv6(const void *external, struct weft_address *address)
{
	struct sockaddr_in6 ipv6;

	memcpy(&ipv6, external, sizeof(ipv6));
	address->token = (uint64_t)ipv6.sin6_flowinfo << 32 | ipv6.sin6_scope_id;
	return ipv6.sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&ipv6.sin6_addr) &&
	       weft_address_from_socket(address, (struct sockaddr *)&ipv6);
}

static void export_ipv6(const struct weft_address *address, void *external)
{
	struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6,
				     .sin6_port = htons(address->port),
				     .sin6_flowinfo = address->token >> 32,
				     .sin6_addr = address->ip,
				     .sin6_scope_id = (uint32_t)address->token };

	memcpy(external, &ipv6, sizeof(ipv6));
}

int weft_address_import(uint32_t format, const void *external, struct weft_address *address)
{
	struct weft_address imported = { .version = WEFT_WIRE_VERSION };

	if (!(format == FI_FORMAT_UNSPEC  ? import_native
	      : format == FI_SOCKADDR_IN6 ? import_ipv6
					  : import_ipv4)(external, &imported))
		return -FI_EINVAL;
	*address = imported;
	return 0;
}

void weft_address_export(uint32_t format, const struct weft_address *address, void *external)
{
	if (format == FI_FORMAT_UNSPEC)
		export_native(address, external);
	else if (format == FI_SOCKADDR_IN6)
		export_ipv6(address, external);
	else
		export_ipv4(address, external);
}

size_t weft_address_print(const struct weft_address *address, char *text, size_t size)
{
	char ip[INET6_ADDRSTRLEN];
	char id[sizeof("?id=12345678")] = "";

	if (address->id)
		snprintf(id, sizeof(id), "?id=%08x", address->id);
	if (!is_ipv6(address)) {
		inet_ntop(AF_INET, &address->ip.s6_addr32[3], ip, sizeof(ip));
		return snprintf(text, size, "fi_sockaddr_in://%s:%u%s", ip, address->port, id);
	}
	inet_ntop(AF_INET6, &address->ip, ip, sizeof(ip));
	return snprintf(text, size, "fi_sockaddr_in6://[%s]:%u%s", ip, address->port, id);
}

/* getaddrinfo would take such a number modulo 65536. */
static bool port_is_out_of_range(const char *service)
{
	char *end;

	return strtoul(service, &end, 10) > UINT16_MAX && !*end;
}

static int look_up(uint32_t format, const char *node, const char *service, uint64_t flags,
		   struct weft_address *address)
{
	struct addrinfo wanted = {
		.ai_flags = (flags & FI_SOURCE ? AI_PASSIVE : 0) | AI_V4MAPPED |
			    (flags & FI_NUMERICHOST ? AI_NUMERICHOST : 0),
		.ai_family = weft_address_family(format),
		.ai_socktype = SOCK_STREAM,
	};
	struct addrinfo *found, *chosen;
	int error = service && port_is_out_of_range(service)
			    ? EAI_SERVICE
			    : getaddrinfo(node, service, &wanted, &found);

	if (error) {
		weft_info("cannot resolve node \"%s\" and service \"%s\": %s", node ? node : "",
			  service ? service : "", gai_strerror(error));
		return -FI_ENODATA;
	}
	/* Both ends must pick the same family, whatever order their resolvers prefer. */
	for (chosen = found; chosen->ai_family != AF_INET && chosen->ai_next;)
		chosen = chosen->ai_next;
	*address = (struct weft_address){ .version = WEFT_WIRE_VERSION };
	weft_address_from_socket(address, (chosen->ai_family == AF_INET ? chosen : found)->ai_addr);
	freeaddrinfo(found);
	return 0;
}

/* Splits fi_sockaddr[_in[6]]://NODE[:SERVICE] in place. An IPv6 node stands in brackets. */
static bool split_uri(char *uri, char **node, char **service)
{
	char *rest = strstr(uri, "://");

	*rest = '\0';
	rest += strlen("://");
	if (strcmp(uri, "fi_sockaddr") != 0 && strcmp(uri, "fi_sockaddr_in") != 0 &&
	    strcmp(uri, "fi_sockaddr_in6") != 0)
		return false;
	if (*rest == '[') {
		rest++;
		*node = strsep(&rest, "]");
		if (!rest || *strsep(&rest, ":"))
			return false;
	} else {
		*node = strsep(&rest, ":");
	}
	if (!**node)
		*node = NULL;
	*service = rest;
	return true;
}

int weft_address_resolve(uint32_t format, const char *node, const char *service, uint64_t flags,
			 struct weft_address *address)
{
	char uri[NI_MAXHOST];
	char *uri_node, *uri_service;

	if (!node || !strstr(node, "://"))
		return look_up(format, node, service, flags, address);
	if (service || (size_t)snprintf(uri, sizeof(uri), "%s", node) >= sizeof(uri) ||
	    !split_uri(uri, &uri_node, &uri_service)) {
		weft_info("node \"%s\" is not fi_sockaddr://NODE:SERVICE with a NULL service",
			  node);
		return -FI_ENODATA;
	}
	return look_up(format, uri_node, uri_service, flags, address);
}

static bool is_numeric(const char *node)
{
	struct in_addr ipv4;

	return strchr(node, ':') || inet_pton(AF_INET, node, &ipv4) == 1;
}

/* Keeps the number's width, so that host09 is followed by host10. */
static bool step_host_name(const char *node, size_t step, char name[NI_MAXHOST])
{
	int length = (int)strnlen(node, NI_MAXHOST);
	int stem = length;

	while (stem && isdigit((unsigned char)node[stem - 1]))
		stem--;
	return stem < length && snprintf(name, NI_MAXHOST, "%.*s%0*llu", stem, node, length - stem,
					 strtoull(node + stem, NULL, 10) + step) < NI_MAXHOST;
}

int weft_address_resolve_nth(uint32_t format, const char *node, size_t node_step,
			     const char *service, size_t service_step, struct weft_address *address)
{
	char name[NI_MAXHOST];
	struct weft_address first;
	int error;

	if (node_step && node && !is_numeric(node)) {
		if (!step_host_name(node, node_step, name)) {
			weft_warn("a range of hosts needs a name that ends in a number: %s", node);
			return -FI_EINVAL;
		}
		node = name;
		node_step = 0;
	}
	error = weft_address_resolve(format, node, service, 0, &first);
	if (error)
		return error;
	if (service_step > (size_t)UINT16_MAX - first.port ||
	    node_step > UINT32_MAX - ntohl(first.ip.s6_addr32[3])) {
		weft_warn("the range of hosts or services runs past the last one");
		return -FI_EINVAL;
	}
	first.port += service_step;
	first.ip.s6_addr32[3] = htonl(ntohl(first.ip.s6_addr32[3]) + node_step);
	*address = first;
	return 0;
}
