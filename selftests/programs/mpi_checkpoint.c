// SPDX-License-Identifier: GPL-2.0
/*
 * Rank 1 sends a field to rank 0 and, while it is on its way, forks a child to save a checkpoint.
 * The program is correct and calls no verbs. But UCX registers the field for the send, which hides
 * its pages from fork, and the writer dies. With UCX_IB_FORK_INIT=n it works.
 */
#include <err.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CELLS (128 * 1024)
#define STEPS 3
#define SENDER 1
#define RECEIVER 0

static void compute_field(double *field, int step)
{
	for (int cell = 0; cell < CELLS; cell++)
		field[cell] = step + cell;
}

static void send_field(const double *field, MPI_Request *request)
{
	MPI_Isend(field, CELLS, MPI_DOUBLE, RECEIVER, 0, MPI_COMM_WORLD, request);
}

static bool write_checkpoint(const double *field)
{
	FILE *file = tmpfile();

	if (!file)
		return false;
	for (int cell = 0; cell < CELLS; cell += 1024)
		fprintf(file, "%d %g\n", cell, field[cell]);
	return fclose(file) == 0;
}

/* A child has a snapshot of the field for free, and the rank need not wait for the disk. */
static pid_t start_checkpoint(const double *field)
{
	pid_t writer = fork();

	if (writer < 0)
		err(EXIT_FAILURE, "fork");
	if (writer == 0)
		_exit(write_checkpoint(field) ? EXIT_SUCCESS : EXIT_FAILURE);
	return writer;
}

static bool finish_checkpoint(pid_t writer)
{
	int status;

	if (waitpid(writer, &status, 0) < 0)
		err(EXIT_FAILURE, "waitpid");
	if (WIFSIGNALED(status))
		warnx("checkpoint writer %d: %s", writer, strsignal(WTERMSIG(status)));
	else
		puts(status ? "checkpoint failed" : "checkpoint written");
	return status == 0;
}

static bool run_sender(double *field)
{
	pid_t writer = 0;

	for (int step = 1; step <= STEPS; step++) {
		MPI_Request request;

		compute_field(field, step);
		send_field(field, &request);
		if (step == STEPS)
			writer = start_checkpoint(field);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	return finish_checkpoint(writer);
}

static void run_receiver(double *field)
{
	for (int step = 1; step <= STEPS; step++)
		MPI_Recv(field, CELLS, MPI_DOUBLE, SENDER, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	bool saved = true;
	int rank, ranks;
	double *field;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	if (ranks < 2)
		errx(EXIT_FAILURE, "needs two ranks: use mpirun -np 2");
	field = calloc((size_t)CELLS, sizeof(*field));
	if (!field)
		err(EXIT_FAILURE, "calloc");

	if (rank == SENDER)
		saved = run_sender(field);
	else if (rank == RECEIVER)
		run_receiver(field);

	free(field);
	MPI_Finalize();
	return saved ? EXIT_SUCCESS : EXIT_FAILURE;
}
