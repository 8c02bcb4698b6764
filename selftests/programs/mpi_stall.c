// SPDX-License-Identifier: GPL-2.0
/*
 * mpi_stall HOW: while the others wait in MPI_Allreduce, rank 2 waits for a message that is not sent
 * ("receive"), gets it ("fixed"), computes ("slow"), or waits for "stall mutex" ("child").
 * Each rank makes a file "ready.RANK" as it comes there.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void fetch_halo(void)
{
	int halo;

	MPI_Recv(&halo, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void compute(void)
{
	for (volatile int going = 1; going;)
		;
}

static void sum_field(int value)
{
	MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	char name[32];
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(name, sizeof(name), "ready.%d", rank);
	close(creat(name, 0644));
	if (rank == 0 && !strcmp(argv[1], "fixed"))
		MPI_Send(&rank, 1, MPI_INT, 2, 0, MPI_COMM_WORLD);
	if (rank == 2 && !strcmp(argv[1], "slow"))
		compute();
	else if (rank == 2 && !strcmp(argv[1], "child"))
		rank = system("stall mutex");
	else if (rank == 2)
		fetch_halo();
	sum_field(rank);
	return MPI_Finalize();
}
