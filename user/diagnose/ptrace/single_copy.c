// SPDX-License-Identifier: GPL-2.0
#include "diagnose/ptrace/single_copy.h"

#include "diagnose/aftermath.h"

/* UCX tests a peer with 16 bytes, Intel MPI with 8 and libfabric with 4. */
#define LONGEST_PROBE	16
/* UCX's test reads NULL, or the address of a local variable at most this far above its sp. */
#define OWN_FRAME_BYTES	4096

#define OPEN_MPI_4	"give mpirun '--mca btl_vader_single_copy_mechanism none'"
#define OPEN_MPI_5	"give mpirun '--mca smsc ^cma'"
#define MPICH		"set MPIR_CVAR_CH4_CMA_ENABLE=0"
#define PSM3		"set PSM3_KASSIST_MODE=none"
#define SHM		"set FI_SHM_DISABLE_CMA=1"

enum policy {
	PROBES_FIRST,	/* may test the peer first; a refused transfer is fatal */
	RESENDS,	/* makes no test; resends a refused message through shared buffers */
	MAY_RESEND,	/* resends too, but older releases fail an assertion instead */
};

/* The first matching row applies. @function identifies a provider that is built into a library. */
static const struct library {
	const char *object, *function;
	enum policy policy;
	const char *setting;
} libraries[] = {
	{ "libuct*", NULL, PROBES_FIRST,
	  "set UCX_TLS=^cma (in a list of your own, put mm in place of sm, shm and cma)" },
	{ "mca_btl_vader*", NULL, RESENDS, OPEN_MPI_4 },
	{ "libopen-pal.so.[1-4]*", NULL, RESENDS, OPEN_MPI_4 },
	{ "mca_smsc*", NULL, RESENDS, OPEN_MPI_5 },
	{ "libopen-pal*", NULL, RESENDS, OPEN_MPI_5 },
	{ "libpsm2*", NULL, MAY_RESEND, "set PSM2_KASSIST_MODE=none" },
	{ "libpsm3*", NULL, MAY_RESEND, PSM3 },
	{ "libshm-fi*", NULL, PROBES_FIRST, SHM },
	{ "libfabric*", "psm3_*", MAY_RESEND, PSM3 },
	{ "libfabric*", "smr_*", PROBES_FIRST, SHM },
	{ "libfabric*", "sm2_*", PROBES_FIRST, "set FI_PROVIDER=^sm2" },
	{ "libfabric*", NULL, PROBES_FIRST,
	  SHM " for libfabric's shm provider, or PSM3_KASSIST_MODE=none for psm3" },
	{ "libmpi*", "MPIDI_CMA_*", PROBES_FIRST, MPICH },
	{ "libmpi*", NULL, PROBES_FIRST,
	  MPICH " for MPICH and MVAPICH 4, I_MPI_SHM_CMA=0 for Intel MPI, MV2_SMP_USE_CMA=0 for "
	  "MVAPICH2, or MPICH_SMP_SINGLE_COPY_MODE=NONE for Cray MPICH" },
};

static bool has_function(const struct stack *stack, const char *pattern)
{
	array_for_each(frame, stack)
		if (matches(frame_symbol(frame), pattern))
			return true;
	return false;
}

/* Returns the row of the library that made the system call, not of the libraries above it. */
static const struct library *library_of(const struct stack *stack)
{
	const struct frame *caller = stack_transport_frame(stack);

	for (const struct library *row = libraries;
	     caller && row < libraries + ARRAY_SIZE(libraries); row++)
		if (matches(base_name(caller->object), row->object) &&
		    (!row->function || has_function(stack, row->function)))
			return row;
	return NULL;
}

static bool ended_well(const struct event *event)
{
	return event->ending_time && !event->ending;
}

/* Returns whether the address is NULL or on the caller's own stack, and so is no peer's buffer. */
static bool names_no_buffer(const struct event *event)
{
	return !event->address.value || event->address.value - event->site->sp < OWN_FRAME_BYTES;
}

static bool is_probe(const struct event *event, const struct stack *stack, bool gave_up)
{
	if (!event->length || event->length > LONGEST_PROBE)
		return false;
	/* A real one-sided access can be as short as a test, but its failure would end the job. */
	return !event->address.known || names_no_buffer(event) || !gave_up ||
	       has_function(stack, "*MPI_Init*");
}

/* A one-sided access has no matching receive, so the library cannot resend the data. */
static bool is_one_sided(const struct stack *stack)
{
	static const char *const calls[] = {
		"MPI_Win_*", "MPI_*[Pp]ut", "MPI_*[Gg]et", "MPI_*ccumulate", "MPI_*_and_*", NULL
	};

	return matches_any(stack_mpi_call(stack), calls);
}

enum recovery single_copy_recovery(const struct inquiry *inquiry)
{
	const struct event *event = inquiry->event;
	const struct stack *stack = site_stack(event->site);
	const struct library *library = library_of(stack);
	enum policy policy = library ? library->policy : PROBES_FIRST;
	bool gave_up;

	if (!stack_transport_frame(stack))
		return RECOVERY_NONE;
	gave_up = aftermath_gave_up(inquiry);
	/* A library that needs a peer's segment exits at once if the open fails. */
	if (event->call == VMPIN_CALL_FD_OPEN)
		return !gave_up || has_function(stack, "*reachable*") ? RECOVERY_PROBE :
									RECOVERY_NONE;
	if (!is_transfer(event))
		return RECOVERY_NONE;
	if (policy == PROBES_FIRST && is_probe(event, stack, gave_up))
		return RECOVERY_PROBE;
	/* A transfer from a bad address is a bug, whether or not the job notices. */
	if (event->kind != VMPIN_EVENT_KIND_DENIED)
		return RECOVERY_NONE;
	if (ended_well(event) || (policy == RESENDS && !is_one_sided(stack)) ||
	    (policy == MAY_RESEND && !gave_up))
		return RECOVERY_FALLBACK;
	return RECOVERY_NONE;
}

const char *single_copy_switch(const struct event *event)
{
	const struct stack *stack = site_stack(event->site);
	const struct library *library = library_of(stack);

	if (event->call == VMPIN_CALL_FD_OPEN)
		return stack_find_object(stack, "libuct") ? "set UCX_POSIX_USE_PROC_LINK=n" : NULL;
	return library && is_transfer(event) ? library->setting : NULL;
}
