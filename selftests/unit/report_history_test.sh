#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vmpin report, on the history of pinned memory.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# snapshot NODE PID SECOND LINE [JQ FILTER FOR THE ENTRY]: an answer with one entry, taken at that second.
snapshot() {
	jq -nc --arg node "$1" --argjson pid "$2" --argjson second "$3" '('"$4"') as $line |
		{schema: 1, host: $node, findings: [], history: [{
			site: "send (a.c:1)", pid: $pid, rank: $pid, uid: 5, job: "7", node: $node, start_time: 3,
			time: (1800000000 + $second | todate), pins: 1, bytes: $line[-1][1], made: 2,
			peak: ([$line[][1]] | max), pinned: 900, released: 4, line: $line} | '"${5:-.}"']}'
}

two_processes() {
	snapshot n1 1 30 '[[30, 10], [10, 50], [0, 50]]' >one
	snapshot n2 2 35 '[[20, 300], [5, 100], [0, 100]]' >two
	vmpin report --json one two | jq -S .history >expected
}

expect_same_history() {
	vmpin report --json "$@" | jq -S .history | diff expected -
}

test_sums_processes_on_one_clock() {
	two_processes
	expect_json expected 'length == 1 and (.[0] | .line == [[35, 10], [20, 310], [15, 350], [5, 150], [0, 150]] and
		[.processes, .pins, .bytes, .peak, .made, .pinned, .released] == [2, 2, 150, 350, 4, 1800, 8] and
		[.site, .job, .pid, .time] == ["send (a.c:1)", "7", 1, "2027-01-15T08:00:35.000000Z"])'
}

test_counts_a_process_once() {
	two_processes
	snapshot n1 1 25 '[[25, 10], [5, 50], [0, 50]]' '.made = 1' >early
	expect_same_history two one one two
	expect_same_history early two one
	expect_same_history two early one
	expect_same_history one two early
	snapshot n1 1 12 '[[0, 1]]' '.start_time = 4' | vmpin report --json one - >reused
	expect_json reused '.history[0].processes == 2'
}

test_reads_its_own_reports() {
	two_processes
	vmpin report --json one two >both
	vmpin report --json one >first
	vmpin report --json two >second
	expect_same_history both
	expect_same_history first second
	expect_same_history both both one second
	expect_same_history one both
}

test_reports_that_overlap_have_exact_totals() {
	two_processes
	vmpin report --json one two >left
	snapshot n3 3 35 '[[9, 7], [0, 7]]' | vmpin report --json two - >right
	vmpin report --json left right | vmpin report --json >out
	expect_json out '.history[0] | [.processes, .bytes, .peak, .line[-1], .approximate] == [3, 157, 357, [0, 157], true]'
}

test_keeps_jobs_users_and_sites_apart() {
	snapshot n1 1 0 '[[0, 1]]' '., (.job = "8" | .peak = 2), (.uid = 6 | .peak = 3), (.site = null | .peak = 4)' |
		vmpin report --json >out
	expect_json out '[.history[] | [.peak, .site != null]] == [[4, false], [3, true], [2, true], [1, true]]'
}

test_adds_two_sites_of_one_name() {
	snapshot n1 1 9 '[[9, 5], [0, 5]]' '., (.line = [[4, 20], [0, 20]] | .bytes = 20)' >saved
	vmpin report --json saved saved >out
	expect_json out '[.history[] | .processes, .bytes, .line] == [1, 25, [[9, 5], [4, 25], [0, 25]]]'
}

test_takes_the_history_of_pins() {
	snapshot n1 1 0 '[[0, 6]]' | jq -c 'del(.findings) | .pins = []' | vmpin report --json >out
	expect_json out '.history[0].bytes == 6 and (.coverage | .complete and (.notes[0] | test("only its history")))'
}

test_stays_small() {
	snapshot n1 1 0 '[range(201) | [(200 - .) * 100, .]]' \
		'range(50) as $pid | .pid = $pid | .line[:-1][][0] += $pid' | vmpin report --json >out
	expect_json out '.history[0].line | length <= 201 and length > 90 and .[-1] == [0, 10000] and
		all(.[]; (20000 - .[0]) / 2 - .[1] | fabs < 150)'
	snapshot n1 1 0 '[[0, 1]]' 'range(4200) as $site | .site = "s\($site)"' | vmpin report --json >out
	expect_json out '.history | length == 4097 and .[0].site == "(other sites)" and ([.[].bytes] | add) == 4200'
}

test_damaged_entries_do_no_harm() {
	snapshot n1 1 0 '[[0, 1]]' '(.line = [1, null, [], ["a", {}], [-1, 1], [1e30, 1], [1, 1e30], [2, -1]]),
		(.pid = (2, 3) | .bytes = 9e18 | .peak = -1 | .fingerprints = [1, "x", "1 0"]), (.time = 4), (.line = 4), 4' >saved
	capture vmpin report --json --html page saved
	expect_status 2
	expect_json out '.history[0] | .processes == 3 and .bytes > 9e18 and .peak == 1'
	expect_text err 'saved, line 1: an entry of the history has no time or no line'
}

tap_main "$@"
