#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# MPICH 5 over its own shared memory, UCX and libfabric.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/stack.sh
. "$SELFTESTS/lib/stack.sh"
# shellcheck source=selftests/lib/hang.sh
. "$SELFTESTS/lib/hang.sh"

CASE_TIME_LIMIT=900

readonly LAUNCH=(mpiexec -n 2)

# over NETMOD
over() {
	use_stack mpich
	export MPIR_CVAR_CH4_NETMOD=$1 UCX_TLS=sm,self FI_PROVIDER=tcp
}

test_shared_memory_is_healthy() {
	over ucx
	is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_own_single_copy_fails_on_a_refusal() {
	over ofi
	set_sysctl kernel.yama.ptrace_scope 0
	refusal_is_cured MPIR_CVAR_CH4_CMA_ENABLE "${LAUNCH[@]}" "$EXCHANGE" undumpable
}

test_libfabric_shared_memory_is_healthy() {
	over ofi
	FI_PROVIDER=shm MPIR_CVAR_NOLOCAL=1 is_healthy "${LAUNCH[@]}" "$EXCHANGE"
	expect_json run "$REFUSALS"' | any(.evidence.recovery == "probe")'
}

test_libfabric_shared_memory_fails_on_a_late_refusal() {
	over ofi
	set_sysctl kernel.yama.ptrace_scope 0
	export FI_PROVIDER=shm MPIR_CVAR_NOLOCAL=1
	refusal_is_cured FI_SHM_DISABLE_CMA "${LAUNCH[@]}" "$EXCHANGE" undumpable
}

test_ucx_rxe_is_healthy() {
	over ucx
	ucx_over_rxe
	MPIR_CVAR_NOLOCAL=1 is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_ucx_rxe_over_memlock() {
	over ucx
	ucx_over_rxe
	MPIR_CVAR_NOLOCAL=1 memlock_is_cured 'MPI_Win_create, from share_window' "${LAUNCH[@]}" "$EXCHANGE"
}

test_libfabric_rxe_is_healthy() {
	over ofi
	libfabric_over_rxe
	MPIR_CVAR_NOLOCAL=1 is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_hangs_and_aborts_are_named() {
	over ucx
	hangs_are_named mpich mpiexec -n 4
}

tap_main "$@"
