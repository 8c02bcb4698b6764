#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The page's picture of who waits for whom. The slow cases run real jobs, and read what browsers draw.
# shellcheck disable=SC2016 # jq has variables too, and so has the script
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/page.sh
. "$SELFTESTS/lib/page.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"
# shellcheck source=selftests/lib/hang.sh
. "$SELFTESTS/lib/hang.sh"

# Reads the arrows off the screen: the boxes that their ends touch, and the label on each one's tail.
readonly DRAWN='$$(".arrow, .stub").map(line => {
	const edges = line.getBoundingClientRect(), head = getComputedStyle(line, "::after");
	const boxAt = y => $$(".box").find(box => (its => its.top < y && y < its.bottom &&
		Math.abs(its.right - edges.left) < 4)(box.getBoundingClientRect())).querySelector("b").innerText;
	const isStub = line.matches(".stub"), up = !isStub && parseFloat(head.top) < 0;
	const tail = up ? edges.bottom : edges.top;
	const label = $$(".label").find(one => Math.abs(one.getBoundingClientRect().bottom - tail) < 3);

	return `${boxAt(tail)} ${getComputedStyle(line).borderTopStyle == "dashed" ? "~" : "-"}> ` +
		`${isStub ? "?" : boxAt(up ? edges.top : edges.bottom)}: ${label.innerText.split(/\s*: waits for/)[0]}`;
}).join("; ")'

# expect_picture LINE...: the blamed boxes and the arrows of the first picture. "~>" is an inferred arrow.
expect_picture() {
	view | jq -r 'first(.findings[], .jobs[] | .diagram // empty) | .boxes as $boxes |
		(.boxes[] | select(.blame) | "\(.blame): \(.name)"),
		(.arrows[] | "\($boxes[.from].name) \(if .inferred then "~" else "-" end)> " +
			"\(if .to then $boxes[.to].name else "?" end): \([.call, .detail | values] | join(", "))")' |
		sort | diff - <(printf '%s\n' "$@" | sort)
}

# page_of_evidence CAUSE EVIDENCE
page_of_evidence() {
	jq -nc "{schema: 1, host: \"n\", findings: [{cause: \"$1\", severity: \"error\", pid: 10, comm: \"a\",
		evidence: $2}]}" | page_of
}

test_a_ring_of_100000_ranks_has_four_boxes() {
	waiting_answers 100000 '{call: "MPI_Recv", peer: ((. + 1) % $size), tag: 5}' | page_of
	expect_picture 'rank 0 -> rank 1: MPI_Recv, receive, tag 5' \
		'rank 1 -> ranks 2-99998: MPI_Recv, receive, tag 5: for rank 2' \
		'ranks 2-99998 -> ranks 2-99998: MPI_Recv, receive, tag 5: 99,996 ranks, each for the next rank' \
		'ranks 2-99998 -> rank 99999: MPI_Recv, receive, tag 5: rank 99998 for rank 99999' \
		'rank 99999 -> rank 0: MPI_Recv, receive, tag 5'
}

test_pairs_with_tags_of_their_own_are_folded() {
	waiting_answers 200 '{call: "MPI_Recv", peer: (. + 1 - . % 2 * 2), tag: .}' | page_of
	expect_picture 'rank 0 -> rank 1: MPI_Recv, receive, tag 0' 'rank 1 -> rank 0: MPI_Recv, receive, tag 1' \
		'ranks 2-199 -> ranks 2-199: MPI_Recv, various messages: 198 ranks in pairs, such as 2 and 3'
}

test_the_culprit_and_its_peer_stand_apart() {
	waiting_answers 300 'if . == 250 then {call: "MPI_Recv", peer: 7, tag: 3} else {call: "MPI_Barrier"} end' |
		page_of
	expect_picture 'culprit: rank 250' 'rank 250 -> rank 7: MPI_Recv, receive, tag 3' \
		'rank 7 ~> rank 250: MPI_Barrier' 'ranks 0-6,8-249,251-299 ~> rank 250: MPI_Barrier'
}

