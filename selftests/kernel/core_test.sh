#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Core files that the kernel has written.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# dump NAME COMMAND...
dump() {
	set_sysctl kernel.core_pattern "$PWD/$1"
	set_sysctl kernel.core_uses_pid 0
	! (ulimit -c unlimited && exec "${@:2}") 2>dump.log || fail "it did not crash"
}

# expect_crash CAUSE FILTER CORE...
expect_crash() {
	capture vmpin why --json --core "${@:3}"
	expect_status 1
	expect_json out ".source == \"core\" and (.findings | length == 1 and (.[0] | .cause == \"$1\" and ($2)))"
}

test_a_fault_has_its_line_and_its_rank() {
	OMPI_COMM_WORLD_RANK=5 SLURM_JOB_ID=8812 dump core fall null
	expect_crash crash.fault '.rank == 5 and .scheduler_job == "8812" and .address == "0x8" and
		(.what | test("follow_null \\(fall.c"))' core
	capture vmpin stacks --core core
	expect_status 0
	expect_text out 'follow_null (fall.c'
	expect_text out 'idle (fall.c'
}

test_a_fault_that_a_handler_raised_again_is_found() {
	local how

	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	for how in raised_at_once raised_on_return; do
		dump "$how" fall "$how"
		expect_crash crash.fault '.address == "0x8" and .evidence.caught_by_handler and
			(.what | test("follow_null"))' "$how"
	done
}

test_the_heap_a_preload_and_an_overflow_are_told_apart() {
	dump heap fall free_twice
	expect_crash crash.heap '.what | test("free_twice")' heap
	dump overflow fall recurse
	expect_crash crash.fault '.explanation[0] | test("stack overflowed in a recursion")' overflow
	dump preload env LD_PRELOAD="$PROGRAMS/liblazy_malloc.so" fall allocate
	expect_crash crash.preload '.evidence.LD_PRELOAD | test("liblazy_malloc")' preload
}

test_pythons_frames_are_read() {
	require_command /usr/bin/python3
	printf '%s\n' 'import ctypes' 'def load():' '    ctypes.string_at(8)' 'load()' >train.py
	dump core /usr/bin/python3 train.py
	expect_crash crash.fault '.what | test("load \\(train.py:3\\)")' core
}

test_many_ranks_fold_into_one_answer() {
	local rank

	for rank in 0 1 2; do
		PMI_RANK=$rank SLURM_JOB_ID=9 dump core."$rank" fall null
	done
	PMI_RANK=3 SLURM_JOB_ID=9 dump core.3 fall free_twice
	capture vmpin why --core core.?
	[[ $(grep -c '^error:' out) == 2 ]] || fail "not two findings"
	expect_words out 'ranks 0-2'
}

test_a_huge_core_is_not_read_whole() {
	require_command strace
	set_sysctl vm.overcommit_memory 1
	dump core fall huge
	(($(stat -c %s core) > 10 << 30)) || fail "the core is small"
	strace -P core -e trace=read,pread64 -o reads vmpin why --core core >out || true
	expect_words out 'in follow_null'
	(($(awk '{ sum += $NF } END { print sum }' reads) < 4 << 20)) || fail "too much was read"
}

# expect_refusal TEXT ARGUMENT...
expect_refusal() {
	capture vmpin "${@:2}"
	expect_status 2
	expect_text err "$1"
}

test_a_core_that_is_not_whole_gets_its_cause() {
	dump core fall null
	head -c 65536 core >short
	expect_crash crash.fault '.what | test("follow_null")' short
	expect_text out 'short is cut short'
	head -c 100 core >stub
	expect_refusal 'cut short before its first thread' why --core stub
	busybox gzip -1k core
	expect_refusal 'compressed with gzip' why --core core.gz
	expect_crash crash.fault true core core.gz
	expect_text out 'core.gz is compressed'
	expect_refusal 'is a program' why --core "$PROGRAMS/fall"
	cp core foreign
	printf '\363\0' | dd of=foreign bs=1 seek=18 conv=notrunc status=none
	expect_refusal 'from a CPU that vmpin does not know' why --core foreign
	expect_refusal 'add --core' why core
	expect_refusal 'is a core file, and no pid' check core
}

tap_main "$@"
