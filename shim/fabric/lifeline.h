/* Connections that carry nothing, and break when a rank dies. */
#ifndef SHIM_LIFELINE_H
#define SHIM_LIFELINE_H

#include <netinet/in.h>
#include <stdint.h>

struct gexi_lifeline {
	struct sockaddr_in6 address; /* or an IPv4 one; of family 0 if the rank does not listen */
	uint32_t capacity;           /* in connections */
};

/* Listens if the provider has an IP address, and cannot itself tell that a peer has died. */
struct gexi_lifeline gexi_lifeline_listen(void);

/* A descriptor that becomes readable when that rank dies, or -1. */
int gexi_lifeline_connect(const struct gexi_lifeline *lifeline);

#endif
