/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The generic netlink protocol of vmpin. Documentation/netlink.rst describes
 * the conversation; this file defines every number in it.
 *
 * An absent attribute means "not known" or "not yours to see". Sizes are bytes,
 * ranges exclude their end, times are CLOCK_REALTIME nanoseconds, and pids and
 * ids are those of the sender's namespaces. "multi" attributes may repeat.
 * Numbers are only ever appended to, and readers skip those they do not know.
 */
#ifndef _UAPI_VMPIN_H
#define _UAPI_VMPIN_H

#include <linux/types.h>

#include "vmpin_env.h"

#define VMPIN_GENL_NAME		"vmpin"
#define VMPIN_GENL_VERSION	1
/* It grows whenever the program comes to need something new of the module. */
#define VMPIN_REVISION		3

/* No message is longer than this, so a receive buffer of this size never truncates one. */
#define VMPIN_MAX_MESSAGE	32768
#define VMPIN_MAX_TIMEOUT_MS	2000
#define VMPIN_MAX_TAGS		4
#define VMPIN_MAX_BUILD_ID	32
#define VMPIN_MAX_THREADS	4096
#define VMPIN_FUTEX_BYTES	32
#define VMPIN_COMMAND_BYTES	448
#define VMPIN_NR_SIGNALS	64
/* A watch gives its debug register back when nobody has asked about it for this many seconds. */
#define VMPIN_WATCH_LEASE_S	20

/**
 * enum vmpin_cmd - requests. "target" stands for PID, PROOF_FD and TIMEOUT_MS.
 * @VMPIN_CMD_UNSPEC: unused
 * @VMPIN_CMD_GET_STATUS: do. Replies with STATUS.
 * @VMPIN_CMD_GET_PROCESS: do; target, CENSUS. Replies with PROCESS.
 * @VMPIN_CMD_GET_MAPS: dump; target, START, END, ANY_FLAGS, FILE_DETAILS. Yields VMA.
 * @VMPIN_CMD_GET_PINNED: dump; target, START, END. Yields PINNED, from a page scan.
 * @VMPIN_CMD_GET_MARKS: dump; target. Yields MARK.
 * @VMPIN_CMD_GET_HOLES: dump; target. Yields HOLE.
 * @VMPIN_CMD_GET_PINS: dump; target. Yields PIN and then UNPINNED, from the ledger.
 * @VMPIN_CMD_GET_EVENTS: dump; PID, TAG, SINCE, AFTER_STAMP, EXITS, KILLS. Yields
 *	EVENT and WITHHELD, and after an EVENT each of its THREADs and HISTORYs.
 * @VMPIN_CMD_GET_ACCESS: do; target, TRACER_PID, TRACER_PROOF_FD. Replies with ACCESS.
 * @VMPIN_CMD_LISTEN: do; NEW_TAG, TRIAL, NOTIFY, RECIPES. Arms the listening probes
 *	until the socket closes. Replies with TAG if asked for one.
 * @VMPIN_CMD_NOTIFY: sent to a listener: there are new events, or UNLOADING.
 * @VMPIN_CMD_GET_THREADS: dump; target, MEMORY_FD, RECIPES. Yields THREADS, and then
 *	each THREAD.
 * @VMPIN_CMD_GET_HISTORY: dump; target. Yields HISTORY.
 * @VMPIN_CMD_GET_ORPHANS: dump. Yields each ORPHAN, and after it each of its PINs.
 * @VMPIN_CMD_WATCH_RETURN: do; target, START. Watches whether the thread PID reaches
 *	the instruction at START. Replies with UNREACHED.
 * @__VMPIN_CMD_COUNT: not a command
 */
enum vmpin_cmd {
	VMPIN_CMD_UNSPEC,
	VMPIN_CMD_GET_STATUS,
	VMPIN_CMD_GET_PROCESS,
	VMPIN_CMD_GET_MAPS,
	VMPIN_CMD_GET_PINNED,
	VMPIN_CMD_GET_MARKS,
	VMPIN_CMD_GET_HOLES,
	VMPIN_CMD_GET_PINS,
	VMPIN_CMD_GET_EVENTS,
	VMPIN_CMD_GET_ACCESS,
	VMPIN_CMD_LISTEN,
	VMPIN_CMD_NOTIFY,
	VMPIN_CMD_GET_THREADS,
	VMPIN_CMD_GET_HISTORY,
	VMPIN_CMD_GET_ORPHANS,
	VMPIN_CMD_WATCH_RETURN,
	__VMPIN_CMD_COUNT
};

/* Attribute 1 is alignment padding in every set. */
#define VMPIN_PAD 1

enum vmpin_attr {
	VMPIN_A_PID = 2,		/* u32 */
	VMPIN_A_PROOF_FD,		/* u32: the sender's open /proc/PID/auxv */
	VMPIN_A_TIMEOUT_MS,		/* u32: longest wait for the mmap lock; default 1000 */
	VMPIN_A_START,			/* u64 */
	VMPIN_A_END,			/* u64 */
	VMPIN_A_ANY_FLAGS,		/* u64: only VMAs with one of these flags */
	VMPIN_A_FILE_DETAILS,		/* flag: add build ids, sizes and times */
	VMPIN_A_CENSUS,			/* flag: add the sums that need a VMA walk */
	VMPIN_A_TRACER_PID,		/* u32 */
	VMPIN_A_TRACER_PROOF_FD,	/* u32 */
	VMPIN_A_TAG,			/* u64 */
	VMPIN_A_SINCE,			/* u64: only events last seen at this time or later */
	VMPIN_A_AFTER_STAMP,		/* u64: only events changed after this STATUS_STAMP */
	VMPIN_A_EXITS,			/* flag: add VMPIN_EVENT_KIND_EXIT */
	VMPIN_A_NEW_TAG,		/* flag: tag the sender and its future descendants */
	VMPIN_A_NOTIFY,			/* flag: send VMPIN_CMD_NOTIFY */
	VMPIN_A_UNLOADING,		/* flag */
	VMPIN_A_STATUS,			/* nest: vmpin_status_attr */
	VMPIN_A_PROCESS,		/* nest: vmpin_process_attr */
	VMPIN_A_ACCESS,			/* nest: vmpin_access_attr */
	VMPIN_A_VMA,			/* nest, multi: vmpin_vma_attr */
	VMPIN_A_PINNED,			/* nest, multi: vmpin_pinned_attr */
	VMPIN_A_MARK,			/* nest, multi: vmpin_mark_attr */
	VMPIN_A_HOLE,			/* nest, multi: vmpin_hole_attr */
	VMPIN_A_PIN,			/* nest, multi: vmpin_pin_attr */
	VMPIN_A_EVENT,			/* nest, multi: vmpin_event_attr */
	/* A dump defines each image and site once, before the first use of its id. */
	VMPIN_A_IMAGE,			/* nest, multi: vmpin_image_attr */
	VMPIN_A_IMAGE_VMA,		/* nest, multi: vmpin_vma_attr, of the last IMAGE */
	VMPIN_A_SITE,			/* nest, multi: vmpin_site_attr */
	VMPIN_A_WITHHELD,		/* nest, multi: vmpin_withheld_attr */
	VMPIN_A_UNPINNED,		/* nest, multi: vmpin_pin_attr, with a KIND */
	VMPIN_A_TRIAL,			/* flag: list the new tag's events once, and only for it */
	VMPIN_A_KILLS,			/* flag: add VMPIN_EVENT_KIND_KILL */
	VMPIN_A_THREADS,		/* nest: vmpin_threads_attr */
	VMPIN_A_THREAD,			/* nest, multi: vmpin_thread_attr, of the last THREADS */
	/*
	 * struct vmpin_recipe[]: the first recipe that fits a thread copies its interpreter frames.
	 * With NEW_TAG, the recipes apply to the tagged processes until an exec raises privileges.
	 * Without NEW_TAG, the request needs MEMORY_FD.
	 */
	VMPIN_A_RECIPES,
	VMPIN_A_MEMORY_FD,		/* u32: the sender's open /proc/PID/mem */
	VMPIN_A_LINK,			/* nest, multi: vmpin_link_attr; defined as a SITE is */
	VMPIN_A_HISTORY,		/* nest, multi: vmpin_history_attr */
	VMPIN_A_ORPHAN,			/* nest, multi: vmpin_orphan_attr */
	VMPIN_A_UNREACHED,		/* u64: for so many nanoseconds; absent without a breakpoint */
	__VMPIN_A_COUNT
};

