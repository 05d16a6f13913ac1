/* Point-to-point cases, in which each rank sends to the next on a ring. */
#include "cases.h"
#include "check.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#define UNSENT 999
#define ATTACHED_SIZE (4 << 20)

/* In ints: around the limits of a line, an injection and an eager message. */
static const int counts[] = { 0, 1, 10, 11, 64, 65, 4096, 4097, 40000, 300000 };

#define FOR_EACH_SIZE(count)                                                                       \
	for (int index = 0, count; /* NOLINT(bugprone-macro-parentheses) */                        \
	     index < (int)weft_array_size(counts) && ((count) = counts[index], true); index++)

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void check_arrival(const int *data, const MPI_Status *status, int tag, int count)
{
	CHECK(status->MPI_SOURCE == previous && status->MPI_TAG == tag);
	CHECK(count_of(status, MPI_INT) == count);
	CHECK(are_values(data, previous, count) && data[count] == value_at(UNSENT, count));
}

static void receive_and_check(int tag, int count)
{
	int *in = values(UNSENT, count);
	MPI_Status status;

	MPI_Recv(in, count + 1, MPI_INT, previous, tag, WORLD, &status);
	check_arrival(in, &status, tag, count);
	free(in);
}

static void attach(int bytes)
{
	MPI_Buffer_attach(malloc(bytes), bytes);
}

static void detach(void)
{
	void *buffer;
	int bytes;

	MPI_Buffer_detach(&buffer, &bytes);
	free(buffer);
}

static void send_in_mode(int mode, int count)
{
	blocking_send *const blocking[] = { MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend };
	request_send *const immediate[] = { MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend };
	request_send *const persistent[] = { MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
					     MPI_Rsend_init };
	int *out = values(rank, count), *in = values(UNSENT, count);
	MPI_Request receive, send, again;
	MPI_Status status;

	MPI_Recv_init(in, count, MPI_INT, previous, INT_MAX, WORLD, &receive);
	persistent[mode](out, count, MPI_INT, next, INT_MAX, WORLD, &again);
	for (int round = 0; round < 4; round++) {
		memset(in, 0, count * sizeof(int));
		MPI_Start(&receive);
		MPI_Barrier(WORLD);
		send = MPI_REQUEST_NULL;
		if (round == 0)
			blocking[mode](out, count, MPI_INT, next, INT_MAX, WORLD);
		else if (round == 1)
			immediate[mode](out, count, MPI_INT, next, INT_MAX, WORLD, &send);
		else
			MPI_Start(&again);
		MPI_Wait(round < 2 ? &send : &again, MPI_STATUS_IGNORE);
		MPI_Wait(&receive, &status);
		check_arrival(in, &status, INT_MAX, count);
	}
	MPI_Request_free(&receive);
	MPI_Request_free(&again);
	free(out);
	free(in);
}

void test_modes(void)
{
	attach(2 * ATTACHED_SIZE);
	FOR_EACH_SIZE(count)
		for (int mode = 0; mode < 4; mode++)
			send_in_mode(mode, count);
	detach();
}

/* Neither the message's arrival nor a probe of it may complete the send. */
void test_synchronous(void)
{
	FOR_EACH_SIZE(count) {
		int *out = values(rank, count), is_done;
		MPI_Request send;

		MPI_Issend(out, count, MPI_INT, next, 1, WORLD, &send);
		MPI_Probe(previous, 1, WORLD, MPI_STATUS_IGNORE);
		for (int i = 0; i < 3; i++) {
			MPI_Test(&send, &is_done, MPI_STATUS_IGNORE);
			CHECK(!is_done);
			MPI_Barrier(WORLD);
		}
		receive_and_check(1, count);
		MPI_Wait(&send, MPI_STATUS_IGNORE);
		free(out);
	}
}

/* The buffer holds one message, so each must give its room back. */
void test_buffered(void)
{
	const int count = 300000;
	int *out = values(rank, 2 * count);

	attach(count * (int)sizeof(int) + MPI_BSEND_OVERHEAD);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	CHECK(class_of(MPI_Bsend(out, 2 * count, MPI_INT, next, 2, WORLD)) == MPI_ERR_BUFFER);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
	free(out);
	for (int round = 0; round < 4; round++) {
		out = values(rank, count);
		MPI_Bsend(out, count, MPI_INT, next, 2, WORLD);
		memset(out, 0, count * sizeof(int));
		free(out);
		MPI_Barrier(WORLD);
		receive_and_check(2, count);
		MPI_Sendrecv(NULL, 0, MPI_INT, previous, 3, NULL, 0, MPI_INT, next, 3, WORLD,
			     MPI_STATUS_IGNORE);
	}
	detach();
}

