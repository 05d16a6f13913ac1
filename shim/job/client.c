/* Queries about the client and its threads. */
#include "job/job.h"

gex_Flags_t gex_Client_QueryFlags(gex_Client_t client)
{
	return client->flags;
}

const char *gex_Client_QueryName(gex_Client_t client)
{
	return client->name;
}

GEXI_CLIENT_DATA(Client, client)
GEXI_CLIENT_DATA(EP, ep)
GEXI_CLIENT_DATA(TM, tm)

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
