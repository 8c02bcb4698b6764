#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# run, why and watch do not keep quiet about what they know, or about what they have not seen.
# shellcheck disable=SC2016 # the jobs expand their own words
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

readonly CRASH='sh -c "kill -ABRT \$\$"'

# soon COMMAND...: as await, but it gives up long before the case would be stopped.
soon() {
	local try

	for try in {1..200}; do
		! "$@" || return 0
		sleep 0.2
	done
	fail "not true after $try tries: $*"
}

has_ended() {
	[[ ! -e /proc/$1 ]] || grep -qs '^State:.Z' "/proc/$1/status"
}

test_run_tells_its_first_error_at_once_and_only_once() {
	require_module
	mkfifo gate
	vmpin run --output answer -- sh -c "$CRASH; read -r word <gate; $CRASH; exit 3" 2>err &
	soon grep -q 'fix: ' err
	expect_words err 'the job is still running'
	echo >gate
	wait $! || status=$?
	expect_status 3
	[[ $(grep -c '^error:' err) == 1 ]] || fail "$(<err)"
	expect_words err 'as told above:'
	expect_words err '2 processes'
	expect_json answer '[.findings[].cause] == ["crash.fault", "crash.fault"]'
}

test_a_killed_run_saves_no_clean_answer() {
	local options

	require_module
	mkfifo gate
	for options in '--check 1h' '--check 100ms' ''; do
		rm -f answer checked
		# shellcheck disable=SC2086 # several words
		SLURM_PROCID=0 vmpin run --output answer $options -- \
			sh -c "sleep 2; : >checked; read -r word <gate; $CRASH" &
		await test -e checked
		kill -KILL $!
		soon test -s answer
		expect_json answer '(.coverage.complete | not) and .exit == null'
		capture vmpin report answer
		expect_status 2
		expect_words out 'vmpin was killed before the job had ended'
		expect_no_text out 'nothing found'
	done
}

test_run_says_how_a_job_ended_when_nothing_explains_it() {
	require_module
	export SLURM_JOB_ID=81 SLURM_STEP_NUM_TASKS=5 SLURMD_NODENAME=n1
	SLURM_PROCID=0 capture vmpin run --output 0.json true
	[[ ! -s err ]]
	SLURM_PROCID=1 capture vmpin run --output 1.json sh -c 'exit 7'
	expect_status 7
	expect_words err 'rank 1 on n1: the command exited with status 7'
	expect_no_text err 'nothing found'
	expect_json 1.json '.exit == {status: 7, signal: null} and .jobs[0].size == 5'
	SLURM_PROCID=2 capture vmpin run --output 2.json sh -c 'kill -KILL $$'
	capture vmpin report ./?.json
	expect_words out 'rank 1 on n1, job 81: the command exited with status 7'
	expect_words out 'rank 2 on n1, job 81: the command was killed by SIGKILL'
	expect_text out 'rank 0: nothing found'
	expect_words out 'no answer for ranks 3-4'
}

test_why_admits_that_it_never_saw_a_job() {
	local job=$RANDOM$RANDOM

	require_module
	mkfifo gate
	SLURM_JOB_ID=${job}1 vmpin run true
	SLURM_JOB_ID=${job}2 sh -c ': >up; read -r word <gate' &
	await test -e up
	capture vmpin why --job "${job}3"
	expect_status 0
	expect_no_text out 'nothing found'
	expect_words out "incomplete: job ${job}3 was never seen"
	expect_words out "${job}1, ${job}2"

	capture vmpin why --json --job "${job}1"
	expect_json out '.coverage | .complete and .notes == []'
	capture vmpin why --json --job "${job}2"
	expect_json out '.coverage | .complete and any(.notes[]; test("seccomp"))'
	echo >gate
	wait $!
	capture vmpin why --json --pid $!
	expect_status 0
	expect_json out '.coverage.complete | not'
}

test_why_takes_a_job_id_as_it_is_typed() {
	local job=$RANDOM$RANDOM

	require_module
	PBS_JOBID="${job}[4].head" sh -c "$CRASH" || true
	SLURM_JOB_ID=${job}7 SLURM_ARRAY_JOB_ID=${job}5 SLURM_ARRAY_TASK_ID=2 sh -c "$CRASH" || true
	capture vmpin why --json --job "$job"
	expect_json out '[.findings[].job] == [$id] and .coverage.notes == []' --arg id "${job}[4].head"
	capture vmpin why --job "${job}5_2"
	expect_status 1
	capture vmpin why --job "${job}5"
	expect_status 0
	expect_words out "--job '${job}5_*'"
}

test_watch_obeys_signals_while_its_reader_is_stalled() {
	local name watch

	require_module
	mkfifo pipe
	exec 3<>pipe
	dd if=/dev/zero of=pipe oflag=nonblock bs=4096 2>/dev/null || true
	for name in INT TERM; do
		vmpin watch >pipe 2>"$name" &
		watch=$!
		await grep -q watching "$name"
		sh -c "$CRASH" || true
		await sleeps_in "$watch" 'pipe_(write|wait)'
		kill -s "$name" "$watch"
		soon has_ended "$watch"
		status=0
		wait "$watch" || status=$?
		expect_status 1
	done
}

has_spoken() {
	grep -qs '^vmpin:' err
}

# has_stopped_or_spoken TIMES
has_stopped_or_spoken() {
	has_spoken || (($(grep -c 'stopped by SIGSTOP' trace || true) >= $1))
}

test_watch_starts_in_a_flood() {
	local requests=0 watch

	require_slow
	require_module
	require_command strace
	set_sysctl net.core.rmem_max 8192
	touch trace
	strace -D -o trace -e trace=sendmsg,recvmsg -e inject=sendmsg:signal=STOP vmpin watch >out 2>err &
	watch=$!
	# It stands still after each request, with the reply unread.
	while soon has_stopped_or_spoken $((++requests)) && ! has_spoken; do
		for _ in {1..40}; do
			sh -c 'kill -ABRT $$' || true
		done 2>/dev/null
		kill -CONT "$watch"
	done
	expect_text trace ENOBUFS
	expect_text err watching
}

tap_main "$@"