/* A wildcard takes nothing from a collective or another communicator, and keeps the order. */
void test_wildcards(void)
{
	MPI_Request receive, sends[weft_array_size(counts)];
	int *out = values(rank, 300000), stray, is_done;
	MPI_Status status;
	MPI_Comm other;

	MPI_Comm_dup(WORLD, &other);
	MPI_Irecv(&stray, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, other, &receive);
	FOR_EACH_SIZE(count)
		MPI_Isend(out, count, MPI_INT, next, 100 - index, WORLD, &sends[index]);
	MPI_Barrier(other);
	FOR_EACH_SIZE(count) {
		int *in = values(UNSENT, count);

		MPI_Recv(in, count, MPI_INT, index % 2 ? previous : MPI_ANY_SOURCE, MPI_ANY_TAG,
			 WORLD, &status);
		check_arrival(in, &status, 100 - index, count);
		free(in);
	}
	MPI_Waitall(weft_array_size(sends), sends, MPI_STATUSES_IGNORE);
	MPI_Test(&receive, &is_done, MPI_STATUS_IGNORE);
	CHECK(!is_done);
	MPI_Barrier(other);
	MPI_Ssend(&rank, 1, MPI_INT, rank, 7, other);
	MPI_Wait(&receive, &status);
	CHECK(stray == rank && status.MPI_SOURCE == rank && status.MPI_TAG == 7);
	MPI_Comm_free(&other);
	free(out);
}

void test_probes(void)
{
	FOR_EACH_SIZE(count) {
		int *out = values(rank, count), *in = values(UNSENT, count), found;
		MPI_Request requests[3];
		MPI_Message first, second;
		MPI_Status status;

		MPI_Issend(out, count, MPI_INT, next, 4, WORLD, &requests[0]);
		MPI_Isend(out, count, MPI_INT, next, 5, WORLD, &requests[1]);
		MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 4);
		CHECK(count_of(&status, MPI_INT) == count);
		MPI_Mprobe(previous, MPI_ANY_TAG, WORLD, &first, &status);
		CHECK(status.MPI_TAG == 4 && count_of(&status, MPI_INT) == count);
		MPI_Iprobe(previous, 4, WORLD, &found, &status);
		CHECK(!found);
		while (!found)
			MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &found, &second, &status);
		MPI_Imrecv(in, count, MPI_INT, &second, &requests[2]);
		MPI_Wait(&requests[2], &status);
		check_arrival(in, &status, 5, count);
		memset(in, 0, count * sizeof(int));
		MPI_Mrecv(in, count, MPI_INT, &first, &status);
		check_arrival(in, &status, 4, count);
		CHECK(first == MPI_MESSAGE_NULL && second == MPI_MESSAGE_NULL);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
		MPI_Barrier(WORLD);
		free(out);
		free(in);
	}
}

static bool ends_cancelled(MPI_Request *request)
{
	MPI_Status status;
	int is_cancelled;

	MPI_Cancel(request);
	MPI_Wait(request, &status);
	MPI_Test_cancelled(&status, &is_cancelled);
	return is_cancelled;
}

void test_cancel(void)
{
	MPI_Request request;
	int in = UNSENT;

	MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, 6, WORLD, &request);
	CHECK(ends_cancelled(&request));
	MPI_Recv_init(&in, 1, MPI_INT, previous, 6, WORLD, &request);
	MPI_Start(&request);
	CHECK(ends_cancelled(&request) && in == UNSENT);
	MPI_Barrier(WORLD);
	MPI_Send(&rank, 1, MPI_INT, next, 6, WORLD);
	MPI_Probe(previous, 6, WORLD, MPI_STATUS_IGNORE);
	MPI_Start(&request);
	CHECK(!ends_cancelled(&request) && in == previous);
	MPI_Request_free(&request);
}

