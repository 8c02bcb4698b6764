#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An MPI job in which one rank is elsewhere, as an ordinary user under Yama.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"

readonly RECEIVE='MPI_Recv, from fetch_halo (mpi_stall.c:18)'
readonly REDUCE='MPI_Allreduce, from sum_field (mpi_stall.c:29)'

# start_job HOW [OPTION OF MPIRUN...]: sets $JOB, and $LAUNCHER to mpirun's pid.
start_job() {
	require_module
	require_command mpirun
	set_sysctl kernel.yama.ptrace_scope 1
	mpi_over_shared_memory
	JOB=$((SRANDOM % 10000000))
	HOME=$PWD PBS_JOBID=$JOB OMPI_MCA_plm=^tm OMPI_MCA_ras=^tm \
		setpriv --reuid "$USER_ID" --regid "$USER_ID" --clear-groups -- \
		nice mpirun -np 4 "${@:2}" mpi_stall "$1" >job.log 2>&1 &
	LAUNCHER=$!
	await test -e ready.0 -a -e ready.1 -a -e ready.2 -a -e ready.3
}

both_places_show() {
	as_user vmpin stacks --job "$JOB" >tree
	grep -q '+ main (mpi_stall.c:..)  (ranks 0-1,3)$' tree && grep -q "$1" tree
}

cancel_job() {
	kill -TERM "$LAUNCHER"
	wait "$LAUNCHER" || true
	await no_rank_is_left
}

no_rank_is_left() {
	! pgrep -u "$USER_ID" -x 'mpi_stall|stall' >/dev/null
}

expect_the_odd_rank() {
	await both_places_show MPI_Recv
	cat tree
	expect_text tree MPI_Allreduce
	grep -q '(rank 2, pid [0-9]*)  <- odd one out$' tree || fail "rank 2 does not stand out"

	capture as_user vmpin check --job "$JOB"
	expect_status 1
	expect_words out "error: no rank can go on [hang.mpi] rank 2 on"
	expect_words out "ranks 0-1,3 wait in $REDUCE"

	capture as_user vmpin check "$LAUNCHER"
	expect_words out '[hang.mpi] rank 2 on'
	capture as_user vmpin check
	expect_words out '[hang.mpi] rank 2 on'

	cancel_job
	capture as_user vmpin why --job "$JOB"
	expect_status 0
	expect_no_text out ' times'
	expect_words out 'then: each of ranks 0-3 on'
	expect_words out 'SIGTERM from mpirun'
	expect_words out '[hang.mpi] rank 2 on'
	expect_words out "rank 2 waited in $RECEIVE"
}

test_the_odd_rank_is_named_live_and_after_the_kill() {
	start_job receive
	expect_the_odd_rank
}

test_ranks_that_poll_in_another_library_stand_still() {
	require_slow
	start_job receive -x "LD_PRELOAD=$SELFTESTS/programs/libspin.so"
	expect_the_odd_rank
}

test_the_missing_send_cures_it() {
	require_slow
	start_job fixed
	wait "$LAUNCHER"
}

test_a_slow_rank_is_no_alarm() {
	require_slow
	start_job slow
	await both_places_show compute
	capture as_user vmpin check --job "$JOB"
	expect_status 0
	expect_no_text out '[hang.'
	expect_text out 'rank 2: moving, now in compute'
	cancel_job
	capture as_user vmpin why --job "$JOB"
	expect_status 0
	expect_words out 'rank 2 was in compute (mpi_stall.c:'
}

expect_tie_to_the_child() {
	capture as_user vmpin "$1" --job "$JOB"
	expect_status 1
	expect_words out '[fork.inherited-lock] rank 2 on'
	expect_words out 'see fork.inherited-lock'
	expect_text out "ranks 0-1,3: waiting in $REDUCE"
	[[ $(grep -c '^[a-z]*: .*\]$' out) == 1 ]] || fail "not one finding"
}

test_the_odd_rank_is_tied_to_its_hung_child() {
	require_slow
	start_job child
	await both_places_show look_up
	expect_tie_to_the_child check
	cancel_job
	expect_tie_to_the_child why
}

tap_main "$@"
