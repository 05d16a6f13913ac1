/* Starts every layer, in order. */
#include "atomic/atomic.h"
#include "base/ending.h"
#include "coll/coll.h"
#include "exit/exit.h"
#include "exit/notices.h"
#include "ext/ext.h"
#include "launch/fence.h"
#include "launch/join.h"
#include "legacy/calls.h"
#include "segment/segment.h"
#include "setup/setup.h"
#include "vis/vis.h"

#include <errno.h>
#include <stdlib.h>

static void create_auxiliary_segment(void)
{
	const size_t sizes[GEXI_AREAS] = {
		[GEXI_AREA_NOTIFICATIONS] = GEXW_NOTIFICATIONS * sizeof(uint32_t),
		[GEXI_AREA_WAITERS] = GEXI_WAITERS_SPACE,
		[GEXI_AREA_BARRIER] = GEXI_BARRIER_SPACE,
		[GEXI_AREA_NOTICES] = gexi_notices_space(),
		[GEXI_AREA_BOUNCE] = gexi_bounce_space(),
		[GEXI_AREA_CHANNELS] = gexi_channels_space(),
		[GEXI_AREA_TEAMS] = gexi_team_areas_space(),
	};
	size_t end = 0;

	for (enum gexi_area area = 0; area < GEXI_AREAS; area++) {
		gexi_area_offsets[area] = end;
		end += weft_align_up(sizes[area], GASNET_PAGESIZE);
	}
	if (gexi_segment_create(&gexi_endpoints[GEXI_AUXILIARY_INDEX]->segment, "gex_Client_Init",
				NULL, end))
		gexi_fatal("gex_Client_Init", "cannot create the auxiliary segment");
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
	gexi_client.launcher = gexi_join_job(variant->maps_all);
	/* A launcher may leave the others waiting for a rank that fails during start-up. */
	gexi_ending.fail = gexi_client.launcher->abort;
	gasneti_quiet_environment = gasneti_mynode != 0;
	gasnett_backtrace_init(program_invocation_name);

	gexi_endpoints_init();
	gexi_answers_init();
	gexi_credits_init();
	gexi_phases_init();
	gexi_atomics_init();
	gexi_legacy_init();
	gexi_notify_init();
	gexi_vis_init();
	create_auxiliary_segment();
	gexi_meet_ranks();
	gexi_channels_open();
	gexi_waits_init();
	gexi_teams_init();
	gexi_barrier_init();
	if (variant->binds_everything)
		gexi_bind_everything();
	gexi_catch_exit(gexi_client.launcher->parting ?: gexi_notices_open());
	gexi_launcher_barrier(gexi_client.launcher);

	*client_p = &gexi_client;
	*ep_p = gexi_endpoints[0];
	*tm_p = gexi_job.team;
	return GASNET_OK;
}
