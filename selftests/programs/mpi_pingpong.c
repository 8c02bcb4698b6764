// SPDX-License-Identifier: GPL-2.0
/* mpi_pingpong NAME: prints the nanoseconds that a round trip of 8 bytes and of 64 KiB takes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define TRIPS	1001

static int compare(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

static double round_trip(int rank, int length)
{
	static char message[65536];
	double began = MPI_Wtime();

	for (int leg = 0; leg < 2; leg++) {
		if (leg == rank)
			MPI_Send(message, length, MPI_CHAR, !rank, 0, MPI_COMM_WORLD);
		else
			MPI_Recv(message, length, MPI_CHAR, !rank, 0, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
	}
	return (MPI_Wtime() - began) * 1e9;
}

/* The ranks share one CPU, so a trip that the scheduler delays takes many times as long. */
static double median_round_trip(int rank, int length)
{
	double took[TRIPS];

	for (int trip = 0; trip < TRIPS; trip++)
		took[trip] = round_trip(rank, length);
	qsort(took, TRIPS, sizeof(*took), compare);
	return took[TRIPS / 2];
}

int main(int argc, char **argv)
{
	double small, large;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	small = median_round_trip(rank, 8);
	large = median_round_trip(rank, 65536);
	if (!rank && argc == 2)
		printf("%s_8 %.0f\n%s_64k %.0f\n", argv[1], small, argv[1], large);
	return MPI_Finalize();
}
