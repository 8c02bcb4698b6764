/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The source that needs neither the module nor root. No call here waits without bound on a
 * process. Results are in the arena. Errors are negative errnos: -ESRCH if the process has gone
 * (or is a zombie), -EACCES if it is not the reader's to see, -ENODATA for a kernel thread.
 */
#ifndef VMPIN_SOURCE_PROCFS_H
#define VMPIN_SOURCE_PROCFS_H

#include "model/process.h"

/* Lists every process in /proc but the reader, in order of pid. */
void procfs_list(struct pids *pids);

/* Returns the pid that the kernel gave out last. */
uint64_t procfs_last_pid(void);
/* Returns those of @pids that descend from @processes, without @processes themselves. */
struct pids procfs_find_descendants(const struct processes *processes, const struct pids *pids);

/* Works out who gave each of the processes its MPI rank, which the module would have seen. */
void procfs_find_launchers(struct processes *processes);

/* What to read beyond usage, fork limits and the actor with its environment. */
enum procfs_parts {
	PROCFS_MAPS = 1 << 0,		/* maps with flags, totals and image, from smaps */
	PROCFS_CODE = 1 << 1,		/* only the image, which walks no page table */
};

/*
 * Fills processes[i], whose actor.pid is set, and errors[i]. A process whose memory does not answer
 * gets error 0, a lock and no maps. Any number of such processes cost 1.2 s in all.
 */
void procfs_read(struct process *processes, int *errors, size_t count, unsigned int parts);

/* Works out the kernel's ptrace checks as far as procfs allows. PR_SET_PTRACER is never known. */
int procfs_read_access(pid_t tracer, pid_t target, struct access *access);

/* These two never take the mmap lock, and return NULL if the process has gone or is hidden. */
char *procfs_read_comm(pid_t pid);
/* Returns the security module's label, or NULL if no module confines the process. */
char *procfs_read_label(pid_t pid);

#endif
