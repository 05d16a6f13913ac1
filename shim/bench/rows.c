/* What gasnet-bench times, and the job that it does so in. */
#include "rows.h"

#include <gasnet_coll.h>
#include <gasnet_ratomic.h>
#include <gasnet_vis.h>
#ifdef GASNET_WEFT
#include <gasnet_weft.h>
#endif

#define SCATTERED_BYTES 32768

enum {
	PING_SHORT = GEX_AM_INDEX_BASE,
	PING_MEDIUM,
	PING_LONG,
	PONG_SHORT,
	PONG_DATA,
	COUNT
};
enum shape {
	STRIDED_GET,
	STRIDED,
	INDEXED,
	VECTOR
};

gex_TM_t team;
gex_Rank_t rank;
struct segment *mine, *theirs_mapped;

static gex_AD_t atomics;
static gex_Rank_t ranks, peer;
static struct segment *theirs;
static uint64_t *heap_source, *heap_result;
static uint64_t received; /* Active Messages, ever */
static uint64_t expected;
static uint64_t stamp; /* advances alike on all ranks that take part in a row */

static void check(bool holds, const char *what)
{
	if (!holds)
		gasnett_fatalerror("wrong data in %s", what);
}

void barrier(void)
{
	gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS);
}

static void mark(uint64_t *words, size_t size, uint64_t value)
{
	words[0] = words[size / 8 - 1] = value;
}

static bool marked(const uint64_t *words, size_t size, uint64_t value)
{
	return words[0] == value && words[size / 8 - 1] == value;
}

static void fill(uint64_t *words, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size / 8; i++)
		words[i] = value;
}

static bool filled(const uint64_t *words, size_t size, uint64_t value)
{
	uint64_t difference = 0;

	for (size_t i = 0; i < size / 8; i++)
		difference |= words[i] ^ value;
	return !difference;
}

static void on_count(gex_Token_t token, gex_AM_Arg_t sequence)
{
	(void)token;
	check(sequence >= 0, "an Active Message");
	received++;
}

static void on_pong_short(gex_Token_t token, gex_AM_Arg_t sequence)
{
	(void)token;
	check(sequence == (gex_AM_Arg_t)received++, "an Active Message");
}

static void on_pong_data(gex_Token_t token, void *data, size_t size)
{
	(void)token;
	check(marked(data, size, received++), "an Active Message");
}

static void on_ping_short(gex_Token_t token, gex_AM_Arg_t sequence)
{
	gex_AM_ReplyShort1(token, PONG_SHORT, 0, sequence);
	received++;
}

static void on_ping_medium(gex_Token_t token, void *data, size_t size)
{
	gex_AM_ReplyMedium0(token, PONG_DATA, data, size, GEX_EVENT_NOW, 0);
	received++;
}

static void on_ping_long(gex_Token_t token, void *data, size_t size)
{
	gex_AM_ReplyLong0(token, PONG_DATA, data, size, theirs->data, GEX_EVENT_NOW, 0);
	received++;
}

static void await_messages(long count)
{
	expected += count;
	GASNET_BLOCKUNTIL(received >= expected);
}

static void round_trips(gex_AM_Index_t handler, size_t size, long iterations)
{
	if (rank == 1)
		await_messages(iterations);
	for (long i = 0; rank == 0 && i < iterations; i++) {
		mark(heap_source, size, received);
		if (handler == PING_SHORT)
			gex_AM_RequestShort1(team, peer, handler, 0, (gex_AM_Arg_t)received);
		else if (handler == PING_MEDIUM)
			gex_AM_RequestMedium0(team, peer, handler, heap_source, size, GEX_EVENT_NOW,
					      0);
		else
			gex_AM_RequestLong0(team, peer, handler, heap_source, size, theirs->data,
					    GEX_EVENT_NOW, 0);
		await_messages(1);
	}
}

static void am_short(size_t size, long iterations)
{
	round_trips(PING_SHORT, size, iterations);
}

static void am_medium(size_t size, long iterations)
{
	round_trips(PING_MEDIUM, size, iterations);
}

