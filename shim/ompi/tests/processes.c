/* Cases about who communicates: threads, other communicators and jobs, windows, and the dead. */
#include "cases.h"
#include "check.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define THREADS 3
#define ROUNDS 150
#define LONG 50000

/* All threads claim from one tag, so the sum shows that each message was received once. */
static void *converse(void *result)
{
	int *out = values(rank, LONG), *in = values(0, LONG);

	for (int round = 0; round < ROUNDS; round++) {
		int count = round % 10 ? round : LONG;
		MPI_Message message;
		MPI_Request send;
		MPI_Status status;

		(round % 3 ? MPI_Isend : MPI_Issend)(out, count, MPI_INT, next, 1, WORLD, &send);
		if (round % 2) {
			MPI_Mprobe(MPI_ANY_SOURCE, 1, WORLD, &message, MPI_STATUS_IGNORE);
			MPI_Mrecv(in, LONG, MPI_INT, &message, &status);
		} else {
			MPI_Recv(in, LONG, MPI_INT, previous, 1, WORLD, &status);
		}
		CHECK(are_values(in, previous, count_of(&status, MPI_INT)));
		*(long *)result += count_of(&status, MPI_INT) - count;
		MPI_Wait(&send, MPI_STATUS_IGNORE);
	}
	free(out);
	free(in);
	return NULL;
}

void test_threads(void)
{
	long surpluses[THREADS] = { 0 }, total = 0;
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, converse, &surpluses[i]));
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		total += surpluses[i];
	}
	CHECK(total == 0);
}

/* Each rank sends its number to each that it can name, which must see that number as the source. */
static void greet_all(MPI_Comm communicator)
{
	int own, peers, is_inter, in;
	MPI_Request *sends;
	MPI_Status status;

	MPI_Comm_rank(communicator, &own);
	MPI_Comm_test_inter(communicator, &is_inter);
	(is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(communicator, &peers);
	sends = calloc(peers, sizeof(MPI_Request));
	for (int peer = 0; peer < peers; peer++)
		MPI_Issend(&own, 1, MPI_INT, peer, peer, communicator, &sends[peer]);
	for (int i = 0; i < peers; i++) {
		MPI_Recv(&in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, communicator, &status);
		CHECK(status.MPI_SOURCE == in && status.MPI_TAG == own);
	}
	MPI_Waitall(peers, sends, MPI_STATUSES_IGNORE);
	free(sends);
}

static void greet_across(MPI_Comm bridge, bool is_high)
{
	int members, one = 1, sum;
	MPI_Comm merged;

	greet_all(bridge);
	MPI_Intercomm_merge(bridge, is_high, &merged);
	greet_all(merged);
	MPI_Comm_size(merged, &members);
	MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, merged);
	CHECK(sum == members);
	MPI_Comm_free(&merged);
}

void test_communicators(void)
{
	MPI_Comm reversed, half, bridge;

	greet_all(MPI_COMM_SELF);
	MPI_Comm_split(WORLD, 0, -rank, &reversed);
	greet_all(reversed);
	MPI_Comm_split(WORLD, rank % 2, rank, &half);
	MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &bridge);
	greet_across(bridge, rank % 2);
	MPI_Comm_free(&bridge);
	MPI_Comm_free(&half);
	MPI_Comm_free(&reversed);
}

void test_spawn(void)
{
	char *program = realpath("/proc/self/exe", NULL);
	MPI_Comm children;

	MPI_Comm_spawn(program, (char *[]){ "spawned", NULL }, 2, MPI_INFO_NULL, 0, WORLD,
		       &children, MPI_ERRCODES_IGNORE);
	greet_across(children, false);
	MPI_Comm_disconnect(&children);
	free(program);
}

void test_spawned(void)
{
	MPI_Comm parents;

	MPI_Comm_get_parent(&parents);
	greet_across(parents, true);
	MPI_Comm_disconnect(&parents);
}

/* The first window's ranks are not in the host's order. Its target waits in a receive. */
void test_windows(void)
{
	int own, one = 1, before, counter = 0;
	MPI_Comm reversed;
	MPI_Win window;

	MPI_Comm_split(WORLD, 0, -rank, &reversed);
	MPI_Comm_rank(reversed, &own);
	MPI_Win_create(&counter, sizeof(counter), 1, MPI_INFO_NULL, reversed, &window);
	for (int i = 0; own && i < 100; i++) {
		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
		MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 0, MPI_SUM, window);
		MPI_Win_unlock(0, window);
	}
	MPI_Barrier(reversed);
	MPI_Win_free(&window);
	CHECK(counter == (own ? 0 : 100 * (size - 1)));
	MPI_Comm_free(&reversed);
}

/* Rank 2 dies. The others cannot finalize without it, so they report and leave. */
void test_death(void)
{
	int *data = values(rank, LONG), in, found;
	MPI_Request requests[3];

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	MPI_Barrier(WORLD);
	if (rank == 2) {
		for (int peer = 0; peer < 2; peer++) {
			MPI_Send(&rank, 1, MPI_INT, peer, 1, WORLD);
			MPI_Ssend(NULL, 0, MPI_INT, peer, 2, WORLD);
			MPI_Recv(NULL, 0, MPI_INT, peer, 2, WORLD, MPI_STATUS_IGNORE);
		}
		raise(SIGKILL);
	}
	MPI_Irecv(&in, 1, MPI_INT, 2, 3, WORLD, &requests[0]);
	MPI_Issend(data, 1, MPI_INT, 2, 3, WORLD, &requests[1]);
	MPI_Issend(data, LONG, MPI_INT, 2, 3, WORLD, &requests[2]);
	MPI_Recv(NULL, 0, MPI_INT, 2, 2, WORLD, MPI_STATUS_IGNORE);
	MPI_Send(NULL, 0, MPI_INT, 2, 2, WORLD);
	CHECK(MPI_Probe(2, 3, WORLD, MPI_STATUS_IGNORE));
	for (int i = 0; i < 3; i++)
		CHECK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
	CHECK(!MPI_Iprobe(2, 1, WORLD, &found, MPI_STATUS_IGNORE) && found);
	CHECK(!MPI_Recv(&in, 1, MPI_INT, 2, 1, WORLD, MPI_STATUS_IGNORE) && in == 2);
	CHECK(MPI_Recv(&in, 1, MPI_INT, 2, 1, WORLD, MPI_STATUS_IGNORE));
	CHECK(MPI_Send(data, 1, MPI_INT, 2, 1, WORLD));
	CHECK(MPI_Barrier(WORLD));
	CHECK(MPI_Allreduce(MPI_IN_PLACE, data, LONG, MPI_INT, MPI_SUM, WORLD));
	CHECK(!MPI_Sendrecv(&rank, 1, MPI_INT, !rank, 4, &in, 1, MPI_INT, !rank, 4, WORLD,
			    MPI_STATUS_IGNORE));
	CHECK(in == !rank);
	printf("survived: %d\n", rank);
	fflush(stdout);
	_exit(0);
}
