// SPDX-License-Identifier: GPL-2.0
#include "model/call.h"

#include <ctype.h>
#include <string.h>

#include "model/python.h"

/* What these call in turn needs no entry. Providers have one, since inline functions call them. */
static const char *const transports[] = {
	"libmpi*", "libopen-*", "libmca_*", "mca_*", "libpmix*", "libuc[cmpst][._]*", "lib[nr]ccl*",
	"libfabric*", "lib*-fi.so*", "libpsm*", "libcxi*", "libibverbs*", "librdmacm*",
	"lib*-rdmav[0-9]*", "libmlx*", "libefa*", "liburing*", "libxdp*", "libbpf*", "libgloo*", NULL
};

static const struct call_function {
	const char *pattern;
	const char *name;		/* if NULL, the function's own name spells an MPI call */
	bool only_in_transport;		/* a program may well have an mpi_setup of its own */
	const char *python_file;	/* the library's Python code, whose function is a better name */
} functions[] = {
	{ .pattern = "MPI_*" },
	{ .pattern = "PMPI_*" },
	{ "mpi_*", .only_in_transport = true },
	{ "pmpi_*", .only_in_transport = true },
	{ "ompi_*_f", .only_in_transport = true },
	/* Open MPI jumps to these, which leaves no frame of the call itself. */
	{ "ompi_mpi_finalize", .name = "MPI_Finalize" },
	{ "ompi_mpi_abort", .name = "MPI_Abort" },
	{ "ompi_mpi_init", .name = "MPI_Init" },
	{ "c10d::*Work::wait*", "torch.distributed", .python_file = "*/distributed_c10d.py" },
	{ "gloo::*Buffer::waitRecv*", .name = "a Gloo receive" },
	{ "gloo::*Buffer::waitSend*", .name = "a Gloo send" },
	{ "nccl[A-Z]*", "an NCCL call", .only_in_transport = true },
	{}
};

bool frame_in_transport(const struct frame *frame)
{
	return frame_in_any(frame, transports);
}

static const struct call_function *function_of(const struct frame *frame)
{
	for (const struct call_function *row = functions; row->pattern; row++)
		if (*frame_symbol(frame) == *row->pattern && matches_any(frame->function, NAMES(row->pattern)))
			return !row->only_in_transport || frame_in_transport(frame) ? row : NULL;
	return NULL;
}

bool frame_is_call(const struct frame *frame)
{
	return function_of(frame);
}

static const char *spell_as_in_c(const char *function)
{
	static const char *const fortran_endings[] = { "_", "_", "_f08ts", "_f08", "_f" };
	char name[64];
	size_t length = 0;

	/* A compiler's copy of a function has a suffix, such as ".cold". */
	for (const char *c = strchr(function, '_') + 1; *c && *c != '.' && length < sizeof(name); c++, length++)
		name[length] = (char)(length ? tolower(*c) : toupper(*c));
	for (size_t i = 0; i < ARRAY_SIZE(fortran_endings); i++) {
		size_t size = strlen(fortran_endings[i]);

		if (length > size && !memcmp(name + length - size, fortran_endings[i], size))
			length -= size;
	}
	return scratch("MPI_%.*s", (int)length, name);
}

const char *call_name(const struct stack *stack, const struct frame *frame)
{
	const struct call_function *row = function_of(frame);
	const struct frame *caller = row->python_file ? stack_find_python_file(stack, row->python_file) : NULL;

	if (caller && caller->function)
		return scratch("%s.%s", row->name, caller->function);
	return row->name ?: spell_as_in_c(frame->function);
}

enum call_kind call_kind_of(const char *name)
{
	const char *const *const patterns[] = {
		[CALL_RECEIVE] = NAMES("MPI_Recv*", "MPI_Probe", "MPI_M[pr]*", "*.recv", "* receive"),
		[CALL_SEND] = NAMES("MPI_Send", "MPI_Send_c", "MPI_[SRB]send*", "*.send", "* send"),
		[CALL_COMPLETION] = NAMES("MPI_Wait*", "MPI_Sendrecv*", "MPI_Buffer_detach*"),
		[CALL_FINALIZE] = NAMES("MPI_Finalize", "MPI_Session_finalize"),
		[CALL_ABORT] = NAMES("MPI_Abort"),
		[CALL_EXTERNAL] = NAMES("MPI_Init*", "MPI_Session_init", "MPI_Comm_spawn*", "MPI_Comm_accept",
					"MPI_Comm_connect", "MPI_Comm_join", "MPI_Lookup_name"),
	};

	for (enum call_kind kind = CALL_RECEIVE; kind < ARRAY_SIZE(patterns); kind++)
		if (matches_any(name, patterns[kind]))
			return kind;
	return CALL_COLLECTIVE;
}

enum call_start call_start_of(const char *name)
{
	if (matches_any(name, NAMES("MPI_Isend*", "MPI_I[sbr]send*", "MPI_Irecv*", "MPI_Imrecv*", "MPI_Send_init*",
				    "MPI_[SBR]send_init*", "MPI_Recv_init*")))
		return START_MESSAGE;
	return matches_any(name, NAMES("MPI_Iall*", "MPI_Ibarrier*", "MPI_Ibcast*", "MPI_Iexscan*", "MPI_Igather*",
				       "MPI_Ineighbor*", "MPI_Ireduce*", "MPI_Isca*", "MPI_Comm_idup*")) ?
	       START_COLLECTIVE : START_NONE;
}

bool starts_are_collective(const struct starts *starts)
{
	array_for_each(start, starts)
		if (call_start_of(*start) != START_COLLECTIVE)
			return false;
	return starts->count;
}

json_t *starts_json(const struct starts *starts)
{
	json_t *list = json_array();

	array_for_each(start, starts)
		json_array_append_new(list, json_text(*start));
	return list;
}

bool stack_is_aborting(const struct stack *stack)
{
	return stack_find_any(stack, NAMES("MPI_Abort", "PMPI_Abort", "ompi_mpi_abort", "MPID_Abort",
					   "MPIR_Handle_fatal_error", "MPIR_Err_return_*", "PMI*_Abort"));
}