test_an_unknown_peer_gets_no_arrow() {
	waiting_answers 4 'if . == 3 then {call: "MPI_Finalize"} elif . > 0 then {call: "MPI_Barrier"}
		else {call: "MPI_Recv", tag: 3} end' | page_of
	expect_picture 'culprit: rank 3' 'rank 0 -> ?: MPI_Recv, receive, tag 3' 'ranks 1-2 ~> rank 3: MPI_Barrier'
	waiting_answers 4 '{call: (if . < 2 then "MPI_Bcast" else "MPI_Barrier" end)}' | page_of
	expect_picture 'ranks 0-1 -> ?: MPI_Bcast' 'ranks 2-3 -> ?: MPI_Barrier'
}

test_a_peer_that_is_in_no_answer_is_not_blamed() {
	waiting_answers 4 'select(. < 3) | {call: "MPI_Recv", peer: 3}' | page_of
	expect_picture 'ranks 0-2 -> rank 3: MPI_Recv, receive'
}

test_scattered_ranks_are_all_in_some_box() {
	waiting_answers 1000 '{call: "MPI_Recv", line: (. % 50), peer: ((. * . + 7) % $size)}' | page_of
	view >shown
	expect_json shown '.findings[0].diagram | (.boxes | length <= 8 and (map(.ranks) | add) == 1000 and
		any(.where == "in other places")) and (.arrows | length <= 16)'
}

test_processes_and_threads_are_drawn() {
	page_of_evidence hang.deadlock '{cycle: [{pid: 10, comm: "a", call: "write", object: "room in a pipe"},
		{pid: 9, comm: "b", call: "wait4", object: "the end of a child"}]}'
	expect_picture 'culprit: pid 10 (a)' 'pid 10 (a) -> pid 9 (b): write, room in a pipe' \
		'pid 9 (b) -> pid 10 (a): wait4, the end of a child'
	page_of_evidence hang.dead-peer '{dead: {pid: 11}, waits: [{pid: 10, call: "futex", object: "a mutex"}]}'
	expect_picture 'culprit: pid 11' 'pid 10 (a) -> pid 11: futex, a mutex'
	page_of_evidence hang.stopped '{stopped: {pid: 11}, waits: [{pid: 10, call: "flock", object: "a lock"}]}'
	expect_picture 'culprit: pid 11' 'pid 10 (a) -> pid 11: flock, a lock'
	page_of_evidence hang.deadlock '{waits: [{tid: 10, waits_on: "A", waits_for: 12}, {tid: 11, waits_on: "B"}]}'
	expect_picture 'thread 10 -> thread 12: A' 'thread 11 -> ?: B'
}

test_a_cycle_that_may_be_cut_is_not_closed() {
	page_of_evidence hang.deadlock '{cycle: [range(8) | {pid: (10 + .)}]}'
	view >shown
	expect_json shown '.findings[0].diagram.arrows | map(.to) == [1, 2, 3, 4, 5, 6, 7, null]'
}

prepare() {
	require_browser
	require_command mpirun
	mpi_over_shared_memory
	export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_osc=^ucx
	MPIRUN=(mpirun -np 4)
}

# page_of_job SHAPE: sets $BLAME, which is weaker on a machine that has no breakpoints to prove a hang.
page_of_job() {
	check_job mpi_hang "$1"
	cancel
	mv out answer
	BLAME=$(jq -r 'if any(.findings[]; .severity == "error") then "CULPRIT" else "SUSPECT" end' answer)
	page_of answer
}

