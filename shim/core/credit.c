/* The accounts of flow control. */
#include "core/credit.h"

struct gexi_credit *gexi_credits;
atomic_bool gexi_any_unfenced;
void (*gexi_repay)(gex_Rank_t jobrank);

void gexi_credits_init(void (*repay)(gex_Rank_t jobrank))
{
	gexi_credits = gexi_allocate(gasneti_nodes, sizeof(*gexi_credits));
	gexi_repay = repay;
}
