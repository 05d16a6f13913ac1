/* A datagram is not lost when its sender hangs up just as the recipient looks for it. */
#include "shm/socket.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static unsigned early_ends;

/* The kernel loses this race too seldom for a test, so this gives the answer that it then gives. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): it replaces glibc's
ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	if (!early_ends)
		return syscall(SYS_recvmsg, fd, message, flags);
	early_ends--;
	message->msg_controllen = 0;
	return 0;
}

static int receive_after_hang_up(const struct shm_datagram *sent, struct shm_delivery *delivery)
{
	int ends[2];

	cr_assert_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
	cr_assert(!sent || !shm_socket_send(ends[1], sent, NULL, 0));
	close(ends[1]);
	return shm_socket_receive(ends[0], delivery);
}

Test(socket, a_datagram_outlasts_the_hang_up)
{
	struct shm_datagram sent = { .from = { .version = WEFT_WIRE_VERSION, .id = 1 },
				     .cookie = 7 };
	struct shm_delivery delivery;

	early_ends = 1;
	cr_assert_eq(receive_after_hang_up(&sent, &delivery), 0);
	cr_assert_eq(early_ends, 0);
	cr_assert_eq(delivery.datagram.cookie, 7);
}

Test(socket, a_hang_up_without_a_datagram_is_an_error)
{
	cr_assert_eq(receive_after_hang_up(NULL, &(struct shm_delivery){ 0 }), -EPROTO);
}
