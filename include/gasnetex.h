/*
 * GASNet-EX on libfabric: jobs, endpoints, segments and locks. Active Messages, put and get, and
 * collectives are in the headers included at the end. Names that begin with gexi_ are private.
 */
#ifndef _INCLUDED_GASNETEX_H
#define _INCLUDED_GASNETEX_H

#if defined(GASNET_SEQ) + defined(GASNET_PARSYNC) + defined(GASNET_PAR) != 1
#error "Define exactly one of GASNET_SEQ, GASNET_PARSYNC and GASNET_PAR"
#endif

#include <gasnet_config.h>
#include <gasnet_core.h>
#include <gasnet_fwd.h>
#include <gasnet_tools.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>

#if defined(GASNET_SEQ)
#undef GASNET_SEQ
#define GASNET_SEQ 1
#define GEXI_THREAD_MODEL "SEQ"
#define GEXI_THREADED 0
#elif defined(GASNET_PARSYNC)
#undef GASNET_PARSYNC
#define GASNET_PARSYNC 1
#define GEXI_THREAD_MODEL "PARSYNC"
#define GEXI_THREADED 1
#else
#undef GASNET_PAR
#define GASNET_PAR 1
#define GEXI_THREAD_MODEL "PAR"
#define GEXI_THREADED 1
#endif

#if defined(GASNET_SEGMENT_FAST) + defined(GASNET_SEGMENT_LARGE) +                                 \
		defined(GASNET_SEGMENT_EVERYTHING) !=                                              \
	1
#error "Define at most one of GASNET_SEGMENT_FAST, GASNET_SEGMENT_LARGE and GASNET_SEGMENT_EVERYTHING"
#elif defined(GASNET_SEGMENT_EVERYTHING)
#define GEXI_SEGMENT_MODE "EVERYTHING"
#define GEXI_BINDS_EVERYTHING 1
#elif defined(GASNET_SEGMENT_LARGE)
#define GEXI_SEGMENT_MODE "LARGE"
#define GEXI_BINDS_EVERYTHING 0
#else
#define GEXI_SEGMENT_MODE "FAST"
#define GEXI_BINDS_EVERYTHING 0
#endif

#define GASNET_VERSION GASNET_SPEC_VERSION_MAJOR
#define GASNET_CORE_NAME GASNET_CONDUIT_NAME
#define GASNET_CORE_NAME_STR GASNET_CONDUIT_NAME_STR
#define GASNET_CORE_VERSION 0.1
#define GASNET_CORE_VERSION_STR "0.1"
#define GASNET_EXTENDED_NAME GASNET_CORE_NAME
#define GASNET_EXTENDED_NAME_STR GASNET_CORE_NAME_STR
#define GASNET_EXTENDED_VERSION GASNET_CORE_VERSION
#define GASNET_EXTENDED_VERSION_STR GASNET_CORE_VERSION_STR
#define GASNET_CONFIG_STRING                                                                       \
	"IMPLEMENTATION=weft,RELEASE=2025.8.0,SPEC=0.19,CONDUIT=" GASNET_CONDUIT_NAME_STR          \
	",THREADMODEL=" GEXI_THREAD_MODEL ",SEGMENT=" GEXI_SEGMENT_MODE

#define GASNET_PAGESIZE GASNETT_PAGESIZE
#define GASNET_MAXNODES 0x7fffffff
#define GASNET_MAXEPS 15
#define GASNET_HIDDEN_AM_CONCURRENCY_LEVEL 0

#define GASNET_OK 0
#define GASNET_ERR_NOT_INIT 10001
#define GASNET_ERR_RESOURCE 10002
#define GASNET_ERR_BAD_ARG 10003
#define GASNET_ERR_NOT_READY 10004
#define GASNET_ERR_BARRIER_MISMATCH 10005

#define GASNET_WAIT_SPIN 0
#define GASNET_WAIT_BLOCK 1
#define GASNET_WAIT_SPINBLOCK 2