enum vmpin_status_attr {
	VMPIN_STATUS_PAGE_SIZE = 2,	/* u32 */
	VMPIN_STATUS_LOADED,		/* u64: time */
	VMPIN_STATUS_STAMP,		/* u64: grows whenever an event changes */
	VMPIN_STATUS_COPIES_PINS,	/* flag: fork copies pinned pages, huge ones too */
	VMPIN_STATUS_FEATURE,		/* nest, multi: vmpin_feature_attr */
	/* These count the sender's own share, or the whole node if the sender sees all. */
	VMPIN_STATUS_STATE_BYTES,	/* u64 */
	VMPIN_STATUS_STATE_LIMIT,	/* u64 */
	VMPIN_STATUS_EVIDENCE_BYTES,	/* u64 */
	VMPIN_STATUS_EVIDENCE_LIMIT,	/* u64 */
	VMPIN_STATUS_EVENTS,		/* u64 */
	VMPIN_STATUS_EVENTS_LOST,	/* u64: failures evicted or never recorded */
	VMPIN_STATUS_EVENTS_LOST_AT,	/* u64: time of the latest lost failure */
	VMPIN_STATUS_DETAILS_LOST,	/* u64: pins, marks, holes and stacks dropped */
	VMPIN_STATUS_DETAILS_LOST_AT,	/* u64: time of the latest dropped detail */
	VMPIN_STATUS_TASK_BYTES,	/* u64: records of live tasks, which have no limit */
	VMPIN_STATUS_SEES_ALL,		/* flag */
	VMPIN_STATUS_MISSED_AT,		/* u64: latest time that a call may have been missed */
	__VMPIN_STATUS_RESERVED,	/* never sent; keeps the later numbers in place */
	VMPIN_STATUS_SHARES_PINS,	/* flag: fork is known not to copy pinned pages */
	/* These count the whole node, for every sender. A page counts once for each pin on it. */
	VMPIN_STATUS_NODE_PINNED,	/* u64: by the kernel's count, direct I/O included */
	VMPIN_STATUS_NODE_RECORDED,	/* u64: by the ledger */
	VMPIN_STATUS_NODE_CHARGED,	/* u64: VmPin not in the ledger, if PINNED > RECORDED */
	VMPIN_STATUS_UNREAD,		/* nest, multi: vmpin_unread_attr; the oldest 16 */
	VMPIN_STATUS_REVISION,		/* u32: VMPIN_REVISION */
	__VMPIN_STATUS_COUNT
};

/* A dump that has not been read to its end. Nobody can unload the module until the dump ends. */
enum vmpin_unread_attr {
	VMPIN_UNREAD_PID = 2,		/* u32: the process that asked for the dump */
	VMPIN_UNREAD_UID,		/* u32 */
	VMPIN_UNREAD_COMM,		/* string */
	VMPIN_UNREAD_SOCKET,		/* u64: inode of the dump's socket; PID may not hold it */
	VMPIN_UNREAD_TIME,		/* u64: time of the request */
	__VMPIN_UNREAD_COUNT
};

enum vmpin_feature_state {
	VMPIN_FEATURE_ON,
	VMPIN_FEATURE_OFF,		/* a probe could not attach */
	VMPIN_FEATURE_NO_PROVIDER,	/* turns on when its driver is loaded */
	VMPIN_FEATURE_NO_LISTENER,	/* on only during VMPIN_CMD_LISTEN */
	VMPIN_FEATURE_DISABLED,		/* reserved; never sent */
	VMPIN_FEATURE_ABSENT,		/* this kernel has nothing to watch, so nothing is missed */
};

#define VMPIN_FEATURE_STATE_NAMES { \
	"on", "off", "no-provider", "no-listener", "disabled", "absent" }

enum vmpin_feature_attr {
	VMPIN_FEATURE_NAME = 2,		/* string */
	VMPIN_FEATURE_STATE,		/* u32: vmpin_feature_state */
	VMPIN_FEATURE_PROVIDER,		/* string: the module that the feature watches */
	VMPIN_FEATURE_SYMBOL,		/* string: what could not be probed */
	VMPIN_FEATURE_ERRNO,		/* u32: why SYMBOL could not be probed */
	VMPIN_FEATURE_MISSED,		/* u64: calls that the feature's probes skipped */
	__VMPIN_FEATURE_COUNT
};

/* X(bit, kernel's name without VM_, lower case). The bits are vmpin's own and stable. */
#define VMPIN_VM_FLAGS(X) \
	X(0, READ, read) X(1, WRITE, write) X(2, EXEC, exec) X(3, SHARED, shared) \
	X(4, MAYREAD, mayread) X(5, MAYWRITE, maywrite) X(6, MAYEXEC, mayexec) \
	X(7, MAYSHARE, mayshare) X(8, GROWSDOWN, growsdown) X(9, UFFD_MISSING, uffd_missing) \
	X(10, PFNMAP, pfnmap) X(11, DENYWRITE, denywrite) X(12, UFFD_WP, uffd_wp) \
	X(13, LOCKED, locked) X(14, IO, io) X(15, SEQ_READ, seq_read) \
	X(16, RAND_READ, rand_read) X(17, DONTCOPY, dontcopy) X(18, DONTEXPAND, dontexpand) \
	X(19, LOCKONFAULT, lockonfault) X(20, ACCOUNT, account) X(21, NORESERVE, noreserve) \
	X(22, HUGETLB, hugetlb) X(23, SYNC, sync) X(24, ARCH_1, arch_1) \
	X(25, WIPEONFORK, wipeonfork) X(26, DONTDUMP, dontdump) X(27, SOFTDIRTY, softdirty) \
	X(28, MIXEDMAP, mixedmap) X(29, HUGEPAGE, hugepage) X(30, NOHUGEPAGE, nohugepage) \
	X(31, MERGEABLE, mergeable) X(32, UFFD_MINOR, uffd_minor) \
	X(33, SHADOW_STACK, shadow_stack) X(34, DROPPABLE, droppable) X(35, SEALED, sealed) \
	X(36, MAYBE_GUARD, maybe_guard) X(37, UFFD_RWP, uffd_rwp) X(38, MTE, mte)

