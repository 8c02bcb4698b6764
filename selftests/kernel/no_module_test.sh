#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The static program under "run", as a user, with the module unloaded and Yama's scope at 1.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"

readonly ALARMS='[.findings[] | select(.severity != "info")]'
readonly AS_USER=(setpriv --reuid "$USER_ID" --regid "$USER_ID" --clear-groups)

prepare() {
	require_slow
	require_module
	set_sysctl kernel.yama.ptrace_scope 1
	[[ -x $SELFTESTS/vmpin-static ]] || skip "needs the static program"
	trap 'insmod "$SELFTESTS/vmpin.ko"' EXIT
	rmmod vmpin
	mpi_over_shared_memory
	export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_osc=^ucx HOME=$PWD TMPDIR=$PWD
}

# watch NAME COMMAND...: in a folder of its own. Sets $RUNNER.
watch() {
	install -d -o "$USER_ID" "$1"
	(cd "$1" && exec "${AS_USER[@]}" "$SELFTESTS/vmpin-static" run -o answer -- "${@:2}") &>"$1.log" </dev/null &
	RUNNER=$!
}

# expect_told NAME CAUSE TEXT: under emulation this can take 40 s, even with a core to itself.
expect_told() {
	# shellcheck disable=SC2016 # the inner shell's
	timeout 240 bash -c 'until grep -q fix: "$0"; do sleep 1; done' "$1.log" || fail "$(<"$1.log")"$'\n'"$1 was not told"
	expect_words "$1.log" "[$2]"
	expect_words "$1.log" "$3"
}

end_job() {
	kill "$RUNNER"
	wait "$RUNNER" || true
}

test_waits_between_processes_are_followed() {
	local how

	prepare
	for how in full_pipe full_socket unclosed_end epoll_for_reply wait_with_flock wait_with_posix_lock \
		wait_with_mutex two_semaphores dead_holder stopped_child slow_writer self_pipe idle_fifo; do
		watch "$how" knot "$how"
	done
	expect_told full_pipe hang.deadlock 'room in a pipe'
	expect_told full_socket hang.deadlock 'room in a Unix socket'
	expect_told unclosed_end hang.deadlock read_to_end
	expect_told epoll_for_reply hang.deadlock poll_for_request
	expect_told wait_with_flock hang.deadlock results.db
	expect_told wait_with_posix_lock hang.deadlock results.db
	expect_told wait_with_mutex hang.deadlock take_ring
	expect_told two_semaphores hang.deadlock take_both
	expect_told dead_holder hang.dead-peer take_ring
	expect_told stopped_child hang.stopped stop_self
	for how in slow_writer self_pipe idle_fifo; do
		[[ $(wc -l <"$how".log) == 1 ]] || fail "$(<"$how".log)"
	done
}

test_stacks_walk_no_page_table_and_share_one_tracer() {
	local sleepers=()

	prepare
	for _ in 1 2 3; do
		sleep 100 &
		sleepers+=($!)
	done
	strace -o calls -f -e trace=openat,ptrace vmpin stacks "${sleepers[@]}" >out
	expect_text out clock_nanosleep
	expect_no_text calls smaps
	[[ $(awk '/PTRACE_SEIZE/ { print $1 }' calls | uniq -c) =~ ^\ *3\ [0-9]+$ ]] || fail "not one tracer: $(<calls)"
}

test_ranks_that_hang_are_told() {
	local case

	prepare
	for case in 'receive_first:hang.mpi:rank 1 to send with tag 5' 'unmatched:hang.mpi:with tag 71' \
		collectives_differ:hang.mpi:MPI_Barrier finalized:hang.mpi:MPI_Finalize 'stopped:hang.stopped:rank 2'; do
		watch "${case%%:*}" mpirun -np 4 mpi_hang "${case%%:*}"
		IFS=: read -ra case <<<"$case"
		expect_told "${case[@]}"
		end_job
	done
}

test_a_hang_is_told_beside_a_process_that_works() {
	prepare
	watch beside sh -c 'setpriv --pdeathsig KILL md5sum /dev/zero & exec mpirun -np 4 mpi_hang receive_first'
	expect_told beside hang.mpi 'rank 1 to send with tag 5'
	end_job
}

# expect_late_hang_killed COMMAND...: the command runs its arguments as some user.
expect_late_hang_killed() {
	capture timeout 100 "$@" "$SELFTESTS/vmpin-static" run -o answer --kill-hung 25s -- mpirun -np 4 mpi_hang hangs_later
	expect_text err 'the job stands still'
	((status != 124)) || fail "the job was not ended"
	expect_json answer "$ALARMS"' | map([.cause, .severity]) == [["hang.mpi", "error"]] and
		.[0].evidence.watched_ns >= 25e9'
}

test_a_late_hang_is_told_and_killed_after_more_than_one_look() {
	prepare
	# This is the kernel's default. Debian's is 3, which gives a user no breakpoint.
	set_sysctl kernel.perf_event_paranoid 2
	chown "$USER_ID" .
	expect_late_hang_killed "${AS_USER[@]}"
}

test_a_late_hang_of_root_is_killed_too() {
	prepare
	expect_late_hang_killed env
}

test_healthy_ranks_raise_no_alarm_and_a_cancel_says_where_they_were() {
	local how

	prepare
	for how in tight_loop root_computes root_sleeps; do
		watch "$how" mpirun -np 4 mpi_hang "$how"
		await test -s "$how"/ready.0
		sleep 25
		[[ $(wc -l <"$how".log) == 1 ]] || fail "$(<"$how".log)"
		end_job
		expect_json "$how"/answer "$ALARMS"' == [] and ([.stacks[] | select(.place) | .ranks[]] | sort == [0, 1, 2, 3])'
	done
	expect_words root_sleeps.log 'in root_sleeps (mpi_hang.c'
}

tap_main "$@"
