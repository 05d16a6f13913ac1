/* Takes packets from the shared receive queue to core. */
#ifndef WEFT_VERBS_RECEIVE_H
#define WEFT_VERBS_RECEIVE_H

#include "verbs/link.h"

/* Handles one batch of completions and returns their number. */
unsigned weft_verbs_receive(struct verbs_domain *domain);
/* Handles every completion that there is now. */
void weft_verbs_receive_all(struct verbs_domain *domain);

/* Whether the peer's credits should go back without waiting for a packet to carry them. */
weft_inline bool weft_verbs_owes_credits(const struct verbs_link *link)
{
	return link->peer_waits || link->owed > link->granted / 2;
}

#endif
