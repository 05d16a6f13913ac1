/* The client, its endpoints, and which ranks share a host or memory with this one. */
#ifndef SHIM_JOB_H
#define SHIM_JOB_H

#include "base/base.h"
#include "launch/launcher.h"

#include <sys/types.h>

#define GEXI_HANDLERS 256

struct gexi_client {
	char *name;
	gex_Flags_t flags;
	const void *client_data;
	const struct gexi_variant *variant;
	const struct gexi_launcher *launcher;
};

extern struct gexi_client gexi_client;

/* Defines the calls that set and query the data that a client hangs on an object. */
#define GEXI_CLIENT_DATA(kind, object)                                                             \
	void gex_##kind##_SetCData(gex_##kind##_t object, const void *data)                        \
	{                                                                                          \
		(object)->client_data = data;                                                      \
	}                                                                                          \
	void *gex_##kind##_QueryCData(gex_##kind##_t object)                                       \
	{                                                                                          \
		return (void *)(object)->client_data;                                              \
	}

/* Endpoints share the provider's one endpoint, and differ in their handlers and segment. */
struct gexi_endpoint {
	gex_EP_Index_t index;
	gex_Flags_t flags;
	const void *client_data;
	gex_Segment_t segment;
	struct gexi_team pairs[GEXI_ENDPOINT_INDICES];
	gex_AM_Entry_t handlers[GEXI_HANDLERS];
};

extern gex_EP_t gexi_endpoints[GEXI_ENDPOINT_INDICES];

void gexi_endpoints_init(void);

/* The ranks that share something with this one, and how many such groups the job has. */
struct gexi_group {
	struct gexi_rank_info *members;
	gex_Rank_t size, index, count;
};

extern struct gexi_group gexi_host, gexi_neighbourhood;

/* What the client is told. Under GASNET_SEGMENT_EVERYTHING it has no neighbours. */
struct gexi_view {
	struct gexi_group neighbourhood;
	const gasnet_nodeinfo_t *places;
	uintptr_t local_limit, global_limit; /* of an attached segment */
};

extern struct gexi_view gexi_view;

/* By job rank: its process, or 0 if this rank cannot be sure to name it. */
extern pid_t *gexi_processes;

/* Whether a rank's process is known to have ended. Only those of this host can be. */
bool gexi_process_has_ended(gex_Rank_t jobrank);

#endif
