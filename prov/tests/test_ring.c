/* A ring whose payloads imitate the stamps to come, as it wraps and grows. */
#include "weft/ring.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#define CAPACITY ((size_t)WEFT_RING_LINES * WEFT_LINE)

struct pair {
	struct weft_ring_writer writer;
	struct weft_ring_reader reader;
	uint16_t written;
	uint16_t read;
	unsigned seed;
};

static void write_one(struct pair *pair)
{
	size_t most = rand_r(&pair->seed) % 4 ? WEFT_LINE : 1024;
	size_t length = rand_r(&pair->seed) % most & ~7U;
	uint64_t *words;

	if (!weft_ring_has_room(&pair->writer, length) &&
	    !weft_ring_find_room(&pair->writer, length, pair->reader.tail))
		return;
	words = weft_ring_next_record(&pair->writer);
	/* About the numbers that the reader will look for here, one lap on. */
	for (size_t i = 0; i < length / 8; i++)
		words[i] = (uint32_t)(pair->writer.sequence + 1 + rand_r(&pair->seed) % 48);
	weft_ring_publish(&pair->writer, pair->written++ % 1000, length);
}

static void read_one(struct pair *pair)
{
	struct weft_ring_reader *reader = &pair->reader;
	uint64_t stamp;
	bool arrived = weft_ring_peek(reader, &stamp);

	if (arrived != (reader->sequence != pair->writer.sequence))
		cr_assert_fail("at sequence %u, the reader saw %d records", reader->sequence,
			       arrived);
	if (!arrived)
		return;
	reader->sequence++;
	if (weft_stamp_kind(stamp) == WEFT_RING_WRAP) {
		reader->tail = 0;
		return;
	}
	if (weft_stamp_kind(stamp) != pair->read++ % 1000)
		cr_assert_fail("record %u is out of order", reader->sequence);
	reader->tail += weft_ring_span(weft_stamp_length(stamp));
}

static void exercise(uint32_t first_sequence)
{
	char *lines = aligned_alloc(WEFT_LINE, CAPACITY);
	struct pair pair = { .seed = 1 };

	cr_assert(lines);
	memset(lines, 0, CAPACITY);
	weft_ring_writer_init(&pair.writer, lines, 3840);
	weft_ring_reader_init(&pair.reader, lines);
	pair.writer.sequence = pair.reader.sequence = first_sequence;
	for (unsigned step = 1; step <= 400000; step++) {
		if (step % 100000 == 0)
			weft_ring_grow(&pair.writer, pair.writer.size * 2);
		/* Spells in which the ring stays full, and spells in which it stays empty. */
		if (rand_r(&pair.seed) % 8 < (step / 1000 % 2 ? 6 : 2))
			write_one(&pair);
		else
			read_one(&pair);
	}
	cr_assert_gt(pair.reader.sequence - first_sequence, 50000);
	free(lines);
}

Test(ring, old_payload_never_passes_for_a_stamp)
{
	exercise(1);
}

Test(ring, the_sequence_rolls_over)
{
	exercise(UINT32_MAX - 30000);
}
