// SPDX-License-Identifier: GPL-2.0
/* The parsers of procfs text, on what kernels print and on what they never would. */
#include <sys/sysmacros.h>

#include "lib/arena.h"
#include "source/parse/mountinfo.h"
#include "source/parse/smaps.h"
#include "source/parse/task.h"

#include "lib/harness.h"

#define BYTES(literal) ((struct span){ literal, sizeof(literal) - 1 })

/* The kernel pads many lines. */
#define EOL "\040\n"

#define STAT_FIELDS \
	" D 7 9 9 0 -1 4194368 81 0 5 0 11 12 0 0 20 0 1 0 4321 2703360 314 18446744073709551615 " \
	"100 200 140730000000000 0 0 0 0 0 0 0 0 0 17 1 0 0 0 0 0 300 400 " \
	"94000000000000 1 2 3 4 0\n"

#define STATUS \
	"Name:\tx\\nUid:\t9\nState:\tS (sleeping)\nTgid:\t41\nPid:\t42\nPPid:\t7\nTracerPid:\t8\n" \
	"Uid:\t1\t2\t3\t4294967294\nGid:\t5\t6\t7\t8\nVmSize:\t    2640 kB\nVmLck:\t       4 kB\n" \
	"VmPin:\t       8 kB\nVmRSS:\t    1256 kB\nThreads:\t3\nCapPrm:\t000001ffffffffff\n" \
	"CapEff:\t0000000000004000\nSeccomp:\t2\nSeccomp_filters:\t1\n"

#define LIMITS \
	"Limit                     Soft Limit           Hard Limit           Units" EOL \
	"Max stack size            8388608              unlimited            bytes" EOL \
	"Max processes             0                    31000                processes" EOL \
	"Max locked memory         65536                unlimited            bytes" EOL

#define SMAPS \
	"00400000-00402000 r-xp 00001000 103:12c 77       /a b\\012c\\040 (deleted)\n" \
	"KernelPageSize:        4 kB\nVmFlags: rd ex mr zz" EOL \
	"a0000000-a0001000 rw-p 00000000 00:00 0" EOL \
	"KernelPageSize:        4 kB\nAnonymous:             4 kB\nVmFlags: rd wr dc ac" EOL \
	"7f0000000000-7f0000200000 r--p 00000000 00:10 5  /anon_hugepage (deleted)\n" \
	"KernelPageSize:     2048 kB\nVmFlags: rd ht" EOL \
	"ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0  [vsyscall]\nVmFlags: ex" EOL

#define MOUNTINFO \
	"nonsense\n" \
	"36 35 0:51 / /mnt/a\\040b\\134012 rw shared:1 master:2 - fuse.tape tape rw,user_id=0\n" \
	"37 35 0:52 /sub /x rw - nfs4  rw,vers=4.2\n"

#define STACK \
	"[<0>] request_wait_answer+0x131/0x220 [fuse]\n[<0>] 0xffffffffc0001000\n" \
	"[<0>] do_syscall_64+0x55/0xb0\n"

TEST(numbers_are_whole_and_fit)
{
	EXPECT_EQ(UINT64_MAX, span_number(span_of("18446744073709551615"), 10).value);
	EXPECT_FALSE(span_number(span_of("18446744073709551616"), 10).known);
	EXPECT_FALSE(span_number(span_of("1f"), 10).known);
	EXPECT_FALSE(span_number(span_of("-1"), 10).known);
	EXPECT_FALSE(span_number(span_of(""), 10).known);
	EXPECT_FALSE(span_kilobytes(span_of("18446744073709551615 kB")).known);
}

TEST(stat_name_may_imitate_fields)
{
	struct task_stat stat;

	ASSERT_TRUE(parse_stat(span_of("9 (a) R 1\n(b) )" STAT_FIELDS), &stat));
	EXPECT_STREQ("a) R 1\n(b) ", span_copy(stat.comm));
	EXPECT_EQ('D', stat.state);
	EXPECT_TRUE(stat.flags & PF_FORKNOEXEC);
	EXPECT_EQ(5, stat.major_faults);
	EXPECT_EQ(11, stat.user_ticks);
	EXPECT_EQ(12, stat.system_ticks);
	EXPECT_EQ(4321, stat.start_ticks);
	EXPECT_EQ(2703360, stat.size);
	EXPECT_EQ(314, stat.resident_pages);
	EXPECT_EQ(140730000000000, stat.stack_start);
	EXPECT_EQ(94000000000000, stat.heap_start);
	EXPECT_TRUE(parse_stat(span_of("9 ()" STAT_FIELDS), &stat));
	EXPECT_FALSE(parse_stat(span_of("9 (cut) S 1 2 3"), &stat));
}

