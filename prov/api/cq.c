/* Reading completions in the format that the application chose. */
#include "api/cq.h"

#include "api/parent.h"
#include "api/reason.h"
#include "api/unsupported.h"
#include "api/wait.h"
#include "core/connection/flow.h"
#include "core/runtime/progress.h"

#include <stdlib.h>

struct cq {
	struct fid_cq fid;
	struct weft_cq core;
	enum fi_cq_format format;
	enum fi_wait_obj wait_object;
	bool has_threshold;
	bool signalled; /* and no thread has returned for it yet */
	unsigned signals;
	uint32_t api_version;
	unsigned users;
	struct weft_address error_data; /* of the last error read */
};

struct blocking_read {
	struct cq *cq;
	void *buffer;
	size_t count;
	fi_addr_t *sources;
	size_t threshold;
	bool begun;
	unsigned signals; /* when it began */
};

static struct cq *cq_of(struct fid *fid)
{
	return weft_container_of(fid, struct cq, fid.fid);
}

/* Each format is a prefix of the next. */
weft_inline void *copy_entry(void *buffer, const struct fi_cq_tagged_entry *from,
			     enum fi_cq_format format)
{
	struct fi_cq_entry *context = buffer;
	struct fi_cq_msg_entry *message = buffer;
	struct fi_cq_data_entry *data = buffer;
	struct fi_cq_tagged_entry *tagged = buffer;

	switch (format) {
	case FI_CQ_FORMAT_TAGGED:
		*tagged = (struct fi_cq_tagged_entry){ from->op_context, from->flags, from->len,
						       from->buf,        from->data,  from->tag };
		return tagged + 1;
	case FI_CQ_FORMAT_DATA:
		*data = (struct fi_cq_data_entry){ from->op_context, from->flags, from->len,
						   from->buf, from->data };
		return data + 1;
	case FI_CQ_FORMAT_MSG:
		*message = (struct fi_cq_msg_entry){ from->op_context, from->flags, from->len };
		return message + 1;
	default:
		context->op_context = from->op_context;
		return context + 1;
	}
}

weft_inline ssize_t take(struct cq *cq, void *buffer, size_t count, fi_addr_t *sources,
			 enum fi_cq_format format)
{
	size_t readable = weft_cq_readable(&cq->core);
	const struct weft_completion *entries = cq->core.entries;
	uint64_t mask = cq->core.mask;
	uint64_t tail = cq->core.tail;

	if (!readable)
		return weft_cq_has_error(&cq->core) ? -FI_EAVAIL : -FI_EAGAIN;
	weft_domain_fence_stores(cq->core.waiter.domain);
	count = weft_min(count, readable);
	cq->core.tail = tail + count;
	for (size_t i = 0; i < count; i++) {
		const struct weft_completion *completion = &entries[(tail + i) & mask];

		buffer = copy_entry(buffer, &completion->entry, format);
		if (sources)
			sources[i] = completion->source;
	}
	if (weft_unlikely(cq->core.untidy))
		weft_flow_tidy_queue(&cq->core);
	return (ssize_t)count;
}

weft_inline ssize_t read_as(struct fid_cq *fid, void *buffer, size_t count, fi_addr_t *sources,
			    enum fi_cq_format format)
{
	struct cq *cq = cq_of(&fid->fid);
	struct weft_domain *domain = cq->core.waiter.domain;
	struct weft_bias *bias;
	ssize_t result;

	if (!weft_domain_enter(domain, &bias))
		return WEFT_INHERITED;
	weft_poll_before_read(domain, &cq->core, count);
	result = take(cq, buffer, count, sources, format);
	weft_poll_after_read(domain, bias, result > 0);
	return result;
}

static ssize_t read_context(struct fid_cq *fid, void *buffer, size_t count)
{
	return read_as(fid, buffer, count, NULL, FI_CQ_FORMAT_CONTEXT);
}

static ssize_t read_message(struct fid_cq *fid, void *buffer, size_t count)
{
	return read_as(fid, buffer, count, NULL, FI_CQ_FORMAT_MSG);
}

static ssize_t read_data(struct fid_cq *fid, void *buffer, size_t count)
{
	return read_as(fid, buffer, count, NULL, FI_CQ_FORMAT_DATA);
}

static ssize_t read_tagged(struct fid_cq *fid, void *buffer, size_t count)
{
	return read_as(fid, buffer, count, NULL, FI_CQ_FORMAT_TAGGED);
}

