/* SPDX-License-Identifier: GPL-2.0 */
/* One VMA, and what follows from its flags. */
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
	uint64_t flags;			/* VMPIN_VM() */
	char *name;			/* as in /proc/PID/maps; NULL if anonymous */
	uint64_t inode;			/* 0 without a file */
	uint32_t device, fs_magic, file_mode;
	uint64_t huge_page_size;
	struct maybe file_size, file_mtime;
	struct blob build_id;
};

/* Sorted by address. */
struct mappings {
	struct mapping *items;
	size_t count, capacity;
};

enum mapping_route {
	ROUTE_PTRACE,
	ROUTE_PROCESS_VM,
	ROUTE_CORE,
};

/* The kernel's VM_ name in lower case; NULL past the last flag. */
const char *flag_name(unsigned int bit);
/* For a two-letter VmFlags code of smaps; 0 if it is not known. */
uint64_t flag_from_smaps(const char *code);

/* What a forked child gets: "copy", "shared", "zeroes" or "nothing". */
const char *mapping_child_gets(const struct mapping *mapping);
/* The flag or property that forbids the access, or NULL if it is allowed. */
const char *mapping_forbids(const struct mapping *mapping, enum mapping_route route, bool write);
bool mapping_is_device(const struct mapping *mapping);
/* Its name, or "anonymous memory". */
const char *mapping_label(const struct mapping *mapping);

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);

#endif