test_a_real_deadlock() {
	page_of_job unmatched
	browse expect "$DRAWN == 'rank 2 -> rank 1: MPI_Waitall · receive, tag 71; ' +
			'rank 1 ~> rank 2: MPI_Allreduce; ranks 0,3 ~> rank 2: MPI_Allreduce'" \
		expect 'words("#verdict h3") == "No rank can go on" && seen(".box.blamed") && seen(".fix")' \
		expect "/^rank 2\\s+$BLAME\\s+waiting in MPI_Waitall, from unmatched/.test(words('.box.blamed'))" \
		expect '$$("#cells .blamed").map(cell => cell.textContent + cell.ariaPressed).join() == "A2true"' \
		expect "/^Rank 2 .*\\s+$BLAME/.test(words('#rank'))" \
		click '.box:not(.blamed) a' expect 'words("#rank h3").startsWith("Rank 1 ") && seen("#rank h3")'
}

test_a_real_cycle_has_no_culprit() {
	page_of_job receive_first
	browse expect "$DRAWN == [0, 1, 2, 3].map(rank =>
			'rank ' + rank + ' -> rank ' + (rank ^ 1) + ': MPI_Recv · receive, tag 5').join('; ')" \
		expect '!$(".blame, .blamed") && words("#cells").match(/A/g).length == 4'
}

test_a_real_stopped_rank() {
	page_of_job stopped
	browse expect "$DRAWN == 'ranks 0-1,3 ~> rank 2: MPI_Allreduce'" \
		expect 'words("#verdict h3") == "Others wait for a process that is stopped"' \
		expect "/^rank 2\\s+$BLAME\\s+stopped by/.test(words('.box.blamed'))" \
		expect '$$("#cells .blamed").map(cell => cell.textContent + cell.ariaPressed).join() == "A2true"'
}

test_a_real_healthy_job() {
	page_of_job tight_loop
	browse expect 'words("#verdict h3") == "Nothing found" && !$(".arrow, .stub, .blame, .blamed, .fix")' \
		expect '$$("#cells button").length == 4 && $$("#cells button").every(cell => /moving/.test(cell.title))'
}

test_a_killed_job() {
	require_browser
	page_of "$ANSWERS/why-deadlock.json"
	browse expect "$DRAWN == 'ranks 0-3 -> ?: MPI_Recv'" \
		expect 'words("#verdict h3") == "All the ranks that were seen are in communication calls"' \
		expect 'words("#verdict").includes("killed by SIGTERM from mpirun") && !$(".blame, .blamed, .quiet")' \
		expect 'words("#cells").match(/A/g).length == 4 && words("#rank").includes("swap_halo (solver.c:8)")'
}

test_a_large_job_opens_on_its_culprit() {
	require_browser
	{
		echo '{"schema": 1, "host": "x", "findings": [], "jobs": [{"job": "1", "uid": 1, "ranks": [0]}]}'
		waiting_answers 100000 'if . == 77777 then {call: "MPI_Recv", peer: 0} else {call: "MPI_Barrier"} end'
	} | page_of
	browse expect "$DRAWN == 'rank 77777 -> rank 0: MPI_Recv · receive; rank 0 ~> rank 77777: MPI_Barrier; ' +
			'ranks 1-77776,77778-99999 ~> rank 77777: MPI_Barrier'" \
		expect 'words("#rank h3") == "Rank 77777 n777" && $("select").selectedIndex == 1' \
		expect '$$(".overview .blamed").map(cell => cell.title.split(",")[0]).join() == "n777: culprit"'
}

test_a_job_that_stands_still_is_not_green() {
	require_browser
	waiting_answers 4 '{}' | page_of
	browse expect 'words("#verdict h3") == "No rank moved, and the cause is not known" && !$(".quiet")' \
		expect '/^ranks 0-3[^]*in step/.test(words(".box"))'
	waiting_answers 4 '{call: (select(. > 0) | "MPI_Bcast")} // {}' |
		jq -c '.stacks[0] += {progress: "moving", still: false, state: "running"}' | page_of
	browse expect 'words("#verdict h3").includes("part of the job stood still") && !$(".quiet, .blame")' \
		expect "$DRAWN == 'ranks 1-3 -> ?: MPI_Bcast'"
	page_of "$ANSWERS/schema-1/run-healthy.json"
	browse expect 'words(".quiet") == "Nothing found"'
}

tap_main "$@"
