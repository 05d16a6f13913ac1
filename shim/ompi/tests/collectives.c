/* The collectives, for every root, in place and not, with layouts that differ between ranks. */
#include "cases.h"
#include "check.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define UNSENT 999

/* In ints: for the wide tree, the binary tree and the ring. */
static const int counts[] = { 1, 3, 200, 20011 };

/* `pieces` runs of `count` ints, which lie densely or in every other int. */
struct buffer {
	int *data;
	int count, step, pieces;
	int type_count;
	MPI_Datatype type;
};

static struct buffer buffer_of(int count, int pieces, bool is_sparse)
{
	return (struct buffer){ .data = values(UNSENT, (size_t)2 * count * pieces),
				.count = count,
				.step = 1 + is_sparse,
				.pieces = pieces,
				.type_count = is_sparse ? 1 : count,
				.type = is_sparse ? every_other(count) : MPI_INT };
}

static int *element(const struct buffer *buffer, int piece, int index)
{
	return &buffer->data[((size_t)piece * buffer->count + index) * buffer->step];
}

static void fill(const struct buffer *buffer, int piece, int seed)
{
	for (int i = 0; i < buffer->count; i++)
		*element(buffer, piece, i) = value_at(seed, i);
}

static void check_piece(const struct buffer *buffer, int piece, int seed)
{
	for (int i = 0; i < buffer->count; i++) {
		const int *place = element(buffer, piece, i);

		CHECK(*place == value_at(seed, i));
		CHECK(buffer->step == 1 || place[1] == value_at(UNSENT, place + 1 - buffer->data));
	}
}

static void release(struct buffer *buffer)
{
	size_t end = element(buffer, buffer->pieces, 0) - buffer->data;

	CHECK(buffer->data[end] == value_at(UNSENT, end));
	if (buffer->type != MPI_INT)
		MPI_Type_free(&buffer->type);
	free(buffer->data);
}

/* Each rank in turn comes late, and leaves a file that the others must find. */
void test_barrier(void)
{
	for (int late = 0; late < size; late++) {
		if (rank == late) {
			usleep(5000);
			CHECK(!close(creat("arrived", 0600)));
		}
		MPI_Barrier(WORLD);
		CHECK(!access("arrived", F_OK));
		MPI_Barrier(WORLD);
		CHECK(rank != late || !unlink("arrived"));
		MPI_Barrier(WORLD);
	}
}

static void for_each_shape(void (*run)(int count, int root, bool is_in_place))
{
	for (size_t i = 0; i < weft_array_size(counts); i++)
		for (int root = 0; root < size; root++) {
			run(counts[i], root, false);
			run(counts[i], root, true);
		}
}

static void broadcast(int count, int root, bool has_sparse_ranks)
{
	struct buffer buffer = buffer_of(count, 1, has_sparse_ranks && rank % 2);

	if (rank == root)
		fill(&buffer, 0, root);
	MPI_Bcast(buffer.data, buffer.type_count, buffer.type, root, WORLD);
	check_piece(&buffer, 0, root);
	release(&buffer);
}

void test_broadcast(void)
{
	for_each_shape(broadcast);
}

/* An element is the map x -> a x + b on 16 bits. Composing such maps does not commute. */
static unsigned compose(unsigned left, unsigned right)
{
	return ((left >> 16) * (right >> 16)) << 16 | (((left >> 16) * right + left) & 0xffff);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI gives the signature. */
static void compose_all(void *left, void *right, int *count, MPI_Datatype *type)
{
	int step = *type == MPI_INT ? 1 : 2;

	for (int i = 0; i < *count * step; i += step)
		((unsigned *)right)[i] = compose(((unsigned *)left)[i], ((unsigned *)right)[i]);
}

static void check_reduced(const struct buffer *buffer, MPI_Op operation)
{
	for (int i = 0; i < buffer->count; i++) {
		unsigned expected = value_at(0, i);

		for (int peer = 1; peer < size; peer++)
			expected = operation == MPI_SUM ? expected + value_at(peer, i)
							: compose(expected, value_at(peer, i));
		CHECK((unsigned)*element(buffer, 0, i) == expected);
	}
}

/* With a negative root, to all. The second round finds its plan ready. */
static void reduce_with(MPI_Op operation, bool is_sparse, int count, int root, bool is_in_place)
{
	struct buffer own = buffer_of(count, 1, is_sparse), result = buffer_of(count, 1, is_sparse);
	MPI_Datatype type = is_sparse ? every_other(1) : MPI_INT;
	bool gets_result = root < 0 || rank == root;
	const void *source = is_in_place && gets_result ? MPI_IN_PLACE : own.data;

	fill(&own, 0, rank);
	for (int round = 0; round < 2; round++) {
		fill(&result, 0, is_in_place ? rank : UNSENT);
		if (root < 0)
			MPI_Allreduce(source, result.data, count, type, operation, WORLD);
		else
			MPI_Reduce(source, gets_result ? result.data : NULL, count, type, operation,
				   root, WORLD);
		if (gets_result)
			check_reduced(&result, operation);
	}
	check_piece(&own, 0, rank);
	if (is_sparse)
		MPI_Type_free(&type);
	release(&own);
	release(&result);
}

static void reduce(int count, int root, bool is_in_place)
{
	MPI_Op composition;

	MPI_Op_create(compose_all, false, &composition);
	for (int target = root ? root : -1; target <= root; target++) {
		reduce_with(MPI_SUM, false, count, target, is_in_place);
		reduce_with(composition, false, count, target, is_in_place);
		if (count == counts[1])
			reduce_with(composition, true, count, target, is_in_place);
	}
	MPI_Op_free(&composition);
}

void test_reductions(void)
{
	for_each_shape(reduce);
}

/* Then scatters what it has gathered. */
static void gather(int count, int root, bool is_in_place)
{
	struct buffer one = buffer_of(count, 1, rank % 2), all = buffer_of(count, size, root % 2);
	bool stays = is_in_place && rank == root;
	void *own = stays ? MPI_IN_PLACE : one.data;
	MPI_Datatype all_type = rank == root ? all.type : MPI_DATATYPE_NULL;

	fill(stays ? &all : &one, stays ? rank : 0, rank);
	MPI_Gather(own, one.type_count, one.type, all.data, all.type_count, all_type, root, WORLD);
	fill(&one, 0, UNSENT);
	MPI_Scatter(all.data, all.type_count, all_type, own, one.type_count, one.type, root, WORLD);
	for (int peer = 0; rank == root && peer < size; peer++)
		check_piece(&all, peer, peer);
	check_piece(&one, 0, stays ? UNSENT : rank);
	release(&one);
	release(&all);
}

static void exchange(int count, int sparse_rank, bool is_in_place)
{
	struct buffer out = buffer_of(count, size, rank % 2);
	struct buffer in = buffer_of(count, size, rank == sparse_rank);
	const void *source = is_in_place ? MPI_IN_PLACE : out.data;

	fill(is_in_place ? &in : &out, is_in_place ? rank : 0, rank);
	MPI_Allgather(source, out.type_count, out.type, in.data, in.type_count, in.type, WORLD);
	for (int peer = 0; peer < size; peer++) {
		check_piece(&in, peer, peer);
		fill(is_in_place ? &in : &out, peer, rank * size + peer);
	}
	MPI_Alltoall(source, out.type_count, out.type, in.data, in.type_count, in.type, WORLD);
	for (int peer = 0; peer < size; peer++)
		check_piece(&in, peer, peer * size + rank);
	release(&out);
	release(&in);
}

void test_pieces(void)
{
	for_each_shape(gather);
	for_each_shape(exchange);
}
