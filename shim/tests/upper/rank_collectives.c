/* Scenarios for barriers, broadcast, reductions and teams. */
#include "scenarios.h"

#define IN_FLIGHT 100 /* more than a ring between neighbours holds */

/* Around the limits of a cache line, of the wide tree, and of the ring for this team. */
static size_t random_size(gex_TM_t tm)
{
	size_t limits[] = { 8, 48, 504, 5000, 8192 * gex_TM_QuerySize(tm) - 8, 300000 };
	size_t which = random_below(COUNT(limits));

	return limits[which] + 8 * random_below(3);
}

static void barrier_waits_for_all(void)
{
	gex_RMA_Value_t *round_at = (gex_RMA_Value_t *)segment_of(me);

	for (gex_RMA_Value_t round = 1; round <= 6; round++) {
		if (round == me + 1)
			gasnett_nsleep(2000000);
		*round_at = round;
		if (round % 2)
			barrier(world);
		else
			CHECK(gasnet_barrier(0, GASNET_BARRIERFLAG_UNNAMED) == GASNET_OK);
		for (gex_Rank_t rank = 0; rank < ranks; rank++)
			CHECK(gex_RMA_GetBlockingVal(world, rank, segment_of(rank), sizeof(round),
						     0) >= round);
	}
}

static void barrier_names(void)
{
	const int anonymous = GASNET_BARRIERFLAG_ANONYMOUS, mismatch = GASNET_ERR_BARRIER_MISMATCH;
	bool last = me == ranks - 1;
	int name, status;

	CHECK(gasnet_barrier(last ? 7 : 9, last ? 0 : anonymous) == GASNET_OK);
	CHECK(!gasnet_barrier_result(&name) && name == 7);
	CHECK(gasnet_barrier(me, anonymous) == GASNET_OK && gasnet_barrier_result(&name));
	CHECK(gasnet_barrier(last, 0) == (ranks > 1 ? mismatch : GASNET_OK));
	CHECK(gasnet_barrier(1, last ? GASNET_BARRIERFLAG_MISMATCH : 0) == mismatch);
	gasnet_barrier_notify(1, 0);
	CHECK(gasnet_barrier_wait(2, 0) == mismatch);
	gasnet_barrier_notify(3, 0);
	while ((status = gasnet_barrier_try(3, 0)) == GASNET_ERR_NOT_READY)
		continue;
	CHECK(status == GASNET_OK);
}

static int requests_handled;

static void on_request(gex_Token_t token)
{
	(void)token;
	requests_handled++;
}

static void barrier_delivers_requests(void)
{
	gex_AM_Entry_t entry = {
		0, (gex_AM_Fn_t)on_request, GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST, 0, NULL, NULL
	};

	CHECK(!gex_EP_RegisterHandlers(endpoint, &entry, 1));
	for (int round = 1; round <= 20; round++) {
		barrier(world);
		for (int i = 0; i < 100; i++)
			gex_AM_RequestShort0(world, next_rank, entry.gex_index, 0);
		CHECK(gasnet_barrier(round, 0) == GASNET_OK && requests_handled == 100 * round);
	}
}

static void check_broadcast(gex_TM_t tm, uint64_t seed)
{
	size_t size = random_size(tm) - random_below(8);
	gex_Rank_t root = random_below(1000) % gex_TM_QuerySize(tm);
	bool is_root = root == gex_TM_QueryRank(tm), in_place = random_below(2);
	char *target = allocate(size), *source = allocate(size);

	if (is_root)
		fill_pattern(in_place ? target : source, size, seed);
	gex_Event_Wait(gex_Coll_BroadcastNB(tm, root, target,
					    !is_root   ? NULL
					    : in_place ? target
						       : source,
					    size, 0));
	CHECK(has_pattern(target, size, seed) && !target[size]);
	free(source);
	free(target);
}

/* Maps x to scale * x + shift. Composing them is associative, but does not commute. */
struct map {
	uint32_t scale, shift;
};

static void compose(const void *left, void *right, size_t count, const void *data)
{
	const struct map *first = left;
	struct map *second = right;

	CHECK(data == &ranks);
	for (size_t i = 0; i < count; i++)
		second[i] = (struct map){ first[i].scale * second[i].scale,
					  first[i].shift * second[i].scale + second[i].shift };
}

static void add_maps(const void *left, void *right, size_t count, const void *data)
{
	CHECK(data == &ranks);
	for (size_t i = 0; i < 2 * count; i++)
		((uint32_t *)right)[i] += ((const uint32_t *)left)[i];
}

static struct map map_of(gex_Rank_t rank, size_t index)
{
	return (struct map){ 2 * (rank + index) + 3, rank * rank + 5 * index + 1 };
}

