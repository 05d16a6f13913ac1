/* How the ranks first meet. */
#ifndef SHIM_SETUP_H
#define SHIM_SETUP_H

#include "fabric/fabric.h"

/* Whether every rank opened the provider at start-up, and knows the others' addresses. */
extern bool gexi_all_are_connected;

/* Opens the provider unless it is open, and gives its address. Takes the lock. */
void gexi_connect(char name[GEXI_NAME_LIMIT]);

/* Learns the other ranks' hosts, neighbourhoods and addresses, and maps the auxiliary segments. */
void gexi_meet_ranks(void);

#endif
