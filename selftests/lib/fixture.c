// SPDX-License-Identifier: GPL-2.0
#include "lib/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/command.h"
#include "lib/file.h"
#include "lib/must.h"
#include "lib/node.h"
#include "lib/process.h"

const struct vmpin_fixture_style unseen_style = { .pin = VMPIN_PIN_IN_WORKER };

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

static char *map_device(int fd, enum vmpin_fixture_mapping kind, size_t pages)
{
	char *start = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			   (off_t)(kind * PAGE_BYTES));

	must(start != MAP_FAILED);
	return start;
}

char *fixture_map(enum vmpin_fixture_mapping kind, size_t pages)
{
	return map_device(device(), kind, pages);
}

char *fixture_map_as(const char *path)
{
	struct stat fixture, named;
	char *start;
	int fd;

	must(!fstat(device(), &fixture));
	must(!mknod(path, S_IFCHR | 0600, fixture.st_rdev) || errno == EEXIST);
	must(!stat(path, &named) && named.st_rdev == fixture.st_rdev);
	fd = open(path, O_RDWR | O_CLOEXEC);
	must(fd >= 0);
	start = map_device(fd, VMPIN_FIXTURE_IO, 1);
	close(fd);
	return start;
}

static int request(unsigned long command, struct vmpin_fixture_range range)
{
	return ioctl(device(), command, &range) ? errno : 0;
}

#define RANGE(address, ...) ((struct vmpin_fixture_range){ (uintptr_t)(address), __VA_ARGS__ })

int fixture_pin(const void *address, size_t length, bool writable)
{
	return request(VMPIN_FIXTURE_PIN, RANGE(address, length, .writable = writable));
}

int fixture_pin_as(const struct vmpin_fixture_style *style, const void *address, size_t length)
{
	return request(VMPIN_FIXTURE_PIN, RANGE(address, length, true, *style));
}

int fixture_trim(const void *address, size_t length)
{
	return request(VMPIN_FIXTURE_TRIM, RANGE(address, .length = length));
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

void fixture_queue_writer(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(0, &cpus);
	must(!sched_setaffinity(0, sizeof(cpus), &cpus));
	must(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	must(!ioctl(device(), VMPIN_FIXTURE_QUEUE_WRITER));
}
