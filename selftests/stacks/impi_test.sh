#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Intel MPI over its own shared memory, and the libfabric and PSM3 that come with it.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/stack.sh
. "$SELFTESTS/lib/stack.sh"

readonly LAUNCH=(mpiexec -bootstrap fork -n 2)

# over FABRICS
over() {
	use_stack impi
	export I_MPI_ROOT=$PREFIX FI_PROVIDER_PATH=$PREFIX/lib I_MPI_FABRICS=$1
}

# It registers its buffers with the device, and reaches a local peer through shared memory.
over_psm3() {
	over ofi
	require_rdma
	export FI_PROVIDER=psm3 PSM3_HAL=verbs PSM3_NIC_SPEED=any PSM3_ALLOW_ROUTERS=1
}

test_shared_memory_is_healthy() {
	over shm
	is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_libfabric_shared_memory_is_healthy() {
	over ofi
	FI_PROVIDER=shm is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_own_single_copy_fails_on_a_refusal() {
	over shm
	set_sysctl kernel.yama.ptrace_scope 0
	export I_MPI_SHM_CMA=2 I_MPI_SHM_CMA_THRESHOLD=65536
	refusal_is_cured I_MPI_SHM_CMA "${LAUNCH[@]}" "$EXCHANGE" undumpable
}

test_psm3_is_healthy() {
	over_psm3
	is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_psm3_recovers_from_a_refusal() {
	over_psm3
	does_without_single_copy "${LAUNCH[@]}" "$EXCHANGE" undumpable
}

test_psm3_over_memlock() {
	over_psm3
	TIGHT_MEMLOCK_KIB=64 memlock_is_cured 'MPI_Init, from main' "${LAUNCH[@]}" "$EXCHANGE"
}

tap_main "$@"
