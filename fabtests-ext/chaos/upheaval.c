/*
 * A flood must arrive in order and without a gap. A read must see the pages that its region has
 * now. Nothing may be written to a region once it is closed.
 */
#include "upheaval.h"

#include "../harness/traffic.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SIZE (128 * KIB)
#define LONGEST_FLOOD 6000
#define FIRST_DOOMED_KEY 1000000

struct drop {
	uint64_t rank, life, serial;
};

static struct victim {
	uint64_t sent, to_send;
	struct request write, read;
	bool writing, reading;
	size_t read_size;
	uint64_t read_seed;
	uint8_t *source, *destination;
	struct drop last; /* that came from it */
} victims[WORKERS];

static struct world *world;
static struct node *node;
static struct seat *seat;
static uint64_t *random_state;

static struct request receive;
static struct drop drop;
static bool receiving, draining;
static uint8_t *doomed[2];
static struct fid_mr *doomed_mr;
static struct region *shifting;

static size_t choose(size_t limit)
{
	return random_below(random_state, limit);
}

static uint8_t *map_pages(uint8_t *at)
{
	int file = choose(2) ? memfd_create("shifting", MFD_CLOEXEC) : -1;

	CHECK(file < 0 || !ftruncate(file, SIZE));
	at = mmap(at, SIZE, PROT_READ | PROT_WRITE,
		  (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (at ? MAP_FIXED : 0),
		  file, 0);
	CHECK(at != MAP_FAILED);
	if (file >= 0)
		close(file);
	return at;
}

/* Two buffers take turns, so that the closed one lies blank for as long as the other is open. */
static void replace_doomed(void)
{
	uint64_t key = doomed_mr ? seat->doomed_key + 1 : FIRST_DOOMED_KEY;

	if (doomed_mr) {
		CALL(fi_close(&doomed_mr->fid));
		memset(doomed[(key - 1) % 2], BLANK, SIZE);
		world->region_closes++;
	}
	CHECK_BLANK(doomed[key % 2], SIZE);
	CALL(fi_mr_reg(node->domain, doomed[key % 2], SIZE, REMOTE_ACCESS, 0, key, 0, &doomed_mr,
		       NULL));
	seat->doomed_key = key;
}

void upheaval_close(void)
{
	CALL(fi_close(&doomed_mr->fid));
}

void upheaval_open(struct world *shared, struct node *own, uint64_t *random)
{
	world = shared;
	node = own;
	seat = &world->seats[job_rank];
	random_state = random;
	for (int index = 0; index < 2; index++) {
		memory_is_shareable = index;
		doomed[index] = node_buffer(node, SIZE);
	}
	replace_doomed();
	shifting = node_register(node, map_pages(NULL), SIZE, REMOTE_ACCESS);
	FILL(shifting->bytes, SIZE, 0);
	seat->shifting = shifting->window;
	for (struct victim *victim = victims; victim < victims + WORKERS; victim++) {
		victim->source = node_array(node, SIZE, 1);
		victim->destination = node_array(node, SIZE, 1);
	}
}

static void shift_pages(void)
{
	for (int rank = 0; rank < WORKERS; rank++)
		if (world->channels[rank][job_rank].reading)
			return;
	FILL(map_pages(shifting->bytes), SIZE, seat->shifts + 1);
	if (!node->options.moving_pages)
		CALL(fi_mr_refresh(shifting->mr, &(struct iovec){ shifting->bytes, SIZE }, 1, 0));
	seat->shifts++;
	world->remaps++;
}

static void check_drop(void)
{
	struct drop *last = &victims[drop.rank % WORKERS].last;

	CHECK_EQ(receive.completion.entry.err, 0);
	CHECK_EQ(drop.serial, drop.life == last->life ? last->serial + 1 : 0);
	*last = drop;
	world->flooded++;
}

static void drain(void)
{
	for (int turn = 0; turn < 64 && (!receiving || receive.done); turn++) {
		if (receiving)
			check_drop();
		receive = (struct request){ 0 };
		POST(node, fi_recv(node->ep, &drop, sizeof(drop), NULL, FI_ADDR_UNSPEC, &receive));
		receiving = true;
		node_poll(node);
	}
}

void upheaval_stir(void)
{
	draining ^= !choose(500);
	if (draining)
		drain();
	if (!choose(300))
		replace_doomed();
	if (seat->shifts % 2 == 0 && !choose(300))
		seat->shifts++;
	if (seat->shifts % 2)
		shift_pages();
	/* Injects that were lost with a peer. */
	while (node->events_taken < node->events_added)
		CHECK(node_event(node).entry.err);
}

void upheaval_meet(int rank)
{
	victims[rank].sent = victims[rank].to_send = 0;
}

static void flood(struct victim *victim, const struct seat *target, fi_addr_t address)
{
	if (!victim->to_send && !choose(400))
		victim->to_send = choose(LONGEST_FLOOD);
	for (; victim->to_send; victim->to_send--, victim->sent++) {
		ssize_t result =
			fi_inject(node->ep, &(struct drop){ job_rank, seat->seed, victim->sent },
				  sizeof(struct drop), address);

		CHECK(!result || result == -FI_EAGAIN || target->life != ALIVE);
		if (result)
			break;
	}
}

static bool started(ssize_t result)
{
	if (result != -FI_EAGAIN)
		node_check(result, "a post");
	return !result;
}

static size_t choose_size(void)
{
	return choose(2) ? SMALL : 1 + choose(SIZE);
}

void upheaval_strike(int rank, fi_addr_t address)
{
	struct channel *channel = &world->channels[job_rank][rank];
	struct seat *target = &world->seats[rank];
	struct victim *victim = &victims[rank];

	flood(victim, target, address);
	if (!victim->writing && !choose(3))
		victim->writing = started(post_write(node, address, victim->source, choose_size(),
						     (struct window){ 0, target->doomed_key }, 0,
						     &victim->write));
	if (victim->reading || choose(3))
		return;
	/* Set before the look, so that the owner either sees it or has been seen to begin. */
	channel->reading = true;
	victim->read_seed = target->shifts;
	victim->read_size = choose_size();
	channel->reading = victim->reading =
		victim->read_seed % 2 == 0 &&
		started(post_read(node, address, victim->destination, victim->read_size,
				  target->shifting, 0, &victim->read));
}

bool upheaval_collect(int rank)
{
	struct victim *victim = &victims[rank];
	bool alive = world->seats[rank].life == ALIVE;

	if (victim->write.done) {
		int error = victim->write.completion.entry.err;

		CHECK_THAT(!error || error == FI_ENOKEY || !alive, "a write failed: %s",
			   victim->write.completion.text);
		victim->write.done = false;
		victim->writing = false;
	}
	if (victim->read.done) {
		CHECK_THAT(!victim->read.completion.entry.err || !alive, "a read failed: %s",
			   victim->read.completion.text);
		if (!victim->read.completion.entry.err)
			CHECK_DATA(victim->destination, victim->read_size, victim->read_seed);
		victim->read.done = false;
		victim->reading = false;
		world->channels[job_rank][rank].reading = false;
	}
	return victim->writing || victim->reading;
}
