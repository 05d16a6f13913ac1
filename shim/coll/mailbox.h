/*
 * Carries the smallest messages of collectives between neighbours. Each is a put whose
 * notification is in the same cache line, in an auxiliary segment. All calls need the lock.
 */
#ifndef SHIM_MAILBOX_H
#define SHIM_MAILBOX_H

#include "base/base.h"

#define GEXI_MAILBOX_PAYLOAD 56

/* What this rank shares with one neighbour. */
struct gexi_mailbox;

/* Both ends describe a message alike. */
struct gexi_envelope {
	uint32_t team; /* the receiver's id for it */
	uint8_t size;
	uint8_t check; /* part of the digest of the team's calls */
	bool answered; /* the collective also sends the other way */
};

/* By job rank; NULL for ranks that have none. */
extern struct gexi_mailbox **gexi_mailboxes;

size_t gexi_mailbox_space(void);
void gexi_mailbox_init(size_t auxiliary_offset);

/* Both return false if they must be called again. A receive looks `spins` more times first. */
bool gexi_mailbox_send(struct gexi_mailbox *mailbox, struct gexi_envelope envelope,
		       const void *data);
bool gexi_mailbox_receive(struct gexi_mailbox *mailbox, struct gexi_envelope envelope, void *data,
			  unsigned int spins);

#endif
