/* The address of an endpoint, as it travels between processes. */
#ifndef WEFT_BASE_ADDRESS_H
#define WEFT_BASE_ADDRESS_H

#include "weft/compiler.h"

#include <netinet/in.h>

/* Changes with any layout that two processes share. */
#define WEFT_WIRE_VERSION 3

/*
 * An endpoint is either private, and known by its random `id` and `token`, or well-known, and
 * known by `ip` and `port` alone. As a sockaddr_in, it keeps `id` and a 32-bit `token` in
 * sin_zero, and has no `host`.
 */
struct weft_address {
	uint16_t version;
	uint16_t port;  /* host order: the service if well-known, else the verbs listener or 0 */
	uint32_t id;    /* 0 if well-known; not secret */
	uint64_t token; /* 0 if well-known; a connection must present it */
	uint64_t host;  /* weft_host_id() of the owner; 0 if unknown */
	struct in6_addr ip; /* IPv4 is mapped (::ffff:a.b.c.d); all zero if unspecified */
	uint64_t reserved;
};

_Static_assert(sizeof(struct weft_address) == 48, "clients allow 64 bytes for an address");

/* What two addresses of one endpoint have in common. Compare with memcmp. */
struct weft_identity {
	uint64_t words[3];
};

static inline bool weft_address_is_well_known(const struct weft_address *address)
{
	return !address->id;
}

/* Whether bytes from outside the process can be an endpoint's address. */
bool weft_address_is_valid(const struct weft_address *address);
/* Whether the endpoint may be on this host. */
bool weft_address_is_local(const struct weft_address *address);
struct weft_identity weft_address_identity(const struct weft_address *address);
uint64_t weft_identity_hash(const struct weft_identity *identity);

/* Fills in a sockaddr_in or sockaddr_in6 with `ip` and `port`, and returns its size. */
socklen_t weft_address_to_socket(const struct weft_address *address,
				 struct sockaddr_storage *socket_address);
/* Sets `ip` and `port`. Returns false for a family other than AF_INET and AF_INET6. */
bool weft_address_from_socket(struct weft_address *address, const struct sockaddr *socket_address);

/* Identifies the running kernel; 0 if it cannot be told. */
uint64_t weft_host_id(void);
uint64_t weft_random(void);

#endif
