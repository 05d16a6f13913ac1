/*
 * Lends buffers and takes them back. A borrower returns one by storing its serial number in a table
 * that the lender never writes, and reads only on running out, so no cache line changes hands for
 * it.
 */
#include "core/loan.h"

#define PREPARED_BYTES 1024
#define REUSED_SIZE 16384 /* from here on, a buffer that is still cached is worth a look */
#define SHELF_SLOTS 32
#define RESERVE UINT32_C(0xf0000000) /* slots of the last shelf */
#define SHELVES (sizeof(slot_sizes) / sizeof(slot_sizes[0]))

/* A payload tries the shelves in turn, so the small sizes, which come in floods, have several. */
static const uint32_t slot_sizes[] = {
	512, 512, 512, 512, 512, 512, 2048, 2048, 4608, 8704, 16896, 33280, GEXI_MAX_MEDIUM
};

static struct shelf {
	size_t offset;
	uint32_t free; /* a bit for each slot */
	uint16_t serials[SHELF_SLOTS];
	gex_Rank_t borrowers[SHELF_SLOTS]; /* GEX_RANK_INVALID until the loan is sent */
} shelves[SHELVES];

static size_t returns_offset;

size_t gexi_loans_place(size_t offset)
{
	returns_offset = (offset + 63) & ~(size_t)63;
	offset = returns_offset + SHELVES * SHELF_SLOTS * sizeof(uint16_t);
	for (size_t i = 0; i < SHELVES; i++) {
		shelves[i].offset = offset;
		offset += (size_t)SHELF_SLOTS * slot_sizes[i];
	}
	return offset;
}

static _Atomic uint16_t *returns(gex_Rank_t lender)
{
	return (_Atomic uint16_t *)(gexi_auxiliary_pointer(lender) + returns_offset);
}

static void restock(size_t index)
{
	_Atomic uint16_t *returned = returns(gasneti_mynode) + index * SHELF_SLOTS;
	struct shelf *shelf = &shelves[index];
	uint32_t free = 0;

	for (unsigned int slot = 0; slot < SHELF_SLOTS; slot++)
		free |= (uint32_t)(atomic_load_explicit(&returned[slot], memory_order_relaxed) ==
				   shelf->serials[slot])
			<< slot;
	for (unsigned int slot = 0; gexi_unlikely(gexi_job.deaths) && slot < SHELF_SLOTS; slot++)
		free |= (uint32_t)gexi_is_dead(shelf->borrowers[slot]) << slot;
	/* Pairs with the release in gexi_loan_return. */
	atomic_thread_fence(memory_order_acquire);
	shelf->free = free;
}

bool gexi_loan_take(struct gexi_loan *loan, size_t size, bool may_use_reserve)
{
	for (size_t index = 0; index < SHELVES; index++) {
		struct shelf *shelf = &shelves[index];
		uint32_t allowed = index < SHELVES - 1 || may_use_reserve ? UINT32_MAX : ~RESERVE;
		unsigned int slot;

		if (slot_sizes[index] < size)
			continue;
		if (!(shelf->free & allowed) || size >= REUSED_SIZE)
			restock(index);
		if (!(shelf->free & allowed))
			continue;
		slot = __builtin_ctz(shelf->free);
		shelf->free &= shelf->free - 1;
		shelf->borrowers[slot] = GEX_RANK_INVALID;
		*loan = (struct gexi_loan){ size, index * SHELF_SLOTS + slot,
					    ++shelf->serials[slot] };
		return true;
	}
	return false;
}

void gexi_loan_note_sent(struct gexi_loan loan, gex_Rank_t borrower)
{
	shelves[loan.slot / SHELF_SLOTS].borrowers[loan.slot % SHELF_SLOTS] = borrower;
}

void *gexi_loan_address(gex_Rank_t lender, struct gexi_loan loan)
{
	size_t index = loan.slot / SHELF_SLOTS;

	return gexi_auxiliary_pointer(lender) + shelves[index].offset +
	       (size_t)(loan.slot % SHELF_SLOTS) * slot_sizes[index];
}

void gexi_loan_prepare_next(struct gexi_loan loan)
{
	const char *next;

	loan.slot += (loan.slot + 1) % SHELF_SLOTS ? 1 : 1 - SHELF_SLOTS;
	next = gexi_loan_address(gasneti_mynode, loan);
	for (size_t offset = 0; offset < MIN(loan.size, PREPARED_BYTES); offset += 64)
		gexi_prefetch_to_write(next + offset);
}

void gexi_loan_return(gex_Rank_t lender, struct gexi_loan loan)
{
	atomic_store_explicit(&returns(lender)[loan.slot], loan.serial, memory_order_release);
}
