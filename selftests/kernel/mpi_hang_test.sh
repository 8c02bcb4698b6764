#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each way in which an MPI job hangs or aborts, its cure, and healthy jobs that look the same.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"
# shellcheck source=selftests/lib/hang.sh
. "$SELFTESTS/lib/hang.sh"

readonly ALARMS='[.findings[] | select(.severity != "info")]'

prepare() {
	require_module
	require_command mpirun
	set_sysctl kernel.yama.ptrace_scope 0
	mpi_over_shared_memory
	export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_osc=^ucx
	JOB=$((SRANDOM % 10000000))
	MPIRUN=(mpirun -np 4 -x "SLURM_JOB_ID=$JOB")
	rm -f ready.?
}

# expect_silence PROGRAM...: it runs until it is cancelled, under "run" and under repeated checks.
expect_silence() {
	prepare
	start vmpin run --kill-hung 1s -- "${MPIRUN[@]}" "$@"
	for _ in 1 2 3 4 5; do
		sleep 2
		vmpin check --job "$JOB"
	done
	[[ ! -s job.log ]] || fail "$(<job.log)"
	cancel
}

# expect_killed SHAPE: its ranks all receive first, and --kill-hung ends them.
expect_killed() {
	require_slow
	prepare
	capture timeout 150 vmpin run -o answer --kill-hung 20s -- "${MPIRUN[@]}" mpi_hang "$1"
	((status != 124)) || fail "the job was not ended"
	expect_one answer hang.mpi error '.evidence.shape == "receive-first"'
}

test_a_wrong_tag_is_named_live_and_after_the_kill() {
	check_job mpi_hang unmatched
	expect_one out hang.mpi error '.rank == 2 and .evidence.shape == "unmatched" and (.evidence.waits[0] |
		.ranks == [2] and .peer == 1 and .tag == 71 and (.place | test("MPI_Waitall, from unmatched")))'
	vmpin report --json out >merged || true
	[[ $(jq -c "$ALARMS" out) == "$(jq -c "$ALARMS" merged)" ]] || fail "the report differs"
	capture vmpin stacks --job "$JOB"
	[[ $(grep -m 1 '^  + ' out) == *'main (mpi_hang.c'* ]] || fail "the ranks' own threads are not first"
	expect_text out '[helper threads of libraries'
	expect_text out '| MPI_Waitall(2, requests'
	expect_no_text out __libc_start
	cancel
	capture vmpin why --job "$JOB"
	expect_status 0
	[[ $(head -n 2 out | tr -s ' \n' ' ') == *'[hang.mpi] rank 2 on'* ]] || fail "the culprit is not first"
	expect_words out 'then: each of ranks 0-3 on'
}

count_failed_reads() {
	awk '$3 == "unreadable" && $6 ~ /^vmpin/ { count += $2 } END { print count + 0 }' /sys/kernel/debug/vmpin/events
}

test_a_tight_loop_is_no_hang() {
	local before

	require_module
	before=$(count_failed_reads)
	check_job mpi_hang tight_loop
	expect_status 0
	(($(count_failed_reads) <= before)) || fail "the reads of check have added to the record"
	expect_json out '[.stacks[].progress // empty] | unique == ["moving"]'
	cancel
}

test_an_mpi_error_names_the_call_and_the_error() {
	prepare
	capture vmpin run -o answer -- "${MPIRUN[@]}" mpi_hang truncates
	expect_one answer job.aborted error '.rank == 1 and (.what | test("MPI_Recv, from truncates")) and
		.evidence.mpi_error == "MPI_ERR_TRUNCATE"'
	expect_no_text err unexplained
}

test_run_tells_of_a_hang_once_and_kills_on_request() {
	prepare
	capture vmpin run -o answer --kill-hung 5s -- "${MPIRUN[@]}" mpi_hang receive_first
	((status)) || fail "the job ended well"
	[[ $(grep -c '^error: .*hang.mpi' err) == 1 ]] || fail "not told once"
	expect_text err '--kill-hung ends it'
	[[ $(wc -l <answer) == 1 ]] || fail "the draft is still there"
	expect_one answer hang.mpi error '.evidence.cycle == [0, 1] and .evidence.shape == "receive-first"'
}

