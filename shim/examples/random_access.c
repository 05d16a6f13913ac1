/*
 * Random updates to a table that is spread over the ranks: first added by remote atomics, then
 * taken away again by Active Messages.
 */
#include "example.h"

#include <gasnet_ratomic.h>

#define TABLE_WORDS 65536 /* at each rank */
#define SUBTRACT GEX_AM_INDEX_BASE

struct update {
	int owner;
	uint32_t index, amount;
};

static uint64_t *table;
static int64_t handled;

/* Rank `source`'s update number `i`, by the SplitMix64 generator. */
static struct update update_of(int source, int i)
{
	uint64_t bits = (((uint64_t)source << 32 | i) + 1) * UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	bits ^= bits >> 31;
	return (struct update){ (bits >> 32) * ranks >> 32, bits % TABLE_WORDS,
				bits >> 16 & 0xffff };
}

static void on_subtract(gex_Token_t token, gex_AM_Arg_t index, gex_AM_Arg_t amount)
{
	(void)token;
	table[index] -= amount;
	handled++;
}

int main(int argc, char **argv)
{
	gex_AM_Entry_t handler = { SUBTRACT,
				   (gex_AM_Fn_t)on_subtract,
				   GEX_FLAG_AM_SHORT | GEX_FLAG_AM_REQUEST,
				   2,
				   NULL,
				   NULL };
	static uint64_t expected[TABLE_WORDS];
	int64_t incoming = 0;
	gex_AD_t atomics;

	start(&argc, &argv);

	int updates = argument(argc, argv, 1, 1000000);

	require(updates >= 0, "random_access [UPDATES], the number that each rank makes");
	gex_EP_RegisterHandlers(endpoint, &handler, 1);

	void **segments = attach(sizeof(expected));

	table = segments[rank];
	for (int source = 0; source < ranks; source++) {
		for (int i = 0; i < updates; i++) {
			struct update update = update_of(source, i);

			expected[update.index] += update.owner == rank ? update.amount : 0;
			incoming += update.owner == rank;
		}
	}
	gex_AD_Create(&atomics, team, GEX_DT_U64, GEX_OP_ADD, 0);
	barrier();

	double begin = seconds();

	for (int i = 0; i < updates; i++) {
		struct update update = update_of(rank, i);

		gex_AD_OpNBI_U64(atomics, NULL, update.owner,
				 (uint64_t *)segments[update.owner] + update.index, GEX_OP_ADD,
				 update.amount, 0, 0);
	}
	gex_NBI_Wait(GEX_EC_ALL, 0);
	barrier();

	double by_atomics = seconds() - begin;
	bool correct = !memcmp(table, expected, sizeof(expected));

	barrier();
	begin = seconds();
	for (int i = 0; i < updates; i++) {
		struct update update = update_of(rank, i);

		gex_AM_RequestShort2(team, update.owner, SUBTRACT, 0, update.index, update.amount);
	}
	GASNET_BLOCKUNTIL(handled == incoming);
	barrier();

	double by_messages = seconds() - begin;

	for (int i = 0; i < TABLE_WORDS; i++)
		correct &= !table[i];
	if (rank == 0)
		printf("random_access: %.4f s by atomics, %.4f s by Active Messages\n", by_atomics,
		       by_messages);
	finish("random_access", by_atomics + by_messages, correct);
}
