/* Garbage on an endpoint's own sockets and in its rings. Rank 0 is the victim, rank 2 the source.
 */
#include "../harness/harness.h"

#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define TRIO .ranks = 3, .node.caps = WORKOUT_CAPS, .weft_only = true
#define SILENT_CALLERS 100
#define LONGEST_GARBAGE 300

struct door {
	struct sockaddr_un name;
	socklen_t length;
	int type;
};

/* Rank 0 lists the sockets that its provider has bound, so no other socket is ever dialled. */
static const struct door *victims_doors(void)
{
	struct door *doors = job_shared(), *next = doors;

	for (int file = 0; job_rank == 0 && file < 256; file++) {
		struct door door = { .length = sizeof(door.name) };
		socklen_t size = sizeof(door.type);

		if (!getsockname(file, (struct sockaddr *)&door.name, &door.length) &&
		    door.name.sun_family == AF_UNIX && !memcmp(door.name.sun_path, "\0weft", 5) &&
		    !getsockopt(file, SOL_SOCKET, SO_TYPE, &door.type, &size))
			*next++ = door;
	}
	QUIET_BARRIER();
	CHECK(doors->length);
	return doors;
}

static int dial(const struct door *door)
{
	int connection = socket(AF_UNIX, door->type, 0);

	CHECK(connection >= 0 &&
	      !connect(connection, (const struct sockaddr *)&door->name, door->length));
	return connection;
}

static void send_with_files(int connection, void *bytes, size_t size, size_t files)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(8 * sizeof(int))];
	} control = { .header = { CMSG_LEN(files * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ bytes, size },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = files ? CMSG_SPACE(files * sizeof(int)) : 0 };

	for (size_t index = 0; index < files; index++)
		memcpy(CMSG_DATA(&control.header) + index * sizeof(int), &(int){ STDERR_FILENO },
		       sizeof(int));
	sendmsg(connection, &message, MSG_NOSIGNAL);
}

/* Every length, with and without descriptors: random, or with blanks and a valid name. */
static void send_garbage(struct node *node, const struct door *door)
{
	struct address own;
	size_t name_size = sizeof(own);
	uint8_t bytes[LONGEST_GARBAGE + sizeof(own)];
	uint64_t random = random_seed();

	CALL(fi_getname(&node->ep->fid, &own, &name_size));
	for (size_t index = 0; index < 4 * LONGEST_GARBAGE; index++) {
		size_t length = index / 4;
		int connection = dial(door);

		FILL(bytes, sizeof(bytes), random_seed() + index);
		if (index % 2) {
			size_t place =
				random_below(&random, 2) ? random_below(&random, length + 1) : 0;

			memset(bytes, 0, random_below(&random, length + 1));
			memcpy(bytes + place / 8 * 8, &own, name_size);
		}
		send_with_files(connection, bytes, length, index % 4 < 2 ? 0 : 1 + index % 5);
		close(connection);
	}
}

JOB(garbage, on_the_sockets, TRIO)
{
	const struct door *doors = victims_doors();
	size_t descriptors = usage_descriptors();
	int silent[SILENT_CALLERS] = { 0 };

	QUIET_BARRIER();
	for (const struct door *door = doors; job_rank == 2 && door->length; door++) {
		send_garbage(node, door);
		for (int index = 0; door->type != SOCK_DGRAM && index < SILENT_CALLERS; index++)
			silent[index] = dial(door);
	}
	QUIET_BARRIER();
	workout(node);
	for (int index = 0; job_rank == 2 && index < SILENT_CALLERS; index++)
		close(silent[index]);
	POLL_UNTIL(node, usage_descriptors() <= descriptors);
}

JOB(garbage, another_user_is_hung_up_on_in_silence, TRIO)
{
	const struct door *door = victims_doors();
	struct address own = address_of(&node->ep->fid);
	char answer;

	if (job_rank < 2) {
		EXCHANGE(node, node->peers[!job_rank]);
		return;
	}
	node_close(node);
	system_become(NOBODY);
	for (; door->length; door++) {
		int connection = dial(door);

		send_with_files(connection, &own, sizeof(own), 0);
		CHECK(door->type == SOCK_DGRAM || recv(connection, &answer, 1, 0) <= 0);
		close(connection);
	}
}

/* Overwrites the writable mappings of two files called `name`, but for their first `spared` bytes.
 */
static void scribble(const char *name, size_t spared, uint64_t seed)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uint8_t *starts[2] = { 0 }, *ends[2] = { 0 };
	char line[512];
	int found = 0;

	CHECK(maps);
	while (found < 2 && fgets(line, sizeof(line), maps))
		if (strstr(line, name) && strstr(line, " rw-s "))
			CHECK(sscanf(line, "%p-%p", (void **)&starts[found],
				     (void **)&ends[found]) == 2 &&
			      ++found);
	fclose(maps);
	CHECK_EQ(found, 2);
	for (int file = 0; file < found; file++)
		FILL(starts[file] + spared, ends[file] - starts[file] - spared, seed);
}

JOB(garbage, in_shared_memory_ends_that_link_alone, TRIO, .launches = 4)
{
	struct transfer *doomed[2] = { 0 };

	if (job_rank == 0) {
		EXCHANGE(node, node->peers[1]);
		EXCHANGE(node, node->peers[2]);
		doomed[0] = start_receive(node, node->peers[2], SMALL, 1);
		doomed[1] = start_send(node, node->peers[2], LARGE, 1);
	} else {
		EXCHANGE(node, node->peers[0]);
	}
	BARRIER(node);
	if (job_rank == 2) {
		/* Half of the launches leave the words before the records alone. */
		scribble("memfd:weft-ring", test_launch % 2 ? 256 : 0, random_seed() + test_launch);
		if (test_launch >= 2)
			scribble("memfd:weft-control", 0, random_seed() + test_launch);
		raise(SIGSTOP);
	}
	for (int index = 0; job_rank == 0 && index < 2; index++)
		AWAIT_ERROR(node, &doomed[index]->request, ANY_ERROR);
	EXCHANGE(node, node->peers[!job_rank]);
	if (job_rank == 0)
		job_kill(2);
}
