// SPDX-License-Identifier: GPL-2.0
/* Waits for the end of a child. */
#include <sys/wait.h>

#include "source/waits/follow.h"

static bool follow(struct following *wait)
{
	const struct node_process *parent = node_view_process(wait->view, wait->process->actor.pid);
	pid_t wanted = same_text(wait->call, "wait4") ? wait->thread->child :
		       wait->arguments[0] == P_PID ? (pid_t)wait->arguments[1] : 0;

	/* In a container the child has another pid than vmpin sees, so any child may be the one. */
	if (wait->thread->own_tid != wait->thread->tid)
		wanted = 0;
	wait->target.kind = TARGET_CHILD;
	wait->target.name = "the end of a child";
	for (size_t i = 0; parent && i < parent->children.count; i++)
		if (!wanted || parent->children.items[i]->pid == wanted)
			target_add_holder(&wait->target, parent->children.items[i]->pid, -1,
					  parent->children.items[i]->comm);
	return wait->target.holders.count;
}

const struct follower follow_child = { NAMES("wait4", "waitid"), .follow = follow };