test_all_receive_first() {
	require_slow
	expect_shape receive_first '[.evidence.waits[] | [.ranks[0], .peer, .tag]] ==
		[[0, 1, 5], [1, 0, 5], [2, 3, 5], [3, 2, 5]]'
}

test_all_send_first() {
	require_slow
	expect_shape send_first '.evidence.shape == "send-first" and (.fix | test("eager"))'
}

test_collectives_differ() {
	require_slow
	expect_shape collectives_differ '[.evidence.waits[].call] == ["MPI_Allreduce", "MPI_Barrier"]'
}

test_a_rank_has_finalized() {
	require_slow
	expect_shape finalized '.rank == 3 and .evidence.shape == "finalized"'
}

test_the_right_tag_cures_it() {
	require_slow
	expect_shape unmatched '.rank == 2'
}

test_a_wait_names_the_calls_that_it_may_be_for() {
	require_slow
	expect_shape nonblocking '.evidence.shape == "collectives-differ" and
		[.evidence.waits[].nonblocking_calls | map(sub(" .*"; ""))] == [["MPI_Ibarrier"], ["MPI_Ibcast"]] and
		(.evidence.waits | all(.peer == null and (.what | test("MPI_Wait, from .*, after MPI_Ib"))))'
}

test_equal_roots_cure_a_collective() {
	require_slow
	expect_shape roots_differ '.evidence.shape == "arguments-differ"'
}

test_a_probe_has_its_peer() {
	require_slow
	check_job mpi_hang probe
	expect_one out hang.mpi error '.evidence.waits[0] | .peer == 3 and .tag == 8'
	cancel
}

test_two_ranks_deadlock_while_others_work() {
	require_slow
	check_job mpi_hang pair
	expect_one out hang.mpi error '.ranks == [0, 1] and .evidence.cycle == [0, 1]'
	cancel
}

test_fortran_has_its_lines() {
	require_slow
	check_job mpi_halo
	expect_one out hang.mpi error '.evidence.waits[0].place | test("^MPI_Recv, from .*mpi_halo.f90")'
	cancel
	capture vmpin run -o answer -- "${MPIRUN[@]}" mpi_halo stop
	expect_one answer job.aborted error '.rank == 1 and .evidence.ended_by == "error stop"'
}

test_a_python_exception_finalizes_one_rank() {
	require_slow
	expect_python_hang /usr/bin/python3
	capture vmpin run -o answer -- "${MPIRUN[@]}" /usr/bin/python3 -m mpi4py "$PROGRAMS/mpi_hang.py"
	expect_one answer job.aborted error '.rank == 1'
}

test_a_call_from_hdf5_is_named_as_the_user_made_it() {
	require_slow
	require_command h5pcc.openmpi
	h5pcc.openmpi -shlib -g -o snapshot "$VMPIN_SOURCE/selftests/stacks/snapshot.c"
	export OMPI_MCA_io=romio321
	check_job ./snapshot root_closes
	expect_one out hang.mpi error 'any(.evidence.waits[].place; test("^H5Fclose, which is in MPI_.*snapshot.c"))'
	cancel
	expect_silence ./snapshot
}

test_lammps_is_silent() {
	require_slow
	require_command lmp
	printf '%s\n' 'lattice fcc 0.8442' 'region box block 0 8 0 8 0 8' 'create_box 1 box' 'create_atoms 1 box' \
		'mass 1 1' 'velocity all create 3 87287' 'pair_style lj/cut 2.5' 'pair_coeff 1 1 1 1' 'fix 1 all nve' \
		'shell cp melt ready.0' 'shell cp melt ready.1' 'shell cp melt ready.2' 'shell cp melt ready.3' \
		'run 100000000' >melt
	expect_silence lmp -in melt -screen none
}

test_a_stopped_rank_is_the_culprit_but_a_suspended_job_has_none() {
	require_slow
	check_job mpi_hang stopped
	expect_one out hang.stopped error '.rank == 2 and .evidence.stopped_by == "SIGSTOP"'
	xargs kill -STOP <<<"$(cat ready.?)"
	vmpin check "$LAUNCHER"
	xargs kill -CONT <<<"$(cat ready.?)"
	wait "$LAUNCHER"
}

