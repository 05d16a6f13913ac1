/* Scenarios for put, get, events, atomics and further endpoints. */
#include "scenarios.h"

#include <gasnet_ratomic.h>

enum way {
	BLOCKING,
	EXPLICIT_NOW,
	EXPLICIT_DEFER,
	EXPLICIT_LEAF,
	IMPLICIT_NOW,
	IMPLICIT_GROUP,
	REGION,
	WAYS
};

/* Spoils the source as soon as the way allows it. */
static void put(enum way way, char *target, char *source, size_t size)
{
	gex_Event_t done = GEX_EVENT_INVALID, freed = GEX_EVENT_INVALID;
	gex_Event_t *const options[WAYS] = { NULL,           GEX_EVENT_NOW, GEX_EVENT_DEFER,
					     &freed,         GEX_EVENT_NOW, GEX_EVENT_GROUP,
					     GEX_EVENT_GROUP };

	if (way == REGION)
		gex_NBI_BeginAccessRegion(0);
	if (way == BLOCKING)
		CHECK(!gex_RMA_PutBlocking(world, next_rank, target, source, size, 0));
	else if (way < IMPLICIT_NOW)
		done = gex_RMA_PutNB(world, next_rank, target, source, size, options[way], 0);
	else
		CHECK(!gex_RMA_PutNBI(world, next_rank, target, source, size, options[way], 0));
	if (way == REGION) {
		done = gex_NBI_EndAccessRegion(0);
		freed = gex_Event_QueryLeaf(done, GEX_EC_LC);
	}
	gex_Event_Wait(freed);
	gex_NBI_Wait(GEX_EC_LC, 0);
	if (way != EXPLICIT_DEFER)
		memset(source, 0, size);
	gex_Event_Wait(done);
	gex_NBI_Wait(GEX_EC_PUT, 0);
}

static void get(enum way way, char *target, char *source, size_t size)
{
	if (way == BLOCKING) {
		CHECK(!gex_RMA_GetBlocking(world, target, next_rank, source, size, 0));
	} else if (way < IMPLICIT_NOW) {
		gex_Event_Wait(gex_RMA_GetNB(world, target, next_rank, source, size, 0));
	} else {
		CHECK(!gex_RMA_GetNBI(world, target, next_rank, source, size, 0));
		gex_NBI_Wait(GEX_EC_GET, 0);
	}
}

void test_transfers(void)
{
	static const size_t sizes[] = { 0, 1, 8, 257, 8192, 8193, 300001 };
	char *end = segment_of(next_rank) + SEGMENT_SIZE;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
		for (enum way way = 0; way < WAYS; way++) {
			size_t size = sizes[i];
			char *heap = malloc(size + 1);
			char *local = way % 2 ? heap : segment_of(me);

			fill_pattern(local, size, way + i);
			put(way, end - size, local, size);
			memset(local, 0, size);
			get(way, local, end - size, size);
			CHECK(has_pattern(local, size, way + i));
			free(heap);
		}
	gex_RMA_PutBlockingVal(world, next_rank, end - 8, 0, 8, 0);
	gex_RMA_PutBlockingVal(world, next_rank, (void *)(SEGMENT_SIZE - 2), 0xabcdef, 2,
			       GEX_FLAG_PEER_SEG_OFFSET);
	CHECK(gex_RMA_GetBlockingVal(world, next_rank, end - 2, 2, 0) == 0xcdef);
	CHECK(gex_RMA_GetBlockingVal(world, next_rank, end - 6, 4, 0) == 0);
}

