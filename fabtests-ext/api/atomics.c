/* Every atomic operation, datatype and call against a model, and atomicity under contention. */
#include "../harness/harness.h"
#include "atomic_model.h"

#define ATOMICS .node.caps = FI_ATOMIC | FI_RMA, .node.tx_flags = FI_DELIVERY_COMPLETE
#define ELEMENTS 7
#define SLOT ((ELEMENTS + 1) * MODEL_WIDEST)

enum family {
	PLAIN,
	FETCH,
	COMPARE,
	FAMILIES,
};

enum form {
	SINGLE,
	VECTOR,
	MESSAGE,
	INJECT,
	FORMS,
};

struct trial {
	enum fi_datatype type;
	enum fi_op op;
	enum family family;
	enum form form;
	size_t count;
	uint8_t *initial, *operand, *compare, *result;
	struct window window;
	struct request request;
};

static bool in_family(enum family family, enum fi_op op)
{
	if (family == COMPARE)
		return op >= FI_CSWAP;
	return op < FI_CSWAP && (family == FETCH || op != FI_ATOMIC_READ);
}

/* Returns how many elements one call may carry, or 0 if the operation is refused. */
static size_t valid_count(struct node *node, enum family family, enum fi_datatype type,
			  enum fi_op op)
{
	size_t count = 0;
	int result = family == PLAIN   ? fi_atomicvalid(node->ep, type, op, &count)
		     : family == FETCH ? fi_fetch_atomicvalid(node->ep, type, op, &count)
				       : fi_compare_atomicvalid(node->ep, type, op, &count);

	return result ? 0 : count;
}

static size_t split(struct fi_ioc *vector, const struct trial *trial, uint8_t *bytes, size_t first)
{
	vector[0] = (struct fi_ioc){ bytes, first ? first : trial->count };
	vector[1] =
		(struct fi_ioc){ bytes + first * model_size(trial->type), trial->count - first };
	return first ? 2 : 1;
}

static ssize_t post_vectored(struct node *node, struct trial *trial)
{
	size_t part = node->info->tx_attr->iov_limit > 1 ? trial->count / 4 : 0;
	size_t head = node->info->tx_attr->rma_iov_limit > 1 ? trial->count / 2 : 0;
	struct fi_ioc operand[2], compare[2], result[2];
	size_t operands = split(operand, trial, trial->operand, part);
	size_t compares = split(compare, trial, trial->compare, 2 * part);
	size_t results = split(result, trial, trial->result, 3 * part);
	struct window to = trial->window;
	struct fi_rma_ioc remote[] = {
		{ to.address, head ? head : trial->count, to.key },
		{ to.address + head * model_size(trial->type), trial->count - head, to.key },
	};
	void *context = &trial->request;
	struct fi_msg_atomic message = { operand,      NULL,        operands,  node->peer, remote,
					 head ? 2 : 1, trial->type, trial->op, context,    0 };
	const uint64_t flags = FI_DELIVERY_COMPLETE;
	struct fid_ep *ep = node->ep;

	if (trial->form == MESSAGE && trial->family == PLAIN)
		return fi_atomicmsg(ep, &message, flags);
	if (trial->form == MESSAGE && trial->family == FETCH)
		return fi_fetch_atomicmsg(ep, &message, result, NULL, results, flags);
	if (trial->form == MESSAGE)
		return fi_compare_atomicmsg(ep, &message, compare, NULL, compares, result, NULL,
					    results, flags);
	if (trial->family == PLAIN)
		return fi_atomicv(ep, operand, NULL, operands, node->peer, to.address, to.key,
				  trial->type, trial->op, context);
	if (trial->family == FETCH)
		return fi_fetch_atomicv(ep, operand, NULL, operands, result, NULL, results,
					node->peer, to.address, to.key, trial->type, trial->op,
					context);
	return fi_compare_atomicv(ep, operand, NULL, operands, compare, NULL, compares, result,
				  NULL, results, node->peer, to.address, to.key, trial->type,
				  trial->op, context);
}

