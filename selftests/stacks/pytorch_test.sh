#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# PyTorch on CPUs: torchrun, Gloo, and a DataLoader whose workers fork and share tensors.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/stack.sh
. "$SELFTESTS/lib/stack.sh"

# Under emulation, each process takes long to import PyTorch.
CASE_TIME_LIMIT=1500

train_with() {
	use_stack pytorch
	export OMP_NUM_THREADS=1 GLOO_SOCKET_IFNAME=lo
	TRAIN=(torchrun --nproc-per-node 2 --master-addr 127.0.0.1 "$SELFTESTS/stacks/train.py" "$@")
}

test_training_is_healthy() {
	train_with
	is_healthy "${TRAIN[@]}"
}

test_a_registered_tensor_over_memlock() {
	require_rdma
	train_with register
	memlock_is_cured 'in register (train.py:' "${TRAIN[@]}"
}

test_a_worker_that_inherits_a_held_lock() {
	local runner context

	train_with
	as_user vmpin run --check 2s --output run -- python "$SELFTESTS/stacks/dataset.py" fork 2>err &
	await grep -q fix: err
	runner=$(pgrep -o -u "$USER_ID" -x vmpin)
	kill "$runner"
	wait $! || true
	cat err
	expect_json run "$ALARMS"' | length == 1 and (.[0] | .cause == "fork.inherited-lock" and
		.severity == "error" and (.what | contains("in __getitem__ (dataset.py:18)")) and
		(.explanation[0] | contains("forked in train (dataset.py:28)")))'
	context=$(printed_fix '(?<=multiprocessing_context=")[a-z]+')
	capture as_user vmpin run --check 2s --output run -- python "$SELFTESTS/stacks/dataset.py" "$context"
	expect_text out 'sum 6'
	expect_json run "$ALARMS == []"
}

test_an_idle_loader_is_silent_on_the_whole_node() {
	train_with
	"${TRAIN[@]}" &
	await ranks_rest_or_job_ended $!
	sleep 6
	capture vmpin check --json
	expect_json out "$ALARMS == []"
	touch go
	wait $!
}

test_ranks_that_wait_in_gloo_are_named() {
	train_with receive_first
	"${TRAIN[@]}" &
	await ranks_rest_or_job_ended $!
	sleep 2
	capture vmpin check --json $!
	expect_json out "$ALARMS"' | length == 1 and (.[0] | .cause == "hang.mpi" and
		(.evidence.waits[0].place | test("^torch.distributed.recv, from .*train.py")))'
	kill $!
}

tap_main "$@"
