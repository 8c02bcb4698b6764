/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of a process. The fields mirror the attributes in uapi/vmpin.h. */
#ifndef VMPIN_MODEL_PROCESS_H
#define VMPIN_MODEL_PROCESS_H

#include "model/history.h"
#include "model/node.h"
#include "model/target.h"
#include "model/threads.h"

struct actor {
	pid_t pid, tid, ppid, launcher;	/* 0 if unknown */
	uint64_t start_time, launcher_start_time;	/* nanoseconds after boot */
	uid_t uid;
	char *comm;
	struct blob env;		/* NAME=value strings, each ended by a NUL */
	ARRAY(uint64_t) tags;
	bool forked;
};

struct usage {
	struct maybe map_count, vm_pin, vm_lck, rss, user_locked, memlock, memlock_hard;
	pid_t memlock_from;
	char *memlock_from_comm;	/* the current name of @memlock_from */
	bool ipc_lock;
	struct maybe pins, pins_made, pin_bytes, rdma_pins, rdma_bytes, unpinned, peer_bytes, holes;
	bool pins_complete, pins_missed, holes_complete;
	struct maybe heap_start, heap_end, heap_pins, heap_holes, stack_start, stack_limit;
	struct maybe vm_size, vm_data, size_limit, data_limit, max_map_count;
};

struct totals {
	struct maybe hidden_bytes, hidden_ranges, charge, huge_pinned, huge_page_size;
	struct mappings largest;	/* by size */
	struct maybe anonymous, guards, files;
	struct mapping *typical_file;
};

struct fork_limits {
	struct maybe user, nproc, node, committed;
	bool nproc_outer, nproc_exempt, deadline;
	char *cgroup;
	struct blob cgroup_counts;	/* uint32_t[] */
	struct pids_levels levels;	/* read when vmpin runs, not at the event */
};

struct pinned_range {
	uint64_t start, end;
	uint32_t flags;			/* enum vmpin_pinned_flags */
};

struct pin {
	uint64_t start, length;
	char *owner;
	bool writable;
	uint32_t device;
	const char *device_name;
	struct maybe time;		/* unknown for a pin that only a scan found */
	struct site *site;
	uint32_t state;			/* enum vmpin_pin_state */
	uint64_t replaced_pages, first_replaced, unmapped_pages, first_unmapped;
	uint32_t kind;			/* enum vmpin_pin_kind */
	uint64_t released_pages, repeated_pages;
	uint32_t scan_flags;		/* enum vmpin_pinned_flags */
};

struct pins {
	struct pin *items;		/* by address */
	size_t count, capacity;
};

struct mark {
	uint64_t start, end;
	struct site *site;
};

struct hole {
	uint64_t start, end;
	/* NULL if the reader may not see the ancestor. */
	struct actor *parent;
	struct mapping *mapping;
	struct site *mark_site;
	bool marked;
	struct pins pins;
	struct maybe pin_count, pinned_bytes;
	bool in_object;			/* the mapping is of the process's program or a library */
	struct variables variables;
};

struct creds {
	uint32_t uid, euid, suid, fsuid, gid, egid, sgid, fsgid;
	uint64_t permitted, effective, user_ns;
	char *label;			/* the security module's, read now */
};

struct access {
	uint32_t facts;			/* enum vmpin_access_facts */
	struct creds *tracer, *target;	/* NULL if not known */
	pid_t traced_by;
};

/* A thread that holds or waits for an mmap lock. */
struct sleeper {
	pid_t pid, tid;
	char *comm;
	char state;			/* as in /proc/PID/stat */
	char *wchan;
	ARRAY(char *) kernel_stack;	/* "function+0x1/0x2 [module]"; empty unless root reads */
	char *reading;			/* the stuck process's /proc file that the thread reads */
};

/* A file system that a stuck thread may be waiting for. */
struct suspect_mount {
	char *mount_point, *type, *source;
	struct maybe waiting;		/* requests that its FUSE server has not answered */
	ARRAY(char *) files;		/* the process's open files on this mount */
};

/* An mmap lock that could not be had. */
struct lock {
	uint64_t progress;
	pid_t holder;			/* a thread; 0 if unknown */
	bool writer;			/* a writer has the lock; else @holder is a guess */
	bool stuck;			/* nothing moved while vmpin waited; else merely busy */
	uint64_t waited_ms;
	ARRAY(struct sleeper) threads;	/* the process's sleeping threads, and the holder */
	ARRAY(struct sleeper) queued;	/* threads that wait for the lock, of any process */
	ARRAY(struct suspect_mount) mounts;
};

struct process {
	struct actor actor;
	struct usage usage;
	struct totals totals;
	struct fork_limits limits;
	bool unseen;			/* only its name and access are known */
	struct lock *lock;		/* NULL if the lock was free */
	struct mappings maps;		/* for a check, only those with notable flags */
	bool maps_changed;		/* the mappings changed while they were read */
	struct image image;
	ARRAY(struct pinned_range) pinned;
	bool scanned;
	struct pins pins;
	struct pins unpinned;		/* registrations that hold no page of the host */
	struct histories histories;
	ARRAY(struct mark) marks;
	ARRAY(struct hole) holes;	/* by address */
	ARRAY(struct hole) hidden;	/* the holes that a child forked now would have */
	struct threads threads;
	struct targets targets;
	struct blob signals_sent;	/* of struct vmpin_signal */
	pid_t tracer;
	struct access *access;		/* for @tracer; NULL if not asked */
	struct overrides overrides;
};

struct pids {
	pid_t *items;
	size_t count, capacity;
};

struct processes {
	struct process *items;
	size_t count, capacity;
};

/* Returns NULL if the variable is not set. */
const char *actor_getenv(const struct actor *actor, const char *name);
bool actor_has_tag(const struct actor *actor, uint64_t tag);
bool actor_same(const struct actor *a, const struct actor *b);

#endif
