/* Makes the ranks of a job into hosts: network namespaces joined by virtual cables. */
#ifndef WEFT_TEST_TCP_HOSTS_H
#define WEFT_TEST_TCP_HOSTS_H

#include "../harness/harness.h"

#include <netinet/in.h>

#define NETWORKED                                                                                  \
	.networked = true, .bare = true, .weft_only = true, .node.caps = WORKOUT_CAPS | FI_SOURCE
#define SHORT_TIMEOUT .setting = "FI_WEFT_TCP_TIMEOUT=2"

/* Runs a shell command in this rank's network. Skips the test if that exits with 127, as without
 * `ip`. */
void shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The lower half of the ranks is host 1, and the upper half host 2. */
int host(void);
/* Whether this rank is the first of its host, which alone should configure it. */
bool leads_host(void);
/* Collective, as are the next two. */
void hosts_part(void);
/* `address` has a %d for the host, as "10.1.0.%d/24" has. The hosts' ends have the same name. */
void hosts_cable(const char *name, const char *address);
/* An interface that leads nowhere. */
void hosts_dead_end(const char *name, const char *address);
/* Parts the hosts, joins them by eth0 at 10.1.0.x, and starts the node. */
void hosts_start(struct node *node);

/* Opens a node whose endpoint is bound to `ip` and `service`, if either is given. */
void open_at(struct node *node, uint32_t format, const char *ip, const char *service,
	     const char *auth_key);
uint64_t links_by(struct node *node, const char *transport);
/* Sends to `peer`, and expects an error whose text has `words`. */
void expect_refusal(struct node *node, fi_addr_t peer, const char *words);

#endif