static void am_long(size_t size, long iterations)
{
	round_trips(PING_LONG, size, iterations);
}

static void am_rate(size_t size, long iterations)
{
	(void)size;
	for (long i = 0; rank == 0 && i < iterations; i++)
		gex_AM_RequestShort1(team, peer, COUNT, 0, (gex_AM_Arg_t)i);
	if (rank < 2)
		await_messages(rank == 1 ? iterations : 1);
	if (rank == 1)
		gex_AM_RequestShort1(team, peer, COUNT, 0, 0);
}

static void check_remote(const uint64_t *word, uint64_t value, const char *what)
{
	check(gex_RMA_GetBlockingVal(team, peer, (void *)word, 8, 0) == value, what);
}

static void put_word(size_t size, long iterations)
{
	for (long i = 1; rank == 0 && i <= iterations; i++) {
		uint64_t value = i;

		gex_RMA_PutBlocking(team, peer, theirs->data, &value, sizeof(value), 0);
		gasnett_compiler_fence();
	}
	if (rank == 0)
		check_remote(&theirs->data[size / 8 - 1], iterations, "a put");
}

static void get_word(size_t size, long iterations)
{
	uint64_t sum = 0, value;

	if (rank != 0)
		return;
	gex_RMA_PutBlockingVal(team, peer, theirs->data, 3, size, 0);
	for (long i = 0; i < iterations; i++) {
		gex_RMA_GetBlocking(team, &value, peer, theirs->data, sizeof(value), 0);
		sum += value;
		gasnett_compiler_fence();
	}
	check(sum == 3 * (uint64_t)iterations, "a get");
}

static void fetch_add(size_t size, long iterations)
{
	static uint64_t total;
	uint64_t old = 0;

	(void)size;
	for (long i = 0; rank == 0 && i < iterations; i++)
		gex_Event_Wait(gex_AD_OpNB_U64(atomics, &old, peer, &theirs->counter, GEX_OP_FADD,
					       1, 0, 0));
	total += iterations;
	check(rank != 0 || old == total - 1, "a fetch-add");
}

static void put_block(size_t size, long iterations)
{
	for (long i = 1; rank == 0 && i <= iterations; i++) {
		mark(mine->source, size, i);
		gex_RMA_PutBlocking(team, peer, theirs->data, mine->source, size, 0);
	}
	if (rank == 0)
		check_remote(&theirs->data[size / 8 - 1], iterations, "a put");
}

/* `SCATTERED_BYTES` in pieces of `size` bytes, each followed by a gap of as many. */
static void scatter(enum shape shape, size_t size, long iterations)
{
	static void *targets[SCATTERED_BYTES / 8], *sources[SCATTERED_BYTES / 8];
	static gex_Memvec_t target_vectors[SCATTERED_BYTES / 8],
		source_vectors[SCATTERED_BYTES / 8];
	const ptrdiff_t stride = 2 * size;
	const size_t count = SCATTERED_BYTES / size, last = (count - 1) * stride / 8;

	if (rank != 0)
		return;
	for (size_t i = 0; shape >= INDEXED && target_vectors[0].gex_len != size && i < count;
	     i++) {
		size_t at = count - 1 - i;

		targets[at] = (char *)theirs->data + at * stride;
		sources[at] = (char *)heap_source + at * stride;
		target_vectors[at] = (gex_Memvec_t){ targets[at], size };
		source_vectors[at] = (gex_Memvec_t){ sources[at], size };
	}
	if (shape == STRIDED_GET)
		gex_RMA_PutBlockingVal(team, peer, &theirs->data[last], iterations, 8, 0);
	for (long i = 1; i <= iterations; i++) {
		heap_source[last] = shape == STRIDED_GET ? 0 : i;
		if (shape == STRIDED_GET)
			gex_VIS_StridedGetBlocking(team, heap_source, &stride, peer, theirs->data,
						   &stride, size, &count, 1, 0);
		else if (shape == STRIDED)
			gex_VIS_StridedPutBlocking(team, peer, theirs->data, &stride, heap_source,
						   &stride, size, &count, 1, 0);
		else if (shape == INDEXED)
			gex_VIS_IndexedPutBlocking(team, peer, count, targets, size, count, sources,
						   size, 0);
		else
			gex_VIS_VectorPutBlocking(team, peer, count, target_vectors, count,
						  source_vectors, 0);
	}
	check(heap_source[last] == (uint64_t)iterations, "a strided get");
	check_remote(&theirs->data[last], iterations, "a non-contiguous put");
}

