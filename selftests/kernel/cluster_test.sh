#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vmpin among the tools of a cluster: Slurm's epilog, MPICH, ClusterShell, NHC and Prometheus.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/site.sh
. "$SELFTESTS/lib/site.sh"

# fail_in_job JOB NODE RANK
fail_in_job() {
	! as_owner env SLURM_JOB_ID="$1" SLURMD_NODENAME="$2" SLURM_PROCID="$3" rank_child "$3" ||
		fail "the child did not die"
}

# run_epilog JOB NODE FOLDER [VARIABLE=VALUE...], with no more of an environment than Slurm gives it
run_epilog() {
	capture env -i SLURM_JOB_ID="$1" SLURMD_NODENAME="$2" SLURM_JOB_WORK_DIR="$3" \
		SLURM_JOB_UID="$OWNER" SLURM_JOB_GID="$OWNER" "${@:4}" "$SITE_FOLDER/epilog"
	expect_status 0
	[[ ! -s out && ! -s err ]] || fail "the epilog spoke"
}

test_epilog_writes_as_the_owner_and_follows_no_link() {
	local folder=$PWD/job/$'-a "b\' $(touch ran)\n\e[2J\xff'

	install_site
	install -d -o "$OWNER" "$folder"
	as_owner touch job/precious
	ln -s "$PWD/job/precious" "$folder/vmpin-71.n1.json"
	mkfifo "$folder/vmpin-71.n1.txt"
	fail_in_job 71 n1 5
	run_epilog 71 n1 "$folder"
	expect_words "$folder/vmpin-71.n1.txt" "rank 5 on n1"
	expect_words "$folder/vmpin-71.n1.txt" "$SITE"
	expect_json "$folder/vmpin-71.n1.json" '[.findings[].rank] == [5]'
	[[ $(stat -c %u:%a "$folder/vmpin-71.n1.json") == "$OWNER:600" ]] || fail "wrong owner or mode"
	[[ ! -s job/precious && -z $(find . -name ran) && ! -e /ran ]] ||
		fail "the epilog wrote elsewhere"
	remove_site
}

test_epilog_falls_back_to_the_home_and_never_fails() {
	install_site
	mkdir roots
	fail_in_job 72 n1 0
	run_epilog 73 n1 "$PWD/job"
	run_epilog 72 n2 "$PWD/job"
	run_epilog ../72 n1 "$PWD/job"
	expect_empty_folder job
	expect_empty_folder home

	run_epilog 72 n1 "$PWD/roots"
	expect_empty_folder roots
	expect_words home/vmpin-72.n1.txt "rank 0 on n1"
	rm -r home
	run_epilog 72 n1 /no/such/folder
	remove_site
	run_epilog 72 n1 "$PWD/job"
}

test_epilog_finds_all_of_a_heterogeneous_job() {
	install_site
	fail_in_job 80 n2 4
	fail_in_job 81 n2 0
	SLURM_JOB_ID_HET_GROUP_0=80 fail_in_job 82 n2 1
	run_epilog 81 n2 "$PWD/job" SLURM_HET_JOB_ID=80
	remove_site
	expect_json job/vmpin-80.n2.json '[.findings[].rank] == [4, 0, 1]'
}

test_epilog_keeps_the_attempts_of_a_requeued_job_apart() {
	local start

	install_site
	fail_in_job 77 n1 0
	run_epilog 77 n1 "$PWD/job"
	start=$((EPOCHSECONDS + 1))
	sleep 1
	run_epilog 77 n1 "$PWD/home" SLURM_JOB_START_TIME="$start"
	expect_empty_folder home
	SLURM_RESTART_COUNT=1 fail_in_job 77 n1 0
	run_epilog 77 n1 "$PWD/job" SLURM_JOB_START_TIME="$start"
	remove_site
	expect_json job/vmpin-77.n1."$start".json '[.findings[].step] == ["restart 1"]'
	capture vmpin report --json job/vmpin-77.*.json
	expect_json out '[.findings[] | [.step, .count]] == [[null, 1], ["restart 1", 1]]'
}

test_epilog_gives_up_after_its_timeout() {
	install_site
	fail_in_job 75 n1 0
	rm /usr/local/bin/vmpin
	printf '#!/bin/sh\n[ "$%s" != why ] || sleep 10\nexec "%s" "$@"\n' 1 "$VMPIN" >slow
	install slow /usr/local/bin/vmpin
	write_site_epilog 1
	run_epilog 75 n1 "$PWD/job"
	remove_site
	expect_empty_folder job
	expect_empty_folder home
}

# expect_epilog_limits VMPIN_TIMEOUT LIMITS
expect_epilog_limits() {
	: >limits
	write_site_epilog "$1"
	run_epilog 76 n1 "$PWD/job"
	[[ $(awk '$4 == "setpriv" { print $3 }' limits | xargs) == "$2" ]] || fail "$1: $(<limits)"
}

