/* SPDX-License-Identifier: GPL-2.0 */
/* Describes one VMA, and what its flags mean for fork, ptrace and core dumps. */
#ifndef VMPIN_MODEL_MAPPING_H
#define VMPIN_MODEL_MAPPING_H

#include <uapi/vmpin.h>

#include "lib/util.h"

struct blob {
	void *data;
	size_t size;
};

struct mapping {
	uint64_t start, end, offset;
	uint64_t flags;			/* VMPIN_VM() bits */
	char *name;			/* as in /proc/PID/maps; NULL if anonymous */
	uint64_t inode;			/* 0 without a file */
	uint32_t device, fs_magic, file_mode;
	uint64_t huge_page_size;
	struct maybe file_size, file_mtime;
	struct blob build_id;
};

/* The mappings are sorted by address. */
struct mappings {
	struct mapping *items;
	size_t count, capacity;
};

enum mapping_route {
	ROUTE_PTRACE,
	ROUTE_PROCESS_VM,
	ROUTE_CORE,
};

/* Returns the kernel's VM_ name in lower case, or NULL past the last flag. */
const char *flag_name(unsigned int bit);
/* Returns the flag for a two-letter VmFlags code of smaps, or 0 for an unknown code. */
uint64_t flag_from_smaps(const char *code);

/* Returns what a forked child gets: "copy", "shared", "zeroes" or "nothing". */
const char *mapping_child_gets(const struct mapping *mapping);
/* Returns the flag or property that forbids the access, or NULL if the access is allowed. */
const char *mapping_forbids(const struct mapping *mapping, enum mapping_route route, bool write);
bool mapping_is_device(const struct mapping *mapping);
/* Returns the mapping's name, or "anonymous memory". */
const char *mapping_label(const struct mapping *mapping);

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);

#endif
