/*
 * A rank's side of a job that MPICH's mpiexec or srun --mpi=pmi2 started. It speaks version 1 of
 * the wire protocol, which servers of both versions answer: Slurm's client libraries cannot join
 * MPICH 5's mpiexec, and MPICH, which may share the socket, speaks version 1 too.
 */
#include "launch/fence.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Servers read a request in one piece of up to this size. */
#define LINE_LIMIT 1024
#define STORE_NAME_LIMIT 128

_Static_assert(2 * GEXI_EXCHANGE_LIMIT + STORE_NAME_LIMIT + 128 <= LINE_LIMIT, "a put is one line");

static int server;
static ino_t server_inode;
static char store[STORE_NAME_LIMIT];
static char answer[2 * LINE_LIMIT];
static bool fence_was_sent;

/* MPI_Finalize closes the socket, and its number may have gone to another file since. */
static bool is_connected(void)
{
	struct stat status;

	return !fstat(server, &status) && S_ISSOCK(status.st_mode) && status.st_ino == server_inode;
}

static bool send_line(const char *line)
{
	ssize_t sent;

	if (!is_connected())
		return false;
	do
		sent = send(server, line, strlen(line), MSG_NOSIGNAL);
	while (sent < 0 && errno == EINTR);
	return sent == (ssize_t)strlen(line);
}

/* The value that `key`, such as " rc=", has in the last answer; "" if it has none. */
static const char *field(const char *key)
{
	const char *found = strstr(answer, key);

	return found ? found + strlen(key) : "";
}

/* The server sends nothing unasked, so whatever has come belongs to one line. */
static bool receive_answer(const char *command)
{
	size_t length = 0;

	while (!length || answer[length - 1] != '\n') {
		ssize_t count = recv(server, answer + length, sizeof(answer) - 1 - length, 0);

		if (count > 0)
			length += count;
		else if (!count || errno != EINTR)
			break;
	}
	answer[length] = '\0';
	answer[strcspn(answer, "\n")] = '\0';
	return !strncmp(field("cmd="), command, strlen(command)) &&
	       !strtol(field(" rc="), NULL, 10);
}

__attribute__((format(printf, 2, 3))) static void ask(const char *expected, const char *format, ...)
{
	char line[LINE_LIMIT];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	answer[0] = '\0';
	if (!send_line(line) || !receive_answer(expected))
		gexi_launch_error("the launcher answered PMI's '%.*s' with '%s'",
				  (int)strcspn(line, " \n"), line, answer);
}

static void start_fence(void)
{
	fence_was_sent = send_line("cmd=barrier_in\n");
}

static enum gexi_fence await_fence(unsigned int milliseconds)
{
	struct pollfd watched = { .fd = server, .events = POLLIN };

	if (fence_was_sent && poll(&watched, 1, milliseconds) <= 0)
		return GEXI_FENCE_WAITING;
	return fence_was_sent && receive_answer("barrier_out") ? GEXI_FENCE_PASSED
							       : GEXI_FENCE_BROKEN;
}

/* Values are text, so each half of a byte travels as a letter. */
static void allgather(const void *mine, void *all, size_t size)
{
	static unsigned int round;
	const unsigned char *from = mine;
	unsigned char *to = all;
	char text[2 * GEXI_EXCHANGE_LIMIT + 1] = "";

	for (size_t i = 0; i < 2 * size; i++)
		text[i] = 'a' + (from[i / 2] >> i % 2 * 4 & 15);
	ask("put_result", "cmd=put kvsname=%s key=weft-%u-%u value=%s\n", store, ++round,
	    gexi_member.rank, text);
	start_fence();
	gexi_pass_fence(await_fence);
	for (uint32_t rank = 0; rank < gexi_member.size; rank++) {
		const char *value;

		ask("get_result", "cmd=get kvsname=%s key=weft-%u-%u\n", store, round, rank);
		value = field(" value=");
		if (strcspn(value, " ") != 2 * size)
			gexi_launch_error("rank %u has another version of weft, or other arguments",
					  rank);
		for (size_t i = 0; i < size; i++)
			*to++ = (value[2 * i] - 'a') + (value[2 * i + 1] - 'a') * 16;
	}
}

/* mpiexec -disable-auto-cleanup announces a death with a signal that would kill the survivors. */
static void survive(void)
{
	struct sigaction action;

	if (!sigaction(SIGUSR1, NULL, &action) && action.sa_handler == SIG_DFL)
		signal(SIGUSR1, SIG_IGN);
}

/* The launcher drops what it has not yet read of the message that gives the reason. */
static void abort_job(int status)
{
	char line[64];
	int unread = 0;

	for (int tries = 0; tries < 1000 && !ioctl(STDERR_FILENO, FIONREAD, &unread) && unread;
	     tries++)
		usleep(1000);
	snprintf(line, sizeof(line), "cmd=abort exitcode=%d\n", status);
	send_line(line);
}

static void finalize(void)
{
	if (send_line("cmd=finalize\n"))
		receive_answer("finalize_ack");
}

static const struct gexi_launcher launcher = {
	.allgather = allgather,
	.start_fence = start_fence,
	.await_fence = await_fence,
	.survive = survive,
	.abort = abort_job,
	.finalize = finalize,
};

static int number_in(const char *variable, long lowest, long highest)
{
	const char *text = getenv(variable) ?: "";
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < lowest || number > highest)
		gexi_launch_error("%s='%s' is not a number from %ld to %ld", variable, text, lowest,
				  highest);
	return number;
}

const struct gexi_launcher *gexi_join_pmi(void)
{
	int size = number_in("PMI_SIZE", 1, INT32_MAX);
	struct stat status;
	const char *name;

	gexi_member.rank = number_in("PMI_RANK", 0, size - 1);
	gexi_member.size = size;
	server = number_in("PMI_FD", 0, INT32_MAX);
	server_inode = fstat(server, &status) ? 0 : status.st_ino;
	if (!is_connected())
		gexi_launch_error("PMI_FD=%d is not a socket; did a wrapper close it?", server);
	ask("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n");
	ask("my_kvsname", "cmd=get_my_kvsname\n");
	name = field(" kvsname=");
	snprintf(store, sizeof(store), "%.*s", (int)strcspn(name, " "), name);
	return &launcher;
}
