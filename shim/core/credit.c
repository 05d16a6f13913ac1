/* The accounts of flow control, and of the requests between named barriers. */
#include "core/credit.h"

struct gexi_credit *gexi_credits;
struct gexi_epochs gexi_epochs;
void (*gexi_repay)(gex_Rank_t jobrank);

void gexi_credits_init(void (*repay)(gex_Rank_t jobrank))
{
	gexi_credits = gexi_allocate(gasneti_nodes, sizeof(*gexi_credits));
	gexi_repay = repay;
}