#define __VMPIN_VM_BIT(bit, NAME, name)	VMPIN_VM_##NAME##_BIT = bit,
enum vmpin_vm_bit { VMPIN_VM_FLAGS(__VMPIN_VM_BIT) __VMPIN_VM_COUNT };
#define VMPIN_VM(NAME)	(1ULL << VMPIN_VM_##NAME##_BIT)

enum vmpin_vma_attr {
	VMPIN_VMA_START = 2,		/* u64 */
	VMPIN_VMA_END,			/* u64 */
	VMPIN_VMA_FLAGS,		/* u64: VMPIN_VM() */
	VMPIN_VMA_NAME,			/* string: as in /proc/PID/maps, not escaped */
	VMPIN_VMA_OFFSET,		/* u64: in the file */
	VMPIN_VMA_INODE,		/* u64 */
	VMPIN_VMA_DEVICE,		/* u32: of the file system, as st_dev */
	VMPIN_VMA_FS_MAGIC,		/* u32: as statfs(2) has it */
	VMPIN_VMA_FILE_MODE,		/* u32: S_IFMT bits */
	VMPIN_VMA_HUGE_PAGE_SIZE,	/* u64: hugetlb only */
	VMPIN_VMA_FILE_SIZE,		/* u64 */
	VMPIN_VMA_FILE_MTIME,		/* u64: seconds */
	VMPIN_VMA_BUILD_ID,		/* binary */
	__VMPIN_VMA_COUNT
};

enum vmpin_pinned_flags {
	/* A huge page has one pin count: at least one of these pages is pinned. */
	VMPIN_PINNED_UPPER_BOUND	= 1 << 0,
	/* Other processes can map these pages, and the pin may be theirs. */
	VMPIN_PINNED_SHARED		= 1 << 1,
};

enum vmpin_pinned_attr {
	VMPIN_PINNED_START = 2,		/* u64 */
	VMPIN_PINNED_END,		/* u64 */
	VMPIN_PINNED_FLAGS,		/* u32: vmpin_pinned_flags */
	__VMPIN_PINNED_COUNT
};

/* An image lists the executable file mappings of a process at one moment. */
enum vmpin_image_attr {
	VMPIN_IMAGE_ID = 2,		/* u32: local to the dump */
	VMPIN_IMAGE_COMMAND,		/* binary: the start of /proc/PID/cmdline */
	__VMPIN_IMAGE_COUNT
};

enum vmpin_link_attr {
	VMPIN_LINK_ID = 2,		/* u32: local to the dump, and counted apart from sites */
	VMPIN_LINK_PIECES,		/* binary: see struct vmpin_piece */
	__VMPIN_LINK_COUNT
};

/* A stack word that points into code or into the same stack. All other words are withheld. */
struct vmpin_stack_word {
	__u32 offset;			/* from the stack pointer */
	__u32 low;
	__u32 high;
};

/*
 * A site is a user stack. A THREAD's stack is moved to a low address, with SP and every word that
 * points into the stack, so that equal stacks share one site.
 */
enum vmpin_site_attr {
	VMPIN_SITE_ID = 2,		/* u32: local to the dump */
	VMPIN_SITE_IMAGE,		/* u32 */
	VMPIN_SITE_MACHINE,		/* u32: EM_* */
	VMPIN_SITE_IP,			/* u64 */
	VMPIN_SITE_SP,			/* u64 */
	VMPIN_SITE_REGS,		/* u64[], in DWARF order; withheld ones are 0 */
	VMPIN_SITE_WORDS,		/* struct vmpin_stack_word[], by offset */
	/* These are sent only if the process had recipes: */
	VMPIN_SITE_CHAIN_FLAGS,		/* u64: vmpin_chain_flags */
	VMPIN_SITE_RECIPE,		/* u32: the name of the recipe that fitted, if any */
	VMPIN_SITE_LINK,		/* u32, multi: the id of a LINK */
	__VMPIN_SITE_COUNT
};

/* An actor is the thread that did something, as it was at that moment. */
enum vmpin_actor_attr {
	VMPIN_ACTOR_PID = 2,		/* u32 */
	VMPIN_ACTOR_TID,		/* u32 */
	VMPIN_ACTOR_PPID,		/* u32 */
	VMPIN_ACTOR_START_TIME,		/* u64: nanoseconds after boot */
	VMPIN_ACTOR_UID,		/* u32 */
	VMPIN_ACTOR_COMM,		/* string */
	VMPIN_ACTOR_ENV,		/* binary: NAME=value strings from VMPIN_ENV_NAMES */
	VMPIN_ACTOR_TAG,		/* u64, multi */
	VMPIN_ACTOR_LAUNCHER,		/* u32: the pid that first handed down an MPI rank */
	VMPIN_ACTOR_FORKED,		/* flag: no exec since the fork */
	VMPIN_ACTOR_LAUNCHER_START_TIME, /* u64: as START_TIME */
	__VMPIN_ACTOR_COUNT
};

/* A range that the process passed to madvise(MADV_DONTFORK). */
enum vmpin_mark_attr {
	VMPIN_MARK_START = 2,		/* u64 */
	VMPIN_MARK_END,			/* u64 */
	VMPIN_MARK_SITE,		/* u32 */
	__VMPIN_MARK_COUNT
};

enum vmpin_pin_state {
	VMPIN_PIN_UNKNOWN,
	VMPIN_PIN_LIVE,
	VMPIN_PIN_STALE,
	VMPIN_PIN_ORPHANED,		/* the pin's address space has ended */
};

#define VMPIN_PIN_STATE_NAMES { "unknown", "live", "stale", "orphaned" }

/* The kind of memory behind a registration. Only PINNED holds pages of the host. */
enum vmpin_pin_kind {
	VMPIN_KIND_PINNED,
	VMPIN_KIND_ON_DEMAND,		/* the device follows the page tables */
	VMPIN_KIND_DMA_BUF,		/* START is the address that the device was given */
	VMPIN_KIND_PEER,		/* another device's memory, which VmPin still counts */
};

#define VMPIN_PIN_KIND_NAMES { "pinned", "on-demand", "dma-buf", "peer" }

