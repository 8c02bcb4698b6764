#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real RDMA programs with a bad setting get its cause, and the advised value cures them.
# shellcheck disable=SC2016 # jq and the inner shell have variables too
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"

readonly ALARMS='[.findings[] | select(.severity != "info")]'
# Starts a server, and then its client.
readonly PAIR=(bash -c '"$@" & sleep 2; timeout 20 "$@" 192.0.2.1 || kill $!; wait $!' -)

prepare() {
	require_slow
	require_module
	require_disposable
	require_command "$1"
}

# expect_cause CAUSE ADVICE COMMAND...
expect_cause() {
	capture vmpin run -o answer -- "${@:3}"
	expect_json answer --arg cause "$1" --arg advice "$2" \
		"$ALARMS"' | length > 0 and all(.cause == $cause and (.fix | contains($advice)))'
}

# shortened LENGTH: as the last answer advises.
shortened() {
	echo $(($1 / $(jq -r "$ALARMS"'[0].fix' answer | grep -oP 'Divide both by \K\d+')))
}

expect_healthy() {
	capture vmpin run -o answer -- "$@"
	expect_status 0
	expect_json answer "$ALARMS == []"
}

test_perftest() {
	local bandwidth=("${PAIR[@]}" ib_send_bw --CPU-freq --size=64 --iters=5)

	prepare ib_send_bw
	expect_cause rdma.address --gid-index=1 "${bandwidth[@]}" --gid-index=7
	expect_cause rdma.limit --tx-depth= "${bandwidth[@]}" --gid-index=1 --qp=8 --iters=8000 --tx-depth=8000
	expect_healthy "${bandwidth[@]}" --gid-index=1 --qp=8 --iters=8000 --tx-depth="$(shortened 8000)"
	expect_healthy "${bandwidth[@]}" --gid-index=1
}

test_open_mpi_over_ucx() {
	local job=(mpirun -np 2 mpi_reduce)

	prepare mpirun
	mpi_over_ucx
	UCX_IB_GID_INDEX=7 expect_cause rdma.address UCX_IB_GID_INDEX=1 "${job[@]}" </dev/null
	UCX_IB_TX_QUEUE_LEN=40000 expect_cause rdma.limit UCX_IB_TX_QUEUE_LEN= "${job[@]}" </dev/null
	UCX_IB_TX_QUEUE_LEN=$(shortened 40000) expect_healthy "${job[@]}" </dev/null
	expect_healthy "${job[@]}" </dev/null
}

test_libfabric() {
	local pingpong=(fi_pingpong -p verbs -e msg -I 2 -S 64)

	prepare fi_pingpong
	FI_VERBS_TX_SIZE=40000 expect_cause rdma.limit FI_VERBS_TX_SIZE= "${PAIR[@]}" "${pingpong[@]}"
	FI_VERBS_TX_SIZE=$(shortened 40000) expect_healthy "${PAIR[@]}" "${pingpong[@]}"
	expect_healthy "${PAIR[@]}" "${pingpong[@]}"
	pingpong=("${pingpong[@]/#msg/dgram}")
	FI_VERBS_GID_IDX=7 expect_cause rdma.address FI_VERBS_GID_IDX=1 "${PAIR[@]}" "${pingpong[@]}"
	FI_VERBS_GID_IDX=1 expect_healthy "${PAIR[@]}" "${pingpong[@]}"
}

tap_main "$@"
