/*
 * Random sends, receives, peeks and cancels, checked against two plain lists.
 *
 * In each round one sender sends while rank 0 posts receives. With one ordered stream on each
 * side, the outcome does not depend on how they interleave. A marker then shows that all has
 * arrived, and rank 0 peeks and cancels. Every rank runs the model from the same seed.
 */
#include "../harness/harness.h"

#define SENDERS 2
#define ANY_SENDER 0
#define MARKER (1ULL << 63)
#define MAX_ENTRIES 8192

struct entry {
	struct request request;
	bool waiting; /* in the model's queue */
	bool checked;
	bool tagged;
	int sender;
	uint64_t tag, ignore;
	size_t size;
	uint8_t *bytes;
	const struct entry *message; /* that a receive takes; NULL if it is cancelled */
};

struct model {
	struct node *node;
	uint64_t random;
	struct entry messages[MAX_ENTRIES], receives[MAX_ENTRIES];
	size_t message_count, receive_count;
};

static size_t choose(struct model *model, size_t limit)
{
	return random_below(&model->random, limit);
}

static size_t choose_size(struct model *model)
{
	return choose(model, 4) ? edge_sizes[choose(model, edge_size_count - 1)]
				: choose(model, 20000);
}

static uint64_t choose_tag(struct model *model)
{
	uint64_t high = choose(model, 3);

	return high << 40 | choose(model, 6);
}

static bool matches(const struct entry *receive, const struct entry *message)
{
	return receive->tagged == message->tagged &&
	       (receive->sender == ANY_SENDER || receive->sender == message->sender) &&
	       (!receive->tagged || !((receive->tag ^ message->tag) & ~receive->ignore));
}

static struct entry *first_message(struct model *model, const struct entry *receive)
{
	for (size_t index = 0; index < model->message_count; index++)
		if (model->messages[index].waiting && matches(receive, &model->messages[index]))
			return &model->messages[index];
	return NULL;
}

static size_t serial_of(const struct model *model, const struct entry *message)
{
	return message - model->messages;
}

static void add_message(struct model *model, int sender)
{
	struct entry *message = &model->messages[model->message_count++];
	size_t serial = serial_of(model, message);
	struct node *node = model->node;

	message->sender = sender;
	message->tagged = choose(model, 5);
	message->tag = choose_tag(model);
	message->size = choose_size(model);
	message->waiting = true;
	for (size_t index = 0; message->waiting && index < model->receive_count; index++) {
		struct entry *receive = &model->receives[index];

		if (receive->waiting && matches(receive, message)) {
			receive->message = message;
			receive->waiting = message->waiting = false;
		}
	}
	if (job_rank != sender)
		return;
	message->bytes = malloc(message->size + 1);
	FILL(message->bytes, message->size, serial);
	POST(node, message->tagged ? fi_tsenddata(node->ep, message->bytes, message->size, NULL,
						  serial, node->peers[0], message->tag, message)
				   : fi_senddata(node->ep, message->bytes, message->size, NULL,
						 serial, node->peers[0], message));
}

static struct entry *choose_receive(struct model *model)
{
	static const uint64_t masks[] = { 0, 0, 0, 0, 1, 7, 3ULL << 40, ~MARKER };
	struct entry *receive = &model->receives[model->receive_count++];

	receive->sender = (int)choose(model, SENDERS + 1);
	receive->tagged = choose(model, 5);
	receive->tag = choose_tag(model);
	receive->ignore = masks[choose(model, COUNT_OF(masks))];
	receive->size = choose(model, 4) ? 256 * KIB : choose_size(model);
	return receive;
}

static void post(struct model *model, struct entry *receive, uint64_t flags)
{
	struct node *node = model->node;
	bool probes = flags & (FI_PEEK | FI_DISCARD);
	fi_addr_t source = receive->sender ? node->peers[receive->sender] : FI_ADDR_UNSPEC;
	struct iovec vector = { NULL, receive->size };
	struct fi_msg_tagged tagged = { &vector,         NULL,    !probes, source, receive->tag,
					receive->ignore, receive, 0 };

	if (job_rank != 0)
		return;
	if (!probes)
		vector.iov_base = receive->bytes = malloc(receive->size + 1);
	receive->request.done = false;
	POST(node, receive->tagged ? fi_trecvmsg(node->ep, &tagged, flags)
				   : fi_recv(node->ep, receive->bytes, receive->size, NULL, source,
					     receive));
}

static void take(struct model *model, struct entry *receive)
{
	struct entry *message = first_message(model, receive);

	receive->message = message;
	receive->waiting = !message;
	if (message)
		message->waiting = false;
}

static void add_receive(struct model *model, struct entry *receive)
{
	take(model, receive);
	post(model, receive, 0);
}

