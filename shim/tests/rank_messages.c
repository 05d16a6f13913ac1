/* Scenarios for Active Messages. */
#include "scenarios.h"

#include <stdatomic.h>
#include <unistd.h>

#define THREADS 4

static atomic_uint requests, replies;
static gex_AM_Index_t reply_handler, request_handler;

static void begin(gex_AM_Fn_t on_request, gex_AM_Fn_t on_reply, unsigned int count)
{
	requests = replies = 0;
	reply_handler = add_handler(endpoint, on_reply, count);
	request_handler = add_handler(endpoint, on_request, count);
}

static void check_token(gex_Token_t token, gex_Rank_t source, bool is_request)
{
	gex_Token_Info_t info;

	CHECK(gex_Token_Info(token, &info, GEX_TI_ALL) == GEX_TI_ALL);
	CHECK(info.gex_srcrank == source && info.gex_is_req == is_request);
	CHECK(info.gex_ep == endpoint);
}

#define CHECK_ARGUMENT(index) CHECK(arg##index == -(index)*1000003);
#define MAKE_ARGUMENT(index) , -(index)*1000003
#define ARITY_HANDLERS(count)                                                                      \
	static void on_short##count(gex_Token_t token GEXI_PARAMETERS(count))                      \
	{                                                                                          \
		GEXI_EACH_##count(CHECK_ARGUMENT) check_token(token, previous_rank, true);         \
		gex_AM_ReplyMedium##count(token, reply_handler, "abc", 3, GEX_EVENT_NOW,           \
					  0 GEXI_ARGUMENTS(count));                                \
	}                                                                                          \
	static void on_medium##count(gex_Token_t token, void *payload,                             \
				     size_t size GEXI_PARAMETERS(count))                           \
	{                                                                                          \
		GEXI_EACH_##count(CHECK_ARGUMENT) check_token(token, next_rank, false);            \
		CHECK(size == 3 && !memcmp(payload, "abc", 3) && (uintptr_t)payload % 8 == 0);     \
		replies++;                                                                         \
	}
GEXI_ARITIES(ARITY_HANDLERS)

