/* libfabric does all the matching: a receive is a tagged receive, and a probe is a peek. */
#include "receive.h"

#include "envelope.h"
#include "progress.h"

/* A blocking probe lets the rest of Open MPI advance once in so many misses. */
#define PEEKS_ALONE 8

weft_inline int describe(enum weft_request_kind kind, int rank, int tag,
			 ompi_communicator_t *communicator, struct weft_request **described)
{
	fi_addr_t address = FI_ADDR_UNSPEC;
	struct weft_request *request;

	if (rank != MPI_ANY_SOURCE) {
		address = weft_address_of(communicator, rank);
		if (weft_unlikely(address == FI_ADDR_NOTAVAIL))
			return MPI_ERR_OTHER;
	}
	request = weft_request_new(kind, communicator);
	if (weft_unlikely(!request))
		return MPI_ERR_NO_MEM;
	request->address = address;
	request->ignored_bits = tag == MPI_ANY_TAG ? WEFT_ANY_TAG_BITS : 0;
	request->tag = weft_tag_of(communicator, tag == MPI_ANY_TAG ? 0 : tag);
	*described = request;
	return MPI_SUCCESS;
}

/* libfabric refuses a receive only while completions are unread, so this waits for no peer. */
static weft_noinline void post_any(struct weft_request *request, uint64_t flags)
{
	struct iovec part = { 0 };
	struct fi_msg_tagged message = { .msg_iov = &part,
					 .iov_count = 1,
					 .addr = request->address,
					 .tag = request->tag,
					 .ignore = request->ignored_bits,
					 .context = request };
	ssize_t error;

	if (request->sparse.type && !(request->bytes = weft_staging_take(request->size))) {
		weft_request_end(request, MPI_ERR_NO_MEM);
		return;
	}
	if (!(flags & FI_PEEK))
		part = (struct iovec){ request->bytes, request->size };
	while ((error = fi_trecvmsg(weft_endpoint.ep, &message, flags | FI_COMPLETION)) ==
	       -FI_EAGAIN)
		weft_progress();
	if (error)
		weft_request_end(request, weft_endpoint_failure(error, NULL));
}

weft_inline void post(struct weft_request *request)
{
	weft_request_begin(request);
	if (weft_unlikely(request->sparse.type ||
			  fi_trecv(weft_endpoint.ep, request->bytes, request->size, NULL,
				   request->address, request->tag, request->ignored_bits, request)))
		post_any(request, 0);
}

void weft_receive_begin(struct weft_request *request)
{
	post(request);
}

weft_inline int start(struct weft_layout layout, int rank, int tag,
		      ompi_communicator_t *communicator, bool is_persistent,
		      ompi_request_t **handle)
{
	struct weft_request *request;
	int error = describe(WEFT_RECEIVE, rank, tag, communicator, &request);

	if (weft_unlikely(error))
		return error;
	weft_request_set_buffer(request, layout);
	*handle = &request->base;
	if (is_persistent)
		weft_request_make_persistent(request);
	else
		post(request);
	return MPI_SUCCESS;
}

int weft_receive(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
		 ompi_communicator_t *communicator, ompi_status_public_t *status)
{
	ompi_request_t *handle;

	return start(weft_layout_of(buffer, count, type), rank, tag, communicator, false, &handle)
		       ?: weft_progress_finish(weft_request_of(handle), status);
}

int weft_receive_start(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
		       ompi_communicator_t *communicator, ompi_request_t **handle)
{
	return start(weft_layout_of(buffer, count, type), rank, tag, communicator, false, handle);
}

int weft_receive_persistent(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
			    ompi_communicator_t *communicator, ompi_request_t **handle)
{
	return start(weft_layout_of(buffer, count, type), rank, tag, communicator, true, handle);
}

/* Returns whether the probe has an answer: a message, or an error. */
static bool peek(struct weft_request *request, uint64_t flags)
{
	weft_request_begin(request);
	post_any(request, flags);
	while (!REQUEST_COMPLETE(&request->base))
		weft_progress();
	/* Pairs with the exchange in ompi_request_complete, which may be another thread's. */
	atomic_thread_fence(memory_order_acquire);
	return !request->base.req_status._cancelled;
}

