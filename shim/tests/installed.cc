// A C++ client of GASNet-1 and GASNet-EX, built against the installed headers and libraries.
#include <gasnet.h>
#include <gasnet_mk.h>
#include <gasnet_ratomic.h>
#include <gasnet_vis.h>

#include <cstdio>

// Values that the specification leaves open, but that Realm's wrapper depends on.
static_assert(GASNET_ERR_NOT_READY == 10004 && GEX_DT_U64 == 8 && GEX_OP_ADD == 8, "codes");
static_assert(GEX_FLAG_IMMEDIATE == 1 && GEX_EP_CAPABILITY_RMA == 1, "first flags");
static_assert(GEX_FLAG_AM_PREPARE_LEAST_CLIENT == 1 << 11, "a flag of the limit queries");
static_assert(GEX_FLAG_AM_PREPARE_LEAST_ALLOC == 1 << 12, "the other");
static_assert(sizeof(gex_EP_Index_t) == 2 && sizeof(gex_Rank_t) == 4, "sizes");

static int total;

static void add(gasnet_token_t, gasnet_handlerarg_t amount)
{
	total += amount;
}

int main(int argc, char **argv)
{
	gasnet_handlerentry_t handler = { 0, reinterpret_cast<void (*)()>(add) };

	if (gasnet_init(&argc, &argv) || gasnet_attach(&handler, 1, 0, 0))
		return 1;
	gasnet_AMRequestShort1(0, handler.index, 21);
	gasnet_barrier(0, GASNET_BARRIERFLAG_ANONYMOUS);
	if (gasnet_mynode() == 0)
		std::printf("total %d on %s\n", total, GASNET_CONFIG_STRING);
	gasnet_exit(0);
}
