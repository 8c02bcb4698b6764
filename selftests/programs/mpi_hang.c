// SPDX-License-Identifier: GPL-2.0
/*
 * mpi_hang SHAPE [fixed]: four ranks that hang or abort in that way, or look as if they did. With
 * "fixed" they follow vmpin's advice, and end well. Each rank makes a file "ready.RANK" with its pid.
 */
#include <errno.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORLD		MPI_COMM_WORLD
#define PAST_EAGER	(1 << 18)
#define HUGE_COUNT	(1 << 24)

static int rank, size, in[PAST_EAGER], out[PAST_EAGER];
static bool fixed;

static void swap(int count, MPI_Comm ranks, int peer)
{
	MPI_Sendrecv(out, count, MPI_INT, peer, 5, in, count, MPI_INT, peer, 5, ranks, MPI_STATUS_IGNORE);
}

static void sum_up(void)
{
	MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
}

/* In this communicator no rank has the number that it has in the job. */
static void receive_first(void)
{
	MPI_Comm reversed;
	int peer = (size - 1 - rank) ^ 1;

	MPI_Comm_split(WORLD, 0, -rank, &reversed);
	if (fixed)
		return swap(1, reversed, peer);
	MPI_Recv(in, 1, MPI_INT, peer, 5, reversed, MPI_STATUS_IGNORE);
	MPI_Send(out, 1, MPI_INT, peer, 5, reversed);
}

static void send_first(void)
{
	if (fixed)
		return swap(PAST_EAGER, WORLD, rank ^ 1);
	MPI_Send(out, PAST_EAGER, MPI_INT, rank ^ 1, 6, WORLD);
	MPI_Recv(in, PAST_EAGER, MPI_INT, rank ^ 1, 6, WORLD, MPI_STATUS_IGNORE);
}

static void collectives_differ(void)
{
	if (rank < 2 || fixed)
		sum_up();
	else
		MPI_Barrier(WORLD);
}

static void finalized(void)
{
	if (rank != 3 || fixed)
		sum_up();
}

