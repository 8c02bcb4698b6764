// SPDX-License-Identifier: GPL-2.0
#include "lib/node.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/case.h"
#include "lib/file.h"
#include "lib/must.h"

static bool is_on(const char *variable)
{
	return !strcmp(getenv(variable) ?: "", "1");
}

bool node_is_disposable(void)
{
	return is_on("VMPIN_DISPOSABLE");
}

bool node_runs_slow_cases(void)
{
	return is_on("VMPIN_SLOW");
}

bool kernel_has_call(long number)
{
	return syscall(number, -1L, -1L, 0L) >= 0 || errno != ENOSYS;
}

bool module_is_loaded(const char *name)
{
	return !access(text_of("/sys/module/%s", name), F_OK);
}

void set_node_file(const char *path, const char *value)
{
	must(node_is_disposable());
	case_restore_at_end(path);
	file_write(path, value);
}

void set_sysctl(const char *name, const char *value)
{
	char *path = text_of("/proc/sys/%s", name);

	for (char *dot = strchr(path, '.'); dot; dot = strchr(dot, '.'))
		*dot = '/';
	set_node_file(path, value);
}

void use_two_cpus(void)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";

	if (!access(online, F_OK) && *file_read(online) == '0')
		set_node_file(online, "1");
}
