// SPDX-License-Identifier: GPL-2.0
#include "lib/crowd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/must.h"
#include "lib/process.h"

void crowd_enter_deep_folder(int depth)
{
	must(!chdir("/dev/shm"));
	while (depth--)
		must((!mkdir("d", 0777) || errno == EEXIST) && !chdir("d"));
}

char *crowd_map_files(size_t count, int protection)
{
	char *area = mmap(NULL, count * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(area != MAP_FAILED);
	for (size_t i = 0; i < count; i++) {
		int file = open(i % 2 ? CROWD_FILE : "other", O_RDWR | O_CREAT, 0666);

		must(mmap(area + i * PAGE_BYTES, PAGE_BYTES, protection, MAP_SHARED | MAP_FIXED, file,
			  0) != MAP_FAILED && !close(file));
	}
	return area;
}
