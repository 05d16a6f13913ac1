/* Turns the addresses that applications hold, and node and service names, into weft's own. */
#ifndef WEFT_API_RESOLVE_H
#define WEFT_API_RESOLVE_H

#include "base/address.h"

#define WEFT_NATIVE_ADDRESS_SIZE 32

/* `format` is FI_FORMAT_UNSPEC, FI_SOCKADDR_IN or FI_SOCKADDR_IN6. */
size_t weft_address_size(uint32_t format);
/*
 * Returns 0 or -FI_EINVAL. Accepts an address with neither port nor id, which as a source
 * means any endpoint, and which weft_address_is_valid refuses.
 */
int weft_address_import(uint32_t format, const void *external, struct weft_address *address);
void weft_address_export(uint32_t format, const struct weft_address *address, void *external);

/* Prints like snprintf. The text leaves out the token, so it is safe to log. */
size_t weft_address_print(const struct weft_address *address, char *text, size_t size);

/*
 * Looks up a node and a service, of which one may be NULL. The node may also be a string such as
 * fi_sockaddr_in://10.0.0.1:7471. Heeds FI_SOURCE and FI_NUMERICHOST in `flags`.
 * Returns 0, or -FI_ENODATA having logged why.
 */
int weft_address_resolve(uint32_t format, const char *node, const char *service, uint64_t flags,
			 struct weft_address *address);

/*
 * Resolves the address that lies `node_step` hosts and `service_step` ports after the one named.
 * Hosts count up by IP address, or by the number that ends a host name.
 */
int weft_address_resolve_nth(uint32_t format, const char *node, size_t node_step,
			     const char *service, size_t service_step,
			     struct weft_address *address);

#endif
