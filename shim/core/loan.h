/*
 * Buffers in the auxiliary segment that a rank lends to its neighbours. A Medium's payload is
 * written to one once, and the handler reads it there: only the header is sent.
 */
#ifndef SHIM_LOAN_H
#define SHIM_LOAN_H

#include "base/base.h"

/* As it travels in a message. */
struct gexi_loan {
	uint32_t size;
	uint16_t slot;
	uint16_t serial; /* how often the slot has been lent */
};

/* Places the buffers `offset` bytes into the auxiliary segment, and returns where they end. */
size_t gexi_loans_place(size_t offset);

/*
 * Needs the lock. Returns false if every buffer of that size is out. The reserve is for messages
 * outside flow control, whose loans come back even from a rank that cannot run handlers.
 */
bool gexi_loan_take(struct gexi_loan *loan, size_t size, bool may_use_reserve);

/* Needs the lock. From now on the borrower's death gives the loan back. */
void gexi_loan_note_sent(struct gexi_loan loan, gex_Rank_t borrower);

void *gexi_loan_address(gex_Rank_t lender, struct gexi_loan loan);

/* Called once `loan` is sent: takes the start of the likely next one back from other caches. */
void gexi_loan_prepare_next(struct gexi_loan loan);

void gexi_loan_return(gex_Rank_t lender, struct gexi_loan loan);

#endif
