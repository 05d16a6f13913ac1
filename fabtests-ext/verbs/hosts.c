/* Two guests with two ranks each: both transports at once, and a network that fails. */
#include "rig.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define RANKS 4
#define TIMEOUT 4
/* Seconds for which rdma_cm repeats a request before it fails it with the same error as weft. */
#define KERNELS_PATIENCE 60
#define CAPS (FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV)
#define ON_TWO_HOSTS .bare = true, .seconds = 10, .node.caps = CAPS

struct target {
	uint64_t counter;
	uint8_t slots[RANKS][LARGE];
};

struct card {
	struct address address;
	struct window window;
};

static const char *test_name;
static int self;
static struct card cards[RANKS];
static struct target *target;

/* Collective over both guests, through files, so that it works while the network does not. */
static void gather(struct node *node, const void *mine, size_t size, void *all)
{
	const char *folder = rig_setting("RIG_SCRATCH");
	char path[PATH_MAX];
	static int round;
	FILE *file;

	round++;
	snprintf(path, sizeof(path), "%s/%s.%d.%d", folder, test_name, round, self);
	file = fopen(path, "w");
	CHECK(file && fwrite(mine, size, 1, file) == 1 && !fclose(file));
	for (int rank = 0; rank < RANKS;) {
		snprintf(path, sizeof(path), "%s/%s.%d.%d", folder, test_name, round, rank);
		file = fopen(path, "r");
		if (file && fread((char *)all + rank * size, size, 1, file) == 1)
			rank++;
		else if (!node_poll(node))
			job_sleep(0.02);
		if (file)
			fclose(file);
	}
}

static void meet(struct node *node)
{
	char all[RANKS];

	gather(node, "", 1, all);
}

static void start(struct node *node, const char *name)
{
	struct node_options options = node->options;
	char timeout[8];
	struct card mine;

	if (strcmp(rig_setting("RIG_NODES"), "2") != 0)
		job_skip("this test needs two guests");
	test_name = name;
	self = 2 * (rig_guest() - 1) + job_rank;
	snprintf(timeout, sizeof(timeout), "%d", TIMEOUT);
	setenv("FI_WEFT_VERBS_TIMEOUT", timeout, 1);
	node_open(node, &options);
	target = (struct target *)node_buffer(node, sizeof(*target));
	target->counter = 0;
	mine.address = address_of(&node->ep->fid);
	mine.window = node_register(node, target, sizeof(*target), REMOTE_ACCESS)->window;
	gather(node, &mine, sizeof(mine), cards);
	for (int rank = 0; rank < RANKS; rank++)
		node->peers[rank] = node_insert(node, &cards[rank].address);
}

static fi_addr_t neighbour(const struct node *node)
{
	return node->peers[self ^ 1];
}

static fi_addr_t opposite(const struct node *node)
{
	return node->peers[self ^ 2];
}

static void messages_to_all(struct node *node, size_t size)
{
	struct transfer *sends[RANKS], *receives[RANKS];

	for (int rank = 0; rank < RANKS; rank++) {
		sends[rank] = start_send(node, node->peers[rank], size, self * RANKS + rank);
		receives[rank] = start_receive(node, node->peers[rank], size, rank * RANKS + self);
	}
	for (int rank = 0; rank < RANKS; rank++) {
		AWAIT(node, &sends[rank]->request);
		FINISH(node, receives[rank]);
	}
}

static struct window slot_of(int rank, int slot)
{
	return window_at(cards[rank].window, offsetof(struct target, slots) + slot * LARGE);
}

static void rma_to_all(struct node *node, size_t size)
{
	uint8_t *bytes = node_buffer(node, RANKS * size);
	struct request writes[RANKS] = { 0 }, reads[RANKS] = { 0 };

	FILL(bytes, size, size + self);
	for (int rank = 0; rank < RANKS; rank++)
		POST(node, post_write(node, node->peers[rank], bytes, size, slot_of(rank, self),
				      FI_COMPLETION | FI_DELIVERY_COMPLETE, &writes[rank]));
	for (int rank = 0; rank < RANKS; rank++)
		AWAIT(node, &writes[rank]);
	meet(node);
	for (int rank = 0; rank < RANKS; rank++) {
		CHECK_DATA(target->slots[rank], size, size + rank);
		POST(node, post_read(node, node->peers[rank], bytes + rank * size, size,
				     slot_of(rank, rank), FI_COMPLETION, &reads[rank]));
	}
	for (int rank = 0; rank < RANKS; rank++) {
		AWAIT(node, &reads[rank]);
		CHECK_DATA(bytes + rank * size, size, size + rank);
	}
	meet(node);
}