/* Rank 2 also has a receive open that it does not wait for. */
static void unmatched(void)
{
	MPI_Request requests[2], unrelated;

	MPI_Irecv(in + 1, 1, MPI_INT, 0, 99, WORLD, &unrelated);
	MPI_Irecv(in, 1, MPI_INT, (rank + size - 1) % size, 71, WORLD, &requests[0]);
	MPI_Isend(out, 1, MPI_INT, (rank + 1) % size, rank == 1 && !fixed ? 17 : 71, WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	sum_up();
	MPI_Cancel(&unrelated);
	MPI_Wait(&unrelated, MPI_STATUS_IGNORE);
}

/* Every rank also has a receive open, which is not what it waits for. */
static void nonblocking(void)
{
	MPI_Request request, unrelated;

	MPI_Irecv(in + 1, 1, MPI_INT, 0, 99, WORLD, &unrelated);
	MPI_Test(&unrelated, in + 2, MPI_STATUS_IGNORE);
	if (rank < 2 || fixed) {
		MPI_Ibarrier(WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		sum_up();
	} else {
		MPI_Ibcast(out, PAST_EAGER, MPI_INT, 0, WORLD, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Barrier(WORLD);
	}
	MPI_Cancel(&unrelated);
}

static void roots_differ(void)
{
	MPI_Bcast(out, 1, MPI_INT, fixed ? 0 : (rank + 1) % size, WORLD);
}

static void probe(void)
{
	if (rank == 1)
		MPI_Probe(3, 8, WORLD, MPI_STATUS_IGNORE);
	sum_up();
}

static void compute(void)
{
	for (volatile int going = 1; going;)
		;
}

/* Ranks 0 and 1 wait for each other, while the others are at work. */
static void pair(void)
{
	if (rank < 2)
		MPI_Recv(in, 1, MPI_INT, rank ^ 1, 9, WORLD, MPI_STATUS_IGNORE);
	compute();
}

/* Such a thread is nearly always runnable, since it gives way to the ranks that spin. */
static void *tick(void *unused)
{
	if (nice(19) < 0)
		abort();
	for (;;)
		poll(NULL, 0, 1);
}

static void timer_thread(void)
{
	if (pthread_create(&(pthread_t){ 0 }, NULL, tick, NULL))
		abort();
	receive_first();
}

static void *receive_in_thread(void *unused)
{
	receive_first();
	return NULL;
}

static void timer_first(void)
{
	if (pthread_create(&(pthread_t){ 0 }, NULL, receive_in_thread, NULL))
		abort();
	tick(NULL);
}

static void timer_child(void)
{
	if (!fork()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		tick(NULL);
	}
	receive_first();
}

static void *compute_in_thread(void *unused)
{
	compute();
	return NULL;
}

/* A thread that is at work may yet send what the rank waits for. */
static void thread_computes(void)
{
	if (pthread_create(&(pthread_t){ 0 }, NULL, compute_in_thread, NULL))
		abort();
	receive_first();
}

/* The job is seen to be healthy before it hangs. */
static void hangs_later(void)
{
	double end = MPI_Wtime() + 15;

	for (int goes_on = 1; goes_on;) {
		goes_on = MPI_Wtime() < end;
		MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_LAND, WORLD);
	}
	receive_first();
}

static void stopped(void)
{
	if (rank == 2)
		raise(SIGSTOP);
	sum_up();
}

static void paused(void)
{
	if (rank == 2)
		pause();
	sum_up();
}

static void child(void)
{
	if (rank == 2 && system("knot full_pipe"))
		exit(1);
	sum_up();
}

static void tight_loop(void)
{
	for (;;)
		sum_up();
}

static void root_computes(void)
{
	if (!rank)
		compute();
	sum_up();
}

static void root_sleeps(void)
{
	if (!rank)
		sleep(3600);
	sum_up();
}

static void root_awaits_child(void)
{
	if (!rank && system("exec setpriv --pdeathsig KILL md5sum /dev/zero"))
		exit(1);
	sum_up();
}

static void polls(void)
{
	for (int found = 0; !rank && !found;)
		MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
	sum_up();
}

static void add_slowly(void *from, void *to, int *count, MPI_Datatype *type)
{
	compute();
}

static void long_collective(void)
{
	MPI_Op slow;

	MPI_Op_create(add_slowly, 1, &slow);
	MPI_Allreduce(out, in, 1, MPI_INT, slow, WORLD);
}

static void big_collectives(void)
{
	int *field = calloc(HUGE_COUNT, sizeof(*field));

	for (;;)
		MPI_Allreduce(MPI_IN_PLACE, field, HUGE_COUNT, MPI_INT, MPI_SUM, WORLD);
}

/*
 * MPICH 4.0 over UCX hangs in MPI_Finalize if one rank enters it while another is still in an earlier
 * call. So the ranks meet outside MPI first.
 */
static void leave_together(void)
{
	char name[32];

	snprintf(name, sizeof(name), "left.%d", rank);
	if (mkdir(name, 0700) && errno != EEXIST)
		abort();
	for (int other = 0; other < size; other++) {
		snprintf(name, sizeof(name), "left.%d", other);
		while (access(name, F_OK))
			usleep(10000);
	}
}

static void truncates(void)
{
	if (rank == 0)
		MPI_Send(out, 64, MPI_INT, 1, 0, WORLD);
	if (rank == 1)
		MPI_Recv(in, fixed ? 64 : 4, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
	sum_up();
	if (fixed)
		leave_together();
}

static void aborts(void)
{
	if (rank == 1)
		MPI_Abort(WORLD, 7);
	sum_up();
}

static void exits_badly(void)
{
	if (rank == 1)
		exit(3);
	sum_up();
}

static void skips_finalize(void)
{
	if (rank == 1 && !fixed)
		exit(0);
	sum_up();
}

#define SHAPE(name) { #name, name }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		SHAPE(receive_first), SHAPE(send_first), SHAPE(collectives_differ), SHAPE(finalized),
		SHAPE(unmatched), SHAPE(probe), SHAPE(pair), SHAPE(stopped), SHAPE(paused), SHAPE(tight_loop),
		SHAPE(root_computes), SHAPE(root_sleeps), SHAPE(polls), SHAPE(long_collective),
		SHAPE(big_collectives), SHAPE(truncates), SHAPE(aborts), SHAPE(exits_badly),
		SHAPE(skips_finalize), SHAPE(child), SHAPE(nonblocking), SHAPE(roots_differ),
		SHAPE(timer_thread), SHAPE(timer_first), SHAPE(timer_child), SHAPE(thread_computes),
		SHAPE(hangs_later), SHAPE(root_awaits_child),
	};
	char name[32];
	FILE *ready;

	MPI_Init_thread(&argc, &argv, strcmp(argv[1], "timer_first") ? MPI_THREAD_SINGLE : MPI_THREAD_SERIALIZED,
			&(int){ 0 });
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	fixed = argc > 2;
	MPI_Barrier(WORLD);
	snprintf(name, sizeof(name), "ready.%d", rank);
	ready = fopen(name, "w");
	if (!ready || fprintf(ready, "%d\n", getpid()) < 0 || fclose(ready))
		return 2;
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		if (!strcmp(argv[1], shapes[i].name))
			shapes[i].run();
	return MPI_Finalize();
}
