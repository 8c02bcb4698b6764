# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# Jobs of four ranks that hang. The test defines prepare(), which sets the launcher's words in MPIRUN.

all_are_ready() {
	[[ -s ready.0 && -s ready.1 && -s ready.2 && -s ready.3 ]] && return
	[[ -d /proc/$LAUNCHER ]] || fail "the job has ended: $(<job.log)"
	return 1
}

# start COMMAND...: sets $LAUNCHER.
start() {
	"$@" >job.log 2>&1 &
	LAUNCHER=$!
	await all_are_ready
}

cancel() {
	kill -TERM "$LAUNCHER"
	timeout 90 tail -s 0.1 --pid "$LAUNCHER" -f /dev/null ||
		fail "$(vmpin stacks -v "$LAUNCHER")"$'\n'"the job did not end at SIGTERM"
	wait "$LAUNCHER" || true
}

# check_job PROGRAM [ARGUMENT...]: leaves the answer in "out", and the job running.
check_job() {
	prepare
	rm -f ready.?
	start "${MPIRUN[@]}" "$@"
	sleep 1
	capture vmpin check --json "$LAUNCHER"
}

# expect_one FILE CAUSE SEVERITY FILTER
expect_one() {
	expect_json "$1" "$ALARMS | length == 1 and (.[0] | .cause == \"$2\" and .severity == \"$3\" and ($4))"
}

expect_cure() {
	cancel
	vmpin run -o cured -- "${MPIRUN[@]}" "$@"
	expect_json cured "$ALARMS == []"
}

# expect_shape SHAPE FILTER
expect_shape() {
	check_job mpi_hang "$1"
	expect_one out hang.mpi error "$2"
	expect_cure mpi_hang "$1" fixed
}

is_finalizing() {
	vmpin stacks --json "$1" | jq -e 'any(.stacks[]; .mpi_call == "MPI_Finalize")' >/dev/null
}

# expect_python_hang PYTHON: the job hangs only once rank 1 has printed its traceback and shut Python
# down, which can take seconds after it is ready.
expect_python_hang() {
	prepare
	rm -f ready.?
	start "${MPIRUN[@]}" "$1" "$PROGRAMS/mpi_hang.py"
	await is_finalizing "$(<ready.1)"
	capture vmpin check --json "$LAUNCHER"
	expect_one out hang.mpi error '.rank == 1 and (.fix | test("python -m mpi4py"))'
	cancel
}