/* A peek does not fail for a dead source, as a receive does. One that has closed is not dead. */
static int check_source(const struct weft_request *request)
{
	int health =
		request->address == FI_ADDR_UNSPEC
			? 0
			: weft_endpoint.extension->peer_health(weft_endpoint.ep, request->address);

	return health == -FI_ESHUTDOWN ? 0 : health;
}

/* Sets `found` only on success. */
static int search(struct weft_request *request, uint64_t flags, bool waits, int *found)
{
	int health = 0;

	for (unsigned misses = 1; !peek(request, flags); misses++) {
		if (health)
			return weft_endpoint_failure(health, NULL);
		if (waits && misses % PEEKS_ALONE)
			continue;
		opal_progress();
		/* What a dead source had sent has arrived by now, and gets one more peek. */
		health = check_source(request);
		if (!waits && !health)
			return MPI_SUCCESS;
	}
	*found = !request->base.req_status.MPI_ERROR;
	return request->base.req_status.MPI_ERROR;
}

/* With a place for a message, it claims the one that it finds. With none for `found`, it waits. */
static int probe(int rank, int tag, ompi_communicator_t *communicator, int *found,
		 ompi_message_t **message, ompi_status_public_t *status)
{
	ompi_message_t *claim = NULL;
	struct weft_request *request;
	int has_found = false;
	int error = describe(WEFT_PROBE, rank, tag, communicator, &request);

	if (error)
		return error;
	if (message && !(claim = ompi_message_alloc()))
		error = MPI_ERR_NO_MEM;
	else
		error = search(request, claim ? FI_PEEK | FI_CLAIM : FI_PEEK, !found, &has_found);
	if (found)
		*found = has_found;
	if (has_found && status != MPI_STATUS_IGNORE)
		OMPI_COPY_STATUS(status, request->base.req_status, false);
	if (has_found && claim) {
		claim->comm = communicator;
		claim->req_ptr = request;
		claim->peer = request->base.req_status.MPI_SOURCE;
		claim->count = request->base.req_status._ucount;
		*message = claim;
		return MPI_SUCCESS;
	}
	if (claim) {
		ompi_message_return(claim);
		*message = MPI_MESSAGE_NULL;
	}
	weft_request_release(request);
	return error;
}

int weft_probe(int rank, int tag, ompi_communicator_t *communicator, ompi_status_public_t *status)
{
	return probe(rank, tag, communicator, NULL, NULL, status);
}

int weft_probe_once(int rank, int tag, ompi_communicator_t *communicator, int *found,
		    ompi_status_public_t *status)
{
	return probe(rank, tag, communicator, found, NULL, status);
}

int weft_claim(int rank, int tag, ompi_communicator_t *communicator, ompi_message_t **message,
	       ompi_status_public_t *status)
{
	return probe(rank, tag, communicator, NULL, message, status);
}

int weft_claim_once(int rank, int tag, ompi_communicator_t *communicator, int *found,
		    ompi_message_t **message, ompi_status_public_t *status)
{
	return probe(rank, tag, communicator, found, message, status);
}

/* libfabric knows a claimed message by its context, so the probe's request becomes the receive. */
int weft_receive_claimed_start(void *buffer, size_t count, ompi_datatype_t *type,
			       ompi_message_t **message, ompi_request_t **handle)
{
	struct weft_request *request = (*message)->req_ptr;

	ompi_message_return(*message);
	*message = MPI_MESSAGE_NULL;
	*handle = &request->base;
	request->kind = WEFT_RECEIVE;
	weft_request_set_buffer(request, weft_layout_of(buffer, count, type));
	weft_request_begin(request);
	post_any(request, FI_CLAIM);
	return MPI_SUCCESS;
}

int weft_receive_claimed(void *buffer, size_t count, ompi_datatype_t *type,
			 ompi_message_t **message, ompi_status_public_t *status)
{
	ompi_request_t *handle;

	weft_receive_claimed_start(buffer, count, type, message, &handle);
	return weft_progress_finish(weft_request_of(handle), status);
}
