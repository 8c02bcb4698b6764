// SPDX-License-Identifier: GPL-2.0
/*
 * The layout of a request differs from build to build, so no offset is assumed. Each object of Open
 * MPI begins with a pointer to its class, which has a name, a size and a parent class. The offsets
 * are worked out from those sizes, and a request counts only if the objects that it points to have
 * the expected classes. This serves the PML ob1. The requests of UCX are not on these lists.
 */
#include "source/openmpi.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "model/call.h"
#include "model/rank.h"

#define LIST_BYTES	512
/* A list grows by 64 requests of about 1 KiB, and keeps them behind the header of one allocation. */
#define BATCH_BYTES	(96 << 10)
#define MOST_BATCHES	64
#define STACK_BYTES	(64 << 10)
#define MOST_DEPTH	8

#define REQUEST_COMPLETED	1
#define REQUEST_ACTIVE		2
#define ANY			(-1)

struct opal_class {
	uint64_t name, parent, construct, destruct;
	int32_t initialized, depth;
	uint64_t constructors, destructors, size;
};

/* The members of ompi_request_t that follow its base class. */
struct request_head {
	int32_t type, padding, source, tag, error, cancelled;
	uint64_t count, complete;
	int32_t state;
};

/* The first and the last members that mca_pml_base_request_t adds to ompi_request_t. */
struct pml_head {
	int32_t complete, free_called, type;
	uint64_t communicator;
};

struct pml_tail {
	int32_t peer, tag;
	uint64_t process, sequence;
};

struct request_class {
	uint64_t address, size;
	uint64_t head, pml_head, pml_tail;	/* offsets */
	bool sends;
};

struct search {
	const struct memory *memory;
	const struct mappings *maps;
	struct maybe size;
	enum call_kind call;
	struct request_class class;
	ARRAY(uint64_t) seen;
	struct message_wait fitting, awaited;
	size_t nr_fitting;
	uint64_t digest;
};

/* Most of the words that are tried are no pointers, and each failed read would take room in the module's record. */
static size_t peek(const struct search *search, uint64_t address, void *to, size_t size)
{
	const struct mapping *mapping = mappings_find(search->maps, address);

	return mapping && (mapping->flags & VMPIN_VM(READ)) ? memory_read(search->memory, address, to, size) : 0;
}

static uint64_t word_at(const struct search *search, uint64_t address)
{
	uint64_t word = 0;

	peek(search, address, &word, sizeof(word));
	return word;
}

/* Returns the size of the class of that name, if it is the class at @address or an ancestor; or 0. */
static uint64_t size_of_base(const struct search *search, uint64_t address, const char *name)
{
	struct opal_class class;

	for (int depth = 0; depth < MOST_DEPTH && peek(search, address, &class, sizeof(class)); depth++) {
		char own_name[48] = "";

		peek(search, class.name, own_name, sizeof(own_name) - 1);
		if (!strcmp(own_name, name))
			return class.size < LIST_BYTES * 8 ? class.size : 0;
		address = class.parent;
	}
	return 0;
}

static bool learn_class(struct search *search, uint64_t address)
{
	uint64_t sends = size_of_base(search, address, "mca_pml_ob1_send_request_t");
	uint64_t pml_size = size_of_base(search, address, "mca_pml_base_request_t");
	struct request_class class = {
		address, sends ?: size_of_base(search, address, "mca_pml_ob1_recv_request_t"),
		size_of_base(search, address, "opal_free_list_item_t"),
		size_of_base(search, address, "ompi_request_t"), pml_size - sizeof(struct pml_tail), sends
	};

	if (!class.head || class.head + sizeof(struct request_head) > class.pml_head ||
	    class.pml_head + sizeof(struct pml_head) + sizeof(struct pml_tail) > pml_size ||
	    pml_size > class.size)
		return false;
	search->class = class;
	return true;
}

/* A process object has its job's id and its rank right behind its list item. */
static struct maybe rank_at(const struct search *search, uint64_t process)
{
	uint64_t class = word_at(search, process);
	uint32_t name[2];

	if (!size_of_base(search, class, "ompi_proc_t") ||
	    !peek(search, process + size_of_base(search, class, "opal_list_item_t"), name, sizeof(name)) ||
	    name[1] >= search->size.value)
		return (struct maybe){};
	return known(name[1]);
}

