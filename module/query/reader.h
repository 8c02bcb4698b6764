/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VMPIN_QUERY_READER_H
#define _VMPIN_QUERY_READER_H

#include "task/actor.h"

/* Who asks. Taken when a request arrives, because another task may read the replies. */
struct vmpin_reader {
	const struct cred *cred;
	struct pid_namespace *pid_ns;
	u64 pid_ns_born;
	struct vmpin_account *account;
	bool sees_all;			/* CAP_SYS_PTRACE in the initial namespace */
	bool sees_own_ns;		/* and in the reader's own */
};

/* A live process that a reader may see. */
struct vmpin_target {
	struct task_struct *task;
	struct mm_struct *mm;		/* pinned, but without a user */
	struct vmpin_identity identity;	/* as it was when the reader proved access */
	u32 facts;			/* enum vmpin_access_facts, with the reader as the tracer */
};

void vmpin_reader_get(struct vmpin_reader *reader);
void vmpin_reader_put(struct vmpin_reader *reader);

/* The rule for the past. Does not sleep, and does not depend on the current task. */
bool vmpin_reader_may_read(const struct vmpin_reader *reader, const struct vmpin_identity *who);
bool vmpin_reader_sees(const struct vmpin_reader *reader, const struct vmpin_actor *actor);
/* Whether it is the reader's own process, though perhaps not dumpable or of another group. */
bool vmpin_reader_owns(const struct vmpin_reader *reader, const struct vmpin_actor *actor);

/*
 * Whether ptrace would let the reader attach, as far as ids and Yama go. @tag is the one that the
 * reader gave its descendants, or 0.
 */
bool vmpin_reader_may_attach(const struct vmpin_reader *reader, const struct vmpin_actor *actor,
			     u64 tag);

/* 0 if @pid is none, or outside the reader's namespace. */
pid_t vmpin_reader_pid(const struct vmpin_reader *reader, const struct vmpin_pid *pid);

/*
 * The rule for the present, in the reader's own context. @proof_fd is its open /proc/PID/auxv, or
 * negative. Fails with -ESRCH, -EACCES, or -ENODATA for a kernel thread.
 */
int vmpin_target_get(struct vmpin_target *target, const struct vmpin_reader *reader,
		     struct pid *pid, int proof_fd);
/* Whether the reader may have evidence of that identity. @target may be empty. */
bool vmpin_target_shows(const struct vmpin_target *target, const struct vmpin_reader *reader,
			const struct vmpin_identity *who);
/* For after each reading, with a user of the mm. Fails if the target has closed itself meanwhile. */
int vmpin_target_recheck(const struct vmpin_target *target, const struct vmpin_reader *reader);
/* The rule of vmpin_reader_may_attach(), for a live process. */
bool vmpin_target_may_attach(const struct vmpin_target *target, u64 tag);
/* Whether @memory_fd, the reader's open /proc/PID/mem, proves that it could attach. */
bool vmpin_target_is_open(const struct vmpin_target *target, int memory_fd);
void vmpin_target_put(struct vmpin_target *target);

#endif
