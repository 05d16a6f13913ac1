/* Uses MPI and GASNet together. With an argument, MPI starts first. */
#include <mpi.h>

#include <gasnetex.h>
#include <stdio.h>

/* Open MPI never frees what it allocates at start-up. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}

int main(int argc, char **argv)
{
	int mpi_first = argc > 1, rank, by_mpi, by_gasnet;
	gex_Segment_t segment;
	gex_Client_t client;
	gex_EP_t endpoint;
	gex_TM_t team;

	if (mpi_first)
		MPI_Init(&argc, &argv);
	if (gex_Client_Init(&client, &endpoint, &team, "TEST", &argc, &argv, 0) ||
	    gex_Segment_Attach(&segment, team, GASNET_PAGESIZE))
		return 1;
	if (!mpi_first)
		MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	gex_Event_Wait(gex_Coll_ReduceToAllNB(team, &by_gasnet, &rank, GEX_DT_I32, sizeof(rank), 1,
					      GEX_OP_ADD, NULL, NULL, 0));
	MPI_Allreduce(&rank, &by_mpi, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (rank == 0)
		printf("sums %d and %d\n", by_gasnet, by_mpi);
	MPI_Finalize();
	return rank != (int)gex_TM_QueryRank(team);
}
