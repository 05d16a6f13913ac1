/*
 * Tagged messages between neighbours, matched in order. Both ends know the size. These calls need
 * the lock and never wait; what they cannot finish counts on `event`.
 */
#ifndef SHIM_TAGGED_H
#define SHIM_TAGGED_H

#include "base/event.h"
#include "channel/channel.h"

/* With `copy`, the source is free on return. */
void gexi_tagged_send(struct gexi_channel *channel, uint64_t tag, const void *source, size_t size,
		      bool copy, gex_Event_t event);

/* Looks for the message up to `looks` times before it leaves the receive to later polls. */
void gexi_tagged_receive(struct gexi_channel *channel, uint64_t tag, void *target, size_t size,
			 unsigned int looks, gex_Event_t event);
void gexi_tagged_cancel_receives(gex_Event_t event);

/* Takes and releases a record that is not an Active Message. */
void gexi_tagged_on_record(const struct gexi_record *record);

#endif
