// SPDX-License-Identifier: GPL-2.0
#include "model/target.h"

#include "lib/arena.h"

void target_add_holder(struct target *target, pid_t pid, int fd, const char *comm)
{
	if (!target->holders.count || target->holders.items[target->holders.count - 1].pid != pid)
		*arena_add(&target->holders) = (struct holder_of_target){ pid, fd, comm };
}

const char *target_pipe_name(const char *noun, bool writes)
{
	return scratch(writes ? "room in %s" : "data from %s", noun);
}
