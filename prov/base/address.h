/* The address of an endpoint, as it travels between processes. */
#ifndef WEFT_BASE_ADDRESS_H
#define WEFT_BASE_ADDRESS_H

#include "weft/compiler.h"

#include <netinet/in.h>

/* Changes with any layout that two processes share. */
#define WEFT_WIRE_VERSION 4

#define WEFT_ADDRESS_IPS 3

/*
 * An endpoint is known either by its random `id` and `token`, or, if it is well-known, by `ip` and
 * `port`, as every socket address is. One without a token is a service, which is public.
 */
struct weft_address {
	uint16_t version;
	uint16_t port;  /* host order: of the service, and of the verbs and TCP listeners; or 0 */
	uint32_t id;    /* 0 if well-known; not secret */
	uint64_t token; /* a connection must present it */
	uint32_t host;  /* weft_host_id() of the owner; 0 if unknown */
	uint8_t lacks;  /* a bit for each transport on which it is known not to listen */
	/* These two guide the owner's transports as they fill in the rest. */
	uint8_t family;     /* that its socket address has, or 0 */
	uint8_t bound;      /* the application has chosen `ip` */
	uint8_t reserved;   /* 0 */
	struct in6_addr ip; /* IPv4 is mapped (::ffff:a.b.c.d); all zero if unspecified */
	uint32_t other_ips[WEFT_ADDRESS_IPS - 1]; /* IPv4, in network order, or 0; the best first */
};

_Static_assert(sizeof(struct weft_address) == 48, "it has no padding");

/* What two addresses of one endpoint have in common. Compare with memcmp. */
struct weft_identity {
	uint64_t words[3];
};

static inline bool weft_address_is_well_known(const struct weft_address *address)
{
	return !address->id;
}

static inline bool weft_address_is_service(const struct weft_address *address)
{
	return !address->id && !address->token;
}

/* Whether bytes from outside the process can be an endpoint's address. */
bool weft_address_is_valid(const struct weft_address *address);
/* Whether the endpoint may be on this host. */
bool weft_address_is_local(const struct weft_address *address);
struct weft_identity weft_address_identity(const struct weft_address *address);
uint64_t weft_identity_hash(const struct weft_identity *identity);
bool weft_address_is_same(const struct weft_address *one, const struct weft_address *other);

/* Makes `ip` the address's first, and keeps as many of those that it had as it can. */
void weft_address_prefer_ip(struct weft_address *address, const struct in6_addr *ip);
/* Returns how many of its IPs may lead to the endpoint from this host. */
size_t weft_address_list_ips(const struct weft_address *address,
			     struct in6_addr ips[WEFT_ADDRESS_IPS]);
/* Of a libfabric address format; AF_UNSPEC for weft's own. */
uint8_t weft_address_family(uint32_t format);
/* `ipv4` is in network order. 0 gives the unspecified address. */
struct in6_addr weft_ip_from_ipv4(uint32_t ipv4);
bool weft_ip_is_loopback(const struct in6_addr *ip);

/* Fills in a sockaddr_in or sockaddr_in6 with `ip` and `port`, and returns its size. */
socklen_t weft_address_to_socket(const struct weft_address *address,
				 struct sockaddr_storage *socket_address);
/* Sets `ip` and `port`. Returns false for a family other than AF_INET and AF_INET6. */
bool weft_address_from_socket(struct weft_address *address, const struct sockaddr *socket_address);

/* Identifies the running kernel; 0 if it cannot be told. */
uint32_t weft_host_id(void);
uint64_t weft_random(void);

#endif