#define GEXI_INLINE static __inline__ __attribute__((always_inline, unused))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gexi_client *gex_Client_t;
typedef struct gexi_endpoint *gex_EP_t;
typedef struct gexi_segment *gex_Segment_t;
typedef struct gexi_team *gex_TM_t;
typedef struct gexi_memory_kind *gex_MK_t;
#define GEX_CLIENT_INVALID ((gex_Client_t)0)
#define GEX_EP_INVALID ((gex_EP_t)0)
#define GEX_SEGMENT_INVALID ((gex_Segment_t)0)
#define GEX_TM_INVALID ((gex_TM_t)0)
#define GEX_MK_INVALID ((gex_MK_t)0)
#define GEX_MK_HOST ((gex_MK_t)1)

typedef struct {
	void *gex_addr;
	size_t gex_len;
} gex_Memvec_t;

typedef struct {
	gex_Rank_t gex_rank;
	gex_EP_Index_t gex_ep_index;
} gex_EP_Location_t;

/* Clients may cast between the two. */
typedef struct __attribute__((__may_alias__)) {
	void *addr;
	size_t len;
} gasnet_memvec_t;

struct gexi_rank_info {
	gex_Rank_t gex_jobrank;
};
typedef const struct gexi_rank_info gex_RankInfo_t;

typedef struct {
	void *addr;
	uintptr_t size;
} gasnet_seginfo_t;

typedef struct {
	gex_Rank_t host;
	gex_Rank_t supernode;
	uintptr_t offset; /* from a neighbour's own addresses to this process's */
} gasnet_nodeinfo_t;

#define GEX_THREAD_ROLE_RCV (1U << 0)
#define GEX_THREAD_ROLE_SND (1U << 1)

typedef struct {
	const char *gex_device_list;
	unsigned int gex_thread_roles;
	void *(*gex_progress_fn)(void *);
	void *gex_progress_arg;
} gex_ProgressThreadInfo_t;

/* What this process knows of the segment bound to one endpoint of one rank. */
struct gexi_bound_segment {
	uintptr_t base;        /* in its owner's address space */
	uintptr_t mapped_size; /* `size` if loads and stores reach it, else 0 */
	uintptr_t word_limit;  /* below this offset, 8 bytes are mapped */
	char *local;           /* where it is mapped here */
	uintptr_t size;        /* 0 until it is published */
	uint64_t key;
	uint64_t rma_base; /* what the provider calls `base` */
	uintptr_t shift;   /* from `base` to `local` */
};

struct gexi_team {
	gex_Rank_t size;
	gex_Rank_t rank;
	const gex_Rank_t *jobranks;                /* by rank; NULL if ranks are job ranks */
	const struct gexi_bound_segment *segments; /* by job rank */
	gex_EP_t endpoint;
	uint8_t route; /* local endpoint index << 4 | remote endpoint index */
	gex_Flags_t flags;
	const void *client_data;
	struct gexi_collectives *collectives; /* NULL in a pair */
};

extern struct gexi_team gexi_whole_job;

/* That team's segments, at an address that the compiler knows. All empty in a larger job. */
#define GEXI_QUICK_RANKS 4096
extern struct gexi_bound_segment gexi_attached_segments[GEXI_QUICK_RANKS];

GEXI_INLINE gex_Rank_t gexi_jobrank(gex_TM_t tm, gex_Rank_t rank)
{
	return tm->jobranks ? tm->jobranks[rank] : rank;
}

/* The job */

/* One archive serves every conduit, thread model and segment mode: the client's build chooses. */
struct gexi_variant {
	const char *ident; /* launchers search the executable for it */
	int maps_all;
	int threaded;
	int binds_everything;
};

int gexi_client_init(gex_Client_t *client_p, gex_EP_t *ep_p, gex_TM_t *tm_p, const char *name,
		     gex_Flags_t flags, const struct gexi_variant *variant);

