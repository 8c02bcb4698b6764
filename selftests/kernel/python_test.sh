#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The line of Python at which a job failed or waits, for an ordinary user and Debian's interpreter.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/python.sh
. "$SELFTESTS/lib/python.sh"

READER=as_user

under_yama() {
	require_module
	require_command "$PYTHON"
	set_sysctl kernel.yama.ptrace_scope "$1"
}

test_a_hang_is_placed_live_and_after_the_kill() {
	under_yama 0
	a_hang_is_placed_live_and_after_the_kill
}

test_a_crash_is_placed_for_run_alone_under_yama() {
	under_yama 1
	a_crash_is_placed
	capture as_user vmpin why --pid "$PID"
	expect_words out 'loader.py (line unknown)'
	expect_words out 'only for a reader who could attach'
	expect_no_text out sum_field
}

test_pins_fold_by_their_lines() {
	under_yama 0
	pins_fold_by_their_lines
}

test_frames_of_every_kind_are_true() {
	under_yama 1
	stage_scene kinds as_user
	frames_are_true
}

test_with_nobody_watching_the_script_is_named() {
	under_yama 1
	start_loader hang
	await waits_for_good
	capture as_user vmpin check --json "$PID"
	expect_one out fork.inherited-lock warning 'loader.py (line unknown)'
	kill "$PID"
	wait "$JOB" || true
	capture as_user vmpin why --pid "$PID"
	expect_words out 'loader.py (line unknown)'
	expect_words out "recorded only under 'vmpin run'"
	as_user vmpin why >out || true
	expect_no_text out ptrace.yama
}

test_a_hang_is_placed_without_run_or_the_module() {
	require_slow
	under_yama 0
	start_loader hang
	await waits_for_good
	capture as_user vmpin check --json "$PID"
	expect_one out fork.inherited-lock error "$(place load_batch)"
	capture as_user vmpin check --json --source procfs "$PID"
	expect_one out fork.inherited-lock warning "$(place load_batch)"
}

test_run_check_places_a_hang_under_yama() {
	require_slow
	under_yama 1
	start_loader hang vmpin run --check 1s --
	await grep -q fix: job.log
	expect_words job.log "in $(place load_batch)"
}

test_an_event_is_no_lock() {
	require_slow
	under_yama 0
	start_loader event
	await waits_for_good
	sleep 1
	capture as_user vmpin check --json "$PID"
	expect_one out fork.lost-threads warning "$(place await_flush)"
}

test_an_idle_pool_is_silent() {
	require_slow
	under_yama 0
	start_loader idle
	sleep 2
	capture as_user vmpin check --json --user "$USER_ID"
	expect_json out 'all(.findings[]; .severity == "info")'
}

test_each_fix_cures_the_hang() {
	require_slow
	require_command "$PYTHON"
	"$PYTHON" "$PROGRAMS/loader.py" hang forkserver
	"$PYTHON" "$PROGRAMS/loader.py" hang spawn
	"$PYTHON" "$PROGRAMS/loader.py" renewed
}

test_a_running_thread_holds_the_gil() {
	require_slow
	under_yama 0
	stage_scene spin as_user
	sleep 1
	read_stacks
	expect_json out 'any(.stacks[]; .gil and .state == "running" and any(.frames[]; test("^spin ")))'
}

test_depth_and_damage_cut_the_stack() {
	local scene

	require_slow
	under_yama 0
	for scene in deep cycle wild; do
		stage_scene "$scene" as_user
		the_stack_is_cut
	done
}

tap_main "$@"