/* Each root comes before its leaf, which must not be read once the root is freed. */
void test_events(void)
{
	enum {
		COUNT = 32,
		SIZE = 20000
	};
	char *target = segment_of(next_rank), *source = malloc(SIZE);
	gex_Event_t events[2 * COUNT];
	size_t left;

	fill_pattern(source, SIZE, me);
	for (int some = 0; some < 2; some++) {
		for (size_t i = 0; i < COUNT; i++)
			events[i] =
				gex_RMA_PutNB(world, next_rank, target + (some * COUNT + i) * SIZE,
					      source, SIZE, &events[COUNT + i], 0);
		do {
			(some ? gex_Event_WaitSome : gex_Event_WaitAll)(events, 2 * COUNT, 0);
			left = 0;
			for (size_t i = 0; i < 2 * COUNT; i++)
				left += events[i] != GEX_EVENT_INVALID;
		} while (some && left);
		CHECK(!left && gex_Event_TestSome(events, 2 * COUNT, 0) == GASNET_OK);
	}
	barrier(world);
	for (size_t i = 0; i < 2 * COUNT; i++)
		CHECK(has_pattern(segment_of(me) + i * SIZE, SIZE, previous_rank));
	free(source);
}

/* Each row starts from the last one's result. */
static const struct step {
	gex_OP_t op;
	int first, second, result;
} steps[] = {
	{ GEX_OP_SET, 12, 0, 12 }, { GEX_OP_ADD, 5, 0, 17 },  { GEX_OP_SUB, 7, 0, 10 },
	{ GEX_OP_MULT, 3, 0, 30 }, { GEX_OP_MIN, 40, 0, 30 }, { GEX_OP_MIN, 20, 0, 20 },
	{ GEX_OP_MAX, 5, 0, 20 },  { GEX_OP_MAX, 25, 0, 25 }, { GEX_OP_INC, 9, 0, 26 },
	{ GEX_OP_DEC, 9, 0, 25 },  { GEX_OP_CAS, 24, 1, 25 }, { GEX_OP_CAS, 25, 12, 12 },
	{ GEX_OP_OR, 3, 0, 15 },   { GEX_OP_AND, 6, 0, 6 },   { GEX_OP_XOR, 10, 0, 12 },
};

#define BITWISE_STEPS 3
#define INCREMENTS 200

#define TRY_TYPE(suffix, type)                                                                     \
	static void try_##suffix(size_t count, gex_Flags_t flags)                                  \
	{                                                                                          \
		char *word = segment_of(next_rank) + 8, *shared = segment_of(0);                   \
		type now = 0, old = 0, seen = 0;                                                   \
		gex_OP_t ops = GEX_OP_GET;                                                         \
		gex_AD_t ad;                                                                       \
                                                                                                   \
		for (size_t i = 0; i < count; i++)                                                 \
			ops |= steps[i].op | GEX_OP_TO_FETCHING(steps[i].op);                      \
		gex_AD_Create(&ad, world, GEX_DT_##suffix, ops, flags);                            \
		memset(segment_of(me), 0, 16);                                                     \
		barrier(world);                                                                    \
		for (size_t i = 0; i < 2 * count; i++) {                                           \
			const struct step *step = &steps[i % count];                               \
			gex_OP_t op = i < count ? step->op : GEX_OP_TO_FETCHING(step->op);         \
                                                                                                   \
			gex_AD_OpNBI_##suffix(ad, &old, next_rank, word, op, step->first,          \
					      step->second, 0);                                    \
			gex_NBI_Wait(op == GEX_OP_SET ? GEX_EC_PUT : GEX_EC_RMW, 0);               \
			CHECK(old == (i < count ? 0 : now));                                       \
			gex_Event_Wait(gex_AD_OpNB_##suffix(ad, &now, next_rank, word, GEX_OP_GET, \
							    0, 0, GEX_FLAG_AD_ACQ));               \
			CHECK(now == (type)step->result);                                          \
		}                                                                                  \
		for (int i = 0; i < INCREMENTS; i++)                                               \
			gex_AD_OpNBI_##suffix(ad, NULL, 0, shared, GEX_OP_INC, 0, 0, 0);           \
		gex_NBI_Wait(GEX_EC_RMW, 0);                                                       \
		barrier(world);                                                                    \
		gex_Event_Wait(gex_AD_OpNB_##suffix(ad, &seen, 0, shared, GEX_OP_GET, 0, 0, 0));   \
		CHECK(seen == (type)(INCREMENTS * ranks));                                         \
		barrier(world);                                                                    \
		gex_AD_Destroy(ad);                                                                \
	}
