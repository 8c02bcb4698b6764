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
	memlock_is_cured 'registration' "${TRAIN[@]}"
}

tap_main "$@"
