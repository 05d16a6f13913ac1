/* A letter is not lost when its sender hangs up just as the recipient looks for it. */
#include "shm/socket.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#define LETTERS 20000

static _Atomic int handed_over = -1;
static _Atomic bool finished;

static void *send_and_hang_up(weft_unused void *argument)
{
	struct shm_letter letter = { .from = { .version = WEFT_WIRE_VERSION, .id = 1 } };

	while (!finished) {
		int connection = atomic_exchange(&handed_over, -1);

		if (connection < 0) {
			sched_yield();
			continue;
		}
		shm_socket_send(connection, &letter, NULL, 0);
		close(connection);
	}
	return NULL;
}

Test(socket, a_letter_outlasts_the_hang_up)
{
	uint64_t deadline = weft_now() + 2 * WEFT_SECOND;
	struct shm_delivery delivery;
	unsigned lost = 0;
	pthread_t sender;

	cr_assert_eq(pthread_create(&sender, NULL, send_and_hang_up, NULL), 0);
	for (int i = 0; i < LETTERS && weft_now() < deadline; i++) {
		int ends[2];
		int error;

		if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends))
			cr_assert_fail("no socket pair");
		handed_over = ends[1];
		do
			error = shm_socket_receive(ends[0], &delivery);
		while (error == -EAGAIN);
		lost += error != 0;
		close(ends[0]);
	}
	finished = true;
	pthread_join(sender, NULL);
	cr_assert_eq(lost, 0, "%u letters were lost", lost);
}