enum vmpin_pin_attr {
	VMPIN_PIN_START = 2,		/* u64 */
	VMPIN_PIN_LENGTH,		/* u64 */
	VMPIN_PIN_OWNER,		/* string: rdma, io_uring, vfio, xdp, or a module's name */
	VMPIN_PIN_WRITABLE,		/* flag: the device may write */
	VMPIN_PIN_DEVICE,		/* u32: the character device used, as st_rdev */
	VMPIN_PIN_TIME,			/* u64 */
	VMPIN_PIN_SITE,			/* u32 */
	VMPIN_PIN_STATE,		/* u32: vmpin_pin_state */
	VMPIN_PIN_REPLACED_PAGES,	/* u64: pages whose address now holds other memory */
	VMPIN_PIN_FIRST_REPLACED,	/* u64: the first replaced byte */
	VMPIN_PIN_UNMAPPED_PAGES,	/* u64: pages whose address now holds nothing */
	VMPIN_PIN_FIRST_UNMAPPED,	/* u64 */
	VMPIN_PIN_KIND,			/* u32: vmpin_pin_kind; absent for PINNED */
	VMPIN_PIN_RELEASED_PAGES,	/* u64: pages that the driver has given back */
	VMPIN_PIN_REPEATED_PAGES,	/* u64: pages that an earlier PIN of the process holds */
	__VMPIN_PIN_COUNT
};

#define VMPIN_LINE_RINGS	4
#define VMPIN_LINE_SLOTS	48
/* The slots of the four rings are 1, 16, 256 and 4096 seconds wide. */
#define VMPIN_LINE_WIDTH(ring)	(1U << 4 * (ring))

/*
 * A time line. Each slot has the number of pages held at its end, or now for the present slot.
 * Second s falls in slot s / VMPIN_LINE_WIDTH(ring) % VMPIN_LINE_SLOTS of each ring.
 */
struct vmpin_line {
	__u32 pages[VMPIN_LINE_RINGS][VMPIN_LINE_SLOTS];
};

/* A history tells what one stack of a process has pinned. Overlapping pins count twice. */
enum vmpin_history_attr {
	VMPIN_HISTORY_SITE = 2,		/* u32 */
	VMPIN_HISTORY_MIXED,		/* flag: sums stacks that found no room; SITE is the last */
	VMPIN_HISTORY_PINS,		/* u64: held */
	VMPIN_HISTORY_BYTES,		/* u64: held */
	VMPIN_HISTORY_PEAK,		/* u64 */
	VMPIN_HISTORY_AT_PEAK,		/* u64: held when the process held most */
	VMPIN_HISTORY_MADE,		/* u64: pins, ever */
	VMPIN_HISTORY_PINNED,		/* u64: bytes, ever */
	VMPIN_HISTORY_TIME,		/* u64: when these counts were read */
	VMPIN_HISTORY_SECOND,		/* u32: that time, in seconds after boot */
	VMPIN_HISTORY_LINE,		/* struct vmpin_line */
	__VMPIN_HISTORY_COUNT
};

/* An orphan is an address space that has ended while a driver still holds its pins. */
enum vmpin_orphan_attr {
	VMPIN_ORPHAN_ACTOR = 2,		/* nest: who pinned */
	VMPIN_ORPHAN_TIME,		/* u64: when the address space ended */
	/* nest, multi: vmpin_holder_attr; the user's first processes with the pins' files open */
	VMPIN_ORPHAN_HOLDER,
	VMPIN_ORPHAN_HOLDERS,		/* u64: how many such processes were found */
	__VMPIN_ORPHAN_COUNT
};

/* A hole is a range that a process lacks, because an ancestor had it VM_DONTCOPY at the fork. */
enum vmpin_hole_attr {
	VMPIN_HOLE_START = 2,		/* u64 */
	VMPIN_HOLE_END,			/* u64 */
	/* The rest describes the ancestor, and needs the right to see the ancestor. */
	VMPIN_HOLE_PARENT,		/* nest: vmpin_actor_attr */
	VMPIN_HOLE_VMA,			/* nest: the part of the mapping that was left out */
	VMPIN_HOLE_MARK_SITE,		/* u32 */
	VMPIN_HOLE_MARKED,		/* flag: madvise was seen to set the flag */
	VMPIN_HOLE_PIN,			/* nest, multi: the first pins on the range */
	VMPIN_HOLE_PINS,		/* u64: how many pins the range had */
	VMPIN_HOLE_PINNED_BYTES,	/* u64: bytes of the range that the pins covered */
	__VMPIN_HOLE_COUNT
};

/* Memory counters of a process. */
enum vmpin_usage_attr {
	VMPIN_USAGE_MAP_COUNT = 2,	/* u64 */
	VMPIN_USAGE_VM_PIN,		/* u64 */
	VMPIN_USAGE_VM_LCK,		/* u64 */
	VMPIN_USAGE_RSS,		/* u64 */
	VMPIN_USAGE_USER_LOCKED,	/* u64: the user's count, which io_uring and XDP charge */
	VMPIN_USAGE_MEMLOCK,		/* u64: RLIMIT_MEMLOCK, all ones if unlimited */
	VMPIN_USAGE_MEMLOCK_HARD,	/* u64 */
	VMPIN_USAGE_MEMLOCK_FROM,	/* u32: oldest ancestor with this limit, or the process */
	VMPIN_USAGE_IPC_LOCK,		/* flag: CAP_IPC_LOCK lifts the limit */
	VMPIN_USAGE_PINS,		/* u64: in the ledger */
	VMPIN_USAGE_PIN_BYTES,		/* u64: bytes of those pins; overlaps count twice */
	VMPIN_USAGE_RDMA_PINS,		/* u64 */
	VMPIN_USAGE_RDMA_BYTES,		/* u64 */
	VMPIN_USAGE_PINS_COMPLETE,	/* flag: the ledger has every pin of the process */
	VMPIN_USAGE_HOLES,		/* u64 */
	VMPIN_USAGE_HOLES_COMPLETE,	/* flag: every hole of the process was recorded */
	VMPIN_USAGE_HEAP_START,		/* u64 */
	VMPIN_USAGE_HEAP_END,		/* u64 */
	VMPIN_USAGE_HEAP_PINS,		/* u64: pins that touch the brk heap, up to 1024 */
	VMPIN_USAGE_HEAP_HOLES,		/* u64: holes that touch the brk heap, up to 1024 */
	VMPIN_USAGE_STACK_START,	/* u64: the top of the main stack */
	VMPIN_USAGE_STACK_LIMIT,	/* u64: RLIMIT_STACK */
	VMPIN_USAGE_PINS_MADE,		/* u64: ever, released ones too */
	VMPIN_USAGE_VM_SIZE,		/* u64 */
	VMPIN_USAGE_VM_DATA,		/* u64 */
	VMPIN_USAGE_SIZE_LIMIT,		/* u64: RLIMIT_AS */
	VMPIN_USAGE_DATA_LIMIT,		/* u64: RLIMIT_DATA */
	VMPIN_USAGE_MAX_MAP_COUNT,	/* u64: vm.max_map_count */
	VMPIN_USAGE_UNPINNED,		/* u64: registrations whose kind is not PINNED */
	VMPIN_USAGE_PEER_BYTES,		/* u64: bytes of the PEER registrations */
	VMPIN_USAGE_PINS_MISSED,	/* flag: a driver's pin could not be followed */
	__VMPIN_USAGE_COUNT
};

/*
 * Sums over the VMAs: what a fork would leave out, charge and copy. If the process ended during the
 * count, only ANONYMOUS to TYPICAL_FILE are sent, and they cover the VMAs counted so far.
 */
