/* The pml's sends, in every mode. */
#ifndef SHIM_OMPI_SEND_H
#define SHIM_OMPI_SEND_H

#include "request.h"

int weft_send(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
	      mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator);
int weft_send_start(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
		    mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator,
		    ompi_request_t **handle);
int weft_send_persistent(const void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
			 mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator,
			 ompi_request_t **handle);
/* Starts a transfer. An error is in the request's status too. */
int weft_send_begin(struct weft_request *request);

#endif
