/* The pml's receives and probes. */
#ifndef SHIM_OMPI_RECEIVE_H
#define SHIM_OMPI_RECEIVE_H

#include "request.h"

#include <ompi/message/message.h>

int weft_receive(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
		 ompi_communicator_t *communicator, ompi_status_public_t *status);
int weft_receive_start(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
		       ompi_communicator_t *communicator, ompi_request_t **handle);
int weft_receive_persistent(void *buffer, size_t count, ompi_datatype_t *type, int rank, int tag,
			    ompi_communicator_t *communicator, ompi_request_t **handle);
/* Starts a transfer. An error goes in the request's status. */
void weft_receive_begin(struct weft_request *request);

int weft_probe(int rank, int tag, ompi_communicator_t *communicator, ompi_status_public_t *status);
int weft_probe_once(int rank, int tag, ompi_communicator_t *communicator, int *found,
		    ompi_status_public_t *status);
int weft_claim(int rank, int tag, ompi_communicator_t *communicator, ompi_message_t **message,
	       ompi_status_public_t *status);
int weft_claim_once(int rank, int tag, ompi_communicator_t *communicator, int *found,
		    ompi_message_t **message, ompi_status_public_t *status);
int weft_receive_claimed(void *buffer, size_t count, ompi_datatype_t *type,
			 ompi_message_t **message, ompi_status_public_t *status);
int weft_receive_claimed_start(void *buffer, size_t count, ompi_datatype_t *type,
			       ompi_message_t **message, ompi_request_t **handle);

#endif
