/* Collectives. Those of GASNet-EX come with gasnetex.h. */
#ifndef GASNET_COLL_H
#define GASNET_COLL_H

#include <gasnetex.h>

GASNETT_BEGIN_EXTERNC

/* Of GASNet-1's prototype collectives, the blocking ones that Realm and UPC++ use. */

typedef gex_TM_t gasnet_team_handle_t;
#define GASNET_TEAM_ALL GEX_TM_INVALID
#define GASNET_COLL_IN_MYSYNC 0
#define GASNET_COLL_OUT_MYSYNC 0
#define GASNET_COLL_LOCAL 0

void gasnet_coll_broadcast(gasnet_team_handle_t team, void *target, gex_Rank_t root,
			   const void *source, size_t size, int flags);
void gasnet_coll_gather(gasnet_team_handle_t team, gex_Rank_t root, void *target,
			const void *source, size_t size, int flags);
void gasnet_coll_gather_all(gasnet_team_handle_t team, void *target, const void *source,
			    size_t size, int flags);

GASNETT_END_EXTERNC

#endif
