/* Reading, changing and waiting for counters. */
#include "api/cntr.h"

#include "api/parent.h"
#include "api/unsupported.h"
#include "api/wait.h"
#include "core/runtime/progress.h"

#include <stdlib.h>

struct cntr {
	struct fid_cntr fid;
	struct weft_counter core;
	/* What the application last saw, against which a wait tells that something is new. */
	uint64_t seen_value;
	uint64_t seen_errors;
	enum fi_wait_obj wait_object;
	unsigned users;
};

struct threshold_wait {
	struct cntr *cntr;
	uint64_t threshold;
	bool begun;
	uint64_t errors; /* that the application knew of when it began */
};

static struct cntr *cntr_of(struct fid *fid)
{
	return weft_container_of(fid, struct cntr, fid.fid);
}

weft_inline uint64_t read_word(struct cntr *cntr, const uint64_t *word, uint64_t *seen)
{
	struct weft_domain *domain = cntr->core.waiter.domain;
	struct weft_bias *bias;
	uint64_t value;
	bool changed;

	/* A forked child that polls for an error finds one. */
	if (!weft_domain_enter(domain, &bias))
		return *word + (word == &cntr->core.errors);
	weft_progress(domain);
	weft_domain_fence_stores(domain);
	value = *word;
	changed = value != *seen;
	*seen = value;
	weft_poll_after_read(domain, bias, changed);
	return value;
}

static uint64_t cntr_read(struct fid_cntr *fid)
{
	struct cntr *cntr = cntr_of(&fid->fid);

	return read_word(cntr, &cntr->core.value, &cntr->seen_value);
}

static uint64_t cntr_readerr(struct fid_cntr *fid)
{
	struct cntr *cntr = cntr_of(&fid->fid);

	return read_word(cntr, &cntr->core.errors, &cntr->seen_errors);
}

static int change(struct fid_cntr *fid, bool errors, bool add, uint64_t value)
{
	struct weft_counter *counter = &cntr_of(&fid->fid)->core;
	struct weft_domain *domain = counter->waiter.domain;
	uint64_t *word = errors ? &counter->errors : &counter->value;
	struct weft_bias *bias;

	if (!weft_domain_enter(domain, &bias))
		return WEFT_INHERITED;
	*word = add ? *word + value : value;
	/* Clearing the errors is no news to a later wait. */
	if (errors && !*word)
		cntr_of(&fid->fid)->seen_errors = 0;
	weft_counter_changed(counter);
	if (!weft_list_empty(&domain->fired_triggers))
		weft_progress(domain);
	weft_lock_leave(&domain->lock, bias);
	return 0;
}

static int cntr_add(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, false, true, value);
}

static int cntr_set(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, false, false, value);
}

static int cntr_adderr(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, true, true, value);
}

static int cntr_seterr(struct fid_cntr *fid, uint64_t value)
{
	return change(fid, true, false, value);
}

/* An error that came just before the call ends it too, or a wait for that operation would hang. */
static ssize_t attempt_wait(void *argument)
{
	struct threshold_wait *wait = argument;
	struct cntr *cntr = wait->cntr;

	if (!wait->begun)
		wait->errors = cntr->seen_errors;
	wait->begun = true;
	weft_domain_fence_stores(cntr->core.waiter.domain);
	if (cntr->core.value >= wait->threshold)
		return 0;
	if (cntr->core.errors == wait->errors)
		return -FI_EAGAIN;
	cntr->seen_errors = cntr->core.errors;
	return -FI_EAVAIL;
}

static int cntr_wait(struct fid_cntr *fid, uint64_t threshold, int timeout)
{
	struct threshold_wait wait = { .cntr = cntr_of(&fid->fid), .threshold = threshold };
	ssize_t result =
		weft_poll_until(&wait.cntr->core.waiter, attempt_wait, &wait, timeout, false);

	return result == -FI_EAGAIN ? -FI_ETIMEDOUT : (int)result;
}

