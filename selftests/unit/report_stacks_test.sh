#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vmpin report, on the stacks of a job that no single node has seen whole.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

readonly RECEIVE='MPI_Recv, from fetch_halo (mpi_stall.c:18)'

# node_answer RANK [JQ FILTER FOR EACH ENTRY]: that rank's part of a real answer, on a node of its own.
node_answer() {
	local saved=${VMPIN_SOURCE:-}/selftests/unit/answers/stacks.json

	[[ -e $saved ]] || skip "needs the checkout"
	jq -c --argjson rank "$1" '.host = "n\($rank)" | .stacks |= map(select(any(.ranks[]; . == $rank)) |
		.threads /= (.ranks | length) | .ranks = [$rank] | .rank = $rank | .node = "n\($rank)" |
		.nodes = [.node] | '"${2:-.})" "$saved"
}

# job_answers [JQ FILTER FOR EACH ENTRY]
job_answers() {
	local rank

	for rank in 0 1 2 3; do
		node_answer "$rank" "$@"
	done >answers
}

test_one_tree_folds_the_ranks_of_all_nodes() {
	job_answers
	capture vmpin report answers
	expect_status 0
	expect_text out 'mpi_stall on n[0-3]'
	expect_text out '(ranks 0-1,3)'
	grep '<- odd one out' out >odd
	[[ $(<odd) == *'(rank 2, pid '* && $(wc -l <odd) == 1 ]] || fail "not rank 2 alone"
	expect_no_text out 'nothing found'
	vmpin report --json answers | vmpin report | diff out -
}

test_folded_stacks_count_every_thread() {
	job_answers '.frames[-1] = "a;b\n\u001b[2J"'
	capture vmpin report --format folded answers
	grep -q '^mpi_stall;a:b.x0a.x1b.2J;.*;fetch_halo (mpi_stall.c:18);.* 1$' out || fail "no such line"
	[[ $(awk '{ sum += $NF } END { print sum }' out) == "$(jq -s '[.[].stacks[].threads] | add' answers)" ]]
}

test_the_odd_rank_of_a_killed_job_shows_only_in_the_whole() {
	job_answers '.killed = true'
	jq -c '.tree = false' answers >killed
	capture vmpin report killed
	expect_status 0
	expect_words out '[hang.mpi] rank 2 on n2'
	expect_words out "rank 2 waited in $RECEIVE"
	vmpin report --json killed | vmpin report --json >again
	expect_json again '[.findings[] | [.cause, .severity, .rank]] == [["hang.mpi", "info", 2]]'
	tail -n 2 killed | vmpin report --json >half
	expect_json half '.findings == []'
}

test_a_warning_needs_every_rank_seen_and_still() {
	job_answers '.still = true'
	capture vmpin report --json answers
	expect_status 1
	expect_json out '[.findings[] | [.cause, .severity, .rank]] == [["hang.mpi", "warning", 2]]'
	head -n 3 answers | vmpin report
	{ head -n 3 answers && node_answer 3; } | vmpin report
}

test_damaged_entries_do_no_harm() {
	local damage

	for damage in '.frames = [1, null, {}]' '.frames = "x"' '.mpi_frames = 99999' '.mpi_frames = -1' \
		'.ranks = ["a", -1]' '.place = 3' '.nodes = 7' '.threads = -5' 'del(.comm, .state)' '4'; do
		job_answers ".killed = true | $damage"
		capture vmpin report -v answers
		expect_status 0
	done
}

test_a_part_of_a_job_says_what_it_knows() {
	job_answers '.still = true'
	head -n 2 answers | jq -c '.tree = false' >part
	capture vmpin report part
	expect_status 0
	expect_words out "other ranks were not seen, and may be at work: 2-3"
	expect_no_text out 'nothing found'
}

test_the_peers_of_all_nodes_make_one_cycle() {
	job_answers 'select(.place) | .progress = "stuck" | .mpi_call = "MPI_Recv" | .place = "MPI_Recv, from f" |
		.messages = [{rank, direction: "receive", peer: ((.rank + 1) % 4), tag: 7}]'
	capture vmpin report --json answers
	expect_json out '[.findings[] | [.cause, .severity, .evidence.cycle]] == [["hang.mpi", "error", [0, 1, 2, 3]]]'
	vmpin report --json out | diff out - || ((PIPESTATUS[1] == 0))
}

tap_main "$@"
