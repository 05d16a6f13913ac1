/* Scenarios that check non-contiguous transfers against a byte-by-byte model. */
#include "scenarios.h"

#define AREA (256 << 10)
#define MAX_PIECES 800
#define MAX_LEVELS 4
#define ON_DELIVERY GEX_AM_INDEX_BASE

/* Offsets into an area. */
struct layout {
	size_t count;
	gex_Memvec_t pieces[MAX_PIECES];
};

struct strided {
	ptrdiff_t offset, strides[MAX_LEVELS];
};

static char local[AREA], expected[AREA], *remote;
static bool is_put;
static int form;

static char *target_area(void)
{
	return is_put ? remote : local;
}

static char *source_area(void)
{
	return is_put ? local : remote;
}

/* Calls one of the six gex_VIS_* forms of a shape, and waits for it. */
#define TRANSFER(shape, target, source)                                                            \
	do {                                                                                       \
		if (form == 0 && is_put)                                                           \
			gex_VIS_##shape##PutBlocking(world, next_rank, target, source, 0);         \
		else if (form == 0)                                                                \
			gex_VIS_##shape##GetBlocking(world, target, next_rank, source, 0);         \
		else if (form == 1 && is_put)                                                      \
			gex_VIS_##shape##PutNBI(world, next_rank, target, source, 0);              \
		else if (form == 1)                                                                \
			gex_VIS_##shape##GetNBI(world, target, next_rank, source, 0);              \
		else if (is_put)                                                                   \
			gex_Event_Wait(                                                            \
				gex_VIS_##shape##PutNB(world, next_rank, target, source, 0));      \
		else                                                                               \
			gex_Event_Wait(                                                            \
				gex_VIS_##shape##GetNB(world, target, next_rank, source, 0));      \
		gex_NBI_Wait(is_put ? GEX_EC_PUT : GEX_EC_GET, 0);                                 \
	} while (0)
#define LIST(...) __VA_ARGS__

static const char *source_bytes(void)
{
	static char bytes[AREA];

	if (!bytes[0])
		fill_pattern(bytes, AREA, 1);
	return bytes;
}

static void begin_round(void)
{
	is_put = random_below(2);
	form = random_below(3);
	remote = segment_of(next_rank);
	memset(expected, 0, AREA);
	memcpy(local, is_put ? source_bytes() : expected, AREA);
	gex_RMA_PutBlocking(world, next_rank, remote, is_put ? expected : source_bytes(), AREA, 0);
}

static void end_round(void)
{
	if (is_put)
		gex_RMA_GetBlocking(world, local, next_rank, remote, AREA, 0);
	CHECK(!memcmp(local, expected, AREA));
}

/* Pieces of `size` bytes, or of random sizes if that is 0, with gaps between them. */
static void lay_out(struct layout *layout, char *area, size_t total, size_t size)
{
	size_t largest = random_below(2) ? total / 4 + 2 : total / 200 + 2;

	for (layout->count = 0; total; layout->count++) {
		size_t length = size ? size : random_below(largest);

		length = layout->count == MAX_PIECES - 1 ? total : MIN(length, total);
		area += random_below(40);
		layout->pieces[layout->count] = (gex_Memvec_t){ area, length };
		area += length;
		total -= length;
	}
}

static void model_lists(const struct layout *targets, const struct layout *sources)
{
	static char stream[AREA];
	char *end = stream;

	for (const gex_Memvec_t *piece = sources->pieces; piece < sources->pieces + sources->count;
	     piece++)
		end = mempcpy(end, source_bytes() + ((char *)piece->gex_addr - source_area()),
			      piece->gex_len);
	end = stream;
	for (const gex_Memvec_t *piece = targets->pieces; piece < targets->pieces + targets->count;
	     end += piece++->gex_len)
		memcpy(expected + ((char *)piece->gex_addr - target_area()), end, piece->gex_len);
}

static void vectors(void)
{
	static struct layout targets, sources;

	for (int round = 0; round < 40; round++) {
		size_t total = random_below(round % 4 ? AREA / 2 : 50);

		begin_round();
		lay_out(&targets, target_area(), total, 0);
		lay_out(&sources, source_area(), total, 0);
		model_lists(&targets, &sources);
		TRANSFER(Vector, LIST(targets.count, targets.pieces),
			 LIST(sources.count, sources.pieces));
		end_round();
	}
}

static void indexed(void)
{
	static const size_t sizes[] = { 8, 12, 24, 1200, 2400 };
	static struct layout layouts[2];
	static void *lists[2][MAX_PIECES];

	for (int round = 0; round < 30; round++) {
		size_t total = 2400 * random_below(3), size[2];

		begin_round();
		for (int side = 0; side < 2; side++) {
			size[side] = sizes[random_below(COUNT(sizes))];
			lay_out(&layouts[side], side ? source_area() : target_area(), total,
				size[side]);
			for (size_t i = 0; i < layouts[side].count; i++)
				lists[side][i] = layouts[side].pieces[i].gex_addr;
		}
		model_lists(&layouts[0], &layouts[1]);
		TRANSFER(Indexed, LIST(layouts[0].count, lists[0], size[0]),
			 LIST(layouts[1].count, lists[1], size[1]));
		end_round();
	}
}

/* Nests the levels in a random order, some padded and some reflected. */
static struct strided stride_out(size_t size, const size_t *counts, size_t levels)
{
	struct strided layout = { 0 };
	size_t first = random_below(2) * random_below(MAX_LEVELS);

	for (size_t i = 0; i < levels; i++) {
		size_t level = (first + i) % levels;
		bool reflected = !random_below(4);

		size += random_below(2) * random_below(4);
		layout.strides[level] = reflected ? -size : size;
		layout.offset += reflected && counts[level] ? (counts[level] - 1) * size : 0;
		size *= MAX(counts[level], 1);
	}
	return layout;
}

static void model_strided(const struct strided *target, const struct strided *source, size_t size,
			  const size_t *counts, size_t levels, size_t pieces)
{
	for (size_t piece = 0; piece < pieces; piece++) {
		ptrdiff_t to = target->offset, from = source->offset;

		for (size_t level = 0, rest = piece; level < levels; rest /= counts[level++]) {
			to += (ptrdiff_t)(rest % counts[level]) * target->strides[level];
			from += (ptrdiff_t)(rest % counts[level]) * source->strides[level];
		}
		memcpy(expected + to, source_bytes() + from, size);
	}
}

static void strided(void)
{
	static const size_t sizes[] = { 0, 1, 2, 4, 7, 8, 16, 24, 32, 100, 1024, 1025 };

	for (int round = 0; round < 120; round++) {
		size_t size = sizes[random_below(COUNT(sizes))], counts[MAX_LEVELS], pieces = 1;
		size_t levels = random_below(MAX_LEVELS + 1), room = AREA / 4 / (size + 3);

		for (size_t level = 0; level < levels; level++) {
			size_t limit = random_below(3) ? MIN(room, 6) : room;

			counts[level] = random_below(30) ? 1 + random_below(limit) : 0;
			room /= MAX(counts[level], 1);
			pieces *= counts[level];
		}
		begin_round();

		struct strided target = stride_out(size, counts, levels);
		struct strided source = stride_out(size, counts, levels);

		model_strided(&target, &source, size, counts, levels, pieces);
		TRANSFER(Strided, LIST(target_area() + target.offset, target.strides),
			 LIST(source_area() + source.offset, source.strides, size, counts, levels));
		end_round();
	}
}

static void legacy_forms(void)
{
	char *far = segment_of(next_rank), text[] = "abcdefgh", back[9] = "";
	const size_t wide[] = { 4 }, narrow[] = { 2 }, counts[] = { 2, 4 };
	gasnet_memvec_t whole = { back, 4 }, halves[] = { { far + 12, 2 }, { far, 2 } };
	void *ends[] = { far + 4, far + 8 }, *start = text;

	gasnet_puts_bulk(next_rank, far, wide, text, narrow, counts, 1);
	gasnet_wait_syncnb(gasnet_getv_nb_bulk(1, &whole, next_rank, 2, halves));
	CHECK(!strcmp(back, "ghab"));
	gasnet_puti_nbi_bulk(next_rank, 2, ends, 2, 1, &start, 4);
	gasnet_wait_syncnbi_puts();
	gasnet_gets_bulk(back, narrow, next_rank, far, wide, counts, 1);
	CHECK(!strcmp(back, "ababcdgh"));
}

static volatile int deliveries;

static void on_delivery(gex_Token_t token, void *payload, size_t size)
{
	size_t piece = *(size_t *)payload;

	(void)token;
	CHECK(size == sizeof(piece));
	for (size_t i = 0; i < 50; i++)
		CHECK(has_pattern((char *)gex_Segment_QueryAddr(gex_EP_QuerySegment(endpoint)) +
					  i * 2 * piece,
				  piece, piece));
	deliveries++;
}

/* The source is overwritten at local completion, and the peer's handler still finds the data. */
static void peer_completion(void)
{
	gex_AM_Entry_t entry = { ON_DELIVERY,
				 (gex_AM_Fn_t)on_delivery,
				 GEX_FLAG_AM_MEDIUM | GEX_FLAG_AM_REPLY,
				 0,
				 NULL,
				 NULL };
	int sent = 0;

	CHECK(!gex_EP_RegisterHandlers(endpoint, &entry, 1));
	for (size_t piece = 8; piece < 40000; piece *= 16) {
		const ptrdiff_t stride = 2 * piece, same = 0;
		const size_t count = 50;

		barrier(world);
		fill_pattern(local, piece, piece);
		gex_VIS_SetPeerCompletionHandler(ON_DELIVERY, &piece, sizeof(piece), 0);

		gex_Event_t event = gex_VIS_StridedPutNB(world, next_rank, segment_of(next_rank),
							 &stride, local, &same, piece, &count, 1,
							 GEX_FLAG_ENABLE_LEAF_LC);

		gex_Event_Wait(gex_Event_QueryLeaf(event, GEX_EC_LC));
		memset(local, 0, piece);
		gex_Event_Wait(event);
		sent++;
		GASNET_BLOCKUNTIL(deliveries == sent);
	}
}

const struct scenario vis_scenarios[] = {
	{ "vector", vectors },
	{ "indexed", indexed },
	{ "strided", strided },
	{ "legacy", legacy_forms },
	{ "peer-completion", peer_completion },
	{ 0 },
};
