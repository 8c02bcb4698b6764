// SPDX-License-Identifier: GPL-2.0
#include "model/mapping.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/system.h"

#define FLAG_NAME(bit, NAME, name)	[bit] = #name,
#define SMAPS_CODE(NAME, code)		[VMPIN_VM_##NAME##_BIT] = code

static const char *const flag_names[] = { VMPIN_VM_FLAGS(FLAG_NAME) };

static const char smaps_codes[__VMPIN_VM_COUNT][3] = {
	SMAPS_CODE(READ, "rd"), SMAPS_CODE(WRITE, "wr"), SMAPS_CODE(EXEC, "ex"),
	SMAPS_CODE(SHARED, "sh"), SMAPS_CODE(MAYREAD, "mr"), SMAPS_CODE(MAYWRITE, "mw"),
	SMAPS_CODE(MAYEXEC, "me"), SMAPS_CODE(MAYSHARE, "ms"), SMAPS_CODE(GROWSDOWN, "gd"),
	SMAPS_CODE(UFFD_MISSING, "um"), SMAPS_CODE(PFNMAP, "pf"), SMAPS_CODE(DENYWRITE, "dw"),
	SMAPS_CODE(UFFD_WP, "uw"), SMAPS_CODE(LOCKED, "lo"), SMAPS_CODE(IO, "io"),
	SMAPS_CODE(SEQ_READ, "sr"), SMAPS_CODE(RAND_READ, "rr"), SMAPS_CODE(DONTCOPY, "dc"),
	SMAPS_CODE(DONTEXPAND, "de"), SMAPS_CODE(LOCKONFAULT, "lf"), SMAPS_CODE(ACCOUNT, "ac"),
	SMAPS_CODE(NORESERVE, "nr"), SMAPS_CODE(HUGETLB, "ht"), SMAPS_CODE(SYNC, "sf"),
	SMAPS_CODE(ARCH_1, "ar"), SMAPS_CODE(WIPEONFORK, "wf"), SMAPS_CODE(DONTDUMP, "dd"),
	SMAPS_CODE(SOFTDIRTY, "sd"), SMAPS_CODE(MIXEDMAP, "mm"), SMAPS_CODE(HUGEPAGE, "hg"),
	SMAPS_CODE(NOHUGEPAGE, "nh"), SMAPS_CODE(MERGEABLE, "mg"), SMAPS_CODE(UFFD_MINOR, "ui"),
	SMAPS_CODE(SHADOW_STACK, "ss"), SMAPS_CODE(DROPPABLE, "dp"), SMAPS_CODE(SEALED, "sl"),
	SMAPS_CODE(MAYBE_GUARD, "gu"), SMAPS_CODE(UFFD_RWP, "ur"), SMAPS_CODE(MTE, "mt"),
};

const char *flag_name(unsigned int bit)
{
	return bit < ARRAY_SIZE(flag_names) ? flag_names[bit] : NULL;
}

uint64_t flag_from_smaps(const char *code)
{
	/* On arm64, smaps spells VM_ARCH_1 as "bt". */
	if (!strncmp(code, "bt", 2))
		return VMPIN_VM(ARCH_1);
	for (unsigned int bit = 0; bit < ARRAY_SIZE(smaps_codes); bit++)
		if (smaps_codes[bit][0] == code[0] && smaps_codes[bit][1] == code[1])
			return 1ULL << bit;
	return 0;
}

const char *mapping_child_gets(const struct mapping *mapping)
{
	if (mapping->flags & VMPIN_VM(DONTCOPY))
		return "nothing";
	if (mapping->flags & VMPIN_VM(WIPEONFORK))
		return "zeroes";
	return mapping->flags & VMPIN_VM(MAYSHARE) ? "shared" : "copy";
}

static bool is_secret(const struct mapping *mapping)
{
	if (mapping->fs_magic)
		return mapping->fs_magic == FS_MAGIC_SECRETMEM;
	return mapping->name && !strcmp(mapping->name, "/secretmem (deleted)");
}

/* ptrace uses FOLL_FORCE, so VM_MAYREAD is enough, as is VM_MAYWRITE on a private mapping. */
static const char *ptrace_forbids(uint64_t flags, bool write)
{
	if (!write)
		return flags & (VMPIN_VM(READ) | VMPIN_VM(MAYREAD)) ? NULL : "no read";
	if (flags & VMPIN_VM(WRITE))
		return NULL;
	if ((flags & (VMPIN_VM(SHARED) | VMPIN_VM(MAYWRITE))) == VMPIN_VM(MAYWRITE))
		return NULL;
	return "no write";
}

const char *mapping_forbids(const struct mapping *mapping, enum mapping_route route, bool write)
{
	uint64_t flags = mapping->flags;

	/* Core dumps include [vdso] and a zeroed [vvar], regardless of VM_DONTDUMP. */
	if (mapping->name && !strncmp(mapping->name, "[v", 2))
		flags &= ~VMPIN_VM(DONTDUMP);
	if (is_secret(mapping))
		return "secret memory";
	if (route == ROUTE_CORE && (flags & VMPIN_VM(DONTDUMP)))
		return "VM_DONTDUMP";
	if (flags & VMPIN_VM(IO))
		return "VM_IO";
	if (flags & VMPIN_VM(PFNMAP))
		return "VM_PFNMAP";
	if (route != ROUTE_PROCESS_VM)
		return ptrace_forbids(flags, write);
	if (write)
		return flags & VMPIN_VM(WRITE) ? NULL : "no write";
	return flags & VMPIN_VM(READ) ? NULL : "no read";
}

bool mapping_is_device(const struct mapping *mapping)
{
	return is_secret(mapping) || (mapping->flags & (VMPIN_VM(IO) | VMPIN_VM(PFNMAP)));
}

const char *mapping_label(const struct mapping *mapping)
{
	return mapping->name ?: "anonymous memory";
}

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;

	return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
	if (!mappings->count)
		return NULL;
	return bsearch(&address, mappings->items, mappings->count, sizeof(*mappings->items),
		       compare_address);
}
