// SPDX-License-Identifier: GPL-2.0
/*
 * Two ranks swap a message that is large enough for single copy, and write to a window.
 * Then each leaves the file "resting.PID", and waits for the file "go".
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define MESSAGE_BYTES	(1 << 20)
#define WINDOW_BYTES	(96 << 20)

static void expect_from(int peer, char byte)
{
	if (byte != 'a' + peer)
		MPI_Abort(MPI_COMM_WORLD, 3);
}

static void swap_messages(int rank, int peer)
{
	static char out[MESSAGE_BYTES], in[MESSAGE_BYTES];

	in[sizeof(in) - 1] = 0;
	memset(out, 'a' + rank, sizeof(out));
	MPI_Sendrecv(out, sizeof(out), MPI_CHAR, peer, 0, in, sizeof(in), MPI_CHAR, peer, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	expect_from(peer, in[sizeof(in) - 1]);
}

static void share_window(int rank, int peer)
{
	static char memory[WINDOW_BYTES];
	const char mark = (char)('a' + rank);
	MPI_Win window;

	MPI_Win_create(memory, sizeof(memory), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	MPI_Win_fence(0, window);
	MPI_Put(&mark, 1, MPI_CHAR, peer, 0, 1, MPI_CHAR, window);
	MPI_Win_fence(0, window);
	expect_from(peer, memory[0]);
	MPI_Win_free(&window);
}

static void rest(void)
{
	char name[32];
	FILE *file;
	int arrived;

	snprintf(name, sizeof(name), "resting.%d", getpid());
	file = fopen(name, "w");
	if (!file || fclose(file))
		MPI_Abort(MPI_COMM_WORLD, 4);
	while (access("go", F_OK)) {
		/* The peer may still wait for what the library here has queued. */
		MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
		usleep(50000);
	}
}

/*
 * With "closed" or "undumpable" there is no window, and rank 0 closes its memory to its peer:
 * before the transport tests it, or after.
 */
int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int rank;

	if (!strcmp(mode, "closed") && !strcmp(getenv("PMIX_RANK") ?: "", "0"))
		prctl(PR_SET_DUMPABLE, 0);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	swap_messages(rank, !rank);
	if (!strcmp(mode, "undumpable")) {
		MPI_Barrier(MPI_COMM_WORLD);
		prctl(PR_SET_DUMPABLE, rank);
		MPI_Barrier(MPI_COMM_WORLD);
		swap_messages(rank, !rank);
	}
	if (!*mode)
		share_window(rank, !rank);
	rest();
	return MPI_Finalize();
}