static ssize_t cq_readfrom(struct fid_cq *fid, void *buffer, size_t count, fi_addr_t *sources)
{
	return read_as(fid, buffer, count, sources, cq_of(&fid->fid)->format);
}

static void give_error_data(struct cq *cq, const struct weft_cq_error *error,
			    struct fi_cq_err_entry *entry)
{
	bool has_size = FI_VERSION_GE(cq->api_version, FI_VERSION(1, 5));

	if (has_size && entry->err_data_size) {
		entry->err_data_size = weft_min(entry->err_data_size, error->address_size);
		if (entry->err_data_size)
			memcpy(entry->err_data, &error->address, entry->err_data_size);
		return;
	}
	cq->error_data = error->address;
	entry->err_data = error->address_size ? &cq->error_data : NULL;
	if (has_size)
		entry->err_data_size = error->address_size;
}

/* Sets the fields one by one: the entry is longer in libfabric 2 than in 1.17. */
static void give_error(struct cq *cq, const struct weft_cq_error *error,
		       struct fi_cq_err_entry *entry)
{
	memcpy(entry, &error->completion, sizeof(error->completion));
	entry->olen = error->excess;
	entry->err = error->error;
	entry->prov_errno = weft_reason_number(error->why, error->error);
	give_error_data(cq, error, entry);
	/* `src_addr`, which the headers of 1.17 lack, follows `err_data_size`. */
	if (error->error == FI_EADDRNOTAVAIL && FI_VERSION_GE(cq->api_version, FI_VERSION(1, 20)))
		memcpy((char *)entry + offsetof(struct fi_cq_err_entry, err_data_size) +
			       sizeof(size_t),
		       &(fi_addr_t){ FI_ADDR_NOTAVAIL }, sizeof(fi_addr_t));
}

static ssize_t cq_readerr(struct fid_cq *fid, struct fi_cq_err_entry *entry,
			  weft_unused uint64_t flags)
{
	struct cq *cq = cq_of(&fid->fid);
	struct weft_domain *domain = cq->core.waiter.domain;
	struct weft_bias *bias;
	struct weft_cq_error *error;
	ssize_t result = 1;

	if (!weft_domain_enter(domain, &bias))
		return WEFT_INHERITED;
	if (!weft_cq_has_error(&cq->core))
		weft_progress(domain);
	error = weft_cq_take_error(&cq->core);
	if (error) {
		give_error(cq, error, entry);
		free(error);
	} else if (cq->core.overrun) {
		cq->core.overrun = false;
		give_error(cq,
			   &(struct weft_cq_error){ .error = FI_EOVERRUN,
						    .why = "out of memory: completions were lost" },
			   entry);
	} else {
		result = -FI_EAGAIN;
	}
	weft_idle_leave(domain, bias);
	return result;
}

static ssize_t attempt_read(void *argument)
{
	struct blocking_read *read = argument;
	struct cq *cq = read->cq;

	if (!read->begun)
		read->signals = cq->signals;
	read->begun = true;
	if (weft_cq_readable(&cq->core) >= read->threshold || weft_cq_is_tallying(&cq->core) ||
	    weft_cq_has_error(&cq->core))
		return take(cq, read->buffer, read->count, read->sources, cq->format);
	if (!cq->signalled && cq->signals == read->signals)
		return -FI_EAGAIN;
	cq->signalled = false;
	return -FI_EINTR;
}

static ssize_t cq_sreadfrom(struct fid_cq *fid, void *buffer, size_t count, fi_addr_t *sources,
			    const void *condition, int timeout)
{
	struct cq *cq = cq_of(&fid->fid);
	/* fi_cq(3) passes the threshold itself in place of a pointer. */
	size_t threshold = cq->has_threshold ? weft_min((uintptr_t)condition, count) : 1;
	struct blocking_read read = { cq, buffer, count, sources,
				      .threshold = weft_max(threshold, 1) };
	ssize_t result = weft_poll_until(&cq->core.waiter, attempt_read, &read, timeout, true);

	if (result != -FI_EAGAIN && result != -FI_EINTR)
		return result;
	return read.threshold > 1 ? cq_readfrom(fid, buffer, count, sources) : -FI_EAGAIN;
}

static ssize_t cq_sread(struct fid_cq *fid, void *buffer, size_t count, const void *condition,
			int timeout)
{
	return cq_sreadfrom(fid, buffer, count, NULL, condition, timeout);
}

