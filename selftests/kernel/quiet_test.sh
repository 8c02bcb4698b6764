#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Everyday tools are refused, probe addresses and take signals all the time. None of it is a finding.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"

# run_quietly COMMAND...: as an ordinary user, who meets more refusals than root.
run_quietly() {
	local user=()

	require_module
	require_command "$1"
	((EUID)) || user=(as_user)
	HOME=$PWD capture "${user[@]}" "$VMPIN" run --output answer --check 2s -- "$@"
	expect_status 0
	expect_json answer 'all(.findings[]; .severity == "info")'
}

test_gdb_with_a_breakpoint_and_a_fault_that_it_discards() {
	require_command mesh_cxx
	run_quietly gdb -nx -batch -iex 'set debug-file-directory /none' -iex 'set auto-load off' \
		-readnever -ex 'break main' -ex run -ex continue -ex backtrace -ex kill \
		"$PROGRAMS/mesh_cxx"
	expect_text out 'Breakpoint 1,'
	expect_text out SIGSEGV
}

test_strace() {
	run_quietly strace -f -o trace sh -c 'true | cat'
	expect_text trace execve
}

test_ps() {
	run_quietly ps axeww -o pid,wchan,pss,args
	expect_text out 'ps axeww'
}

test_parallel_make() {
	printf 'all: a b c d\na b c d:\n\t@touch $@ && echo made $@\n' >Makefile
	run_quietly make -j4
	expect_text out 'made d'
}

test_python_multiprocessing() {
	run_quietly python3 -IS -c 'import multiprocessing
with multiprocessing.Pool(2) as pool:
    print("sum", sum(pool.map(abs, range(10))))'
	expect_text out 'sum 45'
}

test_mpi_over_shared_memory() {
	require_slow
	mpi_over_shared_memory
	run_quietly mpirun -np 2 mpi_checkpoint
	expect_text out 'checkpoint written'
}

tap_main "$@"
