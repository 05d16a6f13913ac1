/* Messages have no header, so each must be received in its turn. An empty one travels as a byte. */
#include "bare.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Any socket has room for this, so a send never waits for its receiver. */
#define LARGEST 1024

struct bare_channel {
	struct channel base;
	int fd;
	char *next; /* of the one receive that is posted */
	size_t missing;
	char nothing;
};

static void require(bool succeeded)
{
	if (!succeeded)
		job_fail("a bare socket failed: %m");
}

static void bare_send(struct channel *channel, unsigned peer, uint64_t tag, char *data, size_t size)
{
	const struct bare_channel *self = (struct bare_channel *)channel;

	(void)peer;
	(void)tag;
	require(send(self->fd, size ? data : "", size ?: 1, MSG_NOSIGNAL) > 0);
}

static void bare_receive(struct channel *channel, uint64_t tag, char *data, size_t size)
{
	struct bare_channel *self = (struct bare_channel *)channel;

	(void)tag;
	self->next = size ? data : &self->nothing;
	self->missing = size ?: 1;
	channel->pending[RECEIVE]++;
}

static bool bare_progress(struct channel *channel)
{
	struct bare_channel *self = (struct bare_channel *)channel;
	ssize_t length;

	if (!self->missing)
		return false;
	length = recv(self->fd, self->next, self->missing, MSG_DONTWAIT);
	if (length < 0 && errno == EAGAIN)
		return false;
	require(length > 0);
	self->next += length;
	self->missing -= length;
	channel->pending[RECEIVE] -= !self->missing;
	return true;
}

static void bare_close(struct channel *channel)
{
	close(((struct bare_channel *)channel)->fd);
	free(channel);
}

static int connect_ranks(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *name = (struct sockaddr *)&address;
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), accepted;
	socklen_t size = sizeof(address);

	require(fd >= 0 && !setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	if (!job.rank)
		require(!bind(fd, name, size) && !listen(fd, 1) && !getsockname(fd, name, &size));
	job_broadcast(&address, sizeof(address));
	if (job.rank) {
		require(!connect(fd, name, size));
		return fd;
	}
	accepted = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
	require(accepted >= 0);
	close(fd);
	return accepted;
}

struct channel *bare_open(const struct channel_needs *needs, char refusal[JOB_TEXT_SIZE])
{
	struct bare_channel *self;

	if (!needs->ping_pong || needs->largest > LARGEST || job.ranks != 2 || job.hosts > 1) {
		snprintf(refusal, JOB_TEXT_SIZE, "it is only the floor of a small ping-pong");
		return NULL;
	}
	self = job_allocate(1, sizeof(*self));
	self->base = (struct channel){ .send = bare_send,
				       .receive = bare_receive,
				       .progress = bare_progress,
				       .wait = bare_progress,
				       .close = bare_close };
	self->fd = connect_ranks();
	return &self->base;
}