static ssize_t post(struct node *node, struct trial *trial)
{
	void *operand = trial->op == FI_ATOMIC_READ ? NULL : trial->operand;
	struct window to = trial->window;

	if (trial->form == VECTOR || trial->form == MESSAGE)
		return post_vectored(node, trial);
	if (trial->form == INJECT)
		return fi_inject_atomic(node->ep, operand, trial->count, node->peer, to.address,
					to.key, trial->type, trial->op);
	if (trial->family == PLAIN)
		return fi_atomic(node->ep, operand, trial->count, NULL, node->peer, to.address,
				 to.key, trial->type, trial->op, &trial->request);
	if (trial->family == FETCH)
		return fi_fetch_atomic(node->ep, operand, trial->count, NULL, trial->result, NULL,
				       node->peer, to.address, to.key, trial->type, trial->op,
				       &trial->request);
	return fi_compare_atomic(node->ep, operand, trial->count, NULL, trial->compare, NULL,
				 trial->result, NULL, node->peer, to.address, to.key, trial->type,
				 trial->op, &trial->request);
}

static void choose_values(struct node *node, struct trial *trial, uint64_t *random)
{
	size_t size = model_size(trial->type), bytes = trial->count * size;
	uint8_t *memory = node_array(node, 4, bytes + 1);

	for (size_t index = 0; index < 3 * trial->count; index++)
		model_choose(trial->type, memory + index * size, random);
	trial->initial = memory;
	trial->operand = memory + bytes;
	trial->compare = memory + 2 * bytes;
	trial->result = memset(memory + 3 * bytes, BLANK, bytes + 1);
}

/* The initiator checks what was fetched, and the target what was stored. */
static void check_trial(const struct trial *trial, const uint8_t *target)
{
	size_t size = model_size(trial->type), bytes = trial->count * size;
	const uint8_t *actual = job_rank ? target : trial->result;
	uint8_t expected[MODEL_WIDEST];

	job_note("datatype %d, op %d, family %d, form %d, count %zu", trial->type, trial->op,
		 trial->family, trial->form, trial->count);
	if (job_rank == 0 && trial->form != INJECT)
		CHECK_EQ(trial->request.completion.entry.flags & (FI_ATOMIC | FI_READ | FI_WRITE),
			 FI_ATOMIC | (trial->family == PLAIN ? FI_WRITE : FI_READ));
	for (size_t at = 0; (job_rank || trial->family != PLAIN) && at < bytes; at += size) {
		memcpy(expected, trial->initial + at, size);
		if (job_rank)
			model_apply(trial->type, trial->op, expected, trial->operand + at,
				    trial->compare + at);
		CHECK_THAT(model_same(trial->type, actual + at, expected), "element %zu is wrong",
			   at / size);
	}
	CHECK_BLANK(actual + bytes, 1);
}

static void run_trials(struct node *node, struct trial *trials, size_t count, size_t slot,
		       bool fresh_regions)
{
	uint8_t *memory = node_buffer(node, count * slot);
	struct window whole =
		window_of(1, node_register(node, memory, count * slot, REMOTE_ACCESS));
	struct window *windows = job_shared();
	struct fid_cntr **counters = node->counters;
	uint64_t random = random_seed();

	for (size_t index = 0; index < count; index++) {
		struct trial *trial = &trials[index];

		choose_values(node, trial, &random);
		memcpy(memory + index * slot, trial->initial,
		       trial->count * model_size(trial->type));
		if (job_rank == 1)
			windows[index] = fresh_regions ? node_register(node, memory + index * slot,
								       slot, REMOTE_ACCESS)
								 ->window
						       : window_at(whole, index * slot);
	}
	BARRIER(node);
	if (job_rank == 0) {
		warm_window(node, node->peer, whole, SMALL);
		for (size_t index = 0; index < count; index++) {
			trials[index].window = windows[index];
			POST(node, post(node, &trials[index]));
		}
		for (size_t index = 0; index < count; index++)
			if (trials[index].form != INJECT)
				AWAIT(node, &trials[index].request);
		POLL_UNTIL(node, fi_cntr_read(counters[COUNTER_READ]) +
						 fi_cntr_read(counters[COUNTER_WRITE]) ==
					 count + WARM_USES);
	}
	BARRIER(node);
	for (size_t index = 0; index < count; index++)
		check_trial(&trials[index], memory + index * slot);
}

