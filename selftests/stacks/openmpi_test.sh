#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Open MPI 5 over its own shared memory, UCX and libfabric, from C and from mpi4py.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/stack.sh
. "$SELFTESTS/lib/stack.sh"
# shellcheck source=selftests/lib/hang.sh
. "$SELFTESTS/lib/hang.sh"

CASE_TIME_LIMIT=900

readonly LAUNCH=(mpiexec -n 2 --map-by :oversubscribe)

over_own_shared_memory() {
	use_stack openmpi
	export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm OMPI_MCA_osc=^ucx
}

over_ucx() {
	use_stack openmpi
	export OMPI_MCA_pml=ucx OMPI_MCA_osc=ucx OMPI_MCA_btl=self UCX_TLS=sm,self
	export OMPI_MCA_opal_common_ucx_tls=any OMPI_MCA_opal_common_ucx_devices=any
}

test_own_shared_memory_is_healthy() {
	over_own_shared_memory
	is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_own_shared_memory_recovers_from_a_refusal() {
	local option

	over_own_shared_memory
	does_without_single_copy "${LAUNCH[@]}" "$EXCHANGE" undumpable
	read -ra option <<<"$(printed_fix "--mca [^']+")"
	run_job "${LAUNCH[@]}" "${option[@]}" "$EXCHANGE" undumpable
	expect_no_alarm
	expect_json run "$REFUSALS == []"
}

test_ucx_shared_memory_is_healthy() {
	over_ucx
	is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_ucx_shared_memory_fails_on_a_late_refusal() {
	over_ucx
	refusal_is_cured UCX_TLS "${LAUNCH[@]}" "$EXCHANGE" undumpable
}

test_ucx_does_without_what_its_probe_is_refused() {
	over_ucx
	does_without_single_copy "${LAUNCH[@]}" "$EXCHANGE" closed
}

test_ucx_rxe_is_healthy() {
	over_ucx
	ucx_over_rxe
	is_healthy "${LAUNCH[@]}" "$EXCHANGE"
}

test_ucx_rxe_over_memlock() {
	over_ucx
	ucx_over_rxe
	memlock_is_cured 'MPI_Win_create, from share_window' "${LAUNCH[@]}" "$EXCHANGE"
}

test_mpi4py_shared_memory_is_healthy() {
	over_ucx
	is_healthy "${LAUNCH[@]}" python "$SELFTESTS/stacks/exchange.py"
}

test_mpi4py_rxe_is_healthy() {
	over_ucx
	ucx_over_rxe
	is_healthy "${LAUNCH[@]}" python "$SELFTESTS/stacks/exchange.py"
}

test_mpi4py_rxe_over_memlock() {
	over_ucx
	ucx_over_rxe
	memlock_is_cured 'MPI_Win_create, from share_window (exchange.py:12)' "${LAUNCH[@]}" python "$SELFTESTS/stacks/exchange.py"
}

test_hangs_and_aborts_are_named() {
	over_own_shared_memory
	OMPI_MCA_mpi_yield_when_idle=1 hangs_are_named openmpi mpiexec -n 4 --map-by :oversubscribe
}

test_hangs_and_aborts_are_named_over_ucx_rxe() {
	over_ucx
	ucx_over_rxe
	OMPI_MCA_mpi_yield_when_idle=1 hangs_are_named openmpi mpiexec -n 4 --map-by :oversubscribe
}

tap_main "$@"
