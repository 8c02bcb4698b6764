// SPDX-License-Identifier: GPL-2.0
/* Registers 20 MiB, and exits while a child keeps the device open. Prints the child's pid. */
#include <stdio.h>
#include <unistd.h>

#include "lib/process.h"
#include "lib/rdma.h"

int main(void)
{
	pid_t helper;

	rdma_register(map_pages(20 * MIB / PAGE_BYTES), 20 * MIB);
	helper = fork();
	if (helper)
		printf("%d\n", helper);
	else
		pause();
	return 0;
}
