#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Waits that lead from one process to another, their cures, and those that are no fault.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"

readonly ALARMS='[.findings[] | select(.severity != "info")]'
readonly KNOTS=(full_pipe full_socket full_fifo unclosed_end epoll_for_reply wait_with_flock
	wait_with_posix_lock wait_with_ofd_lock dead_holder wait_with_mutex two_semaphores)
declare -A PID

# stage PROGRAM HOW...: starts each in a folder of its own.
stage() {
	local how

	require_module
	for how in "${@:2}"; do
		mkdir -p "$how"
		(cd "$how" && exec "$1" "$how") >"$how.log" 2>&1 </dev/null &
		PID[$how]=$!
	done
}

check_all() {
	sleep "${1:-3}"
	capture vmpin check --json "${PID[@]}"
}

# expect_finding HOW CAUSE TEXT...: the process or its children have that one alarm, with those words.
expect_finding() {
	local family text

	family=$(pgrep -d , -P "${PID[$1]}" || echo 0),${PID[$1]}
	jq "$ALARMS | map(select(.pid | IN($family)))" out >"$1.json"
	expect_json "$1.json" --arg cause "$2" 'map(.cause) == [$cause]'
	for text in "${@:3}"; do
		expect_text "$1.json" "$text"
	done
}

test_each_kind_of_wait_is_followed() {
	stage knot "${KNOTS[@]}" stopped_child
	check_all
	expect_finding full_pipe hang.deadlock print_log wait_for_child 'room in a pipe' 'communicate()'
	expect_finding full_socket hang.deadlock 'room in a Unix socket'
	expect_finding full_fifo hang.deadlock log.fifo
	expect_finding unclosed_end hang.deadlock read_to_end 'a fork copies every descriptor'
	expect_finding epoll_for_reply hang.deadlock poll_for_request epoll_for_reply
	expect_finding wait_with_flock hang.deadlock results.db lock_file wait_for_child
	expect_finding wait_with_posix_lock hang.deadlock results.db
	expect_finding wait_with_ofd_lock hang.deadlock results.db
	expect_finding dead_holder hang.dead-peer take_ring die_with_ring SIGKILL
	expect_finding wait_with_mutex hang.deadlock take_ring wait_for_child
	expect_finding two_semaphores hang.deadlock take_both
	expect_finding stopped_child hang.stopped SIGSTOP stop_self
	eval "$(grep -oP 'kill -CONT \d+' stopped_child.json)"
	wait "${PID[stopped_child]}"
}

test_a_read_that_vmpin_tried_is_no_failure_of_the_job() {
	export SLURM_JOB_ID=$SRANDOM
	stage knot unmapped_futex
	check_all
	vmpin stacks --source procfs "${PID[@]}"
	capture vmpin why --json --job "$SLURM_JOB_ID"
	expect_json out '.findings == []'
}

# why_after_kill HOW SIGNAL: kills the process's group, and asks about the process.
why_after_kill() {
	kill "-$2" -- "-${PID[$1]}"
	wait -f "${PID[$1]}" || true
	sleep 0.5
	capture vmpin why --json --pid "${PID[$1]}"
}

test_a_knot_is_named_after_a_kill() {
	local how

	set -m
	SLURM_JOB_ID=7741 stage knot full_pipe unclosed_end slow_writer slow_reader self_pipe ping_pong tidy_reader
	set +m
	sleep 0.5
	kill -STOP -- "-${PID[ping_pong]}"
	sleep 3
	why_after_kill full_pipe TERM
	expect_json out "$ALARMS"' | map([.cause, .severity, (.evidence.cycle | length)]) == [["hang.deadlock", "error", 2]]'
	expect_text out 'room in a pipe'
	expect_text out 'in wait_for_child (knot.c'
	expect_text out 'in print_log (knot.c'
	why_after_kill unclosed_end KILL
	expect_json out "$ALARMS"' | map([.cause, .severity]) == [["hang.deadlock", "warning"]]'
	expect_text out 'a fork copies every descriptor'
	pkill -o -P "${PID[tidy_reader]}"
	sleep 0.2
	for how in tidy_reader slow_writer self_pipe slow_reader ping_pong; do
		why_after_kill "$how" KILL
		expect_json out "$ALARMS == [] and any(.findings[]; .cause == \"job.killed\")"
	done
}

test_each_fix_cures() {
	local how

	for how in "${KNOTS[@]}" parent_death open_files unchecked_open; do
		timeout 60 knot "$how" fixed || fail "$how is not cured"
	done
}

test_a_holder_at_work_is_named_and_is_no_fault() {
	stage knot slow_writer self_pipe idle_fifo named_semaphores
	# shellcheck disable=SC2216 # it is the idle pipeline that is under test
	sleep 3600 | cat | sort &
	check_all 2
	expect_status 0
	capture vmpin check "${PID[slow_writer]}"
	expect_words out "whose other end is held by knot (pid $(pgrep -P "${PID[slow_writer]}"))"
	capture vmpin stacks "${PID[slow_writer]}"
	expect_text out 'whose other end is held by knot'
	capture vmpin check --json
	expect_json out "$ALARMS"' | map(select(.cause | test("^hang"))) == []'
}

