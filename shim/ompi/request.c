/* Makes, ends and recycles requests, in the cases that are too rare to inline. */
#include "request.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>
#include <stdlib.h>

struct weft_spare_requests weft_spare_requests = { .lock = PTHREAD_MUTEX_INITIALIZER };

static int free_request(ompi_request_t **handle)
{
	struct weft_request *request = weft_request_of(*handle);

	*handle = MPI_REQUEST_NULL;
	weft_request_release(request);
	return OMPI_SUCCESS;
}

/* A send is never cancelled, and neither is a receive that has its message. */
static int cancel(ompi_request_t *base, weft_unused int completes)
{
	if (weft_request_of(base)->kind == WEFT_RECEIVE && !REQUEST_COMPLETE(base)) {
		fi_cancel(&weft_endpoint.ep->fid, weft_request_of(base));
		opal_progress();
	}
	return OMPI_SUCCESS;
}

static struct weft_request *take_spare(void)
{
	struct weft_request *request;

	pthread_mutex_lock(&weft_spare_requests.lock);
	request = weft_spare_requests.first;
	if (request)
		weft_spare_requests.first = request->next;
	pthread_mutex_unlock(&weft_spare_requests.lock);
	return request;
}

struct weft_request *weft_request_allocate(void)
{
	struct weft_request *request = take_spare();

	if (request)
		return request;
	request = calloc(1, sizeof(*request));
	if (!request)
		return NULL;
	OBJ_CONSTRUCT(&request->base, ompi_request_t);
	OMPI_REQUEST_INIT(&request->base, false);
	request->base.req_type = OMPI_REQUEST_PML;
	request->base.req_start = mca_pml.pml_start;
	request->base.req_free = free_request;
	request->base.req_cancel = cancel;
	return request;
}

void weft_request_recycle_any(struct weft_request *request)
{
	ompi_communicator_t *communicator = weft_communicator_of(request);

	OMPI_REQUEST_FINI(&request->base);
	OMPI_REQUEST_INIT(&request->base, false);
	if (request->sparse.type)
		OBJ_RELEASE(request->sparse.type);
	request->sparse.type = NULL;
	OBJ_RELEASE(communicator);
	pthread_mutex_lock(&weft_spare_requests.lock);
	request->next = weft_spare_requests.first;
	weft_spare_requests.first = request;
	pthread_mutex_unlock(&weft_spare_requests.lock);
}

void weft_request_free_spares(void)
{
	struct weft_request *request;

	while ((request = take_spare())) {
		OMPI_REQUEST_FINI(&request->base);
		OBJ_DESTRUCT(&request->base);
		free(request);
	}
}

void weft_request_end(struct weft_request *request, int error)
{
	if (request->kind == WEFT_SEND_ATTACHED && request->bytes) {
		mca_pml_base_bsend_request_free(request->bytes);
	} else if (request->sparse.type && request->bytes) {
		weft_staging_return(request->bytes);
		request->bytes = NULL;
	}
	request->base.req_status.MPI_ERROR = error;
	weft_request_complete(request);
}