/* The synchronous send must still complete. */
void test_truncation(void)
{
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	FOR_EACH_SIZE(count) {
		int *out = values(rank, count + 1), *in = values(UNSENT, count);
		MPI_Request send;
		MPI_Status status;

		MPI_Issend(out, count + 1, MPI_INT, next, 8, WORLD, &send);
		CHECK(class_of(MPI_Recv(in, count, MPI_INT, previous, 8, WORLD, &status)) ==
		      MPI_ERR_TRUNCATE);
		check_arrival(in, &status, 8, count);
		CHECK(!MPI_Wait(&send, MPI_STATUS_IGNORE));
		free(out);
		free(in);
	}
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

/* Open MPI's own packing says what must arrive. The datatype is freed while it is in use. */
static void exchange_type(MPI_Datatype type, int sent, int room)
{
	enum {
		SPAN = 200000,
		MIDDLE = SPAN / 2,
		BYTES = SPAN * sizeof(int)
	};
	int *out = values(rank, SPAN), *theirs = values(previous, SPAN), *packed = values(0, SPAN);
	int *in = values(UNSENT, SPAN), *expected = values(UNSENT, SPAN);
	int packed_end = 0, unpacked_end = 0;
	MPI_Request requests[2];

	MPI_Type_commit(&type);
	MPI_Pack(theirs + MIDDLE, sent, type, packed, BYTES, &packed_end, WORLD);
	MPI_Unpack(packed, BYTES, &unpacked_end, expected + MIDDLE, sent, type, WORLD);
	MPI_Sendrecv(out + MIDDLE, sent, type, next, 9, theirs, BYTES, MPI_PACKED, previous, 9,
		     WORLD, MPI_STATUS_IGNORE);
	CHECK(!memcmp(theirs, packed, packed_end));
	MPI_Irecv(in + MIDDLE, room, type, previous, 9, WORLD, &requests[0]);
	MPI_Isend(out + MIDDLE, sent, type, next, 9, WORLD, &requests[1]);
	MPI_Type_free(&type);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	CHECK(!memcmp(in, expected, BYTES));
	free(out);
	free(theirs);
	free(packed);
	free(in);
	free(expected);
}

void test_datatypes(void)
{
	static const int lengths[] = { 3, 1, 2 }, offsets[] = { 9, 2, 5 };
	MPI_Datatype type;

	for (int sent = 1; sent <= 3; sent++) {
		int room = sent == 2 ? 3 : sent;

		for (int block = 1; block <= 20; block += block < 5 ? 1 : 15) {
			MPI_Type_vector(1000, block, block + 3, MPI_INT, &type);
			exchange_type(type, sent, room);
			MPI_Type_vector(5, block, -block - 1, MPI_INT, &type);
			exchange_type(type, sent, room);
		}
		MPI_Type_indexed(3, lengths, offsets, MPI_INT, &type);
		exchange_type(type, sent, room);
		MPI_Type_indexed(1, lengths, offsets, MPI_INT, &type);
		exchange_type(type, sent, room);
		MPI_Type_create_resized(MPI_INT, -4, 12, &type);
		exchange_type(type, sent, room);
		MPI_Type_contiguous(0, MPI_INT, &type);
		exchange_type(type, sent, room);
		exchange_type(every_other(7), sent, room);
	}
}

/* A transfer outlives its request and its communicator, whose number is not given out meanwhile. */
void test_freed(void)
{
	FOR_EACH_SIZE(count) {
		int *out = values(rank, count), *in = values(UNSENT, count);
		MPI_Request send, receive;
		MPI_Comm first, second;
		MPI_Status status;

		MPI_Comm_dup(WORLD, &first);
		MPI_Irecv(in, count, MPI_INT, previous, 10, first, &receive);
		MPI_Issend(out, count, MPI_INT, next, 10, first, &send);
		MPI_Request_free(&send);
		MPI_Comm_free(&first);
		MPI_Comm_dup(WORLD, &second);
		MPI_Wait(&receive, &status);
		check_arrival(in, &status, 10, count);
		MPI_Barrier(second);
		MPI_Comm_free(&second);
		free(out);
		free(in);
	}
}

/* More sends wait for their receiver than libfabric takes, and none may block or overtake. */
void test_flood(void)
{
	enum {
		MESSAGES = 270000,
		LONG = 65
	};
	int *out = values(0, MESSAGES + LONG), in[LONG];
	MPI_Request *sends = calloc(MESSAGES, sizeof(MPI_Request));

	for (int i = 0; rank == 0 && i < MESSAGES; i++)
		if (i % 1000)
			MPI_Issend(&out[i], LONG, MPI_INT, 1, 11, WORLD, &sends[i]);
		else
			(i % 2000 ? MPI_Isend : MPI_Issend)(&out[i], 1, MPI_INT, 1, 11, WORLD,
							    &sends[i]);
	/* Only the answer to a synchronous send can pass the flood. */
	if (rank == 0)
		MPI_Recv(NULL, 0, MPI_INT, 1, 12, WORLD, MPI_STATUS_IGNORE);
	if (rank == 1)
		MPI_Ssend(NULL, 0, MPI_INT, 0, 12, WORLD);
	for (int i = 0; rank == 1 && i < MESSAGES; i++) {
		MPI_Recv(in, LONG, MPI_INT, 0, 11, WORLD, MPI_STATUS_IGNORE);
		CHECK(in[0] == out[i]);
	}
	if (rank == 0)
		MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
	free(sends);
	free(out);
}

/* Sends that have returned arrive, though they overfill the ring and their sender calls no more. */
void test_absent_sender(void)
{
	enum {
		MESSAGES = 3000,
		COUNT = 64
	};
	int *data = values(0, COUNT);

	if (rank == 1)
		usleep(20000);
	for (int i = 0; i < MESSAGES; i++)
		if (rank == 0)
			MPI_Send(data, COUNT, MPI_INT, 1, 13, WORLD);
		else if (rank == 1)
			receive_and_check(13, COUNT);
	if (rank == 1)
		CHECK(!close(creat("received", 0600)));
	while (rank == 0 && unlink("received"))
		usleep(1000);
	free(data);
}
