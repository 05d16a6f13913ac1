/* Who gets in, and what those cost who do not. */
#include "hosts.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define OVER_TCP .setting = "FI_WEFT_TRANSPORTS=tcp"
#define SERVICE "7471"
#define STRANGERS 300
/* Where an address of FI_FORMAT_UNSPEC has its token. */
#define TOKEN_OFFSET 8

static int dial_service(void)
{
	struct sockaddr_in service = { .sin_family = AF_INET,
				       .sin_port = htons(7471),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(fd >= 0 && !connect(fd, (struct sockaddr *)&service, sizeof(service)));
	return fd;
}

static bool is_hung_up(int fd)
{
	return poll(&(struct pollfd){ fd, POLLRDHUP, 0 }, 1, 0) == 1;
}

JOB(admission, a_wrong_token_is_refused, NETWORKED)
{
	struct address mine, all[2];

	hosts_start(node);
	mine = address_of(&node->ep->fid);
	node_gather(&mine, sizeof(mine), all);
	all[!job_rank].bytes[TOKEN_OFFSET + 7] ^= 1;
	expect_refusal(node, node_insert(node, &all[!job_rank]), "token");
	BARRIER(node);
	CHECK_EQ(links_by(node, "tcp"), 0);
	BARRIER(node);
	EXCHANGE(node, node->peer);
}

/* Rank 0 serves, and only rank 1 has its key. */
JOB(admission, a_key_locks_a_service_on_every_transport, NETWORKED, .ranks = 4, .launches = 2)
{
	static const char *const keys[] = { "open sesame", "open sesame", "open barley", NULL };

	setenv("FI_WEFT_TRANSPORTS", test_launch ? "shm" : "tcp", 1);
	open_at(node, FI_FORMAT_UNSPEC, NULL, job_rank ? NULL : SERVICE, keys[job_rank]);
	node_join(node);
	if (job_rank < 2)
		EXCHANGE(node, node->peers[!job_rank]);
	else
		expect_refusal(node, node->peers[0], "refused");
	BARRIER(node);
	if (job_rank == 0)
		CHECK_EQ(links_by(node, test_launch ? "shm" : "tcp"), 1);
}

JOB(admission, loopback_admits_only_its_own_user, NETWORKED, .ranks = 3, .launches = 3,
    .preload = true)
{
	static const char *const ips[] = { "127.0.0.1", "::1", NULL };
	const char *ip = ips[test_launch];

	if (job_rank == 2)
		system_become(NOBODY);
	open_at(node, FI_FORMAT_UNSPEC, job_rank ? NULL : ip, job_rank ? NULL : SERVICE, NULL);
	node_join(node);
	if (job_rank == 2 && ip)
		expect_refusal(node, node->peers[0], "own user");
	else if (job_rank)
		SEND(node, node->peers[0], LARGE, job_rank);
	for (int rank = 1; !job_rank && rank < (ip ? 2 : 3); rank++)
		RECEIVE(node, FI_ADDR_UNSPEC, LARGE, rank);
}

JOB(admission, strangers_cost_little_and_crowd_out_nobody, NETWORKED, .ranks = 3, SHORT_TIMEOUT)
{
	size_t descriptors;
	int strangers[STRANGERS] = { 0 };

	setenv("FI_WEFT_TRANSPORTS", "tcp", 1);
	open_at(node, FI_FORMAT_UNSPEC, NULL, job_rank ? NULL : SERVICE, "key");
	node_join(node);
	descriptors = usage_descriptors();
	QUIET_BARRIER();
	/* Some say nothing, some the start of something, and some a lot of nonsense. */
	for (size_t i = 0; job_rank == 2 && i < STRANGERS; i++) {
		char noise[512];

		strangers[i] = dial_service();
		FILL(noise, sizeof(noise), i);
		send(strangers[i], noise, (size_t[]){ 0, 5, 5, sizeof(noise) }[i % 4],
		     MSG_NOSIGNAL);
	}
	QUIET_BARRIER();
	if (job_rank < 2)
		EXCHANGE(node, node->peers[!job_rank]);
	CHECK(job_rank || usage_descriptors() < descriptors + STRANGERS / 4);
	for (size_t i = 0; job_rank == 2 && i < STRANGERS; i++) {
		QUIETLY_UNTIL(is_hung_up(strangers[i]));
		close(strangers[i]);
	}
	QUIET_BARRIER();
	if (job_rank == 0)
		CHECK_EQ(usage_descriptors(), descriptors + 1);
}

JOB(admission, a_lack_of_descriptors_is_named_and_passes, NETWORKED, OVER_TCP, .launches = 2)
{
	struct address mine, all[2];
	rlim_t limit = 0;

	node_start(node);
	mine = address_of(&node->ep->fid);
	node_gather(&mine, sizeof(mine), all);
	if (job_rank == test_launch) {
		int lowest_free = dup(STDIN_FILENO);

		close(lowest_free);
		limit = system_limit(RLIMIT_NOFILE, lowest_free);
	}
	BARRIER(node);
	if (job_rank == 0)
		expect_refusal(node, node->peer, "ulimit -n");
	BARRIER(node);
	if (limit)
		system_limit(RLIMIT_NOFILE, limit);
	BARRIER(node);
	EXCHANGE(node, node_insert(node, &all[!job_rank]));
}

JOB(admission, provider_keys_cannot_be_counted_off, .ranks = 2, .weft_only = true,
    .node.caps = FI_RMA, .node.mr_mode = FI_MR_VIRT_ADDR | FI_MR_PROV_KEY | FI_MR_ALLOCATED)
{
	uint64_t keys[2], all[2][2];

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		keys[i] = node_register(node, node_buffer(node, 8), 8, REMOTE_ACCESS)->window.key;
	node_gather(keys, sizeof(keys), all);
	CHECK(all[0][0] != all[1][0]);
	CHECK(keys[1] - keys[0] > UINT16_MAX && keys[0] - keys[1] > UINT16_MAX);
}
