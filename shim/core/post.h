/* Gives operations to the provider. Everything here needs the lock. */
#ifndef SHIM_POST_H
#define SHIM_POST_H

#include "core/internal.h"

/* Makes one attempt to post `operation`, and returns what the provider did. */
typedef ssize_t gexi_post_function(struct gexi_operation *operation, const void *arguments);

/*
 * Posts the operation, and takes it over. While the provider has no room this waits, giving up one
 * level of the lock meanwhile; with GEX_FLAG_IMMEDIATE it returns false instead.
 */
bool gexi_operation_post(struct gexi_operation *operation, gexi_post_function *post,
			 const void *arguments, gex_Flags_t flags);

/* Sends the first `size` bytes of the operation's data. */
bool gexi_fabric_send(struct gexi_operation *operation, size_t size, gex_Flags_t flags);

bool gexi_fabric_inject_again(gex_Rank_t jobrank, const void *message, size_t size,
			      gex_Flags_t flags);

/* Sends up to gexi_fabric.inject_size bytes. */
static inline bool gexi_fabric_inject(gex_Rank_t jobrank, const void *message, size_t size,
				      gex_Flags_t flags)
{
	return gexi_likely(!fi_inject(gexi_fabric.endpoint, message, size,
				      gexi_fabric.addresses[jobrank])) ||
	       gexi_fabric_inject_again(jobrank, message, size, flags);
}

#endif