int weft_cntr_trywait(struct fid *fid)
{
	struct cntr *cntr = cntr_of(fid);
	struct weft_domain *domain = cntr->core.waiter.domain;
	struct weft_bias *bias;
	bool changed;

	if (!weft_domain_enter(domain, &bias))
		return WEFT_INHERITED;
	weft_progress(domain);
	changed = cntr->seen_value != cntr->core.value || cntr->seen_errors != cntr->core.errors;
	cntr->seen_value = cntr->core.value;
	cntr->seen_errors = cntr->core.errors;
	if (!changed)
		weft_waiter_arm(&cntr->core.waiter);
	weft_lock_leave(&domain->lock, bias);
	return changed ? -FI_EAGAIN : 0;
}

struct weft_counter *weft_cntr_core(const struct fid_cntr *fid, const struct weft_domain *domain)
{
	struct weft_counter *counter;

	if (!fid || fid->fid.fclass != FI_CLASS_CNTR)
		return NULL;
	counter = &weft_container_of(fid, struct cntr, fid)->core;
	return counter->waiter.domain == domain ? counter : NULL;
}

int weft_cntr_bind(struct weft_counter **slot, struct fid_cntr *fid,
		   const struct weft_domain *domain)
{
	struct weft_counter *counter = weft_cntr_core(fid, domain);

	if (!counter)
		return -FI_EDOMAIN;
	if (*slot)
		return *slot == counter ? 0 : -FI_EINVAL;
	cntr_of(&fid->fid)->users++;
	*slot = counter;
	return 0;
}

void weft_cntr_unbind(struct weft_counter **slot)
{
	if (*slot)
		weft_container_of(*slot, struct cntr, core)->users--;
	*slot = NULL;
}

static int release_cntr(struct fid *fid)
{
	struct cntr *cntr = cntr_of(fid);

	if (cntr->users || cntr->core.triggers.least)
		return -FI_EBUSY;
	weft_waiter_destroy(&cntr->core.waiter);
	free(cntr);
	return 0;
}

static int cntr_close(struct fid *fid)
{
	return weft_domain_close_user(cntr_of(fid)->core.waiter.domain, fid, release_cntr);
}

/* A counter has no flags of its own. */
static int cntr_control(struct fid *fid, int command, void *argument)
{
	uint64_t *flags = argument;

	if (command == FI_SETOPSFLAG)
		return *flags ? -FI_EBADFLAGS : 0;
	if (command == FI_GETOPSFLAG) {
		*flags = 0;
		return 0;
	}
	return weft_wait_control(&cntr_of(fid)->core.waiter, cntr_of(fid)->wait_object, command,
				 argument);
}

static struct fi_ops cntr_fid_ops = WEFT_FID_OPS(cntr_close, weft_no_bind, cntr_control);
static struct fi_ops_cntr cntr_ops = {
	.size = sizeof(struct fi_ops_cntr),
	.read = cntr_read,
	.readerr = cntr_readerr,
	.add = cntr_add,
	.set = cntr_set,
	.wait = cntr_wait,
	.adderr = cntr_adderr,
	.seterr = cntr_seterr,
};

int weft_cntr_open(struct fid_domain *domain, struct fi_cntr_attr *attr, struct fid_cntr **fid,
		   void *context)
{
	struct fi_cntr_attr given = attr ? *attr : (struct fi_cntr_attr){ 0 };
	int error = weft_wait_check(weft_domain_of(domain), given.wait_obj, given.flags);
	struct cntr *cntr;

	if (error)
		return error;
	if (given.events != FI_CNTR_EVENTS_COMP)
		return -FI_ENOSYS;
	cntr = calloc(1, sizeof(*cntr));
	if (!cntr)
		return -FI_ENOMEM;
	weft_counter_init(&cntr->core, weft_domain_of(domain));
	cntr->wait_object = given.wait_obj;
	cntr->fid = (struct fid_cntr){ { FI_CLASS_CNTR, context, &cntr_fid_ops }, &cntr_ops };
	weft_domain_add_user(weft_domain_of(domain));
	*fid = &cntr->fid;
	return 0;
}
