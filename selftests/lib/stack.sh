# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Jobs on the stacks that stacks/prepare fetched, and what vmpin must say of them.
# A job has two ranks. Each leaves "resting.PID" when its work is done, and waits for "go".

# The window of stacks/exchange.c is larger, and what a library registers as it starts is smaller.
TIGHT_MEMLOCK_KIB=65536
readonly ALARMS='[.findings[] | select(.severity != "info")]'
readonly REFUSALS='[.findings[] | select(.evidence.errno == "EPERM")]'

# use_stack NAME: set $PREFIX, and $EXCHANGE to the MPI program that was built for it.
use_stack() {
	local folder

	require_module
	require_disposable
	[[ -e $SELFTESTS/stacks/$1 ]] || skip "needs 'make test-stacks'"
	PREFIX=$(realpath "$SELFTESTS/stacks/$1")
	EXCHANGE=$SELFTESTS/stacks/$1-exchange
	PATH=$PREFIX/bin:$PATH
	# The cache is in somebody's home. This changes only the guest's view of it.
	for ((folder = ${#PREFIX}; folder > 0; folder--)); do
		[[ ${PREFIX:folder:1} != / ]] || chmod a+x "${PREFIX:0:folder}"
	done
	install -D "$VMPIN" /usr/local/bin/vmpin
	export HOME=$PWD TMPDIR=$PWD
}

ucx_over_rxe() {
	require_rdma
	export UCX_TLS=rc_verbs,ud_verbs,self UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n
	export UCX_RC_VERBS_RX_QUEUE_LEN=256 UCX_UD_VERBS_RX_QUEUE_LEN=256
	# Otherwise closing an endpoint needs the peer, and MPICH can hang in MPI_Finalize.
	export UCX_RC_TX_CQ_MODERATION=0
}

libfabric_over_rxe() {
	require_rdma
	export FI_PROVIDER='verbs;ofi_rxm' FI_VERBS_IFACE=v0
	# By default the completion queue is longer than Soft-RoCE allows.
	export FI_OFI_RXM_RX_SIZE=256 FI_OFI_RXM_TX_SIZE=256 FI_UNIVERSE_SIZE=2
}

ranks_rest_or_job_ended() {
	local resting=(resting.*)

	((${#resting[@]} == 2)) || ! kill -0 "$1" 2>/dev/null
}

# ask COMMAND JOB: leave the answer in a file named after the command.
ask() {
	local answer=$1

	as_user vmpin "$1" --json --verbose --job "$2" >"$answer" || true
}

# run_job COMMAND...: as a user's Slurm job, after the shell command in $BEFORE. Sets $status, and
# leaves the answers in "run", "why" and "check", and what the epilog wrote in "epilog".
run_job() {
	local job=$((SRANDOM % 10000000)) runner

	rm -rf resting.* go run why check epilog
	install -d -o "$USER_ID" epilog
	echo "\$ ${BEFORE:+$BEFORE; }$* (Yama $(</proc/sys/kernel/yama/ptrace_scope))"
	as_user bash -ec "${BEFORE:-}"$'\n''exec "$@"' - \
		vmpin run --output run -- env SLURM_JOB_ID=$job "$@" >out 2>err &
	runner=$!
	trap 'head -c 6000 out err; ls; exit 1' TERM
	await ranks_rest_or_job_ended $runner
	ask check $job
	touch go
	status=0
	wait $runner || status=$?
	ask why $job
	env -i SLURM_JOB_ID=$job SLURM_JOB_WORK_DIR="$PWD/epilog" SLURM_JOB_UID="$USER_ID" \
		SLURM_JOB_GID="$USER_ID" VMPIN_TIMEOUT=600 "$VMPIN_SOURCE/contrib/slurm/vmpin-epilog"
	head -c 6000 out err
}

expect_no_alarm() {
	local answer resting=(resting.*)

	expect_status 0
	((${#resting[@]} == 2)) || fail "the ranks did not finish their work"
	for answer in run why check; do
		expect_json $answer "$ALARMS == []"
	done
	[[ -z $(ls -A epilog) ]] || fail "the epilog wrote: $(cat epilog/*.txt)"
}

# expect_alarm FILTER: "run", "why" and the epilog each have an error of which that is true, and no
# rank has an alarm of another cause. MVAPICH's launcher can itself crash as it ends a job.
expect_alarm() {
	local answer

	((status)) || fail "the job did not fail"
	for answer in run why epilog/*.json; do
		expect_json "$answer" "$ALARMS | any(.severity == \"error\" and ($1)) and
			(map(select(.rank) | .cause) | unique | length == 1)"
	done
}

# is_healthy COMMAND...
is_healthy() {
	local scope

	for scope in 0 1; do
		set_sysctl kernel.yama.ptrace_scope $scope
		run_job "$@"
		expect_no_alarm
	done
}

# printed_fix PATTERN: the part of the first fix in "run" that matches.
printed_fix() {
	jq -er --arg pattern "$1" 'first(.findings[].fix | match($pattern).string)' run ||
		fail "no fix matches $1"
}

# memlock_is_cured SITE COMMAND...: the failure is placed at SITE, and the printed command ends it.
memlock_is_cured() {
	local limit="ulimit -Sl $TIGHT_MEMLOCK_KIB" fix

	BEFORE=$limit run_job "${@:2}"
	expect_alarm ".cause == \"pin.memlock\" and (.what | contains(\"$1\"))"
	fix=$(printed_fix "ulimit -l [^']+")
	BEFORE="$limit; $fix" run_job "${@:2}"
	expect_no_alarm
}

# does_without_single_copy COMMAND...: a refusal is told as info, with what it costs.
does_without_single_copy() {
	run_job "$@"
	expect_no_alarm
	expect_json run "$REFUSALS"' | any(.[].explanation[]; contains("single copy is off"))'
}

# refusal_is_cured VARIABLE COMMAND...: a refused transfer ends the job, and the printed value of
# VARIABLE makes the library do without.
refusal_is_cured() {
	local fix

	run_job "${@:2}"
	expect_alarm '.cause == "ptrace.not-dumpable" and (.what | contains("from swap_messages"))'
	fix=$(printed_fix "$1=[^ ,.]+")
	BEFORE="export $fix" run_job "${@:2}"
	expect_no_alarm
}

prepare() {
	set_sysctl kernel.yama.ptrace_scope 0
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
}

# hangs_are_named STACK LAUNCHER...: from C, Fortran and Python. This needs hang.sh.
hangs_are_named() {
	local shape

	MPIRUN=("${@:2}") PATH=$SELFTESTS/stacks/$1-programs:$PATH
	for shape in receive_first:receive-first send_first:send-first collectives_differ:collectives-differ \
		finalized:finalized unmatched:unmatched; do
		check_job mpi_hang "${shape%:*}"
		expect_one out hang.mpi error ".evidence.shape == \"${shape#*:}\" and
			all(.evidence.waits[].place; test(\"mpi_hang.c\"))"
		cancel
	done
	check_job mpi_hang tight_loop
	expect_status 0
	cancel
	check_job mpi_halo
	expect_one out hang.mpi error '.evidence.waits[0].place | test("^MPI_Recv, from .*mpi_halo.f90")'
	cancel
	expect_python_hang python
	for shape in truncates exits_badly aborts; do
		capture vmpin run -o answer -- "${MPIRUN[@]}" mpi_hang $shape
		# MPICH's MPI_Abort returns, and the rank has often gone on by the time that it is killed.
		if [[ $1-$shape == mpich-aborts ]] && ! grep -q job.aborted err; then
			expect_words err 'has called MPI_Abort'
			expect_no_text err hang.mpi
		else
			expect_one answer job.aborted error ".rank == 1 and (.what | test(\"$shape\"))"
		fi
	done
}