void test_arguments(void)
{
#define TRY_ARITY(count)                                                                           \
	begin((gex_AM_Fn_t)on_short##count, (gex_AM_Fn_t)on_medium##count, count);                 \
	gex_AM_RequestShort##count(world, next_rank, request_handler,                              \
				   0 GEXI_EACH_##count(MAKE_ARGUMENT));                            \
	GASNET_BLOCKUNTIL(replies == 1);                                                           \
	barrier(world);
	GEXI_ARITIES(TRY_ARITY)
}

/* How a payload is sent: bits of the argument that travels with it. */
enum {
	LONG = 1,
	NEGOTIATED = 2,
	OWN_BUFFER = 4,
	WAYS = 8
};

static void on_payload(gex_Token_t token, void *payload, size_t size, gex_AM_Arg_t way,
		       gex_AM_Arg_t sent)
{
	char *target = segment_of(previous_rank) + SEGMENT_SIZE / 2;
	gex_AM_SrcDesc_t source;

	CHECK(size == (size_t)sent && has_pattern(payload, size, way));
	CHECK(!(way & LONG) || payload == segment_of(me) + 1);
	if (way & LONG) {
		gex_AM_ReplyLong(token, reply_handler, payload, size, target, GEX_EVENT_NOW, 0, way,
				 sent);
	} else {
		source = gex_AM_PrepareReplyMedium(token, NULL, size, size, NULL, 0, 2);
		memcpy(gex_AM_SrcDescAddr(source), payload, size);
		gex_AM_CommitReplyMedium(source, reply_handler, size, way, sent);
	}
}

static void on_echo(gex_Token_t token, void *payload, size_t size, gex_AM_Arg_t way,
		    gex_AM_Arg_t sent)
{
	(void)token;
	CHECK(size == (size_t)sent && has_pattern(payload, size, way));
	replies++;
}

static void send_negotiated(int way, char *buffer, size_t size, char *target)
{
	gex_Event_t *lc_opt = buffer ? GEX_EVENT_NOW : NULL;
	gex_AM_SrcDesc_t source =
		gex_AM_PrepareRequestMedium(world, next_rank, NULL, 0, size, NULL, 0, 0);

	CHECK(gex_AM_CancelRequestMedium(source, 0) == GASNET_OK);
	source = way & LONG ? gex_AM_PrepareRequestLong(world, next_rank, buffer, size, size + 9,
							target, lc_opt, 0, 2)
			    : gex_AM_PrepareRequestMedium(world, next_rank, buffer, size, size + 9,
							  lc_opt, 0, 2);
	CHECK(gex_AM_SrcDescSize(source) >= size);
	CHECK(buffer ? gex_AM_SrcDescAddr(source) == buffer
		     : (uintptr_t)gex_AM_SrcDescAddr(source) % 16 == 0);
	fill_pattern(gex_AM_SrcDescAddr(source), size, way);
	if (way & LONG)
		gex_AM_CommitRequestLong(source, request_handler, size, target, way, size);
	else
		CHECK(!gex_AM_CommitRequestMedium_v2(source, request_handler, size, 0, way, size));
}

static void send_payload(int way, size_t size)
{
	char *buffer = malloc(size + 9), *target = segment_of(next_rank) + 1;
	gex_Event_t freed = GEX_EVENT_NO_OP;
	unsigned int before = replies;

	fill_pattern(buffer, size, way);
	if (way & NEGOTIATED) {
		send_negotiated(way, way & OWN_BUFFER ? buffer : NULL, size, target);
	} else if (way & LONG) {
		gex_AM_RequestLong(world, next_rank, request_handler, buffer, size, target, &freed,
				   0, way, size);
		gex_Event_Wait(freed);
	} else {
		gex_AM_RequestMedium(world, next_rank, request_handler, buffer, size,
				     GEX_EVENT_GROUP, 0, way, size);
		gex_NBI_Wait(GEX_EC_AM, 0);
	}
	memset(buffer, 0, size);
	GASNET_BLOCKUNTIL(replies > before);
	free(buffer);
}

void test_payloads(void)
{
	static const size_t sizes[] = { 0,   1,   7,    8,    24,    25,    96,    97,   241,
					512, 513, 4096, 8193, 16384, 16385, 65535, 65536 };

	begin((gex_AM_Fn_t)on_payload, (gex_AM_Fn_t)on_echo, 2);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
		for (int way = 0; way < WAYS; way++)
			if ((way & NEGOTIATED) || !(way & OWN_BUFFER))
				send_payload(way, sizes[i]);
	send_payload(LONG, 1000003);
}

static void on_flood(gex_Token_t token, void *payload, size_t size, gex_AM_Arg_t seed,
		     gex_AM_Arg_t sent)
{
	requests++;
	gex_AM_ReplyMedium(token, reply_handler, payload, size, GEX_EVENT_NOW, 0, seed, sent);
}

static void *flood(void *count)
{
	static _Thread_local char buffer[20000];
	unsigned int random = me + 1;

	for (uintptr_t i = 0; i < (uintptr_t)count; i++) {
		size_t size = rand_r(&random) % (i % 64 ? 600 : sizeof(buffer));

		fill_pattern(buffer, size, i);
		gex_AM_RequestMedium(world, rand_r(&random) % ranks, request_handler, buffer, size,
				     GEX_EVENT_NOW, 0, i, size);
	}
	return NULL;
}

/* Every request is answered, while one rank starts late and so makes the others run out of room. */
void test_flood(void)
{
	begin((gex_AM_Fn_t)on_flood, (gex_AM_Fn_t)on_echo, 2);
	if (me == 0)
		usleep(30000);
	flood((void *)4000);
	GASNET_BLOCKUNTIL(replies == 4000);
}

/* The named barrier also delivers the requests sent before it. */
void test_gather(void)
{
	char buffer[300];

	begin((gex_AM_Fn_t)on_flood, (gex_AM_Fn_t)on_echo, 2);
	for (size_t size = 0; size < sizeof(buffer); size++) {
		fill_pattern(buffer, size, me);
		gex_AM_RequestMedium(world, 0, request_handler, buffer, size, GEX_EVENT_NOW, 0, me,
				     size);
	}
	gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS);
	CHECK(requests == (me ? 0 : ranks * sizeof(buffer)));
	GASNET_BLOCKUNTIL(replies == sizeof(buffer));
}

