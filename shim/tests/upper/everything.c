/*
 * A GASNet-1 program in strict C99 for GASNET_SEGMENT_EVERYTHING, which reaches its peers' stack,
 * heap and static data. Built for another mode, it prints its limits.
 */
#include <gasnet.h>
#include <gasnet_coll.h>
#include <gasnet_mk.h>
#include <gasnet_ratomic.h>
#include <gasnet_vis.h>
#include <gasnet_weft.h>

#define CHECK(condition) ((condition) ? (void)0 : gasnett_fatalerror("failed: %s", #condition))
#define WORDS 10000
#define MOST_RANKS 16

uint64_t gasnet_max_segsize = 3 << 20;

static gasnett_rwlock_t lock = GASNETT_RWLOCK_INITIALIZER;
static uint64_t in_data[WORDS];
static size_t arrived;

static void on_long(gasnet_token_t token, void *payload, size_t size)
{
	GASNETT_UNUSED_ARGS2(token, payload);
	arrived += size;
}

static void barrier(void)
{
	CHECK(gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS) == GASNET_OK);
}

static void reach(uint64_t *own, gasnet_handler_t handler, gex_AD_t domain)
{
	static uint64_t sent[WORDS], back[WORDS];
	gasnet_node_t me = gasnet_mynode(), next = (me + 1) % gasnet_nodes();
	uint64_t *all[MOST_RANKS], old;

	arrived = 0;
	gasnet_coll_gather_all(GASNET_TEAM_ALL, all, &own, sizeof(own), GASNET_COLL_LOCAL);
	for (size_t i = 0; i < WORDS; i++)
		sent[i] = next * i;
	gasnet_put_bulk(next, all[next], sent, sizeof(sent));
	gasnet_get_bulk(back, next, all[next], sizeof(back));
	CHECK(!memcmp(sent, back, sizeof(sent)));
	gasnet_memset(next, all[next], 0, sizeof(sent));
	gasnet_AMRequestLong0(next, handler, sent, 800, all[next]);
	gasnet_AMRequestLong0(next, handler, sent + 100, sizeof(sent) - 800, all[next] + 100);
	barrier();
	CHECK(arrived == sizeof(sent) && own[99] == me * 99 && own[WORDS - 1] == me * (WORDS - 1));
	barrier();
	gex_Event_Wait(gex_AD_OpNB_U64(domain, &old, 0, all[0], GEX_OP_FADD, 1, 0, 0));
	barrier();
	CHECK(me || own[0] == gasnet_nodes());
}

/* A segment may still be bound to the first endpoint, and takes nothing out of reach. */
static void bind_segment(gex_TM_t team)
{
	gex_EP_t endpoint = gex_TM_QueryEP(team);
	gex_Segment_t segment;
	uintptr_t size = 0;

	CHECK(!gex_Segment_Create(&segment, gex_TM_QueryClient(team), in_data, 64, GEX_MK_HOST, 0));
	CHECK(!gex_EP_BindSegment(endpoint, segment, 0) &&
	      gex_EP_QuerySegment(endpoint) == segment);
	CHECK(!gex_EP_PublishBoundSegment(team, &endpoint, 1, 0));
	gex_Event_Wait(gex_EP_QueryBoundSegmentNB(team, 0, NULL, NULL, &size, 0));
	CHECK(size == 64);
}

static void reach_everything(gasnet_handler_t handler)
{
	uint64_t on_stack[WORDS], *in_heap = malloc(sizeof(on_stack));
	gasnet_nodeinfo_t places[MOST_RANKS];
	gasnet_seginfo_t segments[MOST_RANKS];
	gex_Segment_t segment;
	gex_AD_t domain;
	gex_TM_t team;

	gasnet_QueryGexObjects(NULL, NULL, &team, &segment);
	gasnet_getNodeInfo(places, MOST_RANKS);
	gasnet_getSegmentInfo(segments, MOST_RANKS);
	CHECK(segment == GEX_SEGMENT_INVALID);
	for (gasnet_node_t rank = 0; rank < gasnet_nodes(); rank++)
		CHECK(places[rank].supernode == rank && !segments[rank].addr &&
		      segments[rank].size == UINTPTR_MAX);
	gex_AD_Create(&domain, team, GEX_DT_U64, GEX_OP_FADD, 0);
	reach(on_stack, handler, domain);
	bind_segment(team);
	reach(in_heap, handler, domain);
	reach(in_data, handler, domain);
	gex_AD_Destroy(domain);
	free(in_heap);
}

int main(int argc, char **argv)
{
	gasnet_handlerentry_t entry = { 0, (gex_AM_Fn_t)on_long };

	CHECK(gasnet_init(&argc, &argv) == GASNET_OK && gasnet_nodes() <= MOST_RANKS);
	CHECK(gasnet_attach(&entry, 1, gasnet_getMaxGlobalSegmentSize(), 0) == GASNET_OK);
	gasnett_rwlock_rdlock(&lock);
	CHECK(gasnett_rwlock_trywrlock(&lock) == EBUSY);
	gasnett_rwlock_unlock(&lock);
	if (strstr(GASNET_CONFIG_STRING, "SEGMENT=EVERYTHING"))
		reach_everything(entry.index);
	printf("%s, up to %" PRIuPTR " bytes\n", GASNET_CONFIG_STRING,
	       gasnet_getMaxLocalSegmentSize());
	barrier();
	gasnet_exit(0);
}