enum vmpin_census_attr {
	VMPIN_CENSUS_HIDDEN_BYTES = 2,	/* u64: VM_DONTCOPY */
	VMPIN_CENSUS_HIDDEN_RANGES,	/* u64 */
	VMPIN_CENSUS_CHARGE,		/* u64: VM_ACCOUNT, and not left out */
	VMPIN_CENSUS_LARGEST,		/* nest, multi: the VMAs with the largest charge */
	VMPIN_CENSUS_HUGE_PINNED,	/* u64: pinned private hugetlb memory to copy */
	VMPIN_CENSUS_HUGE_PAGE_SIZE,	/* u64: the page size of HUGE_PINNED */
	VMPIN_CENSUS_ANONYMOUS,		/* u64: mappings of no file, other than GUARDS */
	VMPIN_CENSUS_GUARDS,		/* u64: mappings of no file that allow no access */
	VMPIN_CENSUS_FILES,		/* u64: mappings of a file */
	VMPIN_CENSUS_TYPICAL_FILE,	/* nest: a file from the folder that has most mappings */
	__VMPIN_CENSUS_COUNT
};

/* The counts that limit a fork. */
enum vmpin_tasks_attr {
	VMPIN_TASKS_USER = 2,		/* u64: the user's threads, nearest their limit */
	VMPIN_TASKS_NPROC,		/* u64: the limit on USER */
	VMPIN_TASKS_NPROC_OUTER,	/* flag: the limit is that of a user namespace's creator */
	VMPIN_TASKS_NPROC_EXEMPT,	/* flag: a uid or a capability lifts the limit */
	VMPIN_TASKS_NODE,		/* u64: all threads */
	VMPIN_TASKS_CGROUP,		/* string: the path of the process's pids cgroup */
	VMPIN_TASKS_CGROUP_COUNTS,	/* u32[]: threads in that cgroup, its parent, and so on */
	VMPIN_TASKS_COMMITTED,		/* u64: Committed_AS */
	VMPIN_TASKS_DEADLINE,		/* flag: SCHED_DEADLINE without reset-on-fork */
	__VMPIN_TASKS_COUNT
};

enum vmpin_lock_attr {
	/* u64: equal in two replies if neither the holder nor the memory changed between them */
	VMPIN_LOCK_PROGRESS = 2,
	VMPIN_LOCK_HOLDER,		/* u32: a thread id */
	VMPIN_LOCK_WRITER,		/* flag: a writer has the lock; else HOLDER is a guess */
	__VMPIN_LOCK_COUNT
};

/* Counts one signal that a process got from senders other than itself and its parent. */
struct vmpin_signal {
	__u32 count;
	__u32 age;			/* milliseconds since the signal was last sent */
};

enum vmpin_process_attr {
	VMPIN_PROCESS_ACTOR = 2,	/* nest */
	VMPIN_PROCESS_USAGE,		/* nest */
	VMPIN_PROCESS_CENSUS,		/* nest */
	VMPIN_PROCESS_TASKS,		/* nest: without NODE and CGROUP_COUNTS */
	VMPIN_PROCESS_LOCK,		/* nest: only if the mmap lock could not be had */
	/* struct vmpin_signal[VMPIN_NR_SIGNALS], from signal 1; only for a tagged process */
	VMPIN_PROCESS_SIGNALS_SENT,
	__VMPIN_PROCESS_COUNT
};

/* These facts hold for all the threads of a process. */
enum vmpin_threads_attr {
	VMPIN_THREADS_COUNT = 2,	/* u32: threads of the process; fewer may follow */
	VMPIN_THREADS_SOME_EXITED,	/* flag: the process has had other threads */
	VMPIN_THREADS_HANDLERS,		/* flag: a signal that is no fault or abort is caught */
	/* These are sent if the process descends, without an exec, from a fork among threads: */
	VMPIN_THREADS_AT_FORK,		/* u32: threads of the process that forked */
	VMPIN_THREADS_FORK_SITE,	/* u32 */
	VMPIN_THREADS_FORKER,		/* u32: the forking thread, as VMPIN_THREAD_OWN_TID */
	VMPIN_THREADS_CAUGHT,		/* u64: the signals that HANDLERS is about; bit 0 is signal 1 */
	__VMPIN_THREADS_COUNT
};

enum vmpin_thread_flags {
	VMPIN_THREAD_TIMED	= 1 << 0,	/* the wait on FUTEX has a time limit */
	VMPIN_THREAD_PRIVATE	= 1 << 1,	/* no other process can end the wait */
	VMPIN_THREAD_IN_HANDLER	= 1 << 2,	/* as VMPIN_EVENT_IN_HANDLER */
	VMPIN_THREAD_WENT_ON	= 1 << 3,	/* caught the signal here, then ran on */
	VMPIN_THREAD_WITHHELD	= 1 << 4,	/* SYSCALL to EXIT_FUTEX are left out */
	VMPIN_THREAD_ON_FUTEX	= 1 << 5,	/* waits on a futex, as wchan shows too */
	VMPIN_THREAD_FROZEN	= 1 << 6,	/* by a cgroup's freezer */
};

/* One thread at one moment. */
enum vmpin_thread_attr {
	VMPIN_THREAD_TID = 2,		/* u32 */
	VMPIN_THREAD_OWN_TID,		/* u32: in the thread's own namespace, as locks record it */
	VMPIN_THREAD_COMM,		/* string */
	VMPIN_THREAD_STATE,		/* u32: the letter of /proc/PID/stat */
	VMPIN_THREAD_FLAGS,		/* u32: vmpin_thread_flags */
	VMPIN_THREAD_SITE,		/* u32 */
	VMPIN_THREAD_ASLEEP,		/* u64: nanoseconds since the thread last ran */
	VMPIN_THREAD_SYSCALL,		/* u64: the call that a 64-bit thread sleeps in */
	VMPIN_THREAD_FD,		/* u64: the descriptor that the call waits on */
	VMPIN_THREAD_CHILD,		/* u32: the awaited child, in the thread's namespace */
	VMPIN_THREAD_FUTEX,		/* u64: the address that the thread waits on */
	VMPIN_THREAD_FUTEX_BYTES,	/* binary: the bytes at FUTEX, if the reader could attach */
	VMPIN_THREAD_EXIT_FUTEX,	/* u64: the futex that the thread's exit wakes */
	/* These describe the last fault or abort, if the thread may still be in its handler: */
	VMPIN_THREAD_FAULT_SIGNAL,	/* u32 */
	VMPIN_THREAD_FAULT_ADDRESS,	/* u64 */
	VMPIN_THREAD_FAULT_SITE,	/* u32 */
	VMPIN_THREAD_FAULT_AGE,		/* u64: nanoseconds */
	VMPIN_THREAD_STOP_SIGNAL,	/* u32: the signal that stopped a live thread */
	VMPIN_THREAD_ARGUMENTS,		/* binary: u64[6], of SYSCALL; as FUTEX_BYTES */
	__VMPIN_THREAD_COUNT
};

