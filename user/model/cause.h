/* SPDX-License-Identifier: GPL-2.0 */
/* The causes that vmpin can name. Documentation/causes.rst has an entry for each. */
#ifndef VMPIN_MODEL_CAUSE_H
#define VMPIN_MODEL_CAUSE_H

#include <stdbool.h>

/*
 * X(constant, name, its rule in diagnose/, summary once it has happened, summary as a prediction)
 * Rules are tried, and predictions listed, in this order.
 */
#define CAUSES(X) \
	X(MM_LOCK_STUCK, "mm.lock-stuck", stuck, "a process's mmap lock is stuck", NULL) \
	X(PIN_STALE, "pin.stale", stale, NULL, \
	  "a device holds pages that are no longer at their address") \
	X(PIN_LEAK, "pin.leak", leak, NULL, "one call site keeps pinning memory, and does not release it") \
	X(PIN_ORPHANED, "pin.orphaned", orphaned, NULL, \
	  "memory is still pinned for a process that has gone") \
	X(FORK_DONTCOPY, "fork.dontcopy", dontcopy, \
	  "a forked child touched memory that it did not inherit", \
	  "a forked child may lack part of this process's memory") \
	X(FORK_INHERITED_DEVICE, "fork.inherited-device", inherited_device, \
	  "a forked child used a device context that its parent opened", NULL) \
	X(FORK_PARENT_DEATH, "fork.parent-death", parent_death, \
	  "a child was killed because the thread that forked it ended", NULL) \
	X(FORK_INHERITED_LOCK, "fork.inherited-lock", hang, \
	  "a forked child waits for a lock that nobody can release", NULL) \
	X(FORK_LOST_THREADS, "fork.lost-threads", hang, \
	  "a forked child waits for threads that the fork did not copy", NULL) \
	X(FORK_WIPEONFORK, "fork.wipeonfork", inherit, NULL, \
	  "a forked child will read zeroes here") \
	X(FORK_COW_PINNED, "fork.cow-pinned", inherit, NULL, \
	  "a fork may move this process off its pinned pages") \
	X(FORK_PINNED_HUGETLB, "fork.pinned-hugetlb", fork, \
	  "fork had too few huge pages to copy the pinned ones", \
	  "fork would have too few huge pages to copy the pinned ones") \
	X(FORK_OVERCOMMIT, "fork.overcommit", fork, \
	  "fork was refused the memory that it must reserve", \
	  "fork would be refused the memory that it must reserve") \
	X(FORK_NPROC, "fork.nproc", fork, "the user has as many threads as RLIMIT_NPROC allows", \
	  NULL) \
	X(FORK_CGROUP_PIDS, "fork.cgroup-pids", fork, \
	  "the cgroup has as many threads as pids.max allows", NULL) \
	X(FORK_THREAD_LIMIT, "fork.thread-limit", fork, "the node has no room for another thread", \
	  NULL) \
	X(FORK_SECCOMP, "fork.seccomp", fork, "a seccomp filter refused a new process or thread", \
	  NULL) \
	X(FORK_UNKNOWN, "fork.unknown", fork, "fork failed, and no known cause fits", \
	  "fork would fail") \
	X(PIN_MEMLOCK, "pin.memlock", memlock, "a registration went over the locked-memory limit", \
	  "this process is near its locked-memory limit") \
	X(PIN_MAP_COUNT, "pin.map-count", map_count, \
	  "a registration went over the limit on mappings", \
	  "this process is near the limit on mappings") \
	X(PIN_HUGETLB_ALIGNMENT, "pin.hugetlb-alignment", hugetlb_alignment, \
	  "fork-safe mode cannot mark part of a huge page", NULL) \
	X(PIN_GPU_MEMORY, "pin.gpu-memory", gpu_memory, \
	  "a GPU's memory was registered by its address", NULL) \
	X(PIN_UNPINNABLE, "pin.unpinnable", unpinnable, "this memory cannot be registered", NULL) \
	X(PIN_DEVICE, "pin.device", device, "the device's driver refused a registration", NULL) \
	X(PIN_UNKNOWN, "pin.unknown", registration, \
	  "a registration failed, and no known cause fits", NULL) \
	X(RDMA_ACCESS, "rdma.access", verb, "an RDMA device could not be opened", NULL) \
	X(RDMA_LIMIT, "rdma.limit", verb, "an RDMA object went over a limit", NULL) \
	X(RDMA_ADDRESS, "rdma.address", verb, "an RDMA connection could not be set up", NULL) \
	X(RDMA_FAULT, "rdma.fault", verb, "an RDMA device reported an error", NULL) \
	X(RDMA_UNKNOWN, "rdma.unknown", verb, "an RDMA call failed, and no known cause fits", NULL) \
	X(PTRACE_YAMA, "ptrace.yama", denial, "Yama refused access to another process", \
	  "Yama would refuse this tracer") \
	X(PTRACE_CREDENTIALS, "ptrace.credentials", denial, \
	  "the target has other ids or more capabilities", NULL) \
	X(PTRACE_NOT_DUMPABLE, "ptrace.not-dumpable", denial, "the target is not dumpable", NULL) \
	X(PTRACE_USER_NAMESPACE, "ptrace.user-namespace", denial, \
	  "the target is in another user namespace", NULL) \
	X(PTRACE_ALREADY_TRACED, "ptrace.already-traced", denial, \
	  "the target already has a tracer", NULL) \
	X(PTRACE_NOT_STOPPED, "ptrace.not-stopped", denial, \
	  "the target is not a stopped tracee of this thread", NULL) \
	X(PTRACE_SECCOMP, "ptrace.seccomp", denial, "a seccomp filter refused the call", \
	  "the tracer's seccomp filter may refuse the call") \
	X(PTRACE_LSM, "ptrace.lsm", denial, "a security module refused access to another process", \
	  "a security module may refuse this tracer") \
	X(PTRACE_UNKNOWN, "ptrace.unknown", denial, \
	  "access to another process failed, and no known cause fits", \
	  "the kernel would refuse this tracer") \
	X(PTRACE_DONTCOPY, "ptrace.dontcopy", unreadable, \
	  "the address is in memory that the target did not inherit", \
	  "this process lacks memory that its parent had") \
	X(PTRACE_UNMAPPED, "ptrace.unmapped", unreadable, \
	  "the target has nothing at that address", NULL) \
	X(PTRACE_PROTECTION, "ptrace.protection", unreadable, \
	  "the protection of the target's mapping forbids the access", NULL) \
	X(PTRACE_IO_MAPPING, "ptrace.io-mapping", unreadable, \
	  "the address is in a mapping that no other process can read", \
	  "this process has mappings that no debugger can read") \
	X(PTRACE_GPU_MEMORY, "ptrace.gpu-memory", unreadable, \
	  "a transfer between processes was given a GPU's memory", NULL) \
	X(PTRACE_TOO_LONG, "ptrace.too-long", too_long, \
	  "a transfer stopped at the most that one call can move", NULL) \
	X(MM_ADDRESS_SPACE, "mm.address-space", mapping, \
	  "a limit on address space refused memory to a process", NULL) \
	X(MM_MAP_COUNT, "mm.map-count", mapping, "a process has as many mappings as it may have", \
	  NULL) \
	X(CRASH_PRELOAD, "crash.preload", preload, \
	  "libraries that replace the same functions collided", NULL) \
	X(CRASH_HEAP, "crash.heap", heap, "the allocator found its heap damaged", NULL) \
	X(CRASH_BUS, "crash.bus", bus, "a mapped page could not be supplied", NULL) \
	X(CRASH_FAULT, "crash.fault", crash, "a process crashed", NULL) \
	X(CRASH_OOM, "crash.oom", oom, "the OOM killer ended a process", NULL) \
	X(JOB_OPEN_FILES, "job.open-files", open_files, "a process failed with its descriptors used up", \
	  NULL) \
	X(JOB_NOT_STARTED, "job.not-started", not_started, "a program could not load its libraries", NULL) \
	X(JOB_ABORTED, "job.aborted", abort, "a rank ended the job", NULL) \
	X(HANG_DEADLOCK, "hang.deadlock", hang, "threads wait for each other's locks", NULL) \
	X(HANG_IN_HANDLER, "hang.in-handler", hang, "a signal's handler is stuck", NULL) \
	X(HANG_DEAD_PEER, "hang.dead-peer", hang, "a process waits for one that has died", NULL) \
	X(HANG_IO, "hang.io", hang, "a file system does not answer", NULL) \
	X(HANG_STOPPED, "hang.stopped", hang, "others wait for a process that is stopped", NULL) \
	X(HANG_MPI, "hang.mpi", hang, "no rank can go on", \
	  "all the ranks that were seen are in communication calls") \
	X(HANG_ODD_RANK, "hang.odd-rank", hang, "the other ranks wait for one that is elsewhere", NULL) \
	X(JOB_KILLED, "job.killed", hang, "a signal ended a process", NULL)

#define CAUSE_CONSTANT(constant, ...) CAUSE_##constant,
enum cause { CAUSES(CAUSE_CONSTANT) CAUSE_COUNT };

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_ERROR };

const char *cause_name(enum cause cause);
const char *cause_summary(enum cause cause, bool predicted);
const char *severity_name(enum severity severity);
/* An unknown name counts as an error, so that its finding is not hidden. */
enum severity severity_from_name(const char *name);

#endif
