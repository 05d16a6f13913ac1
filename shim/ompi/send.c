/* A short, dense message is injected and needs no request. All others go through the outbox. */
#include "send.h"

#include "envelope.h"
#include "outbox.h"
#include "progress.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>

static char *take_attached_room(size_t size)
{
	char *room = mca_pml_base_bsend_request_alloc_buf(size);

	if (room)
		return room;
	/* Sends that have gone keep their room until their completions are read. */
	while (weft_progress())
		;
	return mca_pml_base_bsend_request_alloc_buf(size);
}

/* The copy has a request of its own, which nobody waits for. */
static int send_copy(const struct weft_request *original)
{
	struct weft_request *copy =
		weft_request_new(WEFT_SEND_ATTACHED, weft_communicator_of(original));
	int error = MPI_SUCCESS;

	if (!copy)
		return MPI_ERR_NO_MEM;
	copy->address = original->address;
	copy->tag = original->tag;
	copy->size = original->size;
	copy->bytes = copy->size ? take_attached_room(copy->size) : NULL;
	if (!copy->bytes && copy->size) {
		error = MPI_ERR_BUFFER;
	} else {
		if (original->sparse.type)
			weft_layout_pack(&original->sparse, copy->bytes);
		else if (copy->bytes)
			memcpy(copy->bytes, original->bytes, copy->size);
		weft_request_begin(copy);
		weft_outbox_post(copy);
	}
	weft_request_release(copy);
	return error;
}

int weft_send_begin(struct weft_request *request)
{
	int error;

	weft_request_begin(request);
	if (weft_unlikely(request->kind == WEFT_SEND_BUFFERED)) {
		error = send_copy(request);
		weft_request_end(request, error);
		return error;
	}
	if (request->sparse.type) {
		request->bytes = weft_staging_take(request->size);
		if (!request->bytes) {
			weft_request_end(request, MPI_ERR_NO_MEM);
			return MPI_ERR_NO_MEM;
		}
		weft_layout_pack(&request->sparse, request->bytes);
	}
	weft_outbox_post(request);
	return MPI_SUCCESS;
}

weft_inline struct weft_request *describe(struct weft_layout layout, int rank, int tag,
					  mca_pml_base_send_mode_t mode,
					  ompi_communicator_t *communicator)
{
	struct weft_request *request =
		weft_request_new(mode == MCA_PML_BASE_SEND_SYNCHRONOUS ? WEFT_SEND_SYNCHRONOUS
				 : mode == MCA_PML_BASE_SEND_BUFFERED  ? WEFT_SEND_BUFFERED
								       : WEFT_SEND,
				 communicator);

	if (!request)
		return NULL;
	weft_request_set_buffer(request, layout);
	request->address = weft_address_of(communicator, rank);
	request->tag = weft_tag_of(communicator, tag);
	return request;
}

/* With no handle, it waits. */
static weft_noinline int send_by_request(const void *buffer, size_t count, ompi_datatype_t *type,
					 int rank, int tag, mca_pml_base_send_mode_t mode,
					 ompi_communicator_t *communicator, ompi_request_t **handle)
{
	struct weft_request *request =
		describe(weft_layout_of(buffer, count, type), rank, tag, mode, communicator);

	if (!request)
		return MPI_ERR_NO_MEM;
	if (weft_send_begin(request) || !handle)
		return weft_progress_finish(request, MPI_STATUS_IGNORE);
	*handle = &request->base;
	return MPI_SUCCESS;
}

weft_inline bool inject(struct weft_layout layout, int rank, int tag, mca_pml_base_send_mode_t mode,
			const ompi_communicator_t *communicator)
{
	return weft_likely(mode == MCA_PML_BASE_SEND_STANDARD && weft_layout_is_dense(layout)) &&
	       weft_outbox_inject(weft_layout_start(layout), weft_layout_size(layout),
				  weft_known_address(communicator, rank),
				  weft_tag_of(communicator, tag), weft_data_of(communicator, 0));
}

int weft_send(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
	      mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator)
{
	if (inject(weft_layout_of(buffer, count, type), rank, tag, mode, communicator))
		return MPI_SUCCESS;
	return send_by_request(buffer, count, type, rank, tag, mode, communicator, NULL);
}

int weft_send_start(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
		    mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator,
		    ompi_request_t **handle)
{
	if (!inject(weft_layout_of(buffer, count, type), rank, tag, mode, communicator))
		return send_by_request(buffer, count, type, rank, tag, mode, communicator, handle);
	*handle = &ompi_request_empty;
	return MPI_SUCCESS;
}

int weft_send_persistent(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
			 mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator,
			 ompi_request_t **handle)
{
	struct weft_request *request =
		describe(weft_layout_of(buffer, count, type), rank, tag, mode, communicator);

	if (!request)
		return MPI_ERR_NO_MEM;
	weft_request_make_persistent(request);
	*handle = &request->base;
	return MPI_SUCCESS;
}
