/* A send, receive or probe: what Open MPI waits for, and the context of libfabric's operation. */
#ifndef SHIM_OMPI_REQUEST_H
#define SHIM_OMPI_REQUEST_H

#include "endpoint.h"
#include "layout.h"

#include <ompi/mca/pml/pml.h>

enum weft_request_kind {
	WEFT_RECEIVE,
	WEFT_PROBE,
	WEFT_SEND,
	WEFT_SEND_SYNCHRONOUS,
	WEFT_SEND_BUFFERED, /* the user's request; the copy has one of the next kind */
	WEFT_SEND_ATTACHED, /* from the buffer of MPI_Buffer_attach */
};

struct weft_request {
	ompi_request_t base;
	enum weft_request_kind kind;
	int32_t holders; /* the caller, and the transfer while it is under way */
	char *bytes;
	size_t size;
	fi_addr_t address;
	uint64_t tag, ignored_bits;
	uint32_t ticket;           /* of a send that has gone, and has yet to ask for its receipt */
	struct weft_layout sparse; /* with a type only if `bytes` is a staging room */
	struct weft_request *next; /* among the spare or the deferred */
};

struct weft_spare_requests {
	struct weft_request *first;
	pthread_mutex_t lock;
};

extern struct weft_spare_requests weft_spare_requests __attribute__((visibility("hidden")));

struct weft_request *weft_request_allocate(void);
void weft_request_recycle_any(struct weft_request *request);
void weft_request_free_spares(void);
/* Gives back the room that the transfer has used, and completes with one of MPI's codes. */
void weft_request_end(struct weft_request *request, int error);

weft_inline struct weft_request *weft_request_of(ompi_request_t *base)
{
	return weft_container_of(base, struct weft_request, base);
}

weft_inline ompi_communicator_t *weft_communicator_of(const struct weft_request *request)
{
	return request->base.req_mpi_object.comm;
}

/* The caller holds it. Returns NULL if memory runs out. */
weft_inline struct weft_request *weft_request_new(enum weft_request_kind kind,
						  ompi_communicator_t *communicator)
{
	struct weft_request *request;

	if (weft_likely(!opal_using_threads() && weft_spare_requests.first)) {
		request = weft_spare_requests.first;
		weft_spare_requests.first = request->next;
	} else if (!(request = weft_request_allocate())) {
		return NULL;
	}
	OBJ_RETAIN(communicator);
	request->base.req_mpi_object.comm = communicator;
	request->kind = kind;
	request->holders = 1;
	return request;
}

weft_inline void weft_request_set_buffer(struct weft_request *request, struct weft_layout layout)
{
	request->size = weft_layout_size(layout);
	if (weft_likely(weft_layout_is_dense(layout))) {
		request->bytes = weft_layout_start(layout);
		return;
	}
	OBJ_RETAIN(layout.type);
	request->sparse = layout;
	request->bytes = NULL;
}

weft_inline void weft_request_make_persistent(struct weft_request *request)
{
	OMPI_REQUEST_INIT(&request->base, true);
	request->base.req_status = ompi_status_empty;
}

/* The transfer holds it from here until weft_request_complete. */
weft_inline void weft_request_begin(struct weft_request *request)
{
	request->base.req_complete = REQUEST_PENDING;
	request->base.req_state = OMPI_REQUEST_ACTIVE;
	request->base.req_status.MPI_ERROR = MPI_SUCCESS;
	request->base.req_status._cancelled = false;
	OPAL_THREAD_ADD_FETCH32(&request->holders, 1);
}

/* A spare request is not persistent, and has no datatype, callback or Fortran handle. */
weft_inline void weft_request_release(struct weft_request *request)
{
	opal_object_t *communicator = (opal_object_t *)weft_communicator_of(request);

	if (OPAL_THREAD_ADD_FETCH32(&request->holders, -1))
		return;
	if (weft_unlikely(opal_using_threads() || request->sparse.type ||
			  request->base.req_persistent ||
			  request->base.req_f_to_c_index != MPI_UNDEFINED ||
			  communicator->obj_reference_count == 1)) {
		weft_request_recycle_any(request);
		return;
	}
	communicator->obj_reference_count--;
	request->next = weft_spare_requests.first;
	weft_spare_requests.first = request;
}

weft_inline void weft_request_complete(struct weft_request *request)
{
	ompi_request_complete(&request->base, true);
	weft_request_release(request);
}

#endif
