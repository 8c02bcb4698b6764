// SPDX-License-Identifier: GPL-2.0
/* The parsers of procfs text, on damaged copies of what the kernel writes. */
#include "lib/arena.h"
#include "source/parse/mountinfo.h"
#include "source/parse/smaps.h"
#include "source/parse/task.h"

#include "lib/fuzz.h"
#include "lib/harness.h"

#define ROUNDS 10000

static const char smaps_text[] =
	"55d0c8a00000-55d0c8a41000 r-xp 00001000 fe:01 1311    /opt/a b\\012c (deleted)\n"
	"Size:                260 kB\nKernelPageSize:        4 kB\nVmFlags: rd ex mr mw me\n"
	"55d0c8a41000-55d0c8a42000 rw-p 00000000 00:00 0       [heap]\n"
	"KernelPageSize:        4 kB\nVmFlags: rd wr mr mw me dc ac\n"
	"7f0000000000-7f0000200000 rw-s 00000000 00:0f 77\n"
	"KernelPageSize:     2048 kB\nVmFlags: rd wr sh ht\n"
	"ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0  [vsyscall]\nVmFlags: ex\n";

static const char mountinfo_text[] =
	"25 1 254:1 / / rw,relatime shared:1 master:2 - ext4 /dev/vda1 rw,errors=remount-ro\n"
	"31 25 0:41 /a\\134b /mnt/my\\040files rw - fuse.sshfs  rw,user_id=0\n";

static const char environ_text[] =
	"HOME=/root\0PMI_RANK=3\0SECRET=1\0PMI_RANK=4\0LD_PRELOAD=a.so\0RANK=\0SLURM_JOB_ID=88";

static const char *const task_texts[] = {
	"4182 (a) b) S 4170 4170 1 0 -1 4194368 90 0 3 0 12 7 0 0 20 0 2 0 88123 5640192 250 "
	"18446744073709551615 1 2 140727 0 0 0 0 0 0 0 0 0 17 1 0 0 0 0 0 3 4 94000 5 6 7 8 0\n",
	"Name:\tsolver\nState:\tS (sleeping)\nTgid:\t4182\nPPid:\t4170\nTracerPid:\t0\n"
	"Uid:\t1\t2\t3\t4\nGid:\t5\t6\t7\t8\nVmSize:\t 5508 kB\nVmLck:\t 0 kB\nVmPin:\t 8 kB\n"
	"VmRSS:\t 900 kB\nVmExe:\t 20 kB\nVmLib:\t 1520 kB\nThreads:\t2\n"
	"CapPrm:\t000001ffffffffff\nCapEff:\t0000000000000000\nSeccomp:\t2\n",
	"Max stack size            8388608              unlimited            bytes\n"
	"Max processes             96000                96000                processes\n"
	"Max locked memory         65536                unlimited            bytes\n",
	"7:cpu,pids:/slurm/job_88\n1:name=systemd:/\n0::/system.slice/slurmd.service\n",
	"docker-default (enforce)\n",
	"0 0x3 0x7ffd5b2c 0x1000 0x0 0x0 0x0 0x7ffd5b00 0x7f3a10\n",
	"[<0>] request_wait_answer+0x12/0x200 [fuse]\n[<0>] do_syscall_64+0x55/0xb0\n",
};

static struct span span_of_input(struct fuzz_input input)
{
	return (struct span){ input.data, input.size };
}

static bool lies_within(struct span part, struct fuzz_input input)
{
	return !part.length ||
	       (part.at >= input.data && part.at + part.length <= input.data + input.size);
}

static void finish(struct fuzz_input input)
{
	free(input.data);
	arena_release();
}

static void smaps_round(void)
{
	struct fuzz_input input = fuzz_mutate(smaps_text, strlen(smaps_text));
	struct smaps whole = {}, pieces = {};
	size_t taken = parse_smaps((struct span){ input.data, fuzz_below(input.size + 1) }, &pieces);
	uint64_t end = 0;

	taken += parse_smaps((struct span){ input.data + taken, input.size - taken }, &pieces);
	must(parse_smaps(span_of_input(input), &whole) == taken);
	must(whole.maps.count == pieces.maps.count);
	for (size_t i = 0; i < whole.maps.count; i++) {
		const struct mapping *a = &whole.maps.items[i], *b = &pieces.maps.items[i];

		must(end <= a->start && a->start < a->end);
		must(a->start == b->start && a->end == b->end && a->flags == b->flags);
		must(!strcmp(a->name ?: "", b->name ?: ""));
		end = a->end;
	}
	finish(input);
}

TEST(smaps_is_sorted_however_it_is_split)
{
	EXPECT_EQ(0, fuzz_failures(smaps_round, ROUNDS));
}

static void mountinfo_round(void)
{
	struct fuzz_input input = fuzz_mutate(mountinfo_text, strlen(mountinfo_text));
	struct span text = span_of_input(input);
	struct mount_entry entry;

	while (parse_mountinfo(&text, &entry)) {
		const struct span fields[] = {
			entry.root, entry.point, entry.type, entry.source, entry.options
		};

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			must(lies_within(fields[i], input));
			must(strlen(mountinfo_unescape(fields[i])) <= fields[i].length);
		}
		must(!span_lists(entry.options, "rw") || memmem(input.data, input.size, "rw", 2));
	}
	finish(input);
}

TEST(mountinfo_fields_lie_within_the_text)
{
	EXPECT_EQ(0, fuzz_failures(mountinfo_round, ROUNDS));
}

static bool is_listed(const char *setting)
{
	static const char *const names[] = VMPIN_ENV_NAMES;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strncmp(setting, scratch("%s=", names[i]), strlen(names[i]) + 1))
			return true;
	return false;
}

static void environ_round(void)
{
	struct fuzz_input input = fuzz_mutate(environ_text, sizeof(environ_text));
	struct blob kept = parse_environ(span_of_input(input));
	const char *settings = kept.data;

	must(!kept.size || !settings[kept.size - 1]);
	for (size_t at = 0; at < kept.size; at += strlen(settings + at) + 1)
		must(is_listed(settings + at));
	finish(input);
}

TEST(environ_yields_only_listed_variables)
{
	EXPECT_EQ(0, fuzz_failures(environ_round, ROUNDS));
}

static void task_round(void)
{
	const char *seed = fuzz_pick(task_texts);
	struct fuzz_input input = fuzz_mutate(seed, strlen(seed));
	struct span text = span_of_input(input);
	struct sleeper sleeper = {};
	struct task_status status;
	struct task_stat stat;

	must(!parse_stat(text, &stat) || lies_within(stat.comm, input));
	parse_status(text, &status);
	parse_limits(text);
	parse_syscall_argument(text);
	must(!strchr(parse_cgroup(text) ?: "", '\n'));
	must(strlen(parse_label(text) ?: "") <= input.size);
	parse_kernel_stack(text, &sleeper);
	array_for_each(frame, &sleeper.kernel_stack)
		must(memmem(input.data, input.size, *frame, strlen(*frame)));
	finish(input);
}

TEST(each_small_file_survives_every_parser)
{
	EXPECT_EQ(0, fuzz_failures(task_round, 3 * ROUNDS));
}

TEST_HARNESS_MAIN