GEXI_INLINE int gex_Client_Init(gex_Client_t *client_p, gex_EP_t *ep_p, gex_TM_t *tm_p,
				const char *name, int *argc, char ***argv, gex_Flags_t flags)
{
	static const struct gexi_variant variant = {
		"$GASNetConduitName: " GASNET_CONDUIT_NAME_STR " $ "
		"$GASNetThreadModel: GASNET_" GEXI_THREAD_MODEL " $ "
		"$GASNetSegment: GASNET_SEGMENT_" GEXI_SEGMENT_MODE " $ "
		"$GASNetCoreLibraryName: " GASNET_CORE_NAME_STR " $ "
		"$GASNetConfig: (libgasnet.a) " GASNET_CONFIG_STRING " $",
		GEXI_CONDUIT_MAPS_ALL, GEXI_THREADED, GEXI_BINDS_EVERYTHING
	};

	(void)argc;
	(void)argv;
	return gexi_client_init(client_p, ep_p, tm_p, name, flags, &variant);
}

void gasnet_exit(int status) __attribute__((noreturn));
char *gasnet_getenv(const char *name);
const char *gasnet_ErrorName(int error);
const char *gasnet_ErrorDesc(int error);
int gex_System_GetVerboseErrors(void);
void gex_System_SetVerboseErrors(int enable);

extern gex_Rank_t gasneti_mynode, gasneti_nodes;

GEXI_INLINE gex_Rank_t gex_System_QueryJobRank(void)
{
	return gasneti_mynode;
}

GEXI_INLINE gex_Rank_t gex_System_QueryJobSize(void)
{
	return gasneti_nodes;
}

uint64_t gex_System_QueryMaxThreads(void);
int gex_System_QueryHiddenAMConcurrencyLevel(void);
int gex_System_QueryProgressThreads(gex_Client_t client, unsigned int *count_p,
				    const gex_ProgressThreadInfo_t **info_p, gex_Flags_t flags);
void gex_System_QueryNbrhdInfo(gex_RankInfo_t **info_p, gex_Rank_t *count_p, gex_Rank_t *index_p);
void gex_System_QueryHostInfo(gex_RankInfo_t **info_p, gex_Rank_t *count_p, gex_Rank_t *index_p);
void gex_System_QueryMyPosition(gex_Rank_t *nbrhd_count_p, gex_Rank_t *nbrhd_p,
				gex_Rank_t *host_count_p, gex_Rank_t *host_p);
int gasnet_getNodeInfo(gasnet_nodeinfo_t *table, int count);

gex_Flags_t gex_Client_QueryFlags(gex_Client_t client);
const char *gex_Client_QueryName(gex_Client_t client);
void gex_Client_SetCData(gex_Client_t client, const void *data);
void *gex_Client_QueryCData(gex_Client_t client);

/* Segments */

/* A client may set or define these, for the default of GASNET_MAX_SEGSIZE. The text comes first. */
extern const char *gasnet_max_segsize_str;
extern uint64_t gasnet_max_segsize;

uintptr_t gasnet_getMaxLocalSegmentSize(void);
uintptr_t gasnet_getMaxGlobalSegmentSize(void);
int gasnet_getSegmentInfo(gasnet_seginfo_t *table, int count);
int gex_Segment_Attach(gex_Segment_t *segment_p, gex_TM_t tm, uintptr_t size);
int gex_Segment_Create(gex_Segment_t *segment_p, gex_Client_t client, gex_Addr_t address,
		       uintptr_t size, gex_MK_t kind, gex_Flags_t flags);
void gex_Segment_Destroy(gex_Segment_t segment, gex_Flags_t flags);
gex_Client_t gex_Segment_QueryClient(gex_Segment_t segment);
gex_Flags_t gex_Segment_QueryFlags(gex_Segment_t segment);
void *gex_Segment_QueryAddr(gex_Segment_t segment);
uintptr_t gex_Segment_QuerySize(gex_Segment_t segment);
void gex_Segment_SetCData(gex_Segment_t segment, const void *data);
void *gex_Segment_QueryCData(gex_Segment_t segment);
int gex_Segment_QueryBound(gex_TM_t tm, gex_Rank_t rank, void **owner_p, void **local_p,
			   uintptr_t *size_p);

/* If set, called with this rank's segment as it is attached. */
extern void (*gasnet_client_attach_hook)(void *address, uintptr_t size);

/* Endpoints */