static void check_reduction(gex_TM_t tm)
{
	gex_Rank_t size = gex_TM_QuerySize(tm), rank = gex_TM_QueryRank(tm);
	gex_Rank_t root = random_below(1000) % size;
	size_t count = random_size(tm) / sizeof(struct map), bytes = count * sizeof(struct map);
	bool to_all = random_below(2), in_place = random_below(2), ordered = !random_below(3);
	bool gets_result = to_all || rank == root;
	gex_Coll_ReduceFn_t function = ordered ? compose : add_maps;
	gex_OP_t op = ordered ? GEX_OP_USER_NC : GEX_OP_USER;
	struct map *source = allocate(bytes), *separate = allocate(bytes);
	struct map *target = !gets_result ? NULL : in_place ? source : separate;

	for (size_t i = 0; i < count; i++)
		source[i] = map_of(rank, i);
	gex_Event_Wait(
		to_all ? gex_Coll_ReduceToAllNB(tm, target, source, GEX_DT_USER, sizeof(*source),
						count, op, function, &ranks, 0)
		       : gex_Coll_ReduceToOneNB(tm, root, target, source, GEX_DT_USER,
						sizeof(*source), count, op, function, &ranks, 0));
	for (size_t i = 0; i < count; i++) {
		struct map expected = map_of(size - 1, i), own = map_of(rank, i);

		for (gex_Rank_t other = size - 1; other-- > 0;) {
			struct map operand = map_of(other, i);

			function(&operand, &expected, 1, &ranks);
		}
		CHECK(!target || !memcmp(&target[i], &expected, sizeof(expected)));
		CHECK(target == source || !memcmp(&source[i], &own, sizeof(own)));
	}
	free(separate);
	free(source);
}

static void check_at_random(gex_TM_t tm, int rounds)
{
	for (int round = 0; round < rounds; round++) {
		check_broadcast(tm, round);
		check_reduction(tm);
		check_reduction(tm);
	}
}

static void random_collectives(void)
{
	check_at_random(world, 30);
}

/* Small operands, some negative, so that every result is exact in every type. */
#define OPERAND(rank, i) ((int)((rank)*3 + (i)) % 4 - 1)
#define CHECK_OPERATOR(name, type, op, expression)                                                 \
	{                                                                                          \
		__typeof__(type) values[37], results[37];                                          \
                                                                                                   \
		for (size_t i = 0; i < COUNT(values); i++)                                         \
			values[i] = OPERAND(me, i);                                                \
		gex_Event_Wait(gex_Coll_ReduceToAllNB(world, results, values, GEX_DT_##name,       \
						      sizeof(type), COUNT(values), GEX_OP_##op,    \
						      NULL, NULL, 0));                             \
		for (size_t i = 0; i < COUNT(values); i++) {                                       \
			__typeof__(type) a = OPERAND(0, i);                                        \
                                                                                                   \
			for (gex_Rank_t rank = 1; rank < ranks; rank++) {                          \
				__typeof__(type) b = OPERAND(rank, i);                             \
                                                                                                   \
				a = expression;                                                    \
			}                                                                          \
			CHECK(results[i] == a);                                                    \
		}                                                                                  \
	}
#define CHECK_ARITHMETIC(name, type)                                                               \
	CHECK_OPERATOR(name, type, ADD, a + b)                                                     \
	CHECK_OPERATOR(name, type, MULT, (a * b))                                                  \
	CHECK_OPERATOR(name, type, MIN, MIN(a, b))                                                 \
	CHECK_OPERATOR(name, type, MAX, MAX(a, b))
#define CHECK_BITWISE(name, type)                                                                  \
	CHECK_OPERATOR(name, type, AND, (a & b))                                                   \
	CHECK_OPERATOR(name, type, OR, a | b)                                                      \
	CHECK_OPERATOR(name, type, XOR, a ^ b)

static void builtin_operators(void)
{
	_GEX_TYPES(CHECK_ARITHMETIC)
	_GEX_INTEGER_TYPES(CHECK_BITWISE)
}

static gex_TM_t split(int color, int key)
{
	gex_TM_t tm;

	gex_TM_Split(&tm, world, color, key, NULL, 0, GEX_FLAG_TM_NO_SCRATCH);
	return tm;
}

/* Two teams share each pair of ranks, and a late rank makes their requests queue up. */
static void collectives_in_flight(void)
{
	gex_TM_t teams[] = { world, split(0, -(int)me) };
	gex_Event_t events[IN_FLIGHT];
	uint64_t values[IN_FLIGHT];

	if (me == ranks / 2)
		gasnett_nsleep(5000000);
	for (int i = 0; i < IN_FLIGHT; i++) {
		gex_TM_t tm = teams[random_below(2)];

		values[i] = i + gex_TM_QueryRank(tm);
		events[i] = i > 70 && i % 3 == 0
				    ? gex_Coll_ReduceToAllNB(tm, &values[i], &values[i], GEX_DT_U64,
							     8, 1, GEX_OP_MIN, NULL, NULL, 0)
				    : gex_Coll_BroadcastNB(tm, 0, &values[i], &values[i], 8, 0);
	}
	for (int i = IN_FLIGHT; i-- > 0;) {
		gex_Event_Wait(events[i]);
		CHECK(values[i] == (uint64_t)i);
	}
	gex_TM_Destroy(teams[1], NULL, 0);
}