/* A notice is a signal that told a process to end. */
enum vmpin_notice_attr {
	VMPIN_NOTICE_SIGNAL = 2,	/* u32 */
	VMPIN_NOTICE_TIME,		/* u64 */
	/* These name the sender, unless the kernel sent the signal: */
	VMPIN_NOTICE_PID,		/* u32 */
	VMPIN_NOTICE_UID,		/* u64 */
	VMPIN_NOTICE_COMM,		/* string */
	VMPIN_NOTICE_PARENT_DEATH,	/* u32: vmpin_parent_death, if PR_SET_PDEATHSIG sent it */
	__VMPIN_NOTICE_COUNT
};

enum vmpin_parent_death {
	VMPIN_PARENT_THREAD_ENDED = 1,	/* the thread that forked, while its process lives on */
	VMPIN_PARENT_ENDED,
};

/* The descriptors of a process that failed with nearly all that it may have. */
struct vmpin_descriptors {
	__u32 open, limit, hard_limit;
	__u32 were_closed;		/* 1 if it had them earlier, and has closed them since */
	/* Of a sample of at most 64, unless they are closed: */
	__u32 sockets, pipes, files, others;
};

/* A descriptor with which a killed process held one end of a pipe that has no name. */
struct vmpin_pipe_end {
	__u32 fd, inode;
	__u32 flags;			/* the access mode, and O_NONBLOCK */
	__u32 descriptors;		/* of this end in all processes, or more; 0 if unknown */
};

#define VMPIN_MAX_PIPE_ENDS	32

/* The comments say what struct vmpin_verb has in @sizes. */
enum vmpin_verb_name {
	VMPIN_VERB_OTHER,
	VMPIN_VERB_OPEN_DEVICE,		/* the N of /dev/infiniband/uverbsN */
	VMPIN_VERB_OPEN_MANAGER,
	VMPIN_VERB_GET_CONTEXT,
	VMPIN_VERB_ALLOC_PD,
	VMPIN_VERB_ALLOC_MW,
	VMPIN_VERB_CREATE_CQ,		/* cqe */
	VMPIN_VERB_RESIZE_CQ,		/* cqe */
	VMPIN_VERB_CREATE_QP,		/* the members of struct ibv_qp_cap */
	VMPIN_VERB_CREATE_SRQ,		/* max_wr, max_sge */
	VMPIN_VERB_MODIFY_QP,		/* max_rd_atomic, max_dest_rd_atomic */
	VMPIN_VERB_CREATE_AH,
	VMPIN_VERB_QUERY_GID,
	VMPIN_VERB_RESOLVE,
	VMPIN_VERB_CONNECT,
	VMPIN_VERB_ASYNC_EVENT,
	__VMPIN_VERB_COUNT
};

/* The next three enums have the values that libibverbs and librdmacm give them. */
enum vmpin_qp_mask {
	VMPIN_QP_PKEY		= 1 << 4,
	VMPIN_QP_PORT		= 1 << 5,
	VMPIN_QP_ADDRESS	= 1 << 7,
	VMPIN_QP_MTU		= 1 << 8,
	VMPIN_QP_READS_OUT	= 1 << 13,
	VMPIN_QP_READS_IN	= 1 << 17,
};

enum vmpin_async_event {
	VMPIN_ASYNC_CQ_ERR,
	VMPIN_ASYNC_QP_FATAL,
	VMPIN_ASYNC_QP_REQ_ERR,
	VMPIN_ASYNC_QP_ACCESS_ERR,
	VMPIN_ASYNC_DEVICE_FATAL = 8,
	VMPIN_ASYNC_PORT_ERR = 10,
	VMPIN_ASYNC_SRQ_ERR = 14,
};

enum vmpin_cm_event {
	VMPIN_CM_ADDR_ERROR = 1,
	VMPIN_CM_ROUTE_RESOLVED,
	VMPIN_CM_ROUTE_ERROR,
	VMPIN_CM_CONNECT_RESPONSE = 5,
	VMPIN_CM_CONNECT_ERROR,
	VMPIN_CM_UNREACHABLE,
	VMPIN_CM_REJECTED,
	VMPIN_CM_ESTABLISHED,
};

#define VMPIN_ASYNC_ERRORS \
	(1 << VMPIN_ASYNC_CQ_ERR | 1 << VMPIN_ASYNC_QP_FATAL | 1 << VMPIN_ASYNC_QP_REQ_ERR | \
	 1 << VMPIN_ASYNC_QP_ACCESS_ERR | 1 << VMPIN_ASYNC_DEVICE_FATAL | 1 << VMPIN_ASYNC_PORT_ERR | \
	 1 << VMPIN_ASYNC_SRQ_ERR)

/* This bit marks a command that is a method of ioctl: the object's id << 16 | the method's id. */
#define VMPIN_VERB_METHOD	(1U << 30)

/* An RDMA call, with the arguments that can decide its failure. The rest are 0. */
struct vmpin_verb {
	__u32 name;			/* enum vmpin_verb_name */
	__u32 command;			/* the kernel's number for it; for VMPIN_CALL_READ, the event's */
	__u32 sizes[5];
	__u32 mask;			/* enum vmpin_qp_mask: which of the following were given */
	__u32 pkey_index;
	__u8 port, gid_index, is_global;
	__u8 mtu;			/* as in enum ibv_mtu: 128 << mtu bytes */
	__u8 peer[16];			/* a GID, or an IP address in the form of one */
};

enum vmpin_creds_attr {
	VMPIN_CREDS_UID = 2,		/* u32 */
	VMPIN_CREDS_EUID,		/* u32 */
	VMPIN_CREDS_SUID,		/* u32 */
	VMPIN_CREDS_FSUID,		/* u32 */
	VMPIN_CREDS_GID,		/* u32 */
	VMPIN_CREDS_EGID,		/* u32 */
	VMPIN_CREDS_SGID,		/* u32 */
	VMPIN_CREDS_FSGID,		/* u32 */
	VMPIN_CREDS_PERMITTED,		/* u64: capabilities */
	VMPIN_CREDS_EFFECTIVE,		/* u64 */
	VMPIN_CREDS_USER_NS,		/* u64: as in /proc/PID/ns/user */
	__VMPIN_CREDS_COUNT
};

/* The inputs of the kernel's ptrace checks, for one tracer and one target. */
enum vmpin_access_facts {
	VMPIN_FACT_SAME_PROCESS		= 1 << 0,
	VMPIN_FACT_SAME_IDS		= 1 << 1,	/* real or fs ids, as the call uses */
	VMPIN_FACT_DUMPABLE		= 1 << 2,
	VMPIN_FACT_SAME_USER_NS		= 1 << 3,
	VMPIN_FACT_CAPS_COVER		= 1 << 4,	/* the target has no extra capability */
	VMPIN_FACT_CAPABLE		= 1 << 5,	/* CAP_SYS_PTRACE over the target */
	VMPIN_FACT_CAPABLE_MM		= 1 << 6,	/* the same, over the target's last exec */
	VMPIN_FACT_DESCENDANT		= 1 << 7,	/* the target descends from the tracer */
	VMPIN_FACT_PTRACER_ALLOWS	= 1 << 8,	/* PR_SET_PTRACER covers the tracer */
	VMPIN_FACT_PTRACER_KNOWN	= 1 << 9,
	VMPIN_FACT_TRACED		= 1 << 10,
	VMPIN_FACT_TRACED_BY_PROCESS	= 1 << 11,	/* by some thread of the tracer */
	VMPIN_FACT_TRACED_BY_THREAD	= 1 << 12,
	VMPIN_FACT_KERNEL_THREAD	= 1 << 13,
	VMPIN_FACT_DYING		= 1 << 14,
	VMPIN_FACT_TRACER_SECCOMP	= 1 << 15,	/* the tracer has a filter */
	/* The module saw these refusals happen, so only an event has them: */
	VMPIN_FACT_YAMA_REFUSED		= 1 << 16,
	VMPIN_FACT_SECCOMP_REFUSED	= 1 << 17,
	VMPIN_FACT_MODE_REFUSED		= 1 << 18,	/* the /proc file's own permissions */
	/* The target's user may run the target's program, but not read it. */
	VMPIN_FACT_EXECUTE_ONLY		= 1 << 19,
};

