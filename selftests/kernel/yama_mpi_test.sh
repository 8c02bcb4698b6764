#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Open MPI's shared-memory transport under Yama. It names any process its ptracer, which is enough
# at level 1. At level 2 it complains, and sends the message another way.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"

# run_job SCOPE [MPIRUN OPTION...]
run_job() {
	require_module
	require_command mpirun
	set_sysctl kernel.yama.ptrace_scope "$1"
	mpi_over_shared_memory
	HOME=$PWD capture as_user vmpin run --output answer -- mpirun -np 2 "${@:2}" mpi_large_send
}

test_the_printed_switch_cures_level_2() {
	local switch

	run_job 2
	expect_text err 'errno = 1'
	expect_status 0
	expect_json answer 'all(.findings[]; .severity == "info") and any(.findings[];
		.cause == "ptrace.yama" and .rank == 1 and .needs_administrator == false and
		any(.explanation[]; contains("single copy is off")))'
	read -ra switch < <(jq -r '.findings[].fix' answer | grep -o -- "--mca [^']*")

	run_job 2 "${switch[@]}"
	expect_status 0
	expect_no_text err 'errno = 1'
	expect_json answer 'all(.findings[]; .severity == "info" and .cause != "ptrace.yama")'
}

test_level_1_is_healthy() {
	require_slow
	run_job 1
	expect_status 0
	expect_json answer 'all(.findings[]; .severity == "info")'
}

tap_main "$@"