static void split_teams(void)
{
	gex_TM_t half = split(me % 2, -(int)me), rest = GEX_TM_INVALID;
	gex_Rank_t size = (ranks + 1 - me % 2) / 2;
	gex_Memvec_t scratch;

	CHECK(gex_TM_QuerySize(half) == size && gex_TM_QueryRank(half) == size - 1 - me / 2);
	CHECK(gex_TM_TranslateRankToJobrank(half, size - 1) == me % 2);
	check_at_random(half, 5);

	/* Rank 0 stays out, so that the members' ids for later teams differ. */
	size_t scratch_size = gex_TM_Split(me ? &rest : NULL, world, 0, 0, NULL, 0,
					   GEX_FLAG_TM_SCRATCH_SIZE_RECOMMENDED);

	CHECK(!scratch_size == !me && rest == GEX_TM_INVALID);
	gex_TM_Split(me ? &rest : NULL, world, 0, 0, segment_of(me), scratch_size, 0);
	CHECK(rest ? gex_TM_QueryRank(rest) == me - 1 : !me);
	for (int round = 0; round < 20; round++) {
		gex_TM_t copy = split(0, 0);

		check_broadcast(copy, round);
		CHECK(!gex_TM_Destroy(copy, &scratch, 0));
	}
	CHECK(!me || (gex_TM_Destroy(rest, &scratch, 0) && scratch.gex_addr == segment_of(me) &&
		      scratch.gex_len == scratch_size));
	gex_TM_Destroy(half, NULL, 0);
}

static void created_team(void)
{
	gex_EP_Location_t members[] = { { ranks - 1, 0 }, { 0, 0 } };
	size_t count = MIN(ranks, 2);
	bool joins = me == 0 || me == ranks - 1;
	gex_Rank_t root = me;
	gex_TM_t ends;

	gex_TM_Create(&ends, joins, world, members, joins ? count : 0, NULL, 0,
		      GEX_FLAG_TM_NO_SCRATCH);
	if (!joins)
		return;
	gex_Event_Wait(gex_Coll_BroadcastNB(ends, 0, &root, &root, sizeof(root), 0));
	CHECK(gex_TM_QuerySize(ends) == count && root == ranks - 1);
	gex_TM_Destroy(ends, NULL, 0);
}

static void *use_own_team(void *tm)
{
	for (uint64_t round = 0; round < 200; round++) {
		uint64_t sum;

		gex_Event_Wait(gex_Coll_ReduceToAllNB(tm, &sum, &round, GEX_DT_U64, 8, 1,
						      GEX_OP_ADD, NULL, NULL, 0));
		CHECK(sum == round * ranks);
	}
	gex_TM_Destroy(tm, NULL, 0);
	return NULL;
}

static void threaded_teams(void)
{
	pthread_t threads[3];

	for (size_t i = 0; i < COUNT(threads); i++)
		CHECK(!pthread_create(&threads[i], NULL, use_own_team, split(0, 0)));
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], NULL);
}

/* The last rank polls without calling, for long enough that the others compare calls with it. */
static void member_is_late(void)
{
	for (uint64_t round = 0; round < 300; round++) {
		uint64_t value = me ? 0 : round;
		gasnett_tick_t until = gasnett_ticks_now() + (round == 1 ? 400000000 : 0);

		while (me == ranks - 1 && gasnett_ticks_now() < until)
			gasnet_AMPoll();
		gex_Event_Wait(gex_Coll_BroadcastNB(world, 0, &value, &value, sizeof(value), 0));
		CHECK(value == round);
	}
}

/* Around the halves of a broadcast buffer, and beyond the teams that have one. */
static void large_broadcasts(void)
{
	const size_t sizes[] = { 8191, 8193, 1 << 19, (1 << 20) + 1, (3 << 20) - 5 };
	gex_TM_t teams[9];
	char *data = allocate(3 << 20);

	for (size_t i = 0; i < COUNT(teams); i++)
		gex_TM_Split(&teams[i], world, 0, -(int)me, NULL, 0, GEX_FLAG_TM_NO_SCRATCH);
	for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
		gex_TM_t tm = teams[i % 2 ? COUNT(teams) - 1 : 0];
		gex_Rank_t root = i % ranks;

		if (gex_TM_QueryRank(tm) == root)
			fill_pattern(data + 1, sizes[i / 2], i);
		gex_Event_Wait(gex_Coll_BroadcastNB(tm, root, data + 1, data + 1, sizes[i / 2], 0));
		CHECK(has_pattern(data + 1, sizes[i / 2], i));
	}
	for (size_t i = 0; i < COUNT(teams); i++)
		gex_TM_Destroy(teams[i], NULL, 0);
	free(data);
}

const struct scenario collective_scenarios[] = {
	{ "large", large_broadcasts },
	{ "late", member_is_late },
	{ "barrier", barrier_waits_for_all },
	{ "names", barrier_names },
	{ "delivery", barrier_delivers_requests },
	{ "random", random_collectives },
	{ "operators", builtin_operators },
	{ "in-flight", collectives_in_flight },
	{ "split", split_teams },
	{ "create", created_team },
	{ "threads", threaded_teams },
	{ 0 },
};
