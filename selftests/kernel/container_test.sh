#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Jobs in containers: their files, their pid namespaces and their ids.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"
# shellcheck source=selftests/lib/hang.sh
. "$SELFTESTS/lib/hang.sh"

readonly ALARMS='[.findings[] | select(.severity != "info")]'
readonly BOX=(bwrap --dev-bind / / --tmpfs /mnt)

prepare() {
	require_module
	require_disposable
	require_command bwrap
	mpi_over_shared_memory
	export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_osc=^ucx OMPI_MCA_btl_vader_single_copy_mechanism=none
	mkdir -p image/bin
	cp "$PROGRAMS/fall" image/bin/solver
}

expect_lines() {
	expect_json "$1" "$ALARMS"' | length == 1 and (.[0].what | test("in follow_null \\(fall.c:"))'
	expect_text "$1" '"function":"main"'
}

test_run_finds_the_files_that_its_command_names() {
	prepare
	capture vmpin run -o answer -- "${BOX[@]}" --ro-bind image/bin /mnt/app /mnt/app/solver null
	expect_lines answer
}

test_run_keeps_hold_of_files_that_only_the_container_had() {
	prepare
	capture vmpin run -o answer -- "${BOX[@]}" --perms 0755 --file 3 /mnt/solver /mnt/solver null later 3<image/bin/solver
	expect_lines answer
}

test_why_finds_files_under_a_sysroot() {
	local job=$((SRANDOM % 10000000))

	prepare
	! SLURM_JOB_ID=$job "${BOX[@]}" --ro-bind image /mnt /mnt/bin/solver null || fail "it did not crash"
	capture vmpin why --job "$job"
	expect_text out 'try --sysroot'
	cp "$PROGRAMS/knot" solver
	capture vmpin why --job "$job" --sysroot .
	expect_text out 'try --sysroot'
	capture vmpin why --json --job "$job" --sysroot image
	expect_lines out
}

test_a_stripped_program_has_the_symbols_of_gnu_debugdata() {
	prepare
	require_command objcopy
	objcopy --strip-debug --only-keep-debug image/bin/solver table
	xz table
	objcopy --strip-all --add-section .gnu_debugdata=table.xz image/bin/solver
	capture vmpin run -- image/bin/solver null
	expect_words err 'in follow_null (solver+0x'
}

test_a_cancelled_run_tells_of_the_ranks_in_a_pid_namespace() {
	local option init

	require_slow
	prepare
	for option in --die-with-parent --new-session; do
		rm -f ready.?
		start vmpin run -o answer -- "${BOX[@]}" --unshare-pid --proc /proc "$option" mpirun -np 4 mpi_hang receive_first
		init=$(pgrep -P "$(pgrep -P "$LAUNCHER" -x bwrap)")
		sleep 1
		cancel
		# In a session of its own, the container outlives bwrap, and its ranks would spin for ever.
		kill -KILL "$init" || true
		await test ! -e "/proc/$init"
		cat job.log
		expect_json answer '[.findings[] | select(.cause == "hang.mpi") | .ranks] == [[0, 1, 2, 3]]'
	done
}

# Each mpirun is process 2 of its namespace, and derives its job's id from that.
test_two_jobs_with_one_id_are_not_confused() {
	local began job box=("${BOX[@]}" --unshare-pid --proc /proc --tmpfs /dev/shm --die-with-parent --setenv TMPDIR /mnt)

	require_slow
	prepare
	# An earlier case's job may have had this id too.
	sleep 1
	began=$EPOCHSECONDS
	start "${box[@]}" mpirun -np 4 mpi_hang receive_first
	job=$(vmpin ps --json | jq -r '[.processes[] | select(.comm == "mpi_hang")][0].job')
	! "${box[@]}" mpirun -np 4 mpi_hang truncates || fail "the job ended well"
	cancel
	sleep 1
	capture vmpin why --json --job "$job" --since "@$began"
	expect_json out '[.findings[] | select(.cause | test("aborted|hang"))] |
		map(.cause) == ["job.aborted", "hang.mpi"] and .[0].job == .[1].job and .[0].step != .[1].step and
		.[1].evidence.shape == "receive-first"'
}

test_a_kill_through_a_cgroup_has_its_sender_and_the_sleep() {
	local group=/sys/fs/cgroup/container_test

	prepare
	mkdir "$group"
	[[ -e $group/cgroup.kill ]] || { rmdir "$group" && skip "needs cgroup.kill"; }
	SLURM_JOB_ID=1 sleep 100 &
	echo $! >"$group"/cgroup.procs
	sleep 2
	echo 1 >"$group"/cgroup.kill
	wait $! || rmdir "$group"
	capture vmpin why --json --pid $!
	expect_json out ".findings[0].evidence | .signals[0].pid == $$ and .asleep_ns > 500000000"
}

tap_main "$@"
