// SPDX-License-Identifier: GPL-2.0
/* Who holds an mmap lock and who waits for it, judged from where threads sleep. */
#include <pthread.h>

#include "lib/arena.h"
#include "source/parse/span.h"
#include "source/procfs/lock_role.h"
#include "source/procfs/sleepers.h"

#include "lib/test.h"

/* @frames are parted by commas, innermost first. */
static enum lock_role role_in(char state, const char *frames)
{
	struct sleeper sleeper = { .state = state };
	struct span rest = span_of(frames);

	while (rest.length)
		*arena_add(&sleeper.kernel_stack) = span_copy(span_take(&rest, ','));
	return lock_role_of(&sleeper);
}

TEST(a_waiter_is_known_with_or_without_semaphore_frames)
{
	EXPECT_EQ(ROLE_QUEUED, role_in('D', "vm_mmap_pgoff+0x8b/0x180,do_syscall_64"));
	EXPECT_EQ(ROLE_QUEUED, role_in('D', "rwsem_down_read_slowpath+0x1/0x2,"
					    "__access_remote_vm.isra.0+0x1/0x2"));
	EXPECT_EQ(ROLE_OTHER, role_in('D', "rwsem_down_write_slowpath+0x1/0x2,path_openat"));
}

TEST(a_holder_sleeps_below_the_function_that_took_the_lock)
{
	EXPECT_EQ(ROLE_GET_PAGES, role_in('S', "request_wait_answer+0x1/0x2 [fuse],"
					       "handle_mm_fault,__get_user_pages"));
	EXPECT_EQ(ROLE_FAULT, role_in('D', "folio_wait_bit_common,do_user_addr_fault"));
	EXPECT_EQ(ROLE_OTHER, role_in('S', "handle_userfault,handle_mm_fault"));
}

TEST(wchan_serves_without_a_stack)
{
	struct sleeper sleeper = { .state = 'D', .wchan = "do_mprotect_pkey" };

	EXPECT_EQ(ROLE_QUEUED, lock_role_of(&sleeper));
	sleeper.wchan = "folio_wait_bit_common";
	EXPECT_EQ(ROLE_PAGE_WAIT, lock_role_of(&sleeper));
	sleeper.wchan = NULL;
	EXPECT_EQ(ROLE_OTHER, lock_role_of(&sleeper));
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void start_many_threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 100; i++)
		must(!pthread_create(&thread, NULL, sleep_for_ever, NULL));
}

TEST(lists_a_foreign_writer_first_and_at_most_64_threads)
{
	struct lock lock = { .holder = fork_sleeper(NULL), .writer = true };
	struct process process = { .actor.pid = fork_sleeper(start_many_threads), .lock = &lock };

	/* Until they have all gone to sleep. */
	for (int tries = 0; tries < 1000 && lock.threads.count < 64; tries++) {
		lock.threads.count = 0;
		must(!usleep(10000));
		sleepers_read(&process, 1);
	}
	ASSERT_EQ(64, lock.threads.count);
	EXPECT_EQ(lock.holder, lock.threads.items[0].tid);
	EXPECT_NE(process.actor.pid, lock.threads.items[0].pid);
	EXPECT_EQ(process.actor.pid, lock.threads.items[63].pid);
}

TEST(a_reader_that_has_gone_is_no_holder)
{
	pid_t reader = fork_sleeper(NULL);
	struct lock lock = { .holder = reader };
	struct process process = { .actor.pid = getpid(), .lock = &lock };

	must(!kill(reader, SIGKILL));
	wait_for(reader);
	sleepers_read(&process, 1);
	EXPECT_EQ(0, lock.holder);
}

TEST_HARNESS_MAIN
