/* Teams, barriers, broadcast and reductions. Part of gasnetex.h. */
#ifndef GASNET_TEAM_H
#define GASNET_TEAM_H

GASNETT_BEGIN_EXTERNC

/* Teams. Collectives need no scratch space: any that is given is only handed back. */

size_t gex_TM_Split(gex_TM_t *team_p, gex_TM_t parent, int color, int key, void *scratch,
		    size_t scratch_size, gex_Flags_t flags);
size_t gex_TM_Create(gex_TM_t *teams, size_t team_count, gex_TM_t parent,
		     gex_EP_Location_t *members, size_t member_count, gex_Addr_t *scratches,
		     size_t scratch_size, gex_Flags_t flags);
int gex_TM_Destroy(gex_TM_t tm, gex_Memvec_t *scratch_p, gex_Flags_t flags);

/* The named split-phase barrier, over the whole job. */

#define GASNET_BARRIERFLAG_ANONYMOUS 1
#define GASNET_BARRIERFLAG_MISMATCH 2
#define GASNET_BARRIERFLAG_UNNAMED 4

void gasnet_barrier_notify(int name, int flags);
int gasnet_barrier_try(int name, int flags);
int gasnet_barrier_wait(int name, int flags);
int gasnet_barrier(int name, int flags);

/* Gives the name of the last barrier and returns 0, or returns nonzero if it had none. */
int gasnet_barrier_result(int *name_p);

/* Collectives. Those of one team complete in the order in which they were started. */

typedef void (*gex_Coll_ReduceFn_t)(const void *left, void *right_and_result, size_t count,
				    const void *client_data);

gex_Event_t gex_Coll_BarrierNB(gex_TM_t tm, gex_Flags_t flags);
void gex_Coll_BarrierBlocking(gex_TM_t tm, gex_Flags_t flags);
gex_Event_t gex_Coll_BroadcastNB(gex_TM_t tm, gex_Rank_t root, void *target, const void *source,
				 size_t size, gex_Flags_t flags);
gex_Event_t gex_Coll_ReduceToOneNB(gex_TM_t tm, gex_Rank_t root, void *target, const void *source,
				   gex_DT_t type, size_t element_size, size_t count, gex_OP_t op,
				   gex_Coll_ReduceFn_t function, void *client_data,
				   gex_Flags_t flags);
gex_Event_t gex_Coll_ReduceToAllNB(gex_TM_t tm, void *target, const void *source, gex_DT_t type,
				   size_t element_size, size_t count, gex_OP_t op,
				   gex_Coll_ReduceFn_t function, void *client_data,
				   gex_Flags_t flags);

/*
 * These write the names of the bits of a mask, unless `text` is NULL, and return the size that
 * the text needs.
 */
size_t gasnett_format_dt(char *text, gex_DT_t types);
size_t gasnett_format_op(char *text, gex_OP_t ops);
size_t gasnett_format_ti(char *text, gex_TI_t fields);

GASNETT_END_EXTERNC

#endif