/* The ranks near the counter keep adding for as long as the far ones do. */
static void share_a_counter(struct node *node, uint64_t far_adds)
{
	struct tally {
		uint64_t count, sum;
	} mine = { 0 }, all[RANKS], total = { 0 };
	const uint64_t far = 1ULL << 32, addend = self < 2 ? 1 : far + 1;
	struct request request;
	uint64_t old = 0;

	while (self < 2 ? old / far < 2 * far_adds : mine.count < far_adds) {
		COMPLETE(node, &request,
			 fi_fetch_atomic(node->ep, &addend, 1, NULL, &old, NULL, node->peers[0],
					 cards[0].window.address, cards[0].window.key, FI_UINT64,
					 FI_SUM, &request));
		mine.count++;
		mine.sum += old % far;
		if (self < 2 && mine.count % 16 == 0)
			job_sleep(0.001);
	}
	gather(node, &mine, sizeof(mine), all);
	for (int rank = 0; rank < RANKS; rank++) {
		total.count += all[rank].count;
		total.sum += all[rank].sum;
	}
	CHECK_EQ(total.sum, total.count * (total.count - 1) / 2);
	if (!self)
		CHECK_EQ(target->counter, 2 * far_adds * far + total.count);
}

static void all_to_all(struct node *node, uint64_t far_adds)
{
	FOR_EACH_SIZE(size) {
		messages_to_all(node, size);
		rma_to_all(node, size);
	}
	share_a_counter(node, far_adds);
}

static void warm_windows(struct node *node)
{
	for (int rank = 0; rank < RANKS; rank++)
		warm_window(node, node->peers[rank], cards[rank].window, 1);
	meet(node);
}

JOB(hosts, all_to_all_over_both_transports, ON_TWO_HOSTS, .paths = PATH_HEAP | PATH_MEMFD)
{
	long packets;

	start(node, memory_is_shareable ? "memfd" : "heap");
	packets = device_counter("rcvd_pkts");
	messages_to_all(node, SMALL);
	warm_windows(node);
	all_to_all(node, 100);
	CHECK_EQ(node_stats(node).verbs_links, 2);
	CHECK_EQ(node_stats(node).shm_links, 2);
	/* Four pairs cross, each with a message, a write and a read in packets of 4 KiB. */
	CHECK(device_counter("rcvd_pkts") - packets > (long)(4 * 3 * LARGE / (4 * KIB)));
	meet(node);
}

static void set_loss(const char *share)
{
	rig_run("tc", "qdisc", "replace", "dev", "eth0", "root", "netem", "loss", share, NULL);
}

JOB(hosts, five_percent_loss, ON_TWO_HOSTS)
{
	long gaps;

	start(node, "loss");
	warm_windows(node);
	gaps = device_counter("out_of_seq_request");
	if (!job_rank)
		set_loss("5%");
	meet(node);
	all_to_all(node, 20);
	CHECK(device_counter("out_of_seq_request") > gaps);
	if (!job_rank)
		set_loss("0%");
	meet(node);
}

JOB(hosts, no_device_between, ON_TWO_HOSTS)
{
	struct transfer *send;

	if (rig_guest() == 2)
		setenv("FI_WEFT_TRANSPORTS", "shm", 1);
	start(node, "apart");
	send = start_send(node, opposite(node), SMALL, 1);
	AWAIT_ERROR(node, &send->request, FI_EHOSTUNREACH);
	CHECK_THAT(strstr(send->request.completion.text, "RDMA device"), "the error is: %s",
		   send->request.completion.text);
	EXCHANGE(node, neighbour(node));
	meet(node);
}

/*
 * Guest 2 can lock too little memory for a link. Rank 0 of guest 1 finds that out late, from the
 * refusals. Rank 1 is still calling when its peer, which knows at once, calls it by TCP.
 */
