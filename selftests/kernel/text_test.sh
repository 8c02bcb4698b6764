#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a person reads: the user's own code, no line that says nothing, and a fix that fits.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# explain COMMAND...
explain() {
	require_module
	[[ $(uname -m) == x86_64 ]] || skip "needs x86-64"
	capture vmpin run -o answer -- "$@"
}

test_a_stack_shows_the_users_code_and_its_line() {
	explain fall free_twice
	expect_text err ' free_twice (fall.c:'
	expect_words err ' | release(block);'
	expect_no_text err __libc_start
	expect_no_text err malloc_printerr
	capture vmpin report -v answer
	expect_text out __libc_start
}

test_a_source_that_is_newer_than_the_program_is_not_quoted() {
	cp -p "$PROGRAMS/fall" .
	touch -d 2001-01-01 fall
	explain ./fall null
	expect_text err follow_null
	expect_no_text err volatile
}

test_a_crash_without_a_fork_says_nothing_of_forks() {
	explain fall divide
	expect_words err 'An integer was divided by zero'
	expect_no_text err 'Fork flags'
	expect_json answer '.findings[0].evidence | .fork_flags_ruled_out and (.fork_flags | test("not the cause"))'
	explain fall divide_floats
	expect_words err 'A floating-point number was divided by zero'
}

test_fortran_gets_its_own_fix() {
	explain stray_index
	expect_text err -fcheck=bounds
	expect_no_text err -fsanitize
	expect_no_text err canonical
}

test_sigill_names_the_instruction_set() {
	explain fall trap
	expect_words err 'a trap that the compiler put there'
	! grep -qw avx512f /proc/cpuinfo || skip "this CPU has AVX-512"
	explain fall use_avx512
	expect_words err 'of AVX-512, which this CPU lacks'
}

test_a_missing_library_is_named() {
	sed 's/libm\.so\.6/libq.so.6/' "$PROGRAMS/fall" >solver
	chmod +x solver
	explain ./solver null
	expect_status 127
	expect_json answer '[.findings[] | [.cause, .evidence.library]] == [["job.not-started", "libq.so.6"]]'
	expect_no_text err unexplained
	explain sh -c no-such-command
	expect_no_text err job.not-started
}

test_what_every_answer_has_stays_in_the_json() {
	require_module
	sleep 100 &
	capture vmpin check $!
	expect_no_text out harmless
	capture vmpin check --json $!
	expect_json out 'any(.findings[]; .cause == "ptrace.io-mapping")'
	capture vmpin why --pid $!
	expect_no_text out seccomp
	capture vmpin why --json --pid $!
	expect_text out seccomp
}

test_a_process_that_may_not_be_seen_is_not_called_unknown() {
	require_module
	require_root
	sleep 100 &
	capture as_user vmpin why --pid $!
	expect_words out 'runs, but is not yours to see'
}

tap_main "$@"
