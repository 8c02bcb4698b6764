// SPDX-License-Identifier: GPL-2.0
#include "lib/identity.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/must.h"

void keep_capabilities(uint32_t permitted, uint32_t effective)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	must(!syscall(SYS_capget, &header, sets));
	permitted &= sets[0].permitted;
	sets[0] = (struct __user_cap_data_struct){ effective & permitted, permitted, 0 };
	sets[1] = (struct __user_cap_data_struct){};
	must(!syscall(SYS_capset, &header, sets));
}

void become(uid_t uid, gid_t gid, uint32_t capabilities)
{
	must(!prctl(PR_SET_KEEPCAPS, 1) && !setgroups(0, NULL));
	must(!setresgid(gid, gid, gid) && !setresuid(uid, uid, uid));
	keep_capabilities(capabilities, capabilities);
	must(!prctl(PR_SET_DUMPABLE, 1));
}