#define COMBINATIONS ((size_t)MODEL_DATATYPES * MODEL_OPERATIONS * FAMILIES)

static struct trial combination(size_t index)
{
	return (struct trial){ .type = index % MODEL_DATATYPES,
			       .op = index / MODEL_DATATYPES % MODEL_OPERATIONS,
			       .family = index / MODEL_DATATYPES / MODEL_OPERATIONS % FAMILIES };
}

static void try_everything(struct node *node, bool fresh_regions)
{
	size_t passes = job_scaled(2 * FORMS), count = 0;
	struct trial *trials = node_array(node, passes * COMBINATIONS, sizeof(*trials));

	for (size_t index = 0; index < passes * COMBINATIONS; index++) {
		struct trial trial = combination(index);
		size_t pass = index / COMBINATIONS + index % COMBINATIONS;

		if (!in_family(trial.family, trial.op) || !model_defines(trial.type, trial.op) ||
		    valid_count(node, trial.family, trial.type, trial.op) < ELEMENTS)
			continue;
		trial.count = pass / FORMS % 2 ? 1 : ELEMENTS;
		trial.form =
			pass % FORMS == INJECT && trial.family != PLAIN ? SINGLE : pass % FORMS;
		trials[count++] = trial;
	}
	CHECK(count);
	run_trials(node, trials, count, SLOT, fresh_regions);
}

JOB(atomics, agree_with_a_model, ATOMICS, .node.counters = true, .paths = ALL_PATHS)
{
	try_everything(node, false);
}

JOB(atomics, agree_with_a_model_on_first_use, ATOMICS, .node.counters = true,
    .paths = PATH_HEAP | PATH_MEMFD)
{
	try_everything(node, true);
}

JOB(atomics, longest_vectors, ATOMICS, .node.counters = true, .paths = PATH_HEAP | PATH_MEMFD)
{
	struct trial trials[MODEL_DATATYPES * FAMILIES];
	size_t count = 0, room = 256 * KIB;

	for (size_t index = 0; index < COUNT_OF(trials); index++) {
		struct trial trial = { .type = index / FAMILIES, .family = index % FAMILIES };

		trial.op = trial.family == COMPARE ? FI_CSWAP : FI_SUM;
		trial.count = valid_count(node, trial.family, trial.type, trial.op);
		if (trial.count > room / model_size(trial.type))
			trial.count = room / model_size(trial.type);
		if (trial.count)
			trials[count++] = trial;
	}
	run_trials(node, trials, count, room + MODEL_WIDEST, false);
}

JOB(atomics, exactly_the_defined_ones_are_valid, ATOMICS, .ranks = 1, .weft_only = true)
{
	static const uint64_t flags[] = { 0, FI_FETCH_ATOMIC, FI_COMPARE_ATOMIC };
	struct region *region = node_register(node, node_buffer(node, SLOT), SLOT, REMOTE_ACCESS);

	for (int index = 0; index < 24 * 24 * FAMILIES; index++) {
		struct trial trial = { .type = index % 24,
				       .op = index / 24 % 24,
				       .family = index / 24 / 24,
				       .count = 1,
				       .window = region->window };
		bool defined = index % 24 < MODEL_DATATYPES && index / 24 % 24 < MODEL_OPERATIONS &&
			       in_family(trial.family, trial.op) &&
			       model_defines(trial.type, trial.op);
		size_t count = valid_count(node, trial.family, trial.type, trial.op);
		struct fi_atomic_attr attributes = { 0 };
		int queried = fi_query_atomic(node->domain, trial.type, trial.op, &attributes,
					      flags[trial.family]);

		job_note("datatype %d, op %d, family %d", trial.type, trial.op, trial.family);
		CHECK_EQ(count > 0, defined);
		CHECK_EQ(!queried, defined);
		if (defined)
			CHECK(attributes.count == count &&
			      attributes.size == model_size(trial.type));
		trial.operand = trial.compare = trial.result = job_shared();
		trial.count = count + 1;
		CHECK(post(node, &trial) < 0);
	}
	node_settle(node);
	CHECK_BLANK(region->bytes, SLOT);
}

