#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vmpin report, on what several commands of release 0.1.0 said of one job. Its ranks hung, and then
# rank 2 was killed with "kill -9".
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/answers.sh
. "$(dirname "$0")/../lib/answers.sh"

SAVED=$ANSWERS/0.1.0

# Prints what the page of the answers on stdin is drawn from.
view_of() {
	vmpin report --html page.html >out || (($? == 1))
	sed -n 's/^<script type="application\/json" id="view">//p' page.html
}

test_each_answer_opens_whole() {
	local saved kept='[.stacks[] | [.frames, .ranks, .threads, .place, .state, .nodes]] | sort'

	require_answers
	for saved in "$SAVED"/*.json; do
		capture vmpin report --json "$saved"
		expect_json out --slurpfile saved "$saved" "($kept) == (\$saved[0] | $kept)"
		expect_json out --slurpfile saved "$saved" '[.findings[].evidence] as $all |
			all($saved[0].findings[] | select(.cause | test("^hang") | not).evidence | .signals[0].comm;
			    IN($all[].signals[0].comm))'
	done
}

test_the_warning_of_check_outlives_the_kill() {
	require_answers
	capture vmpin report --json "$SAVED"/{check-hung,run-killed}.json
	expect_status 1
	expect_json out 'any(.findings[]; .severity == "warning" and .rank == 2 and (.cause | test("^hang")))'
}

test_two_looks_count_each_thread_once() {
	require_answers
	capture vmpin report --json "$SAVED"/{check,stacks}-hung.json
	expect_status 1
	expect_json out '[.stacks[].threads] | add == 12'
}

test_a_process_is_killed_once() {
	local saved

	require_answers
	for saved in run why report; do
		capture vmpin report -v "$SAVED/$saved-killed.json"
		expect_text out 'SIGKILL from bash'
		expect_no_text out ' times'
	done
}

test_a_helper_thread_is_no_odd_one_out() {
	require_answers
	jq -c '.stacks |= [(.[] | select(.mpi_call != "MPI_Recv") | .ranks = [0, 1, 2, 3] | .threads = 4)] |
		.stacks |= map(if .call == "poll" then (.ranks = [0, 1, 2] | .threads = 3),
			(.ranks = [3] | .threads = 1 | .call = "restart_syscall") else . end)' \
		"$SAVED/stacks-hung.json" >healthy
	capture vmpin report healthy
	expect_text out restart_syscall
	expect_no_text out 'odd one out'
}

test_the_page_marks_the_rank_that_was_killed() {
	require_answers
	jq -c '(.stacks[] | select(.place) | .place) = "MPI_Wait" |
		.stacks |= map(if .place and .ranks != [2] then (.ranks = [3]), (.ranks = [0, 1] | .place = "MPI_Send")
			else . end)' "$SAVED/run-killed.json" | view_of >view
	expect_json view '.jobs[0].fates[0].ranks == "2" and all(.jobs[0].fates[]; .kind != "elsewhere")'
}

test_the_text_and_the_page_agree_on_what_is_unexplained() {
	require_answers
	jq -c '.findings |= map(select(.rank == 2 and .cause == "job.killed")) |
		.endings = [.jobs[0] + {ranks: [0, 1], nodes: [.host], status: 3}]' "$SAVED/run-killed.json" |
		jq -c '.findings[0] |= (.evidence.signals = [] | .notable = true)' | view_of >view
	expect_words out 'unexplained: ranks 0-1 on guest'
	expect_json view '[.jobs[0].unexplained[].who] == ["ranks 0-1 on guest"]'
}

tap_main "$@"