static void add_peek(struct model *model)
{
	static const uint64_t actions[] = { 0, FI_CLAIM, FI_DISCARD };
	uint64_t action = actions[choose(model, COUNT_OF(actions))];
	struct entry *receive = choose_receive(model);
	const struct entry *message;

	receive->tagged = true;
	message = first_message(model, receive);
	post(model, receive, FI_PEEK | action);
	if (job_rank == 0) {
		AWAIT_ERROR(model->node, &receive->request, message ? 0 : FI_ENOMSG);
		if (message) {
			CHECK_EQ(receive->request.completion.entry.data, serial_of(model, message));
			CHECK_EQ(receive->request.completion.entry.len, message->size);
		}
	}
	if (message && action)
		take(model, receive);
	if (message && action == FI_CLAIM)
		post(model, receive, FI_CLAIM);
	else
		receive->checked = true;
}

static void cancel(struct model *model, struct entry *receive)
{
	if (!receive->waiting)
		return;
	receive->waiting = false;
	if (job_rank == 0)
		CALL(fi_cancel(&model->node->ep->fid, receive));
}

static void check_receive(struct model *model, struct entry *receive)
{
	const struct fi_cq_err_entry *entry = &receive->request.completion.entry;
	const struct entry *message = receive->message;
	size_t size;

	job_note("receive %zu", (size_t)(receive - model->receives));
	if (!message) {
		AWAIT_ERROR(model->node, &receive->request, FI_ECANCELED);
		return;
	}
	size = message->size < receive->size ? message->size : receive->size;
	AWAIT_ERROR(model->node, &receive->request, size < message->size ? FI_ETRUNC : 0);
	CHECK_EQ(entry->data, serial_of(model, message));
	CHECK_EQ(entry->len, size);
	CHECK_EQ(entry->olen, message->size - size);
	CHECK(!message->tagged || entry->tag == message->tag);
	CHECK_DATA(receive->bytes, size, serial_of(model, message));
}

static void check_receives(struct model *model)
{
	for (size_t index = 0; job_rank == 0 && index < model->receive_count; index++) {
		struct entry *receive = &model->receives[index];

		if (receive->waiting) {
			CHECK_THAT(!receive->request.done, "receive %zu should be waiting", index);
		} else if (!receive->checked) {
			check_receive(model, receive);
			receive->checked = true;
			free(receive->bytes);
		}
	}
}

/* The bias swings slowly, so that each queue in turn grows deep and drains. */
static void play_round(struct model *model, size_t round)
{
	struct node *node = model->node;
	int sender = 1 + (int)choose(model, SENDERS);
	size_t sends_in_ten = round / 16 % 2 ? 2 : 8;

	for (size_t steps = choose(model, 24); steps--;)
		if (choose(model, 10) < sends_in_ten)
			add_message(model, sender);
		else
			add_receive(model, choose_receive(model));
	if (job_rank == sender)
		SEND(node, node->peers[0], 0, MARKER);
	else if (job_rank == 0)
		RECEIVE(node, node->peers[sender], 0, MARKER);
	for (size_t steps = choose(model, 3); steps--;) {
		add_peek(model);
		cancel(model, &model->receives[model->receive_count - 1 -
					       choose(model, model->receive_count) % 32]);
	}
	check_receives(model);
	BARRIER(node);
}

static void drain(struct model *model)
{
	for (size_t index = 0; index < model->receive_count; index++)
		cancel(model, &model->receives[index]);
	for (size_t index = 0; index < model->message_count; index++) {
		struct entry *message = &model->messages[index];
		struct entry *receive = &model->receives[model->receive_count];

		if (message->waiting) {
			*receive = (struct entry){ .tagged = message->tagged,
						   .ignore = ~MARKER,
						   .size = message->size };
			model->receive_count++;
			add_receive(model, receive);
		}
	}
	check_receives(model);
	for (size_t index = 0; index < model->message_count; index++)
		if (model->messages[index].sender == job_rank) {
			AWAIT(model->node, &model->messages[index].request);
			free(model->messages[index].bytes);
		}
}

static void play(struct node *node)
{
	struct model *model = node_array(node, 1, sizeof(*model));

	model->node = node;
	model->random = random_seed() * 1000 + test_launch;
	for (size_t round = 0; round < 16 + job_scaled(112); round++)
		play_round(model, round);
	drain(model);
}

#define MODEL_JOB .ranks = SENDERS + 1, .node.caps = FI_MSG | FI_TAGGED | FI_DIRECTED_RECV

JOB(matching, agrees_with_a_model, MODEL_JOB, .paths = MESSAGE_PATHS, .launches = 3)
{
	play(node);
}

JOB(matching, agrees_with_a_model_when_short_of_memory, MODEL_JOB, .launches = 3,
    .setting = "FI_WEFT_UNEXPECTED_LIMIT=64K")
{
	play(node);
}
