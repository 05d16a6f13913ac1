/*
 * The bound on unexpected messages.
 *
 * Past the bound, senders keep their payloads and soon stop. While a receive is waiting, they may
 * go on sending headers, since the message that it needs may be behind the flood. If the
 * application waits and even those stop coming, the senders must be waiting for completions,
 * and the bound gives way step by step rather than deadlock the job.
 */
#ifndef WEFT_CORE_FLOW_H
#define WEFT_CORE_FLOW_H

#include "core/peer.h"

void weft_flow_throttle(struct weft_peer *peer);
void weft_flow_review(struct weft_domain *domain);
void weft_flow_tick(struct weft_endpoint *endpoint);
void weft_flow_forget(struct weft_peer *peer);

weft_inline void weft_flow_after_arrival(struct weft_peer *peer)
{
	if (weft_unlikely(peer->endpoint->stats.unexpected_bytes >=
			  peer->endpoint->unexpected_allowance))
		weft_flow_throttle(peer);
}

/* Follows a call that posted a receive, or took or missed a message. */
weft_inline void weft_flow_after_receive(struct weft_domain *domain)
{
	if (weft_unlikely(domain->throttling))
		weft_flow_review(domain);
}

#endif