TEST(status_gives_ids_and_counters)
{
	struct task_status status;

	ASSERT_TRUE(parse_status(span_of(STATUS), &status));
	EXPECT_EQ('S', status.state);
	EXPECT_EQ(41, status.tgid);
	EXPECT_EQ(7, status.ppid);
	EXPECT_EQ(8, status.tracer);
	EXPECT_EQ(1, status.creds.uid);
	EXPECT_EQ(4294967294, status.creds.fsuid);
	EXPECT_EQ(7, status.creds.sgid);
	EXPECT_EQ(0x1ffffffffff, status.creds.permitted);
	EXPECT_EQ(0x4000, status.creds.effective);
	EXPECT_EQ(4096, status.locked.value);
	EXPECT_EQ(8192, status.pinned.value);
	EXPECT_EQ(3, status.threads);
	EXPECT_EQ(2, status.seccomp);
}

TEST(status_without_ids_is_not_roots)
{
	struct task_status status;

	EXPECT_FALSE(parse_status(span_of("State: S\nTgid: 4\nUid: 1\nGid: 1 1 1 1\n"), &status));
}

TEST(limits_tell_zero_unlimited_and_unknown_apart)
{
	struct task_limits limits = parse_limits(span_of(LIMITS));

	EXPECT_EQ(65536, limits.memlock.value);
	EXPECT_EQ(UNLIMITED, limits.memlock_hard.value);
	EXPECT_EQ(8388608, limits.stack.value);
	EXPECT_TRUE(limits.nproc.known && !limits.nproc.value);
	EXPECT_FALSE(parse_limits(span_of("")).memlock.known);
}

TEST(environ_keeps_only_listed_names)
{
	static const char kept[] = "RANK=1\n2\0PMI_ID=\0LD_PRELOAD=unended";
	struct blob env = parse_environ(BYTES("SECRET=RANK=9\0RANKS=8\0RANK\0\0RANK=1\n2\0RANK=3\0"
					      "PMI_ID=\0LD_PRELOAD=unended"));

	ASSERT_EQ(sizeof(kept), env.size);
	EXPECT_EQ(0, memcmp(kept, env.data, env.size));
}

TEST(cgroup_is_that_of_the_pids_controller)
{
	EXPECT_STREQ("/a:b c", parse_cgroup(span_of("0::/a:b c\n")));
	EXPECT_STREQ("/v1", parse_cgroup(span_of("0::/v2\n4:name=pids:/no\n3:cpu,pids:/v1\n")));
	EXPECT_EQ(NULL, parse_cgroup(span_of("2:memory:/job\n")));
}

TEST(label_is_absent_when_unconfined)
{
	EXPECT_STREQ("docker (enforce)", parse_label(span_of("docker (enforce)\n")));
	EXPECT_STREQ("u:r:httpd_t:s0", parse_label(BYTES("u:r:httpd_t:s0\0")));
	EXPECT_EQ(NULL, parse_label(span_of("unconfined\n")));
	EXPECT_EQ(NULL, parse_label(BYTES("kernel\0")));
	EXPECT_EQ(NULL, parse_label(span_of("unconfined_u:unconfined_r:unconfined_t:s0")));
}

TEST(syscall_argument_needs_a_call)
{
	EXPECT_EQ(26, parse_syscall_argument(span_of("0 0x1a 0x7f00 0x20 0x0\n")).value);
	EXPECT_FALSE(parse_syscall_argument(span_of("-1 0x3 0x7f00\n")).known);
	EXPECT_FALSE(parse_syscall_argument(span_of("running\n")).known);
}

TEST(kernel_stack_has_names_and_no_addresses)
{
	struct sleeper sleeper = {};

	parse_kernel_stack(span_of(STACK), &sleeper);
	ASSERT_EQ(2, sleeper.kernel_stack.count);
	EXPECT_STREQ("request_wait_answer+0x131/0x220 [fuse]", sleeper.kernel_stack.items[0]);
}

TEST(maps_gives_the_rights)
{
	struct smaps smaps = {};

	parse_smaps(span_of("1000-2000 rw-s 0 00:01 7\n2000-3000 ---p 0 00:00 0\n"), &smaps);
	ASSERT_EQ(2, smaps.maps.count);
	EXPECT_EQ(VMPIN_VM(READ) | VMPIN_VM(WRITE) | VMPIN_VM(MAYSHARE), smaps.maps.items[0].flags);
	EXPECT_EQ(0, smaps.maps.items[1].flags);
}

