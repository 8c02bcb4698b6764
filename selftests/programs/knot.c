// SPDX-License-Identifier: GPL-2.0
/*
 * knot HOW [fixed]: processes that wait for each other, or only seem to. With "fixed" they follow
 * vmpin's advice, and end.
 */
#define FUSE_USE_VERSION 31
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/must.h"

static int ends[2];
static bool fixed;
/* A pipe holds 16 pages, which may have 64 KiB each. */
static char bytes[2 << 20];

static struct {
	pthread_mutex_t ring;
	sem_t locks[2];
} *shared;

static pid_t start(void (*work)(void))
{
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		work();
		_exit(0);
	}
	return child;
}

static void wait_for_child(pid_t child)
{
	must(waitpid(child, NULL, 0) == child);
}

static void read_to_end(void)
{
	while (read(ends[0], bytes, sizeof(bytes)) > 0)
		;
}

static void print_log(void)
{
	close(ends[0]);
	must(write(ends[1], bytes, sizeof(bytes)) > 0);
}

static void collect_log(void)
{
	pid_t child = start(print_log);

	close(ends[1]);
	if (fixed)
		read_to_end();
	wait_for_child(child);
}

static void full_pipe(void)
{
	must(!pipe(ends));
	collect_log();
}

static void full_socket(void)
{
	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	collect_log();
}

static void full_fifo(void)
{
	must(!mkfifo("log.fifo", 0600));
	ends[0] = open("log.fifo", O_RDONLY | O_NONBLOCK);
	ends[1] = open("log.fifo", O_WRONLY);
	must(!fcntl(ends[0], F_SETFL, 0));
	collect_log();
}

static void filter(void)
{
	if (fixed)
		close(ends[1]);
	read_to_end();
}

/* The child never sees the end of its input, since the fork gave it the other end too. */
static void unclosed_end(void)
{
	must(!pipe(ends));
	pid_t child = start(filter);

	close(ends[1]);
	wait_for_child(child);
}

static void poll_for_request(void)
{
	close(ends[1]);
	poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, -1);
}

static void epoll_for_reply(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int set = epoll_create1(0);

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	start(poll_for_request);
	close(ends[0]);
	must(!fixed || write(ends[1], "", 1) == 1);
	must(!epoll_ctl(set, EPOLL_CTL_ADD, ends[1], &event));
	epoll_wait(set, &event, 1, -1);
}

static int lock_command;

static void lock_file(void)
{
	ends[0] = open("results.db", O_CREAT | O_RDWR, 0600);
	must(!(lock_command ? fcntl(ends[0], lock_command, &(struct flock){ .l_type = F_WRLCK }) :
			      flock(ends[0], LOCK_EX)));
}

static void wait_with_flock(void)
{
	lock_file();
	if (fixed)
		close(ends[0]);
	wait_for_child(start(lock_file));
}

static void wait_with_posix_lock(void)
{
	lock_command = F_SETLKW;
	wait_with_flock();
}

static void wait_with_ofd_lock(void)
{
	lock_command = F_OFD_SETLKW;
	wait_with_flock();
}

static void take_ring(void)
{
	pthread_mutex_lock(&shared->ring);
}

static void die_with_ring(void)
{
	take_ring();
	raise(SIGKILL);
}

static void dead_holder(void)
{
	wait_for_child(start(die_with_ring));
	take_ring();
}

static void wait_with_mutex(void)
{
	take_ring();
	if (fixed)
		pthread_mutex_unlock(&shared->ring);
	wait_for_child(start(take_ring));
}

static void take_both(int first)
{
	sem_wait(&shared->locks[first]);
	sleep(1);
	sem_wait(&shared->locks[!first]);
	sem_post(&shared->locks[0]);
	sem_post(&shared->locks[1]);
}

static void take_backwards(void)
{
	take_both(!fixed);
}

static void two_semaphores(void)
{
	start(take_backwards);
	take_both(0);
}

static void *unmap_later(void *page)
{
	sleep(1);
	must(!munmap(page, 1));
	return NULL;
}

/* Nobody can read the word that this waits on. A stop restarts the call, which then fails. */
static void unmapped_futex(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, unmap_later, shared));
	syscall(SYS_futex, shared, FUTEX_WAIT, 0, NULL);
	pause();
}

static void stop_self(void)
{
	raise(SIGSTOP);
}

static void stopped_child(void)
{
	wait_for_child(start(stop_self));
}

static void write_later(void)
{
	sleep(3600);
}

static void slow_writer(void)
{
	must(!pipe(ends));
	start(write_later);
	close(ends[1]);
	read_to_end();
}

/* The parent keeps the pipe's other end, but so does a slow reader in another process group. */
static void slow_reader(void)
{
	must(!pipe(ends));
	if (!fork()) {
		must(!setpgid(0, 0));
		sleep(30);
		_exit(0);
	}
	wait_for_child(start(print_log));
}

static void close_and_exit(int number)
{
	close(ends[0]);
	close(ends[1]);
	_exit(1);
}

static void read_later(void)
{
	signal(SIGTERM, close_and_exit);
	sleep(3600);
}

