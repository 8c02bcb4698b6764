/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_READER_H
#define _VMPIN_QUERY_READER_H

#include "task/actor.h"

/* A reader is saved when its request arrives, because another task may read the replies. */
struct vmpin_reader {
	const struct cred *cred;
	struct pid_namespace *pid_ns;
	u64 pid_ns_born;
	struct vmpin_account *account;
	bool sees_all;			/* CAP_SYS_PTRACE in the initial namespace */
	bool sees_own_ns;		/* CAP_SYS_PTRACE in the reader's own namespace */
};

/* A live process that a reader may see. */
struct vmpin_target {
	struct task_struct *task;
	struct mm_struct *mm;		/* held by mmgrab(), without a user */
	struct vmpin_identity identity;	/* as it was when the reader proved access */
	u32 facts;			/* enum vmpin_access_facts, with the reader as the tracer */
};

void vmpin_reader_get(struct vmpin_reader *reader);
void vmpin_reader_put(struct vmpin_reader *reader);

/* These two decide who may see past evidence. They do not sleep, or depend on the current task. */
bool vmpin_reader_may_read(const struct vmpin_reader *reader, const struct vmpin_identity *who);
bool vmpin_reader_sees(const struct vmpin_reader *reader, const struct vmpin_actor *actor);
/* Tell whether @actor is the reader's own process, even if not dumpable or of another group. */
bool vmpin_reader_owns(const struct vmpin_reader *reader, const struct vmpin_actor *actor);

/*
 * Tell whether ptrace would let the reader attach, as far as ids and Yama decide. @tag is the tag
 * that the reader gave its descendants, or 0.
 */
bool vmpin_reader_may_attach(const struct vmpin_reader *reader, const struct vmpin_actor *actor,
			     u64 tag);

/* Return 0 if @pid is empty, or outside the reader's namespace. */
pid_t vmpin_reader_pid(const struct vmpin_reader *reader, const struct vmpin_pid *pid);

/*
 * Get a live process that the reader may see. Call in the reader's own context. @proof_fd is the
 * reader's open /proc/PID/auxv, or negative. Fail with -ESRCH, -EACCES, or -ENODATA (kernel
 * thread).
 */
int vmpin_target_get(struct vmpin_target *target, const struct vmpin_reader *reader,
		     struct pid *pid, int proof_fd);
/* Tell whether the reader may have evidence that was taken under @who. @target may be empty. */
bool vmpin_target_shows(const struct vmpin_target *target, const struct vmpin_reader *reader,
			const struct vmpin_identity *who);
/* Call after each read, with a user of the mm. Fail if the reader may no longer see the target. */
int vmpin_target_recheck(const struct vmpin_target *target, const struct vmpin_reader *reader);
/* Apply the rule of vmpin_reader_may_attach() to a live process. */
bool vmpin_target_may_attach(const struct vmpin_target *target, u64 tag);
/* Tell whether @memory_fd is the target's open /proc/PID/mem, which proves the right to attach. */
bool vmpin_target_is_open(const struct vmpin_target *target, int memory_fd);
void vmpin_target_put(struct vmpin_target *target);

#endif
