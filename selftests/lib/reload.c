// SPDX-License-Identifier: GPL-2.0
#include "lib/reload.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib/file.h"
#include "lib/must.h"
#include "lib/node.h"
#include "lib/process.h"

#define TAINT_WARN (1 << 9)
#define UNLOAD_TRIES 30000

static const char *parameters = "";
static void *image;
static size_t image_size;

static void remember_parameters(void)
{
	glob_t files;

	must(!glob("/sys/module/vmpin/parameters/*", 0, NULL, &files));
	for (char **path = files.gl_pathv; *path; path++)
		parameters = text_of("%s %s=%s", parameters, strrchr(*path, '/') + 1,
				     file_read(*path));
	globfree(&files);
}

/* Beforehand, so that a failure injected into a load cannot strike the file system. */
static void read_image(void)
{
	int fd = open(selftests_path("vmpin.ko"), O_RDONLY | O_CLOEXEC);

	must(fd >= 0);
	image_size = lseek(fd, 0, SEEK_END);
	image = malloc(image_size);
	must(image && pread(fd, image, image_size, 0) == (ssize_t)image_size);
	close(fd);
}

int module_try_load(void)
{
	return syscall(SYS_init_module, image, image_size, parameters) ? errno : 0;
}

int module_try_unload(void)
{
	return syscall(SYS_delete_module, "vmpin", O_NONBLOCK) ? errno : 0;
}

void module_unload(void)
{
	for (int tries = 0; module_try_unload(); tries++) {
		must(errno == EWOULDBLOCK && tries < UNLOAD_TRIES);
		usleep(1000);
	}
}

void module_reload_with(const char *parameter)
{
	module_unload();
	must(!syscall(SYS_init_module, image, image_size, parameter));
}

void module_reload_without(const char *symbol)
{
	char *name = memmem(image, image_size, symbol, strlen(symbol) + 1);

	must(name);
	*name ^= 1;
	module_reload_with(parameters);
	*name ^= 1;
}

bool run_and_reload(void (*body)(void))
{
	pid_t child;
	int status;

	remember_parameters();
	read_image();
	child = fork();
	if (!child) {
		must(!setpgid(0, 0) && !prctl(PR_SET_PDEATHSIG, SIGKILL));
		body();
		_exit(0);
	}
	status = wait_for(child);
	kill(-child, SIGKILL);

	if (module_is_loaded("vmpin"))
		module_unload();
	must(!module_try_load());
	return !status && !(strtoul(file_read("/proc/sys/kernel/tainted"), NULL, 10) & TAINT_WARN);
}