test_a_rank_that_sleeps_for_good_is_only_a_suspect() {
	require_slow
	check_job mpi_hang paused
	expect_one out hang.odd-rank warning '.rank == 2'
	cancel
}

test_a_thread_that_wakes_by_the_clock_hides_no_hang() {
	require_slow
	check_job mpi_hang timer_thread
	expect_one out hang.mpi error '.evidence.shape == "receive-first"'
	cancel
}

test_run_kills_a_hang_whose_threads_wake_by_the_clock() {
	expect_killed timer_thread
}

test_run_kills_a_hang_in_a_thread_other_than_the_first() {
	expect_killed timer_first
}

test_run_kills_a_hang_beside_a_child_that_wakes_by_the_clock() {
	expect_killed timer_child
}

test_run_tells_of_a_hang_beside_other_work_and_kills_only_after_that() {
	require_slow
	prepare
	# shellcheck disable=SC2016 # the inner shell's
	start vmpin run -o answer --kill-hung 1s -- \
		sh -c 'timeout 150 md5sum /dev/zero & echo $! >helper; exec "$@"' - "${MPIRUN[@]}" mpi_hang receive_first
	timeout 60 sh -c 'until grep -q fix: job.log; do sleep 1; done' || fail "the hang was not told"
	expect_words job.log '[hang.mpi]'
	sleep 15
	expect_no_text job.log --kill-hung
	kill "$(<helper)"
	timeout 90 tail -s 0.1 --pid "$LAUNCHER" -f /dev/null || fail "the job was not ended"
	expect_words job.log '--kill-hung ends it'
}

test_healthy_jobs_raise_no_alarm() {
	local shape

	require_slow
	for shape in root_computes root_sleeps polls long_collective big_collectives thread_computes; do
		check_job mpi_hang "$shape"
		expect_status 0
		cancel
	done
}

test_run_leaves_a_healthy_job_alone() {
	local shape

	require_slow
	for shape in tight_loop root_sleeps thread_computes root_awaits_child; do
		prepare
		start vmpin run --kill-hung 1s -- "${MPIRUN[@]}" mpi_hang "$shape"
		sleep 16
		[[ ! -s job.log ]] || fail "$(<job.log)"
		cancel
	done
}

test_why_names_the_rank_that_ended_the_job() {
	local pair

	require_slow
	for pair in aborts:MPI_Abort 'exits_badly:exit status' 'skips_finalize:exit without MPI_Finalize'; do
		prepare
		! "${MPIRUN[@]}" mpi_hang "${pair%:*}" || fail "the job ended well"
		capture vmpin why --json --job "$JOB"
		expect_one out job.aborted error ".rank == 1 and .evidence.ended_by == \"${pair#*:}\" and
			(.what | test(\"${pair%:*}\"))"
	done
	"${MPIRUN[@]}" mpi_hang skips_finalize fixed
	"${MPIRUN[@]}" mpi_hang truncates fixed
}

test_a_rank_killed_from_outside_is_the_cause() {
	require_slow
	prepare
	start "${MPIRUN[@]}" mpi_hang tight_loop
	kill -KILL "$(<ready.2)"
	wait "$LAUNCHER" || true
	capture vmpin why --json --job "$JOB"
	expect_one out job.killed error '.rank == 2 and .count == 1 and .evidence.then_killed.ranks == [0, 1, 3]'
}

test_a_rank_that_was_signalled_with_its_launcher_is_not_the_cause() {
	require_slow
	prepare
	start vmpin run -o answer -- "${MPIRUN[@]}" mpi_hang tight_loop
	kill -TERM "$(pgrep -n -x mpirun)" "$(<ready.0)"
	wait "$LAUNCHER" || true
	expect_json answer '[.findings[] | select(.cause == "job.killed").severity] | unique == ["info"]'
}

test_watch_tells_of_a_hang_and_of_the_kill() {
	require_slow
	prepare
	vmpin watch --job "$JOB" >told &
	start "${MPIRUN[@]}" mpi_hang send_first
	await grep -q '^error: .*hang.mpi' told
	cancel
	await grep -q job.killed told
	[[ $(grep -c hang.mpi told) == 1 ]] || fail "not told once"
}

tap_main "$@"
