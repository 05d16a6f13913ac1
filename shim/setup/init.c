/* Starts every layer, in order. */
#include "base/ending.h"
#include "coll/collective.h"
#include "coll/mailbox.h"
#include "coll/stage.h"
#include "core/exit.h"
#include "core/internal.h"
#include "core/notices.h"
#include "core/parcel.h"
#include "ext/notify.h"
#include "launch/fence.h"
#include "launch/join.h"
#include "vis/vis.h"

#include <errno.h>
#include <stdlib.h>

/* The start of the auxiliary segment. The notifications come first. */
#define WAIT_OFFSET GEXI_NOTIFY_SPACE
#define BARRIER_OFFSET (WAIT_OFFSET + GEXI_WAIT_SPACE)
#define STAGE_OFFSET (BARRIER_OFFSET + GEXI_BARRIER_SPACE)
#define MAILBOX_OFFSET (STAGE_OFFSET + GEXI_STAGE_SPACE)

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
	gexi_client.launcher = gexi_join_job(variant->maps_all);
	/* A launcher may leave the others waiting for a rank that fails during start-up. */
	gexi_ending.fail = gexi_client.launcher->abort;
	gasneti_quiet_environment = gasneti_mynode != 0;
	gasnett_backtrace_init(program_invocation_name);

	gexi_endpoints_init();
	gexi_answers_init();
	gexi_flow_init();
	gexi_atomics_init();
	gexi_legacy_init();
	gexi_parcels_init();
	gexi_notify_init();
	gexi_vis_init();
	gexi_meet_ranks(gexi_notices_place(MAILBOX_OFFSET + gexi_mailbox_space()));
	gexi_waits_init(WAIT_OFFSET);
	gexi_barrier_init(BARRIER_OFFSET);
	gexi_stages_init(STAGE_OFFSET);
	gexi_mailbox_init(MAILBOX_OFFSET);
	gexi_teams_init();
	if (variant->binds_everything)
		gexi_bind_everything();
	gexi_catch_exit(gexi_client.launcher->parting ?: gexi_notices_open());
	gexi_launcher_barrier(gexi_client.launcher);

	*client_p = &gexi_client;
	*ep_p = gexi_endpoints[0];
	*tm_p = gexi_job.team;
	return GASNET_OK;
}