#define SCATTER_ROW(name, shape)                                                                   \
	static void name(size_t size, long iterations)                                             \
	{                                                                                          \
		scatter(shape, size, iterations);                                                  \
	}

SCATTER_ROW(get_strided, STRIDED_GET)
SCATTER_ROW(put_strided, STRIDED)
SCATTER_ROW(put_indexed, INDEXED)
SCATTER_ROW(put_vector, VECTOR)

static void named_barrier(size_t size, long iterations)
{
	(void)size;
	for (long i = 0; i < iterations; i++) {
		gasnet_barrier_notify((int)i, 0);
		check(gasnet_barrier_wait((int)i, 0) == GASNET_OK, "a barrier");
	}
}

static void team_barrier(size_t size, long iterations)
{
	(void)size;
	for (long i = 0; i < iterations; i++)
		gex_Event_Wait(gex_Coll_BarrierNB(team, 0));
}

static void reduce_to_all(size_t size, long iterations)
{
	for (long i = 0; i < iterations; i++) {
		mark(heap_source, size, ++stamp);
		gex_Event_Wait(gex_Coll_ReduceToAllNB(team, heap_result, heap_source, GEX_DT_U64, 8,
						      size / 8, GEX_OP_ADD, NULL, NULL, 0));
		check(marked(heap_result, size, stamp * ranks), "a reduction");
	}
}

/* The root moves on each time, so that broadcasts cannot overlap. */
static void broadcasts(size_t size, long iterations, bool touch, uint64_t *source, uint64_t *result)
{
	for (long i = 0; i < iterations; i++) {
		gex_Rank_t root = ++stamp % ranks;
		uint64_t *buffer = rank == root ? source : result;

		if (rank == root)
			(touch ? fill : mark)(buffer, size, stamp);
		gex_Event_Wait(gex_Coll_BroadcastNB(team, root, buffer, buffer, size, 0));
		check(rank == root || (touch ? filled : marked)(buffer, size, stamp),
		      "a broadcast");
	}
}

static void broadcast(size_t size, long iterations)
{
	broadcasts(size, iterations, false, heap_source, heap_result);
}

static void broadcast_touched(size_t size, long iterations)
{
	broadcasts(size, iterations, true, heap_source, heap_result);
}

static void broadcast_in_segment(size_t size, long iterations)
{
	broadcasts(size, iterations, false, mine->source, mine->data);
}

#ifdef GASNET_WEFT
/* One way: the two ranks take turns. */
static void notified_put(size_t size, long iterations)
{
	for (long i = 0; i < iterations; i++) {
		gexw_Notification_t found;

		if (++stamp % 2 == rank) {
			mark(heap_source, size, stamp);
			gexw_PutNotify(team, peer, theirs->data, heap_source, size, 0, 1);
		} else if (rank < 2) {
			gexw_NotifyWaitSome(0, 1, &found, GEXW_BLOCK);
			gexw_NotifyReset(found);
			check(marked(mine->data, size, stamp), "a notified put");
		}
	}
}
#endif

