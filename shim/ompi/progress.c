/* Reads the completion queue, for Open MPI's progress loop and for blocking calls. */
#include "progress.h"

#include "envelope.h"
#include "outbox.h"

#define BATCH 64
/*
 * A blocking call polls weft alone for about a round trip, and then lets all of Open MPI advance.
 * So does one poll in so many, since every wait may be that short.
 */
#define POLLS_ALONE 64

weft_inline void note_envelope(struct weft_request *request, uint64_t tag, uint64_t data,
			       size_t size)
{
	request->base.req_status.MPI_SOURCE = (int32_t)data;
	request->base.req_status.MPI_TAG = (int32_t)tag;
	request->base.req_status._ucount = size;
}

/* For a request whose status has its envelope. */
static weft_noinline void settle(struct weft_request *request, uint64_t data, int error)
{
	const ompi_status_public_t *status = &request->base.req_status;

	if (request->kind == WEFT_RECEIVE && weft_ticket_in(data))
		weft_outbox_post_receipt(weft_communicator_of(request), status->MPI_SOURCE,
					 weft_ticket_in(data));
	if (request->kind == WEFT_RECEIVE && request->sparse.type)
		weft_layout_unpack(&request->sparse, request->bytes, status->_ucount);
	weft_request_end(request, error);
}

weft_inline void succeed(const struct fi_cq_tagged_entry *entry)
{
	struct weft_request *request = entry->op_context;

	note_envelope(request, entry->tag, entry->data, entry->len);
	if (weft_unlikely(weft_ticket_in(entry->data) || request->sparse.type ||
			  request->kind == WEFT_SEND_ATTACHED))
		settle(request, entry->data, MPI_SUCCESS);
	else
		weft_request_complete(request);
}

/* A probe that finds nothing counts as cancelled. An injected send has no request to fail. */
static weft_noinline int take_error(void)
{
	char cause[256];
	struct fi_cq_err_entry entry = { 0 };
	struct weft_request *request;
	int error = MPI_SUCCESS;

	if (fi_cq_readerr(weft_endpoint.cq, &entry, 0) != 1)
		return 0;
	if (entry.err == FI_EOVERRUN)
		ompi_rte_abort(MPI_ERR_NO_MEM,
			       "pml weft: out of memory, and completions were lost");
	request = entry.op_context;
	if (entry.err == FI_ETRUNC) {
		note_envelope(request, entry.tag, entry.data, entry.len);
		settle(request, entry.data, MPI_ERR_TRUNCATE);
		return 1;
	}
	if (entry.err != FI_ENOMSG && entry.err != FI_ECANCELED)
		error = weft_endpoint_failure(-entry.err,
					      fi_cq_strerror(weft_endpoint.cq, entry.prov_errno,
							     entry.err_data, cause, sizeof(cause)));
	if (request) {
		request->base.req_status = ompi_status_empty;
		request->base.req_status._cancelled = !error;
		weft_request_end(request, error);
	}
	return entry.err != FI_ENOMSG;
}

weft_inline int poll_once(void)
{
	struct fi_cq_tagged_entry entries[BATCH];
	ssize_t count = fi_cq_read(weft_endpoint.cq, entries, BATCH);

	for (ssize_t i = 0; i < count; i++)
		succeed(&entries[i]);
	if (weft_unlikely(weft_load_relaxed(&weft_outbox_first)))
		weft_outbox_retry();
	if (count >= 0)
		return (int)count;
	return weft_unlikely(count == -FI_EAVAIL) ? take_error() : 0;
}

int weft_progress(void)
{
	return poll_once();
}

int weft_progress_finish(struct weft_request *request, ompi_status_public_t *status)
{
	static unsigned all_polls;
	int error;

	if (weft_unlikely(opal_using_threads()))
		ompi_request_wait_completion(&request->base);
	for (size_t polls = 0; !REQUEST_COMPLETE(&request->base); polls++)
		if (weft_likely(polls < POLLS_ALONE && ++all_polls % POLLS_ALONE))
			poll_once();
		else
			opal_progress();
	if (status != MPI_STATUS_IGNORE)
		OMPI_COPY_STATUS(status, request->base.req_status, false);
	error = request->base.req_status.MPI_ERROR;
	weft_request_release(request);
	return error;
}