static void add_request(struct search *search, uint64_t address, const char *bytes)
{
	const struct request_class *class = &search->class;
	struct message_wait message = { .direction = class->sends ? MESSAGE_SEND : MESSAGE_RECEIVE };
	struct request_head head;
	struct pml_head pml;
	struct pml_tail tail;

	memcpy(&head, bytes + class->head, sizeof(head));
	memcpy(&pml, bytes + class->pml_head, sizeof(pml));
	memcpy(&tail, bytes + class->pml_tail, sizeof(tail));
	if (head.state != REQUEST_ACTIVE || head.complete == REQUEST_COMPLETED || pml.complete ||
	    !size_of_base(search, word_at(search, pml.communicator), "ompi_communicator_t"))
		return;
	array_for_each(earlier, &search->seen)
		if (*earlier == address)
			return;
	*array_add(&search->seen) = address;
	search->digest += crc32(address, (const Bytef *)bytes, class->size) | 1ULL << 32;
	if (tail.peer != ANY)
		message.peer = rank_at(search, tail.process);
	/* Collectives use negative tags. */
	if (tail.tag < ANY || (tail.peer != ANY && !message.peer.known) ||
	    search->call == (class->sends ? CALL_RECEIVE : CALL_SEND))
		return;
	message.tag = tail.tag == ANY ? (struct maybe){} : known(tail.tag);
	search->fitting = message;
	search->nr_fitting++;
	/* MPI_Waitall() points each request that it waits for at its own counter. */
	if (head.complete && (!search->awaited.direction || message.peer.value < search->awaited.peer.value))
		search->awaited = message;
}

static void scan(struct search *search, uint64_t start, size_t size)
{
	char *bytes = xzalloc(size);

	size = peek(search, start, bytes, size);
	for (size_t at = 0; at + search->class.size <= size; at += sizeof(uint64_t))
		if (!memcmp(bytes + at, &search->class.address, sizeof(uint64_t)))
			add_request(search, start + at, bytes + at);
	free(bytes);
}

/* Among its members, a free list has the class of its items, and then a list of its allocations. */
static void scan_free_list(struct search *search, uint64_t list)
{
	uint64_t words[LIST_BYTES / sizeof(uint64_t)], sentinel = 0, object_size = 0, batch;
	size_t count = peek(search, list, words, sizeof(words)) / sizeof(*words), i = 0;

	while (i < count && !learn_class(search, words[i]))
		i++;
	/* A condition variable before the allocations may hold a list too, but an empty one. */
	for (batch = 0; i < count && batch == sentinel; i++) {
		if (!size_of_base(search, words[i], "opal_list_t"))
			continue;
		object_size = size_of_base(search, words[i], "opal_object_t");
		sentinel = list + i * sizeof(*words) + object_size;
		batch = word_at(search, sentinel + object_size);
	}
	for (i = 0; batch && batch != sentinel && i < MOST_BATCHES; i++) {
		scan(search, batch, BATCH_BYTES);
		batch = word_at(search, batch + object_size);
	}
}

uint64_t openmpi_read_requests(const struct process *process, const struct memory *memory,
			       const struct mappings *maps, const uint64_t lists[2], struct message_wait *message)
{
	const struct sample *own = threads_main(&process->threads, process->actor.pid);
	const char *call = stack_mpi_call(site_stack(own->site));
	struct search search = { memory, maps, rank_of(&process->actor).size, .call = call_kind_of(call) };
	uint64_t stack = process->usage.stack_start.value;

	scan_free_list(&search, lists[0]);
	/* A probe's request is on the stack. */
	if (search.class.address && stack && matches_any(call, NAMES("MPI_Probe"))) {
		search.nr_fitting = 0;
		scan(&search, stack - STACK_BYTES, STACK_BYTES);
	}
	scan_free_list(&search, lists[1]);
	*message = (struct message_wait){};
	/* A wait for a collective is for none of these requests. */
	if (starts_are_collective(&site_stack(own->site)->starts))
		search.nr_fitting = 0;
	/* Among several requests, the one that holds up the call may not be known. */
	if (same_text(call, "MPI_Waitall") && search.awaited.direction)
		*message = search.awaited;
	else if (search.nr_fitting == 1 && search.call >= CALL_RECEIVE && search.call <= CALL_COMPLETION)
		*message = search.fitting;
	free(search.seen.items);
	return search.digest;
}