_GEX_TYPES(TRY_TYPE)

/* Favouring the neighbourhood makes providers other than weft use messages for the rest. */
void test_atomics(void)
{
	const size_t count = sizeof(steps) / sizeof(steps[0]);

#define RUN_INTEGER(suffix, type) try_##suffix(count, 0);
#define RUN_FLOAT(suffix, type) try_##suffix(count - BITWISE_STEPS, 0);
	_GEX_INTEGER_TYPES(RUN_INTEGER)
	_GEX_FLOAT_TYPES(RUN_FLOAT)
	try_I64(count, GEX_FLAG_AD_FAVOR_MY_NBRHD);
}

static gex_EP_t visited;

static void on_visit(gex_Token_t token, void *payload, size_t size)
{
	gex_Token_Info_t info;

	gex_Token_Info(token, &info, GEX_TI_EP);
	CHECK(has_pattern(payload, size, previous_rank));
	visited = info.gex_ep;
}

/* One more endpoint has the client's memory, and another has the library's, and no handler. */
void test_endpoints(void)
{
	static char memory[50001], source[sizeof(memory) - 1];

	for (int own = 0; own < 2; own++) {
		gex_Segment_t segment;
		gex_EP_t ep, *eps = &ep;
		gex_AM_Index_t handler;
		gex_TM_t pair;

		CHECK(!gex_EP_Create(&ep, client, GEX_EP_CAPABILITY_ALL, 0));
		CHECK(!gex_Segment_Create(&segment, client, own ? memory + 1 : NULL, sizeof(source),
					  GEX_MK_HOST, 0));
		CHECK(!gex_EP_BindSegment(ep, segment, 0));
		CHECK(!gex_EP_PublishBoundSegment(world, eps, 1, 0));
		handler = add_handler(own ? ep : endpoint, (gex_AM_Fn_t)on_visit, 0);
		pair = gex_TM_Pair(endpoint, gex_EP_QueryIndex(ep));
		fill_pattern(source, sizeof(source), me);
		gex_AM_RequestLong(pair, next_rank, handler, source, sizeof(source),
				   bound_segment_of(pair, next_rank), GEX_EVENT_NOW, 0);
		GASNET_BLOCKUNTIL(visited == ep);
		barrier(world);
		memset(source, 0, sizeof(source));
		gex_RMA_GetBlocking(pair, source, next_rank, bound_segment_of(pair, next_rank),
				    sizeof(source), 0);
		CHECK(has_pattern(source, sizeof(source), me));
		barrier(world);
	}
}

static gasnet_node_t greeter = GEX_RANK_INVALID;

static void on_greeting(gasnet_token_t token, void *payload, size_t size, gasnet_handlerarg_t sent)
{
	CHECK(size == (size_t)sent && !strcmp(payload, "hello"));
	CHECK(gasnet_AMGetMsgSource(token, &greeter) == GASNET_OK);
}

void test_legacy(void)
{
	gasnet_handler_t handler = add_handler(endpoint, (gex_AM_Fn_t)on_greeting, 1);
	gasnet_seginfo_t *segments = calloc(ranks, sizeof(*segments));
	char *target, bytes[6];

	CHECK(!gasnet_getSegmentInfo(segments, ranks) && segments[next_rank].size == SEGMENT_SIZE);
	target = segments[next_rank].addr;
	free(segments);
	gasnet_put_nbi(next_rank, target, "hello", 6);
	gasnet_wait_syncnbi_puts();
	gasnet_wait_syncnb(gasnet_memset_nb(next_rank, target + 1, 'x', 2));
	gasnet_get(bytes, next_rank, target, 6);
	CHECK(!strcmp(bytes, "hxxlo"));
	CHECK(gasnet_wait_syncnb_valget(gasnet_get_nb_val(next_rank, target + 4, 1)) == 'o');
	CHECK(gasnet_AMRequestLongAsync1(next_rank, handler, "hello", 6, target, 6) == GASNET_OK);
	GASNET_BLOCKUNTIL(greeter == previous_rank);
}
