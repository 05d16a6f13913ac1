/*
 * Carries the smallest messages of collectives between neighbours: each is a put of one cache line,
 * with its notification in the same line, into a ring in the receiver's auxiliary segment.
 * All calls need the lock.
 */
#ifndef SHIM_MAILBOX_H
#define SHIM_MAILBOX_H

#include "core/core.h"

#define GEXI_MAILBOX_PAYLOAD 56

/* The two rings between this rank and one neighbour. */
struct gexi_mailbox;

/* By job rank; NULL for ranks that have none. */
extern struct gexi_mailbox **gexi_mailboxes;

size_t gexi_mailbox_space(void);
void gexi_mailbox_init(size_t auxiliary_offset);

/* Both return false if they must be called again. `team` is the receiver's id for it. */
bool gexi_mailbox_send(struct gexi_mailbox *mailbox, uint32_t team, const void *data, size_t size);
bool gexi_mailbox_receive(struct gexi_mailbox *mailbox, uint32_t team, void *data, size_t size,
			  unsigned int spins);

#endif