int gex_EP_Create(gex_EP_t *ep_p, gex_Client_t client, gex_EP_Capabilities_t capabilities,
		  gex_Flags_t flags);
int gex_EP_BindSegment(gex_EP_t ep, gex_Segment_t segment, gex_Flags_t flags);
int gex_EP_PublishBoundSegment(gex_TM_t tm, gex_EP_t *eps, size_t count, gex_Flags_t flags);
gex_Event_t gex_EP_QueryBoundSegmentNB(gex_TM_t tm, gex_Rank_t rank, void **owner_p, void **local_p,
				       uintptr_t *size_p, gex_Flags_t flags);
gex_Client_t gex_EP_QueryClient(gex_EP_t ep);
gex_Flags_t gex_EP_QueryFlags(gex_EP_t ep);
gex_Segment_t gex_EP_QuerySegment(gex_EP_t ep);
gex_EP_Index_t gex_EP_QueryIndex(gex_EP_t ep);
void gex_EP_SetCData(gex_EP_t ep, const void *data);
void *gex_EP_QueryCData(gex_EP_t ep);

/* Naming endpoints. Teams are made and destroyed in gasnet_team.h. */

gex_TM_t gex_TM_Pair(gex_EP_t local, gex_EP_Index_t remote_index);
gex_Client_t gex_TM_QueryClient(gex_TM_t tm);
gex_EP_t gex_TM_QueryEP(gex_TM_t tm);
gex_Flags_t gex_TM_QueryFlags(gex_TM_t tm);
void gex_TM_SetCData(gex_TM_t tm, const void *data);
void *gex_TM_QueryCData(gex_TM_t tm);
gex_Rank_t gex_TM_TranslateRankToJobrank(gex_TM_t tm, gex_Rank_t rank);
gex_Rank_t gex_TM_TranslateJobrankToRank(gex_TM_t tm, gex_Rank_t jobrank);
gex_EP_Location_t gex_TM_TranslateRankToEP(gex_TM_t tm, gex_Rank_t rank, gex_Flags_t flags);

GEXI_INLINE gex_Rank_t gex_TM_QueryRank(gex_TM_t tm)
{
	return tm->rank;
}

GEXI_INLINE gex_Rank_t gex_TM_QuerySize(gex_TM_t tm)
{
	return tm->size;
}

/* Progress */

int gasnet_AMPoll(void);
int gasnet_set_waitmode(int mode);

/* One wait's history; it starts as zeros. */
struct gexi_wait {
	uint64_t idle_steps;
	uint64_t idle_since_ns;
};

/* Polls once, then pauses, yields or sleeps, according to how long nothing has happened. */
void gexi_wait_step(struct gexi_wait *wait);

#define GASNET_BLOCKUNTIL(condition)                                                               \
	do {                                                                                       \
		struct gexi_wait gexi_blocked = { 0, 0 };                                          \
		while (!(condition))                                                               \
			gexi_wait_step(&gexi_blocked);                                             \
		__atomic_thread_fence(__ATOMIC_ACQUIRE);                                           \
	} while (0)

/* Thread state is thread-local storage, so there is nothing to look up or pass around. */
typedef void *gasnet_threadinfo_t;
#define GASNET_GET_THREADINFO() ((gasnet_threadinfo_t)0)
#define GASNET_POST_THREADINFO(info) ((void)(info))
#define GASNET_BEGIN_FUNCTION() ((void)0)

/* Handler-safe locks */

typedef struct {
	pthread_mutex_t mutex;
} gex_HSL_t;
#define GEX_HSL_INITIALIZER                                                                        \
	{                                                                                          \
		PTHREAD_MUTEX_INITIALIZER                                                          \
	}

void gex_HSL_Init(gex_HSL_t *lock);
void gex_HSL_Destroy(gex_HSL_t *lock);
void gex_HSL_Lock(gex_HSL_t *lock);
void gex_HSL_Unlock(gex_HSL_t *lock);
int gex_HSL_Trylock(gex_HSL_t *lock);

#ifdef __cplusplus
}
#endif

#include <gasnet_am.h>
#include <gasnet_rma.h>
#include <gasnet_team.h>

#endif
