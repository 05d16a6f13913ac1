/* MPI_Isend may not wait for its peer, so a send that libfabric refuses for now waits here. */
#include "outbox.h"

#include "envelope.h"

struct weft_request *_Atomic weft_outbox_first;

static struct weft_request *last;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static uint32_t new_ticket(void)
{
	static int32_t issued;
	uint32_t ticket;

	do
		ticket = OPAL_THREAD_ADD_FETCH32(&issued, 1);
	while (!ticket);
	return ticket;
}

/* The receipt's arrival completes the send. */
static ssize_t await_receipt(struct weft_request *request)
{
	uint32_t ticket = request->ticket;
	ssize_t error;

	/* Once the receive is posted, another thread may complete and reuse the request. */
	request->ticket = 0;
	error = fi_trecv(weft_endpoint.ep, NULL, 0, NULL, request->address,
			 weft_receipt_tag(ticket), 0, request);
	if (error == -FI_EAGAIN)
		request->ticket = ticket;
	return error;
}

static ssize_t send_matched(struct weft_request *request, uint64_t data)
{
	struct iovec part = { request->bytes, request->size };
	struct fi_msg_tagged message = { .msg_iov = &part,
					 .iov_count = 1,
					 .addr = request->address,
					 .tag = request->tag,
					 .context = request,
					 .data = data };

	return fi_tsendmsg(weft_endpoint.ep, &message,
			   FI_COMPLETION | FI_REMOTE_CQ_DATA | FI_MATCH_COMPLETE);
}

/* Unless it returns an error, one completion will name the request. */
static ssize_t submit(struct weft_request *request)
{
	uint64_t data = weft_data_of(weft_communicator_of(request), 0);

	if (request->kind != WEFT_SEND_SYNCHRONOUS)
		return fi_tsenddata(weft_endpoint.ep, request->bytes, request->size, NULL, data,
				    request->address, request->tag, request);
	return request->ticket ? await_receipt(request) : send_matched(request, data);
}

static void defer(struct weft_request *request)
{
	request->next = NULL;
	pthread_mutex_lock(&lock);
	if (weft_load_relaxed(&weft_outbox_first))
		last->next = request;
	else
		weft_store_relaxed(&weft_outbox_first, request);
	last = request;
	pthread_mutex_unlock(&lock);
}

/* FI_MATCH_COMPLETE takes a rendezvous, which for a short message costs more than a receipt. */
void weft_outbox_post(struct weft_request *request)
{
	uint32_t ticket = request->kind == WEFT_SEND_SYNCHRONOUS ? new_ticket() : 0;
	ssize_t error = -FI_EAGAIN;

	if (weft_outbox_inject(request->bytes, request->size, request->address, request->tag,
			       weft_data_of(weft_communicator_of(request), ticket))) {
		if (!ticket) {
			weft_request_end(request, MPI_SUCCESS);
			return;
		}
		request->ticket = ticket;
	}
	if (weft_unlikely(request->address == FI_ADDR_NOTAVAIL))
		error = -FI_EADDRNOTAVAIL;
	else if (weft_likely(!weft_load_acquire(&weft_outbox_first)))
		error = submit(request);
	if (weft_unlikely(error == -FI_EAGAIN))
		defer(request);
	else if (weft_unlikely(error))
		weft_request_end(request, weft_endpoint_failure(error, NULL));
}

void weft_outbox_retry(void)
{
	ssize_t error = 0;

	while (error != -FI_EAGAIN && !pthread_mutex_trylock(&lock)) {
		struct weft_request *request = weft_load_relaxed(&weft_outbox_first);
		struct weft_request *next = request ? request->next : NULL;

		error = request ? submit(request) : -FI_EAGAIN;
		/* Pairs with the acquire of a later send, which must follow this one. */
		if (error != -FI_EAGAIN)
			weft_store_release(&weft_outbox_first, next);
		pthread_mutex_unlock(&lock);
		/* A completion's callback may send, and so needs the lock. */
		if (error && error != -FI_EAGAIN)
			weft_request_end(request, weft_endpoint_failure(error, NULL));
	}
}

void weft_outbox_post_receipt(ompi_communicator_t *communicator, int rank, uint32_t ticket)
{
	fi_addr_t address = weft_address_of(communicator, rank);
	struct weft_request *request;

	/* It may pass the sends that wait, whose receiver may be waiting for it. */
	if (!fi_tinjectdata(weft_endpoint.ep, NULL, 0, 0, address, weft_receipt_tag(ticket)))
		return;
	request = weft_request_new(WEFT_SEND, communicator);
	if (!request) {
		ompi_rte_abort(MPI_ERR_NO_MEM, "pml weft: no memory to answer a synchronous send");
		return;
	}
	request->bytes = NULL;
	request->size = 0;
	request->address = address;
	request->tag = weft_receipt_tag(ticket);
	weft_request_begin(request);
	weft_outbox_post(request);
	weft_request_release(request);
}