# To timeout(1), 0 means no limit.
test_epilog_always_sets_a_limit() {
	install_site
	# The epilog's PATH has this folder first. The limits are noted, and nothing is run.
	printf '#!/bin/sh\necho "$*" >>"%s"\necho answer\nexit 1\n' "$PWD/limits" >noting
	trap 'rm /usr/local/bin/timeout' EXIT
	install noting /usr/local/bin/timeout
	expect_epilog_limits 60 '60 30 30'
	expect_epilog_limits 1 '1 1 1'
	expect_epilog_limits '' '20 10 10'
	expect_no_text limits 'not a number'
	expect_epilog_limits 0 '20 10 10'
	expect_epilog_limits soon '20 10 10'
	expect_text limits 'VMPIN_TIMEOUT is not a number of seconds'
	remove_site
}

# As NHC calls a check: no globbing, and its own die and log.
run_health_check() {
	# shellcheck disable=SC2016 # for the inner shell
	capture bash -fc 'die() { echo "die $*"; }; log() { echo "log $*"; }; . "$0"; check_vmpin "$@"' \
		"$CONTRIB/nhc/vmpin.nhc" "$@"
}

health_check_says() {
	local try

	# The lock may not have been taken yet.
	for try in {1..10}; do
		run_health_check
		! grep -qF -- "$1" out || return 0
	done
	fail "not said in $try tries: $1"
}

test_the_epilog_and_the_health_check_name_an_orphan() {
	local job=$((SRANDOM % 10000000))

	require_contrib
	require_rdma
	install -D "$VMPIN" /usr/local/bin/vmpin
	install -d -o "$USER_ID" work
	SLURM_JOB_ID=$job as_user leave_helper >helper
	env -i SLURM_JOB_ID="$job" SLURM_JOB_WORK_DIR="$PWD/work" SLURM_JOB_UID="$USER_ID" \
		SLURM_JOB_GID="$USER_ID" VMPIN_TIMEOUT=120 "$CONTRIB/slurm/vmpin-epilog"
	expect_words work/*.txt "pid $(<helper) (leave_helper), keeps 20 MiB pinned"
	VMPIN_TIMEOUT=120 run_health_check --ignore-locks
	expect_text out 'die 1 check_vmpin:  20 MiB of orphaned pins'
	VMPIN_TIMEOUT=120 VMPIN_ORPHANED_MIB=21 run_health_check --ignore-locks
	expect_status 0
}

test_health_check_names_a_stuck_process() {
	local holder

	require_contrib
	[[ -e $SELFTESTS/vmpin_fixture.ko ]] || skip "needs the fixture module"
	# An emulated guest can take longer than a node is given.
	export VMPIN_TIMEOUT=120
	run_health_check
	expect_status 0
	expect_no_text out check_vmpin

	[[ -d /sys/module/vmpin_fixture ]] || insmod "$SELFTESTS/vmpin_fixture.ko"
	hold_lock &
	holder=$!
	health_check_says "die 1 check_vmpin:  the mmap lock of pid $holder is stuck"
	expect_status 1
	run_health_check --ignore-locks
	expect_status 0
	kill -KILL "$holder"
}

test_health_check_gives_up_after_its_timeout() {
	require_contrib
	mkdir slow
	printf '#!/bin/sh\nexec sleep 60\n' >slow/vmpin
	chmod +x slow/vmpin
	PATH=$PWD/slow:$PATH VMPIN_TIMEOUT=1 run_health_check
	expect_status 0
	expect_text out 'log check_vmpin:  vmpin did not finish in 1 s'
	PATH=$PWD/slow:$PATH VMPIN_TIMEOUT=soon run_health_check
	expect_status 0
	expect_text out 'VMPIN_TIMEOUT is not a number of seconds'
	expect_text out 'did not finish in 4 s'
}

test_promtool_accepts_the_metrics() {
	require_slow
	require_module
	require_command promtool
	vmpin status --format prometheus >scraped
	expect_text scraped 'vmpin_module_loaded 1'
	expect_text scraped 'vmpin_probe_failed{feature="lifetime"} 0'
	promtool check metrics <scraped
}

test_clustershell_collects_a_report() {
	require_slow
	require_module
	require_disposable
	require_command clush
	fail_in_job 74 node01 0
	fail_in_job 74 node02 1
	fail_in_job 74 node04 3
	clush --worker exec -w 'node[01-04]' "$VMPIN why --json --job 74 --node %h" >collected 2>&1
	expect_text collected 'node03: {'
	capture vmpin report collected
	expect_status 1
	expect_words out '[fork.dontcopy] rank 0 on node01: pid'
	expect_words out 'the same in ranks 0-1,3 on node[01-02,04]'
	expect_no_text out incomplete
}

test_mpich_gives_the_rank() {
	require_slow
	require_module
	require_command mpiexec.mpich
	capture vmpin run --output answer -- mpiexec.mpich -launcher fork -n 3 rank_child 2
	expect_words err "$SITE"
	expect_words err 'ranks 0-1: nothing found'
	expect_json answer '[.findings[] | [.cause, .rank, .launcher]] == [["fork.dontcopy", 2, "PMI"]]'
}

tap_main "$@"