static int cq_signal(struct fid_cq *fid)
{
	struct cq *cq = cq_of(&fid->fid);
	struct weft_domain *domain = cq->core.waiter.domain;
	struct weft_bias *bias;

	if (!weft_domain_enter(domain, &bias))
		return WEFT_INHERITED;
	cq->signalled = true;
	cq->signals++;
	weft_waiter_wake(&cq->core.waiter);
	weft_lock_leave(&domain->lock, bias);
	return 0;
}

int weft_cq_trywait(struct fid *fid)
{
	struct cq *cq = cq_of(fid);
	struct weft_domain *domain = cq->core.waiter.domain;
	struct weft_bias *bias;
	bool ready;

	if (!weft_domain_enter(domain, &bias))
		return WEFT_INHERITED;
	weft_progress(domain);
	ready = weft_cq_readable(&cq->core) || weft_cq_has_error(&cq->core) || cq->signalled;
	cq->signalled = false;
	if (!ready)
		weft_waiter_arm(&cq->core.waiter);
	weft_lock_leave(&domain->lock, bias);
	return ready ? -FI_EAGAIN : 0;
}

static const char *cq_strerror(weft_unused struct fid_cq *fid, int number,
			       weft_unused const void *error_data, char *buffer, size_t size)
{
	return weft_reason_text(number, buffer, size);
}

int weft_cq_bind(struct weft_cq **slot, struct fid *fid, const struct weft_domain *domain)
{
	struct cq *cq = cq_of(fid);

	if (cq->core.waiter.domain != domain)
		return -FI_EDOMAIN;
	if (*slot)
		return *slot == &cq->core ? 0 : -FI_EINVAL;
	cq->users++;
	*slot = &cq->core;
	return 0;
}

void weft_cq_unbind(struct weft_cq **slot)
{
	if (*slot)
		weft_container_of(*slot, struct cq, core)->users--;
	*slot = NULL;
}

static int release_cq(struct fid *fid)
{
	struct cq *cq = cq_of(fid);

	if (cq->users)
		return -FI_EBUSY;
	weft_cq_destroy(&cq->core);
	free(cq);
	return 0;
}

static int cq_close(struct fid *fid)
{
	return weft_domain_close_user(cq_of(fid)->core.waiter.domain, fid, release_cq);
}

static int cq_control(struct fid *fid, int command, void *argument)
{
	return weft_wait_control(&cq_of(fid)->core.waiter, cq_of(fid)->wait_object, command,
				 argument);
}

#define CQ_OPS(read_function)                                                                      \
	{                                                                                          \
		.size = sizeof(struct fi_ops_cq), .read = (read_function),                         \
		.readfrom = cq_readfrom, .readerr = cq_readerr, .sread = cq_sread,                 \
		.sreadfrom = cq_sreadfrom, .signal = cq_signal, .strerror = cq_strerror,           \
	}

static struct fi_ops cq_fid_ops = WEFT_FID_OPS(cq_close, weft_no_bind, cq_control);
static struct fi_ops_cq cq_ops[] = {
	[FI_CQ_FORMAT_CONTEXT] = CQ_OPS(read_context),
	[FI_CQ_FORMAT_MSG] = CQ_OPS(read_message),
	[FI_CQ_FORMAT_DATA] = CQ_OPS(read_data),
	[FI_CQ_FORMAT_TAGGED] = CQ_OPS(read_tagged),
};

int weft_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **fid,
		 void *context)
{
	int error = weft_wait_check(weft_domain_of(domain), attr->wait_obj, attr->flags);
	struct cq *cq;

	if (error)
		return error;
	if ((size_t)attr->format >= weft_array_size(cq_ops) ||
	    attr->wait_cond > FI_CQ_COND_THRESHOLD)
		return -FI_EINVAL;
	cq = calloc(1, sizeof(*cq));
	error = cq ? weft_cq_init(&cq->core, weft_domain_of(domain), attr->size) : -FI_ENOMEM;
	if (error) {
		free(cq);
		return error;
	}
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->format = attr->format;
	cq->wait_object = attr->wait_obj;
	cq->has_threshold = attr->wait_cond == FI_CQ_COND_THRESHOLD;
	cq->api_version = weft_api_version(&domain->fid);
	cq->fid = (struct fid_cq){ { FI_CLASS_CQ, context, &cq_fid_ops }, &cq_ops[cq->format] };
	weft_domain_add_user(weft_domain_of(domain));
	*fid = &cq->fid;
	return 0;
}
