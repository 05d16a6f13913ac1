/*
 * How MPI's envelope travels. libfabric's tag has the communicator above MPI's tag, and the remote
 * CQ data has a ticket above the sender's rank. A receive names its source by address.
 */
#ifndef SHIM_OMPI_ENVELOPE_H
#define SHIM_OMPI_ENVELOPE_H

#include <ompi_config.h>

#include <ompi/communicator/communicator.h>
#include <weft/compiler.h>

#define WEFT_MOST_COMMUNICATORS INT32_MAX

/* MPI_ANY_TAG does not match the negative tags, which are Open MPI's own. */
#define WEFT_ANY_TAG_BITS ((uint64_t)INT32_MAX)

weft_inline uint64_t weft_tag_of(const ompi_communicator_t *communicator, int tag)
{
	return (uint64_t)communicator->c_contextid << 32 | (uint32_t)tag;
}

/* A ticket other than 0 asks the receiver for a receipt. */
weft_inline uint64_t weft_data_of(const ompi_communicator_t *communicator, uint32_t ticket)
{
	return (uint64_t)ticket << 32 | (uint32_t)communicator->c_my_rank;
}

weft_inline uint32_t weft_ticket_in(uint64_t data)
{
	return data >> 32;
}

/* A receipt is an empty message with this tag, which no communicator has. */
weft_inline uint64_t weft_receipt_tag(uint32_t ticket)
{
	return 1ULL << 63 | ticket;
}

#endif
