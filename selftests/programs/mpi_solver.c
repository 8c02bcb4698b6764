// SPDX-License-Identifier: GPL-2.0
/* mpi_solver [TAG]: a ring of ranks, of which rank 1 sends its boundary with the tag 17 and not 71. */
#include <mpi.h>
#include <stdlib.h>

#define HALO_TAG 71

static void pass_boundary(int left, int right, int tag)
{
	static double edge, halo;
	MPI_Request sent;

	MPI_Isend(&edge, 1, MPI_DOUBLE, right, tag, MPI_COMM_WORLD, &sent);
	MPI_Recv(&halo, 1, MPI_DOUBLE, left, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&sent, MPI_STATUS_IGNORE);
}

static void sum_residual(void)
{
	static double residual;

	MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	int rank, size, slip = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 17;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	pass_boundary((rank + size - 1) % size, (rank + 1) % size, rank == 1 ? slip : HALO_TAG);
	sum_residual();
	return MPI_Finalize();
}
