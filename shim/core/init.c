/* The client: start-up, in order, and the queries about it. */
#include "core/internal.h"

#include <errno.h>
#include <gasnet_ratomic.h>
#include <stdlib.h>

gex_Rank_t gasneti_mynode, gasneti_nodes;
struct gexi_client gexi_client;

/* Locks that are taken before start-up must work too. */
struct gexi_job gexi_job = { .threaded = true };

static const struct gexi_launcher *join_job(void)
{
	const struct gexi_launcher *launcher = gexi_join_supervisor();

	if (!launcher)
		launcher = gexi_join_pmix();
	return launcher ? launcher : gexi_start_job();
}

int gexi_client_init(gex_Client_t *client_p, gex_EP_t *ep_p, gex_TM_t *tm_p, const char *name,
		     gex_Flags_t flags, const struct gexi_variant *variant)
{
	if (gexi_client.variant)
		return gexi_refuse(GASNET_ERR_NOT_INIT, "gex_Client_Init",
				   "a process can have only one client");
	if (!client_p || !ep_p || !tm_p || !name)
		return gexi_refuse(GASNET_ERR_BAD_ARG, "gex_Client_Init", "an argument is NULL");
	gexi_client =
		(struct gexi_client){ .name = strdup(name), .flags = flags, .variant = variant };
	gexi_job.threaded = variant->threaded;

	gexi_catch_signals();
	gexi_client.launcher = join_job();
	gasneti_quiet_environment = gasneti_mynode != 0;
	gasnett_backtrace_init(program_invocation_name);
	gexi_catch_exit();

	gexi_endpoints_init();
	gexi_credits_init();
	gexi_atomics_init();
	gexi_legacy_init();
	gexi_meet_ranks();
	gexi_collectives_init();
	gexi_client.launcher->barrier();

	*client_p = &gexi_client;
	*ep_p = gexi_endpoints[0];
	*tm_p = gexi_job.team;
	return GASNET_OK;
}

gex_Flags_t gex_Client_QueryFlags(gex_Client_t client)
{
	return client->flags;
}

const char *gex_Client_QueryName(gex_Client_t client)
{
	return client->name;
}

#define CLIENT_DATA(kind, object)                                                                  \
	void gex_##kind##_SetCData(gex_##kind##_t object, const void *data)                        \
	{                                                                                          \
		(object)->client_data = data;                                                      \
	}                                                                                          \
	void *gex_##kind##_QueryCData(gex_##kind##_t object)                                       \
	{                                                                                          \
		return (void *)(object)->client_data;                                              \
	}

CLIENT_DATA(Client, client)
CLIENT_DATA(EP, ep)
CLIENT_DATA(Segment, segment)
CLIENT_DATA(TM, tm)
CLIENT_DATA(AD, ad)

char *gasnet_getenv(const char *name)
{
	return gasnett_getenv(name);
}

uint64_t gex_System_QueryMaxThreads(void)
{
	return gexi_job.threaded ? INT32_MAX : 1;
}

int gex_System_QueryHiddenAMConcurrencyLevel(void)
{
	return GASNET_HIDDEN_AM_CONCURRENCY_LEVEL;
}

/* Handlers run only on the client's threads, so there is none to hand over. */
int gex_System_QueryProgressThreads(gex_Client_t client, unsigned int *count_p,
				    const gex_ProgressThreadInfo_t **info_p, gex_Flags_t flags)
{
	if (!client || !count_p || !info_p || flags)
		return gexi_refuse(GASNET_ERR_BAD_ARG, __func__,
				   "a pointer is NULL, or the flags are not 0");
	if (!(client->flags & GEX_FLAG_DEFER_THREADS))
		return gexi_refuse(GASNET_ERR_RESOURCE, __func__,
				   "gex_Client_Init was not given GEX_FLAG_DEFER_THREADS");
	*count_p = 0;
	*info_p = NULL;
	return GASNET_OK;
}
