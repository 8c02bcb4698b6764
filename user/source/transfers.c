// SPDX-License-Identifier: GPL-2.0
#include "source/transfers.h"

#include <errno.h>
#include <stdlib.h>

#include "source/openmpi.h"
#include "source/parse/smaps.h"
#include "source/procfs/shared_memory.h"
#include "source/sysfile.h"
#include "symbols/symbols.h"

#define PATIENCE_NS	(3 * NSEC_PER_SEC)
/* The node's ranks share this much reading of shared memory. */
#define SHARED_BYTES	(128 << 20)

struct errand {
	struct transfers *ranks;
	size_t count;
};

static void read_rank(struct transfers *rank, size_t shared_bytes)
{
	const struct process *process = rank->process;
	struct memory memory = memory_open(threads_main(&process->threads, process->actor.pid)->tid);
	struct smaps listing = {};

	parse_smaps(sysfile_read("/proc/%d/maps", memory.tid), &listing);
	rank->digest = shared_memory_digest(&memory, &listing.maps, shared_bytes);
	if (rank->lists[0])
		rank->digest += openmpi_read_requests(process, &memory, &listing.maps, rank->lists, &rank->message);
	memory_close(&memory);
}

static void read_in_child(const void *context)
{
	const struct errand *errand = context;

	for (struct transfers *rank = errand->ranks; rank < errand->ranks + errand->count; rank++) {
		if (rank->process)
			read_rank(rank, SHARED_BYTES / errand->count);
		if (!child_send(PARENT_SOCKET, rank, sizeof(*rank)))
			break;
	}
}

void transfers_prepare(struct source *source, const struct process *process, struct transfers *rank)
{
	const struct site *site = threads_main(&process->threads, process->actor.pid)->site;

	if (!site || !site->image || !source_may_attach(source, process->actor.pid))
		return;
	rank->process = process;
	symbols_find_request_lists(site->image, rank->lists);
}

void transfers_read(struct transfers *ranks, size_t count)
{
	struct transfers *reply = NULL;
	struct child reader;
	ssize_t size = 0;
	bool any = false;

	for (size_t i = 0; i < count; i++)
		any |= !!ranks[i].process;
	if (!any || !memory_start_reader(&reader, read_in_child, &(struct errand){ ranks, count }))
		return;
	for (size_t i = 0; i < count; i++) {
		if (size >= 0)
			size = child_receive(reader.socket, monotonic_ns() + PATIENCE_NS, (void **)&reply);
		/* A rank that could not be read once is not read again, so that its digest stays as it is. */
		if (size == sizeof(*reply))
			ranks[i] = *reply;
		else
			ranks[i].process = NULL;
	}
	child_stop(&reader, size == -ETIMEDOUT);
	free(reply);
}