enum vmpin_access_attr {
	VMPIN_ACCESS_FACTS = 2,		/* u32: vmpin_access_facts */
	VMPIN_ACCESS_TRACER,		/* nest: vmpin_creds_attr */
	VMPIN_ACCESS_TARGET,		/* nest: vmpin_creds_attr */
	VMPIN_ACCESS_TRACED_BY,		/* u32: a pid */
	__VMPIN_ACCESS_COUNT
};

enum vmpin_event_kind {
	VMPIN_EVENT_KIND_HOLE_FAULT,	/* a signal or EFAULT, in a hole */
	VMPIN_EVENT_KIND_CRASH,		/* death by signal, or by exit in a fault handler */
	VMPIN_EVENT_KIND_OOM,
	VMPIN_EVENT_KIND_FORK,
	VMPIN_EVENT_KIND_DENIED,	/* access to a process */
	VMPIN_EVENT_KIND_UNREADABLE,	/* access to an address of a process */
	VMPIN_EVENT_KIND_PIN,
	/* A tagged process ended. The event has its image, and a stack unless the status is 0. */
	VMPIN_EVENT_KIND_EXIT,
	VMPIN_EVENT_KIND_MAPPING,	/* a limit refused memory to the process itself */
	VMPIN_EVENT_KIND_TOO_LONG,	/* a transfer stopped at the cap for one call */
	VMPIN_EVENT_KIND_INHERITED,	/* a driver refused a child the file that it inherited */
	/* A job's process or a forked child ended after a NOTICE, as SIGNAL or EXIT_STATUS says. */
	VMPIN_EVENT_KIND_KILL,
	VMPIN_EVENT_KIND_VERB,		/* an RDMA call other than a registration */
};

#define VMPIN_EVENT_KIND_NAMES { \
	"hole-fault", "crash", "oom", "fork", "denied", "unreadable", "pin", "exit", "mapping", \
	"too-long", "inherited", "kill", "verb" }

enum vmpin_call {
	VMPIN_CALL_NONE,
	VMPIN_CALL_FORK,
	VMPIN_CALL_VFORK,
	VMPIN_CALL_THREAD,
	VMPIN_CALL_PTRACE,		/* REQUEST is the request */
	VMPIN_CALL_VM_READV,
	VMPIN_CALL_VM_WRITEV,
	VMPIN_CALL_MEM_OPEN,
	VMPIN_CALL_MEM_READ,
	VMPIN_CALL_MEM_WRITE,
	VMPIN_CALL_FD_OPEN,
	VMPIN_CALL_PIDFD_GETFD,
	VMPIN_CALL_SYSCALL,		/* any other; REQUEST is its number */
	VMPIN_CALL_MADVISE,		/* MADV_DONTFORK */
	VMPIN_CALL_PIN,			/* charging and pinning the pages */
	VMPIN_CALL_DRIVER,		/* the driver's part of a registration */
	VMPIN_CALL_MMAP,
	VMPIN_CALL_MPROTECT,
	VMPIN_CALL_MREMAP,
	VMPIN_CALL_BRK,
	VMPIN_CALL_WRITE,
	VMPIN_CALL_IOCTL,
	VMPIN_CALL_OPEN,
	VMPIN_CALL_READ,		/* the call succeeded, and delivered an error */
};

#define VMPIN_CALL_NAMES { \
	"none", "fork", "vfork", "thread", "ptrace", "process_vm_readv", "process_vm_writev", \
	"mem-open", "mem-read", "mem-write", "fd-open", "pidfd_getfd", "syscall", "madvise", \
	"pin", "driver", "mmap", "mprotect", "mremap", "brk", "write", "ioctl", "open", "read" }

/* The limit that refused a mapping. */
enum vmpin_limit {
	VMPIN_LIMIT_NONE,
	VMPIN_LIMIT_SIZE,		/* RLIMIT_AS */
	VMPIN_LIMIT_DATA,		/* RLIMIT_DATA */
	VMPIN_LIMIT_MAP_COUNT,		/* vm.max_map_count */
};

/* The last step that a failed fork entered. */
enum vmpin_fork_stage {
	VMPIN_STAGE_UNKNOWN,
	VMPIN_STAGE_LIMITS,		/* RLIMIT_NPROC, then threads-max */
	VMPIN_STAGE_SCHEDULER,
	VMPIN_STAGE_MEMORY,		/* copying and charging the VMAs */
	VMPIN_STAGE_HUGETLB,		/* copying huge pages failed */
	VMPIN_STAGE_NAMESPACES,
	VMPIN_STAGE_PID,
	VMPIN_STAGE_CGROUP,
	VMPIN_STAGE_OUT_OF_MEMORY,	/* any step that called the OOM killer */
	VMPIN_STAGE_SECCOMP,		/* a filter refused before the first step */
};

enum vmpin_event_flags {
	VMPIN_EVENT_WRITE	= 1 << 0,	/* the access or pin was for writing */
	VMPIN_EVENT_REGROWN	= 1 << 1,	/* HOLE was stack, and grew back as zeroes */
	VMPIN_EVENT_RECOVERED	= 1 << 2,	/* a later try succeeded */
	VMPIN_EVENT_EXAMINED	= 1 << 3,	/* VMA and GAP can be relied on */
	VMPIN_EVENT_SELF_SENT	= 1 << 4,	/* the process sent itself the signal */
	VMPIN_EVENT_IN_HANDLER	= 1 << 5,	/* FAULT_SIGNAL was blocked, or its stack in use */
	VMPIN_EVENT_AT_FAULT	= 1 << 6,	/* the thread died as its fault handler returned */
	VMPIN_EVENT_PINNED	= 1 << 7,	/* the driver refused after the pin */
	VMPIN_EVENT_PARTIAL	= 1 << 8,	/* the transfer stopped short, without an errno */
	VMPIN_EVENT_RESTRICTED	= 1 << 9,	/* the OOM was confined by a cpuset or policy */
	VMPIN_EVENT_IN_CGROUP	= 1 << 10,	/* the OOM was that of a cgroup */
	VMPIN_EVENT_FAULT_SELF_SENT = 1 << 11,	/* the process sent itself FAULT_SIGNAL */
	VMPIN_EVENT_FOR_STACK	= 1 << 12,	/* the mapping was to be a stack */
	VMPIN_EVENT_RESERVATION	= 1 << 13,	/* the mapping was PROT_NONE and NORESERVE */
	VMPIN_EVENT_PEERS_ASKED	= 1 << 14,	/* the RDMA stack asked its peer-memory modules */
	/*
	 * The event is an earlier fault, whose handler seems to have faulted too. The event
	 * explains the crash if SITE unwinds through FAULT_SITE. Otherwise the crash's next event
	 * explains it.
	 */
	VMPIN_EVENT_EARLIER_FAULT = 1 << 15,
};