static void fetch_add(struct node *node, struct window window, enum fi_datatype type,
		      const void *one, void *old)
{
	struct request request;

	COMPLETE(node, &request,
		 fi_fetch_atomic(node->ep, one, 1, NULL, old, NULL, node->peers[0], window.address,
				 window.key, type, FI_SUM, &request));
}

/* Rank 0 is the target, and also takes part, both through the provider and with its own CPU. */
JOB(atomics, hold_under_contention, ATOMICS, .ranks = 4, .paths = PATH_HEAP | PATH_MEMFD)
{
	struct totals {
		long double wide;
		double real;
		uint64_t ticket;
		_Atomic uint64_t mixed;
	} *totals = (struct totals *)node_buffer(node, sizeof(*totals)), old;
	const struct totals one = { 1, 1, 1, 1 };
	struct window window = window_of(0, node_register(node, memset(totals, 0, sizeof(*totals)),
							  sizeof(*totals), REMOTE_ACCESS));
	size_t rounds = job_scaled(500);
	atomic_bool *taken = job_shared();

	for (size_t round = 0; round < rounds; round++) {
		fetch_add(node, window_at(window, offsetof(struct totals, ticket)), FI_UINT64,
			  &one.ticket, &old.ticket);
		CHECK(old.ticket < rounds * job_size && !atomic_exchange(&taken[old.ticket], true));
		fetch_add(node, window, FI_LONG_DOUBLE, &one.wide, &old.wide);
		fetch_add(node, window_at(window, offsetof(struct totals, real)), FI_DOUBLE,
			  &one.real, &old.real);
		if (job_rank)
			fetch_add(node, window_at(window, offsetof(struct totals, mixed)),
				  FI_UINT64, &one.ticket, &old.ticket);
		else
			totals->mixed++;
	}
	BARRIER(node);
	if (job_rank == 0) {
		CHECK_EQ(totals->ticket, rounds * job_size);
		CHECK_EQ(totals->wide, rounds * job_size);
		CHECK_EQ(totals->real, rounds * job_size);
		CHECK_EQ(totals->mixed, rounds * job_size);
	}
}

/* A provider may serve or refuse a misaligned target, but may not crash or apply half of it. */
JOB(atomics, misaligned_target, ATOMICS, .paths = PATH_HEAP | PATH_MEMFD, .weft_only = true)
{
	static const enum fi_datatype types[] = { FI_UINT16, FI_UINT64, FI_UINT128 };
	uint8_t *memory = node_buffer(node, 4096), zeros[16] = { 0 };
	struct window window = window_of(1, node_register(node, memory, 4096, REMOTE_ACCESS));
	bool *served = job_shared();

	for (size_t index = 0; index < 2 * COUNT_OF(types); index++) {
		enum fi_datatype type = types[index % COUNT_OF(types)];
		size_t offset = 128 * index + 63;
		struct request request = { 0 };
		ssize_t result;

		if (job_rank == 0) {
			if (index == COUNT_OF(types))
				warm_window(node, node->peer, window, SMALL);
			TRY_POST(node, result,
				 fi_atomic(node->ep, zeros, 1, NULL, node->peer,
					   window.address + offset, window.key, type, FI_BAND,
					   &request));
			POLL_UNTIL(node, result || request.done);
			served[index] = !result && !request.completion.entry.err;
		}
		BARRIER(node);
		if (job_rank == 1 && served[index])
			CHECK(!memcmp(memory + offset, zeros, model_size(type)));
		else if (job_rank == 1)
			CHECK_BLANK(memory + offset, model_size(type));
	}
}
