#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The jobs of "make demo": a wrong tag, and a checkpoint writer forked during a send. And a hung
# worker of Python.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"

# Three ranks of mpi_train.py, which get SIGTERM soon after they hang.
train_until_time_limit() {
	local line ranks=0 job output

	exec {output}< <(exec vmpin run -- mpirun -np 3 /usr/bin/python3 "$PROGRAMS/mpi_train.py")
	job=$!
	while read -r -u "$output" line; do
		echo "$line"
		[[ $line != *training ]] || ((++ranks < 3)) || { sleep 3 && kill "$job"; }
	done
	wait "$job"
}

test_names_the_line_at_which_the_worker_hung() {
	require_slow
	require_module
	require_command mpirun
	mpi_over_shared_memory
	capture train_until_time_limit
	expect_words err '[fork.inherited-lock] rank 1 on'
	expect_words err 'in load_batch (mpi_train.py:'
	expect_words err 'ranks 0,2: waiting in MPI_Allreduce, from step (mpi_train.py:'
	capture vmpin run --output answer -- mpirun -np 3 /usr/bin/python3 "$PROGRAMS/mpi_train.py" forkserver
	expect_text out trained
	expect_json answer 'all(.findings[]; .severity == "info")'
}

test_run_notices_the_wrong_tag() {
	require_slow
	require_module
	require_command mpirun
	set_sysctl kernel.yama.ptrace_scope 1
	mpi_over_shared_memory
	export OMPI_MCA_mpi_yield_when_idle=1
	capture vmpin run --kill-hung 1s -- mpirun -np 4 mpi_solver
	expect_words err 'rank 2 waits for rank 1 to send with tag 71'
	vmpin run -- mpirun -np 4 mpi_solver 71
}

run_job() {
	require_module
	require_rdma
	require_command mpirun
	mpi_over_ucx
	capture vmpin run --output answer -- mpirun -np 2 "$@" mpi_checkpoint
}

test_names_the_send_that_hid_the_field() {
	run_job
	expect_status 1
	expect_text err 'Segmentation fault'
	expect_text err fork.dontcopy
	expect_text err send_field
	expect_json answer '[.findings[] | select(.severity != "info")] | length == 1 and (.[0] |
		.cause == "fork.dontcopy" and .rank == 1 and (.fix | contains("UCX_IB_FORK_INIT=n")))'
}

test_the_fix_cures_the_job() {
	run_job -x UCX_IB_FORK_INIT=n
	expect_status 0
	expect_text out 'checkpoint written'
	expect_json answer 'all(.findings[]; .severity == "info")'
	# The fix says that this will come.
	grep -q 'data corruption might occur' out err || fail "UCX did not warn"
}

# The reduction's scratch space is on the heap, and stays in UCX's cache after it is freed.
test_check_does_not_warn_of_the_buffers_of_ucx() {
	require_module
	require_rdma
	require_command mpirun
	mpi_over_ucx
	mkfifo input
	mpirun -np 2 mpi_reduce <input >told &
	exec 3>input
	await grep -qs hold told
	capture vmpin check --json "$(sed -n 's/^truth pid=//p' told)"
	exec 3>&-
	wait
	expect_json out 'any(.findings[]; .evidence.hole.mapping.path == "[heap]" and
		.evidence.bystander_bytes > 0)'
	expect_status 0
}

tap_main "$@"