/* A sender that never polls gets no credit back, so it must be refused; and that sends nothing. */
void test_immediate(void)
{
	unsigned int sent = 0;

	begin((gex_AM_Fn_t)on_flood, (gex_AM_Fn_t)on_echo, 2);
	if (me == 0 && ranks > 1) {
		while (!gex_AM_RequestMedium(world, 1, request_handler, NULL, 0, GEX_EVENT_NOW,
					     GEX_FLAG_IMMEDIATE, 0, 0))
			CHECK(++sent < 1000000);
		GASNET_BLOCKUNTIL(replies == sent);
	}
	barrier(world);
	gex_Event_Wait(gex_Coll_BroadcastNB(world, 0, &sent, &sent, sizeof(sent), 0));
	CHECK(requests == (me == 1 ? sent : 0));
}

static gex_HSL_t lock = GEX_HSL_INITIALIZER;
static unsigned int guarded;

static void on_guarded_echo(gex_Token_t token, void *payload, size_t size, gex_AM_Arg_t seed,
			    gex_AM_Arg_t sent)
{
	gex_HSL_Lock(&lock);
	guarded++;
	gex_HSL_Unlock(&lock);
	on_echo(token, payload, size, seed, sent);
}

static void *work(void *index)
{
	uint64_t *word = (uint64_t *)segment_of(next_rank) + (uintptr_t)index;

	flood((void *)500);
	for (uint64_t value = 0; value < 50; value++) {
		gex_RMA_PutNBIVal(world, next_rank, word, value, sizeof(*word), 0);
		gex_NBI_Wait(GEX_EC_PUT, 0);
		CHECK(gex_RMA_GetBlockingVal(world, next_rank, word, sizeof(*word), 0) == value);
	}
	return NULL;
}

void test_threads(void)
{
	const uintptr_t count = gex_System_QueryMaxThreads() > 1 ? THREADS : 1;
	pthread_t threads[THREADS];

	begin((gex_AM_Fn_t)on_flood, (gex_AM_Fn_t)on_guarded_echo, 2);
	for (uintptr_t i = 1; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, work, (void *)i));
	work(NULL);
	GASNET_BLOCKUNTIL(replies == count * 500);
	for (uintptr_t i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	CHECK(guarded == count * 500);
}

static gex_AM_Index_t own_reply;
static int own_replies;

static void on_own_request(gex_Token_t token, void *payload, size_t size)
{
	CHECK(has_pattern(payload, size, size));
	gex_AM_ReplyShort(token, own_reply, 0);
}

static void on_own_reply(gex_Token_t token)
{
	(void)token;
	own_replies++;
}

/* With no poll in between. */
void test_own_requests(void)
{
	gex_AM_Index_t request = add_handler(endpoint, (gex_AM_Fn_t)on_own_request, 0);
	char payload[4000];

	own_reply = add_handler(endpoint, (gex_AM_Fn_t)on_own_reply, 0);
	for (int i = 0; i < 20; i++) {
		size_t size = (size_t)i * i * 10;

		fill_pattern(payload, size, size);
		gex_AM_RequestMedium(world, me, request, payload, size, GEX_EVENT_NOW, 0);
		CHECK(own_replies == i + 1);
	}
}

/* Every size of a collective's messages between neighbours, up to several pieces. */
void test_reductions(void)
{
	const size_t most = 50000;
	uint64_t *values = allocate(2 * most * sizeof(*values)), *sums = values + most;

	for (size_t count = 7; count <= most; count *= 3) {
		for (size_t i = 0; i < count; i++)
			values[i] = i + count + me;
		gex_Event_Wait(gex_Coll_ReduceToAllNB(world, sums, values, GEX_DT_U64, 8, count,
						      GEX_OP_ADD, NULL, NULL, 0));
		for (size_t i = 0; i < count; i++)
			CHECK(sums[i] == (i + count) * ranks + ranks * (ranks - 1) / 2);
	}
	free(values);
}
