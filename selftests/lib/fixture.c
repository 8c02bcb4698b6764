// SPDX-License-Identifier: GPL-2.0
#include "lib/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "lib/command.h"
#include "lib/file.h"
#include "lib/must.h"
#include "lib/node.h"
#include "lib/process.h"

bool fixture_load(void)
{
	const char *module = selftests_path(VMPIN_FIXTURE_NAME ".ko");

	if (module_is_loaded(VMPIN_FIXTURE_NAME))
		return true;
	if (access(module, F_OK))
		return false;
	must(run_command("insmod", module)->status == 0);
	return true;
}

/* Pins belong to the open file, so a forked child opens its own. */
static int device(void)
{
	static pid_t opener;
	static int fd;

	if (opener != getpid()) {
		if (opener)
			close(fd);
		opener = getpid();
		fd = open("/dev/" VMPIN_FIXTURE_NAME, O_RDWR | O_CLOEXEC);
		must(fd >= 0);
	}
	return fd;
}

char *fixture_map(enum vmpin_fixture_mapping kind, size_t pages)
{
	char *start = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, device(),
			   (off_t)(kind * PAGE_BYTES));

	must(start != MAP_FAILED);
	return start;
}

int fixture_pin(const void *address, size_t length, bool writable)
{
	const struct vmpin_fixture_range range = {
		.start = (uintptr_t)address,
		.length = length,
		.writable = writable,
	};

	return ioctl(device(), VMPIN_FIXTURE_PIN, &range) ? errno : 0;
}

int fixture_unpin(const void *address)
{
	return ioctl(device(), VMPIN_FIXTURE_UNPIN, address) ? errno : 0;
}

void fixture_hold_mmap_lock(unsigned int milliseconds)
{
	must(!ioctl(device(), VMPIN_FIXTURE_HOLD_LOCK, (unsigned long)milliseconds));
}

void fixture_hold_mappings_of(int fd)
{
	must(!ioctl(device(), VMPIN_FIXTURE_HOLD_MAPPINGS, (unsigned long)fd));
}