test_a_wait_for_another_users_process_is_left_open() {
	require_module
	require_root
	set_sysctl kernel.yama.ptrace_scope 0
	sleep 3600 | as_user cat &
	sleep 2
	capture as_user vmpin check "$(pgrep -n -u "$USER_ID" -x cat)"
	expect_status 0
	expect_words out 'is not yours to see'
}

test_a_socket_whose_peer_cannot_be_found_is_a_gap() {
	require_root
	require_module
	unshare --net knot full_socket &
	sleep 3
	capture vmpin check --json $!
	expect_json out "$ALARMS"' == [] and any(.coverage.gaps[]; contains("waits on Unix sockets"))'
}

test_the_end_of_the_forking_thread_is_no_kill_by_the_parent() {
	require_module
	capture vmpin run -o answer -- knot parent_death
	expect_json answer "$ALARMS"' | map(.cause) == ["fork.parent-death"]'
	expect_words err 'It was forked in start (knot.c'
	expect_no_text err 'from knot'
}

test_a_failure_with_no_descriptor_left_is_named() {
	require_module
	knot open_files &
	! wait $! || fail "it did not fail"
	capture vmpin why --json --pid $!
	expect_json out "$ALARMS"' | map([.cause, .evidence.RLIMIT_NOFILE, .evidence.most_are]) ==
		[["job.open-files", 256, "sockets"]]'
}

test_a_crash_with_no_descriptor_left_is_named() {
	require_module
	knot unchecked_open &
	! wait $! || fail "it did not crash"
	capture vmpin why --json --pid $!
	expect_json out "$ALARMS"' | map([.cause, .severity, .evidence.most_are != null]) == [["job.open-files", "error", true]]'
	expect_text out unchecked_open
}

test_a_crash_with_descriptors_left_is_not_blamed_on_the_limit() {
	require_module
	knot crash_near_limit &
	! wait $! || fail "it did not crash"
	capture vmpin why --json --pid $!
	expect_json out "$ALARMS"' | map(.cause) == ["crash.fault"]'
}

test_descriptors_that_python_closed_before_its_exit_are_a_warning() {
	local limit

	require_module
	require_command /usr/bin/python3
	for limit in 256 512; do
		capture vmpin run -o "$limit" -- prlimit --nofile="$limit" /usr/bin/python3 -c \
			'files = [open("/dev/zero") for _ in range(300)]; exit(1)'
	done
	expect_json 256 "$ALARMS"' | map([.cause, .severity]) == [["job.open-files", "warning"]]'
	expect_json 512 "$ALARMS == []"
}

test_a_file_system_that_does_not_answer_is_named() {
	require_disposable
	modprobe fuse || skip "needs FUSE"
	stage knot read_mesh
	check_all 7
	touch read_mesh/go-on
	timeout 20 tail --pid "${PID[read_mesh]}" -f /dev/null || fail "it did not go on by itself"
	umount -f -l read_mesh/mount
	expect_finding read_mesh hang.io mount/mesh.dat '"type": "fuse' read_to_end
}

test_run_tells_of_a_deadlock_and_keeps_it_for_the_answer() {
	require_module
	capture vmpin run -o answer --kill-hung 1s -- knot full_pipe
	expect_words err 'the job stands still: error: processes wait for each other'
	expect_json answer "$ALARMS"' | map(.cause) == ["hang.deadlock"]'
}

test_pythons_hangs_are_named_and_its_idle_pools_are_not() {
	local how hangs=(unread_output join_before_get two_locks lost_task)

	require_slow
	stage knot.py "${hangs[@]}" busy_pool slow_feeder idle_pools idle_worker
	for how in "${!PID[@]}"; do
		await test -e "$how/$how.ready"
	done
	check_all 4
	expect_finding unread_output hang.deadlock 'unread_output (knot.py' 'room in a pipe'
	expect_finding join_before_get hang.deadlock 'join_before_get (knot.py' 'empty a queue'
	expect_finding two_locks hang.deadlock 'take_both (knot.py'
	expect_finding lost_task hang.dead-peer 'pool.map(convert' SIGKILL
	expect_json out "$ALARMS | length == 4"
	for how in "${hangs[@]}"; do
		timeout 120 knot.py "$how" fixed
	done
}

test_ranks_that_wait_for_a_knot_are_told_under_it() {
	require_slow
	require_module
	require_command mpirun
	mpi_over_shared_memory
	OMPI_MCA_mpi_yield_when_idle=1 mpirun -np 4 mpi_hang child >job.log 2>&1 &
	await test -s ready.0 -a -s ready.1 -a -s ready.2 -a -s ready.3
	sleep 3
	capture vmpin check $!
	[[ $(grep -c '^[a-z]*: .*\]$' out) == 1 ]] || fail "not one finding"
	expect_words out '[hang.deadlock] rank 2 on'
	expect_words out 'ranks 0-1,3: waiting in MPI_Allreduce'
	expect_words out 'see hang.deadlock'
	kill $!
}

tap_main "$@"