TEST(smaps_reads_alike_wherever_it_is_cut)
{
	const struct span text = span_of(SMAPS);

	for (size_t cut = 0; cut <= text.length; cut++) {
		struct smaps smaps = {};
		size_t used = parse_smaps((struct span){ text.at, cut }, &smaps);
		const struct mapping *maps;

		parse_smaps(span_of(text.at + used), &smaps);
		maps = smaps.maps.items;
		ASSERT_EQ(3, smaps.maps.count);
		ASSERT_FALSE(smaps.changed);
		ASSERT_STREQ("/a b\nc\\040 (deleted)", maps[0].name);
		ASSERT_EQ(0x1000, maps[0].offset);
		ASSERT_EQ(makedev(0x103, 0x12c), maps[0].device);
		ASSERT_EQ(77, maps[0].inode);
		ASSERT_EQ(VMPIN_VM(READ) | VMPIN_VM(EXEC) | VMPIN_VM(MAYREAD), maps[0].flags);
		ASSERT_EQ(NULL, maps[1].name);
		ASSERT_TRUE(maps[1].flags & VMPIN_VM(DONTCOPY));
		ASSERT_EQ(0, maps[1].huge_page_size);
		ASSERT_EQ(2 << 20, maps[2].huge_page_size);
		ASSERT_EQ(VMPIN_VM(READ) | VMPIN_VM(HUGETLB), maps[2].flags);
	}
}

TEST(smaps_lets_a_later_entry_cover_earlier_ones)
{
	struct smaps smaps = {};

	parse_smaps(span_of("1000-3000 rw-p 0 0:0 0\n3000-4000 r--p 0 0:0 0\n"
			    "2000-6000 rw-p 0 0:0 0\n9000-8000 rw-p 0 0:0 0\n"), &smaps);
	ASSERT_EQ(2, smaps.maps.count);
	EXPECT_TRUE(smaps.changed);
	EXPECT_EQ(0x2000, smaps.maps.items[0].end);
	EXPECT_EQ(0x6000, smaps.maps.items[1].end);
}

TEST(mountinfo_has_optional_and_empty_fields)
{
	struct span text = span_of(MOUNTINFO);
	struct mount_entry mount;

	ASSERT_TRUE(parse_mountinfo(&text, &mount));
	EXPECT_EQ(36, mount.id);
	EXPECT_EQ(51, mount.minor);
	EXPECT_STREQ("/mnt/a b\\012", mountinfo_unescape(mount.point));
	EXPECT_TRUE(span_is(mount.type, "fuse.tape"));
	ASSERT_TRUE(parse_mountinfo(&text, &mount));
	EXPECT_TRUE(span_is(mount.root, "/sub"));
	EXPECT_EQ(0, mount.source.length);
	EXPECT_TRUE(span_lists(mount.options, "vers=4.2"));
	EXPECT_FALSE(parse_mountinfo(&text, &mount));
}

/* The copy has the exact size, so that the sanitizer sees any read past it. */
static bool survives(const char *bytes, size_t length)
{
	char *copy = xcopy(bytes, length);
	struct span text = { copy, length };
	struct sleeper sleeper = {};
	struct task_status status;
	struct mount_entry mount;
	struct smaps smaps = {};
	struct task_stat stat;
	bool sorted = true;
	uint64_t end = 0;

	parse_stat(text, &stat);
	parse_status(text, &status);
	parse_limits(text);
	parse_environ(text);
	parse_cgroup(text);
	parse_label(text);
	parse_syscall_argument(text);
	parse_kernel_stack(text, &sleeper);
	parse_smaps(text, &smaps);
	while (parse_mountinfo(&text, &mount))
		mountinfo_unescape(mount.point);
	array_for_each(mapping, &smaps.maps) {
		sorted &= end <= mapping->start && mapping->start < mapping->end;
		end = mapping->end;
	}
	free(copy);
	arena_release();
	return sorted;
}

TEST(damaged_text_is_harmless)
{
	static const char *const samples[] = {
		("9 (a)" STAT_FIELDS), STATUS, LIMITS, SMAPS, MOUNTINFO, STACK, "0::/a\n", "RANK=1",
	};
	static const char damage[] = "\n ()\\:-f\xff";

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		size_t length = strlen(samples[i]);
		char *text = xstrdup(samples[i]);

		for (size_t at = 0; at < length; at++) {
			ASSERT_TRUE(survives(text, at));
			for (size_t kind = 0; kind < sizeof(damage); kind++) {
				text[at] = damage[kind];
				ASSERT_TRUE(survives(text, length));
			}
			text[at] = samples[i][at];
		}
		free(text);
	}
}

TEST_HARNESS_MAIN
