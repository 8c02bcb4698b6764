// SPDX-License-Identifier: GPL-2.0
/*
 * snapshot [root_closes]: four ranks write a field with parallel HDF5 for ever, or only rank 0 closes
 * the file. Each rank makes a file "ready.RANK".
 */
#include <hdf5.h>
#include <stdbool.h>
#include <stdio.h>

#define CELLS (1 << 18)

static void write_snapshot(int rank, bool closes)
{
	static double field[CELLS];
	const hsize_t all = 4 * CELLS, own = CELLS, first = rank * own;
	hid_t access = H5Pcreate(H5P_FILE_ACCESS), transfer = H5Pcreate(H5P_DATASET_XFER);
	hid_t whole = H5Screate_simple(1, &all, NULL), part = H5Screate_simple(1, &own, NULL), file, data;

	H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
	H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
	file = H5Fcreate("field.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
	data = H5Dcreate(file, "field", H5T_NATIVE_DOUBLE, whole, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
	H5Sselect_hyperslab(whole, H5S_SELECT_SET, &first, NULL, &own, NULL);
	H5Dwrite(data, H5T_NATIVE_DOUBLE, part, whole, transfer, field);
	H5Dclose(data);
	if (closes)
		H5Fclose(file);
	MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
	char name[32];
	FILE *ready;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	write_snapshot(rank, true);
	snprintf(name, sizeof(name), "ready.%d", rank);
	ready = fopen(name, "w");
	if (!ready || fputs("yes\n", ready) < 0 || fclose(ready))
		return 2;
	for (;;)
		write_snapshot(rank, argc == 1 || !rank);
}