/* As above, but the slow reader is part of the job, and closes the pipe when it is told to end. */
static void tidy_reader(void)
{
	must(!pipe(ends));
	start(read_later);
	wait_for_child(start(print_log));
}

static void ping_pong(void)
{
	int back[2];

	must(!pipe(ends) && !pipe(back) && write(ends[1], "", 1) == 1);
	if (!fork())
		while (read(ends[0], bytes, 1) == 1)
			must(write(back[1], bytes, 1) == 1);
	while (read(back[0], bytes, 1) == 1)
		must(write(ends[1], bytes, 1) == 1);
}

static void pause_then_read(void)
{
	usleep(300000);
	read_to_end();
}

static void wake_up(int number)
{
	if (write(ends[1], "", 1) != 1)
		_exit(1);
}

static void self_pipe(void)
{
	must(!pipe(ends) && !fcntl(ends[1], F_SETFL, O_NONBLOCK));
	signal(SIGHUP, wake_up);
	read_to_end();
}

/* A server that waits for its clients, as "mkfifo q; server <q & exec 3>q; wait" leaves it. */
static void idle_fifo(void)
{
	must(!mkfifo("requests", 0600));
	ends[0] = open("requests", O_RDONLY | O_NONBLOCK);
	must(!fcntl(ends[0], F_SETFL, 0));
	pid_t server = start(pause_then_read);

	ends[1] = open("requests", O_WRONLY);
	wait_for_child(server);
}

static void wait_for_client(void)
{
	char name[32];

	snprintf(name, sizeof(name), "/knot.%d", getpid());
	sem_wait(sem_open(name, O_CREAT, 0600, 0));
}

static void named_semaphores(void)
{
	start(wait_for_client);
	wait_for_client();
}

static int folder;

static int give_attributes(const char *path, struct stat *status, struct fuse_file_info *file)
{
	*status = (struct stat){ .st_mode = path[1] ? S_IFREG | 0444 : S_IFDIR | 0555, .st_size = 1 };
	return 0;
}

static int answer_when_told(const char *path, char *to, size_t size, off_t offset, struct fuse_file_info *file)
{
	while (faccessat(folder, "go-on", F_OK, 0))
		usleep(200000);
	return 0;
}

static void serve(void)
{
	const struct fuse_operations operations = { .getattr = give_attributes, .read = answer_when_told };
	static const char *const arguments[] = { "knot", "-f", "-s", "mount", NULL };

	folder = open(".", O_PATH);
	fuse_main(4, (char **)arguments, &operations, NULL);
}

static void read_mesh(void)
{
	must(!mkdir("mount", 0700));
	start(serve);
	while ((ends[0] = open("mount/mesh.dat", O_RDONLY)) < 0)
		usleep(10000);
	read_to_end();
}

static void work_for_a_while(void)
{
	sleep(2);
}

static void *start_worker(void *worker)
{
	*(pid_t *)worker = start(work_for_a_while);
	sleep(1);
	return NULL;
}

static void parent_death(void)
{
	pthread_t starter;
	pid_t worker;
	int status;

	if (fixed)
		start_worker(&worker);
	else
		must(!pthread_create(&starter, NULL, start_worker, &worker) && !pthread_join(starter, NULL));
	must(waitpid(worker, &status, 0) == worker);
	exit(status != 0);
}

static void open_files(void)
{
	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ fixed ? 512 : 256, 512 }));
	for (int i = 0; i < 300; i++)
		if (socket(AF_UNIX, SOCK_STREAM, 0) < 0)
			exit(3);
}

static void unchecked_open(void)
{
	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ fixed ? 512 : 256, 512 }));
	for (int i = 0; i < 300; i++)
		fgetc(fopen("/dev/zero", "r"));
}

static void crash_near_limit(void)
{
	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 256, 512 }));
	while (open("/dev/zero", O_RDONLY) < 251)
		;
	fgetc(fopen("/missing", "r"));
}

#define WAY(name) { #name, name }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		WAY(full_pipe), WAY(full_socket), WAY(full_fifo), WAY(unclosed_end), WAY(epoll_for_reply),
		WAY(wait_with_flock), WAY(wait_with_posix_lock), WAY(wait_with_ofd_lock), WAY(dead_holder),
		WAY(wait_with_mutex), WAY(two_semaphores), WAY(stopped_child), WAY(slow_writer), WAY(self_pipe),
		WAY(idle_fifo), WAY(named_semaphores), WAY(read_mesh), WAY(parent_death), WAY(open_files),
		WAY(unchecked_open), WAY(slow_reader), WAY(ping_pong), WAY(tidy_reader), WAY(crash_near_limit),
		WAY(unmapped_futex),
	};
	pthread_mutexattr_t kind;

	must(argc > 1);
	fixed = argc > 2;
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(!pthread_mutexattr_init(&kind) && !pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED));
	must(!pthread_mutexattr_setrobust(&kind, fixed) && !pthread_mutex_init(&shared->ring, &kind));
	must(!sem_init(&shared->locks[0], 1, 1) && !sem_init(&shared->locks[1], 1, 1));
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
		if (!strcmp(argv[1], ways[i].name))
			ways[i].run();
	return 0;
}