/* A process that holds part of a shared budget. */
enum vmpin_holder_attr {
	VMPIN_HOLDER_ACTOR = 2,		/* nest */
	VMPIN_HOLDER_BYTES,		/* u64 */
	__VMPIN_HOLDER_COUNT
};

/* What filled a cgroup or the node when the OOM killer came. */
enum vmpin_shortage_attr {
	VMPIN_SHORTAGE_CHARGED = 2,	/* u64: memory.current; only for a cgroup */
	VMPIN_SHORTAGE_KERNEL,		/* u64: the kernel's part of CHARGED */
	/* The rest counts the cgroup's processes, or without a cgroup the victim's user's. */
	VMPIN_SHORTAGE_PROCESSES,	/* u64 */
	VMPIN_SHORTAGE_ANONYMOUS,	/* u64: resident, with shared pages counted in each */
	VMPIN_SHORTAGE_SHMEM,		/* u64: resident shmem, counted in the same way */
	VMPIN_SHORTAGE_FILES,		/* u64: resident, in the process that has most */
	VMPIN_SHORTAGE_WORKERS,		/* u64: children of a large parent, with no exec since */
	VMPIN_SHORTAGE_INHERITED,	/* u64: the part of ANONYMOUS that WORKERS inherited */
	VMPIN_SHORTAGE_COPIED,		/* u64: the most of INHERITED that faults can have copied */
	VMPIN_SHORTAGE_LARGEST,		/* nest, multi: vmpin_holder_attr, by resident bytes */
	VMPIN_SHORTAGE_COMPLETE,	/* flag: no process was left out */
	__VMPIN_SHORTAGE_COUNT
};

/* This item replaces a failure of the sender's own process that the sender may not see. */
enum vmpin_withheld_attr {
	VMPIN_WITHHELD_PID = 2,		/* u32 */
	VMPIN_WITHHELD_COMM,		/* string */
	VMPIN_WITHHELD_EXECUTE_ONLY,	/* flag: as VMPIN_FACT_EXECUTE_ONLY */
	VMPIN_WITHHELD_GID,		/* u64: the process was dumpable, but had this group */
	__VMPIN_WITHHELD_COUNT
};

enum vmpin_event_attr {
	VMPIN_EVENT_ID = 2,		/* u64: later events have larger ids */
	VMPIN_EVENT_KIND,		/* u32: vmpin_event_kind */
	VMPIN_EVENT_FLAGS,		/* u32: vmpin_event_flags */
	VMPIN_EVENT_FIRST_TIME,		/* u64 */
	VMPIN_EVENT_LAST_TIME,		/* u64 */
	VMPIN_EVENT_COUNT,		/* u64 */
	VMPIN_EVENT_ACTOR,		/* nest */
	VMPIN_EVENT_SITE,		/* u32 */
	VMPIN_EVENT_USAGE,		/* nest: the actor's */
	VMPIN_EVENT_CALL,		/* u32: vmpin_call */
	VMPIN_EVENT_REQUEST,		/* u64 */
	VMPIN_EVENT_ERRNO,		/* u32 */
	VMPIN_EVENT_ADDRESS,		/* u64 */
	VMPIN_EVENT_LENGTH,		/* u64 */
	VMPIN_EVENT_SIGNAL,		/* u32 */
	VMPIN_EVENT_SIGNAL_CODE,	/* s32: si_code */
	VMPIN_EVENT_EXIT_STATUS,	/* u32 */
	VMPIN_EVENT_FAULT_SIGNAL,	/* u32: the thread's last handled fault, at ADDRESS */
	VMPIN_EVENT_FAULT_CODE,		/* s32 */
	VMPIN_EVENT_FAULT_SITE,		/* u32 */
	VMPIN_EVENT_TARGET_PID,		/* u32 */
	VMPIN_EVENT_TARGET,		/* nest: vmpin_actor_attr */
	VMPIN_EVENT_ACCESS,		/* nest */
	VMPIN_EVENT_HOLE,		/* nest: the hole that holds ADDRESS */
	/* nest, multi: the VMA at ADDRESS; for a range, the first VMAs that are not plain memory */
	VMPIN_EVENT_VMA,
	VMPIN_EVENT_GAP,		/* u64: the first unmapped byte of the address or range */
	VMPIN_EVENT_FS_SIZE,		/* u64: of the VMA's tmpfs, after a SIGBUS */
	VMPIN_EVENT_FS_FREE,		/* u64 */
	VMPIN_EVENT_FORK_STAGE,		/* u32: vmpin_fork_stage */
	VMPIN_EVENT_TASKS,		/* nest */
	VMPIN_EVENT_CENSUS,		/* nest */
	VMPIN_EVENT_OWNER,		/* string: as VMPIN_PIN_OWNER */
	VMPIN_EVENT_DEVICE,		/* u32: as VMPIN_PIN_DEVICE */
	VMPIN_EVENT_CGROUP,		/* string: the cgroup out of memory, else the actor's */
	VMPIN_EVENT_MEMORY_LIMIT,	/* u64: the cgroup's, or the node's memory */
	VMPIN_EVENT_HOLDER,		/* nest, multi: the same user's other processes */
	VMPIN_EVENT_ENDING,		/* u32: how the process has since ended, as a wait status */
	VMPIN_EVENT_ENDING_TIME,	/* u64 */
	VMPIN_EVENT_LIMIT,		/* u32: vmpin_limit */
	VMPIN_EVENT_ASKED,		/* u64: bytes of a refused mapping or whole transfer */
	VMPIN_EVENT_SYSCALL,		/* u32: the number of the call that a filter refused */
	VMPIN_EVENT_SHORTAGE,		/* nest */
	VMPIN_EVENT_PIN_KIND,		/* u32: vmpin_pin_kind; absent for PINNED */
	/* string, multi: if the first VMA has no access, a mapped file of each character driver */
	VMPIN_EVENT_MAPPED_DEVICE,
	VMPIN_EVENT_NOTICE,		/* nest, multi: the first signal, and the last if another */
	VMPIN_EVENT_THREADS,		/* nest */
	VMPIN_EVENT_DESCRIPTORS,	/* struct vmpin_descriptors, for an exit */
	VMPIN_EVENT_VERB,		/* struct vmpin_verb */
	VMPIN_EVENT_PIPE_ENDS,		/* struct vmpin_pipe_end[], for a kill */
	__VMPIN_EVENT_COUNT
};

#endif /* _UAPI_VMPIN_H */
