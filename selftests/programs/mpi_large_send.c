// SPDX-License-Identifier: GPL-2.0
/* One message that is large enough for the single-copy path between two ranks of a node. */
#include <mpi.h>

static char message[1 << 20];

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0)
		MPI_Send(message, sizeof(message), MPI_CHAR, 1, 0, MPI_COMM_WORLD);
	else if (rank == 1)
		MPI_Recv(message, sizeof(message), MPI_CHAR, 0, 0, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	return MPI_Finalize();
}