const struct row rows[] = {
	{ "am-short", am_short, 8 },
	{ "am-medium-200", am_medium, 200 },
	{ "am-medium-4K", am_medium, 4096 },
	{ "am-long-4K", am_long, 4096 },
	{ "am-rate", am_rate, 0 },
	{ "put-8", put_word, 8 },
	{ "get-8", get_word, 8 },
	{ "fetch-add-8", fetch_add, 8 },
	{ "put-1M", put_block, MEBIBYTE },
	{ "strided-put-8", put_strided, 8 },
	{ "strided-put-64", put_strided, 64 },
	{ "strided-put-2K", put_strided, 2048 },
	{ "strided-get-8", get_strided, 8 },
	{ "strided-get-2K", get_strided, 2048 },
	{ "indexed-put-8", put_indexed, 8 },
	{ "indexed-put-2K", put_indexed, 2048 },
	{ "vector-put-8", put_vector, 8 },
	{ "vector-put-2K", put_vector, 2048 },
	{ "barrier-named", named_barrier, 0 },
	{ "barrier-team", team_barrier, 0 },
	{ "reduce-8", reduce_to_all, 8 },
	{ "reduce-64", reduce_to_all, 64 },
	{ "reduce-512", reduce_to_all, 512 },
	{ "reduce-4K", reduce_to_all, 4096 },
	{ "reduce-64K", reduce_to_all, 65536 },
	{ "reduce-1M", reduce_to_all, MEBIBYTE },
	{ "broadcast-8", broadcast, 8 },
	{ "broadcast-64", broadcast, 64 },
	{ "broadcast-512", broadcast, 512 },
	{ "broadcast-4K", broadcast, 4096 },
	{ "broadcast-16K", broadcast, 16384 },
	{ "broadcast-64K", broadcast, 65536 },
	{ "broadcast-1M", broadcast, MEBIBYTE },
	{ "broadcast-64K-touched", broadcast_touched, 65536 },
	{ "broadcast-1M-touched", broadcast_touched, MEBIBYTE },
	{ "broadcast-1M-segment", broadcast_in_segment, MEBIBYTE },
#ifdef GASNET_WEFT
	{ "notify-8", notified_put, 8 },
	{ "notify-200", notified_put, 200 },
	{ "notify-6K", notified_put, 6144 },
	{ "notify-1M", notified_put, MEBIBYTE },
#endif
};

const size_t row_count = sizeof(rows) / sizeof(*rows);

void set_up(int *argc, char ***argv)
{
#define HANDLER(index, function, flags, arguments)                                                 \
	{ index, (gex_AM_Fn_t)(function), flags, arguments, NULL, #function }
	gex_AM_Entry_t handlers[] = {
		HANDLER(PING_SHORT, on_ping_short, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 1),
		HANDLER(PING_MEDIUM, on_ping_medium, GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REQUEST, 0),
		HANDLER(PING_LONG, on_ping_long, GEX_FLAG_AM_LONG | GEX_FLAG_AM_REQUEST, 0),
		HANDLER(PONG_SHORT, on_pong_short, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REPLY, 1),
		HANDLER(PONG_DATA, on_pong_data, GEX_FLAG_AM_MEDLONG | GEX_FLAG_AM_REPLY, 0),
		HANDLER(COUNT, on_count, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 1),
	};
	gex_Client_t client;
	gex_EP_t endpoint;
	gex_Segment_t segment;

	if (gex_Client_Init(&client, &endpoint, &team, "BENCH", argc, argv, 0) ||
	    gex_EP_RegisterHandlers(endpoint, handlers, sizeof(handlers) / sizeof(*handlers)) ||
	    gex_Segment_Attach(&segment, team, 3 * MEBIBYTE))
		gasnett_fatalerror("GASNet did not start");
	rank = gex_TM_QueryRank(team);
	ranks = gex_TM_QuerySize(team);
	if (ranks < 2)
		gasnett_fatalerror_nopos("run this with two ranks or more");
	peer = !rank;
	mine = gex_Segment_QueryAddr(segment);
	gex_Event_Wait(gex_EP_QueryBoundSegmentNB(team, peer, (void **)&theirs,
						  (void **)&theirs_mapped, NULL, 0));
	if (ranks > 2)
		theirs_mapped = NULL;
	gasnett_set_affinity(rank);
	gex_AD_Create(&atomics, team, GEX_DT_U64, GEX_OP_FADD, 0);
}

void fill_buffers(void)
{
	heap_source = aligned_alloc(4096, 2 * MEBIBYTE);
	check(heap_source, "the heap");
	heap_result = heap_source + MEBIBYTE / 8;
	fill(heap_source, 2 * MEBIBYTE, 1);
	fill(mine->data, MEBIBYTE, 1);
	fill(mine->source, MEBIBYTE, 1);
	barrier();
}
