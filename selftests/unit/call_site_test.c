// SPDX-License-Identifier: GPL-2.0
/* Which frame of a stack is the user's, on hardware and libraries that no guest has. */
#include "lib/frames.h"
#include "lib/harness.h"

#define LABEL(...) stack_label(&STACK(__VA_ARGS__))
#define IOCTL IN("libc.so.6", "ioctl")
#define VERBS STRIPPED("libibverbs.so.1")
#define HALO "halo (solver.c:7)"

TEST(what_a_transport_calls_is_passed_over_whatever_its_name)
{
	EXPECT_STREQ(HALO, LABEL(IOCTL, VERBS, STRIPPED("libhns.so.1.0.65"), VERBS, OWN("halo")));
	EXPECT_STREQ(HALO, LABEL(IOCTL, STRIPPED("libnewnic.so.2"), STRIPPED("libnewshim.so"),
				 STRIPPED("libfabric.so.1"), OWN("halo")));
	EXPECT_STREQ(HALO, LABEL(IOCTL, STRIPPED("libhsa-runtime64.so.1"), STRIPPED("librccl.so.1"),
				 OWN("halo")));
}

TEST(providers_that_the_program_calls_directly_are_passed_over)
{
	EXPECT_STREQ(HALO, LABEL(IOCTL, VERBS, STRIPPED("libsiw-rdmav34.so"), OWN("halo")));
	EXPECT_STREQ(HALO, LABEL(IOCTL, STRIPPED("libverbs-1.12-fi.so"), OWN("halo")));
	EXPECT_STREQ(HALO, LABEL(IOCTL, STRIPPED("libcxi.so.1"), OWN("halo")));
}

TEST(a_callback_is_the_users)
{
	EXPECT_STREQ(HALO, LABEL(IOCTL, OWN("halo"), IN("libmpi.so.40", "PMPI_Reduce"),
				 OWN("main")));
	EXPECT_STREQ("add (libsolver.so+0x0)",
		     LABEL(IOCTL, IN("libsolver.so", "add"), IN("libmpi.so.40", "PMPI_Reduce"),
			   IN("libsolver.so", "sum"), OWN("main")));
	EXPECT_STREQ("add (libops.so+0x0)",
		     LABEL(IN("libops.so", "add"), IN("libmpi.so.40", "PMPI_Reduce"), OWN("main")));
}

#define EVENTS STRIPPED("libevent_core-2.1.so.7")
#define STEADY(...) stack_steady_part(&STACK(__VA_ARGS__))

TEST(a_rank_that_polls_keeps_its_place_in_a_library_that_mpi_calls)
{
	struct stack stack = STEADY(EVENTS, EVENTS, IN("libopen-pal.so.40", "opal_progress"),
				    IN("libmpi.so.40", "PMPI_Recv"), OWN("halo"));

	EXPECT_STREQ("MPI_Recv, from " HALO, stack_label(&stack));
	stack = STEADY(STRIPPED("libcuda.so.1"), IN("libmpi.so.12", "PMPI_Wait"),
		       IN("libmpifort.so.12", "mpi_wait_"), OWN("halo"));
	EXPECT_STREQ("MPI_Wait, from " HALO, stack_label(&stack));
	stack = STEADY(EVENTS, STRIPPED("libpmix.so.2"), IN("libc.so.6", "start_thread"));
	EXPECT_NE(NULL, stack_transport_frame(&stack));
}

TEST(a_rank_in_its_own_code_keeps_every_frame)
{
	EXPECT_EQ(2, STEADY(IN("libblas.so.3", "dgemm_"), OWN("halo")).count);
	EXPECT_EQ(3, STEADY(OWN("halo"), IN("libmpi.so.40", "PMPI_Reduce"), OWN("main")).count);
	EXPECT_EQ(3, STEADY(IN("libsolver.so", "add"), IN("libmpi.so.40", "PMPI_Reduce"),
			    IN("libsolver.so", "sum")).count);
}

TEST(a_signal_handler_is_not_called_by_the_transport_that_it_interrupts)
{
	EXPECT_STREQ("on_alarm (libtimer.so+0x0)",
		     LABEL(IOCTL, IN("libtimer.so", "on_alarm"), STRIPPED("libc.so.6"),
			   { .object = "libmpi.so.40", .interrupted = true }, OWN("main")));
}

TEST(the_mpi_call_that_the_program_made_is_named)
{
	EXPECT_STREQ("MPI_Win_create, from " HALO,
		     LABEL(IOCTL, VERBS, IN("libmpi.so.12", "PMPI_Allgather"),
			   IN("libmpi.so.12", "PMPI_Win_create"), OWN("halo"), OWN("main")));
	EXPECT_STREQ("MPI_Send, from " HALO,
		     LABEL(IOCTL, IN("libmpi.so.12", "PMPI_Send"), IN("libprofiler.so", "MPI_Send"),
			   OWN("halo")));
	EXPECT_STREQ("MPI_Send", LABEL(IOCTL, VERBS, IN("libmpi.so.12", "PMPI_Send")));
}

TEST(every_spelling_of_an_mpi_call_reads_as_in_c)
{
	static char *const spellings[] = {
		"MPI_Win_create", "PMPI_Win_create", "MPI_WIN_CREATE", "pmpi_win_create__",
		"mpi_win_create_", "mpi_win_create_f08_", "mpi_win_create_f08ts_",
		"MPI_Win_create_f", "PMPI_Win_create.cold",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		EXPECT_STREQ("MPI_Win_create",
			     stack_mpi_call(&STACK(IOCTL, IN("libmpifort.so.12", spellings[i]))));
	EXPECT_EQ(NULL, stack_mpi_call(&STACK(IOCTL, OWN("mpi_setup_"))));
}

TEST(an_error_handlers_own_mpi_call_is_the_one_named)
{
	EXPECT_STREQ("MPI_Abort",
		     stack_mpi_call(&STACK(IN("libmpi.so.40", "MPI_Abort"), OWN("on_error"),
					   IN("libmpi.so.40", "MPI_Send"), OWN("main"))));
}

TEST_HARNESS_MAIN