JOB(hosts, tcp_stands_in_for_a_device_that_does_not_connect, ON_TWO_HOSTS)
{
	setenv("FI_WEFT_TRANSPORTS", "shm,verbs,tcp", 1);
	unsetenv("FI_WEFT_TCP_INTERFACE");
	system_capture_warnings();
	if (rig_guest() == 2)
		system_limit(RLIMIT_MEMLOCK, 64 * KIB);
	start(node, "fall-back");
	if (self == 0)
		SEND(node, opposite(node), LARGE, 1);
	else if (self == 2)
		RECEIVE(node, FI_ADDR_UNSPEC, LARGE, 1);
	EXCHANGE(node, opposite(node));
	CHECK_EQ(node_extension(node)->links(node->ep, "tcp"), 1);
	CHECK_EQ(node_stats(node).verbs_links, 0);
	CHECK(self == 2 || system_has_warned("falling back from the RDMA device"));
	meet(node);
}

/* Rank 0 of each guest only waits to receive, which the device alone would never fail. */
static void lose_contact(struct node *node, void (*cut)(void))
{
	struct transfer *receive;

	EXCHANGE(node, opposite(node));
	receive = start_receive(node, opposite(node), SMALL, 1);
	meet(node);
	if (!self)
		cut();
	meet(node);
	if (job_rank)
		AWAIT_ERROR(node, &start_send(node, opposite(node), MEDIUM, 2)->request, ANY_ERROR);
	AWAIT_ERROR(node, &receive->request, ANY_ERROR);
	EXCHANGE(node, neighbour(node));
	meet(node);
}

/* Follows the mending of the network. */
static void regain_contact(struct node *node)
{
	CALL(fi_av_remove(node->av, &node->peers[self ^ 2], 1, 0));
	node->peers[self ^ 2] = node_insert(node, &cards[self ^ 2].address);
	meet(node);
	EXCHANGE(node, opposite(node));
	meet(node);
}

static void lose_everything(void)
{
	set_loss("100%");
}

JOB(hosts, silence_and_return, ON_TWO_HOSTS)
{
	start(node, "silence");
	lose_contact(node, lose_everything);
	if (!self)
		set_loss("0%");
	regain_contact(node);
}

/* The guests know each other's hardware address for good, so only the request goes unanswered. */
JOB(hosts, first_contact_with_a_silent_host, ON_TWO_HOSTS)
{
	double cut_at;

	start(node, "first");
	if (!job_rank) {
		rig_run("ip", "neighbour", "replace", rig_setting("RIG_PEER"), "dev", "eth0",
			"lladdr", self ? "52:54:00:00:00:01" : "52:54:00:00:00:02", NULL);
		lose_everything();
	}
	meet(node);
	cut_at = job_clock();
	AWAIT_ERROR(node, &start_send(node, opposite(node), SMALL, 1)->request, FI_EHOSTUNREACH);
	CHECK_THAT(job_clock() - cut_at < KERNELS_PATIENCE,
		   "weft left it to the kernel to give up");
	meet(node);
	if (!job_rank)
		set_loss("0%");
	regain_contact(node);
}

static void set_mtu(const char *mtu)
{
	rig_run("ip", "link", "set", "eth0", "mtu", mtu, NULL);
}

JOB(hosts, a_path_that_drops_large_packets, ON_TWO_HOSTS)
{
	start(node, "large");
	EXCHANGE(node, opposite(node));
	meet(node);
	if (!self)
		set_mtu("1500");
	meet(node);
	if (self < 2)
		AWAIT_ERROR(node, &start_send(node, opposite(node), LARGE, 1)->request, ANY_ERROR);
	else
		AWAIT_ERROR(node, &start_receive(node, opposite(node), LARGE, 1)->request,
			    ANY_ERROR);
	meet(node);
	if (!self)
		set_mtu("4200");
	regain_contact(node);
}

static void take_link_down(void)
{
	rig_run("ip", "link", "set", "eth0", "down", NULL);
}

JOB(hosts, link_down_and_up, ON_TWO_HOSTS)
{
	start(node, "down");
	lose_contact(node, take_link_down);
	if (!self) {
		rig_run("ip", "link", "set", "eth0", "up", NULL);
		job_sleep(1);
	}
	regain_contact(node);
}
