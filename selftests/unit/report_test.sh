#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vmpin report, on answers as they are saved and collected.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# Answers that a release saved. Every later release must read them, so they never change.
require_answers() {
	SAVED=${VMPIN_SOURCE:-}/selftests/unit/answers/schema-1
	[[ -d $SAVED ]] || skip "needs the checkout"
}

# answer NODE RANK [JQ FILTER FOR THE FINDING]: a real answer, moved to that node and rank.
answer() {
	require_answers
	jq -c --arg node "$1" --argjson rank "$2" '.host = $node | .jobs[0].ranks = [$rank] |
		.findings[0] |= (.node = $node | .rank = $rank | .pid = 500 + $rank |
				 .address = "0x\($rank)000" | '"${3:-.}"')' "$SAVED/run-dontcopy.json"
}

# by_hand NODE RANK ADDRESS LINE: only the fields that every writer must give.
by_hand() {
	jq -nc --arg node "$1" --argjson rank "$2" --arg address "$3" --argjson line "$4" '{
		schema: 1, host: $node, source: "module", coverage: {}, findings: [{
			cause: "crash.fault", severity: "error", pid: 40, rank: $rank, job: "8812",
			address: $address, summary: "it crashed", fix: "mend it", evidence: {stack: [
				{function: "memcpy", offset: $address},
				{function: "solve", file: "solver.c", line: $line}]}}]}'
}

three_nodes() {
	answer node01 0 >1.json
	answer node02 1 >2.json
	answer node03 2 '.signature = "other"' >3.json
	capture vmpin report --json 1.json 2.json 3.json
	expect_json out '[.findings[].ranks] == [[2], [0, 1]] and .coverage.complete'
	jq -S . out >expected
}

expect_same_report() {
	capture vmpin report --json "$@"
	expect_status 1
	jq -S . out | diff expected -
}

test_a_long_list_in_an_answer_costs_little() {
	answer node01 0 '.evidence.hole.registrations = [range(20000) | {start: "0x1", length: 9}]' >1.json
	ulimit -v 300000
	capture vmpin report 1.json
	expect_status 1
}

test_reads_the_answers_of_schema_1() {
	require_answers
	capture vmpin report --json "$SAVED"/*.json
	expect_status 1
	expect_json out '.coverage.complete and [.findings[] | select(.severity != "info") | .cause] ==
		["pin.memlock", "crash.oom", "crash.fault", "fork.dontcopy", "fork.dontcopy"]'
	expect_json out --slurpfile saved "$SAVED/run-dontcopy.json" \
		'any(.findings[]; .evidence == $saved[0].findings[0].evidence)'
	capture vmpin report "$SAVED/run-dontcopy.json"
	expect_words out 'rank 2 on guest: pid 410 (mpi_job), child of 399, SIGSEGV at 0x557681029000'
	expect_text out 'ranks 0-1,3: nothing found'
	capture vmpin report "$SAVED/run-healthy.json"
	expect_status 0
	capture vmpin report --fail-on error "$SAVED/check-dontcopy.json"
	expect_status 0
	expect_text out 'warning:'
}

test_folds_ranks_and_hosts_and_marks_the_odd_one() {
	local rank

	for rank in 8 9 10 12; do
		answer "$(printf node%02d "$rank")" "$rank"
	done >saved
	answer login1 13 '.time = "2026-12-25T10:07:46.100000Z"' >>saved
	answer node11 11 '.signature = "other" | .time = "2026-12-25T10:07:46.000000Z"' >>saved
	capture vmpin report saved
	expect_words out 'answers from 6 nodes: login1,node[08-12]'
	expect_words out 'earliest first: odd one out: rank 11 on node11: fork.dontcopy ranks 8-10,12-13'
	expect_words out 'rank 13 on login1: pid 513'
	expect_words out ' on login1,node[08-10,12]'
	capture vmpin report --json saved
	expect_json out '[.findings[] | [.rank, .odd, .count]] == [[11, true, 1], [13, false, 5]]'
}

test_explains_the_earliest_hundred_failures_in_any_order() {
	answer node01 0 | jq -c '.findings[0] as $one | range(300) as $n | .findings = [$one | .rank = $n |
		.signature = "way \($n)" | .fix = "mend \($n)." | .time = (1e9 - $n | todate)]' >forward.json
	tac forward.json >backward.json
	capture vmpin report forward.json
	expect_status 1
	[[ $(grep -oP 'mend \K\d+' out) == "$(seq 299 -1 200)" ]] || fail "not the earliest"
	expect_text out 'and 200 more findings (-v shows them)'
	expect_text out 'rank 0 on node01: fork.dontcopy'
	cmp <(vmpin report backward.json) out
	capture vmpin report -v forward.json
	[[ $(grep -c 'fix: mend' out) == 300 ]] || fail "-v left some out"
}

test_orders_times_of_any_zone() {
	answer n1 0 '.signature = "late" | .time = "2026-12-25T05:07:46.5-05:00"' >saved
	answer n2 1 '.signature = "early" | .time = "2026-12-25 15:37:46+05:30"' >>saved
	capture vmpin report --json saved
	expect_json out '[.findings[].time] == ["2026-12-25T10:07:46.000000Z", "2026-12-25T10:07:46.500000Z"]'
}

test_keeps_jobs_and_users_apart() {
	{ answer n1 0 && answer n1 1 '.job = "other"' && answer n1 2 '.uid = 7'; } >saved
	capture vmpin report --json saved
	expect_json out '[.findings[].ranks] == [[0], [1], [2]]'
	capture vmpin report saved
	expect_text out 'rank 1 on n1, job other: fork.dontcopy'
}

test_folds_bare_findings_by_call_site() {
	{ by_hand n1 0 0x10 88 && by_hand n2 1 0x20 88 | jq -S . && by_hand n3 2 0x10 90; } >saved
	capture vmpin report saved
	expect_words out 'rank 0 on n1: pid 40, at 0x10 the same in ranks 0-1 on n[1-2] in job 8812'
	expect_words out 'rank 2 on n3: pid 40, at 0x10'
	expect_text out 'solve (solver.c:90)'
}

test_takes_every_way_of_collecting() {
	local file

	three_nodes
	expect_same_report 3.json 2.json 1.json
	cat ./?.json | expect_same_report
	cat ./?.json | tr -d '\n' | expect_same_report -
	jq . ./?.json | expect_same_report
	jq -S --tab . ./?.json | sed 's/$/\r\n\r/' | expect_same_report
	jq . ./?.json | tr '\n' '\r' | expect_same_report
	jq -s . ./?.json | expect_same_report
	jq -sSc . ./?.json | expect_same_report
	grep . ./?.json | expect_same_report
	for file in ?.json; do
		printf '%s\n' 'Warning: Permanently added {a host}' '{ Welcome }' "*** \"hi\" ***" ''
		printf '\xef\xbb\xbf'
		cat "$file"
	done | expect_same_report

	for file in 1 2 3; do
		jq . "$file.json" | sed "s/^/node0$file.cluster: /" >"$file.clush"
		fold -b -w 37 "$file.json" | sed "s/^/ $file: /" >"$file.srun"
	done
	printf 'clush: message %s\n' 1 2 3 | paste -d '\n' ./?.clush - | expect_same_report
	paste -d '\n' ./?.srun | expect_same_report
}

test_counts_a_finding_once() {
	three_nodes
	cp out all.report
	vmpin report --json 1.json 2.json >12.report || true
	vmpin report --json 2.json 3.json >23.report || true
	expect_same_report 1.json 1.json 2.json 3.json 2.json
	expect_same_report all.report
	expect_same_report all.report all.report 1.json 3.json
	expect_same_report 12.report 23.report
	# As watch writes it.
	jq -c '. + .findings[0]' 1.json | expect_same_report - all.report

	{ answer n1 0 '.count = 2' && answer n1 0 '.count = 5' && answer n1 0 '.pid = 9'; } >saved
	capture vmpin report --json saved
	expect_json out '[.findings[] | [.ranks, .processes, .count]] == [[[0], 2, 6]]'
}

test_names_a_cut_answer_and_reads_on() {
	local form size

	three_nodes
	for form in -c -M -S; do
		jq "$form" . 3.json >whole
		jq "$form" . 2.json >next
		for size in 1 5 12 560 561 562 563 900 3000 6000; do
			head -c "$size" whole | cat 1.json - next >saved
			capture vmpin report --json saved
			expect_json out '[.findings[].ranks] == [[0, 1]] and (.coverage | (.complete | not) and
				(.gaps | length == 1 and (.[0] | startswith("saved, line 2: the answer is cut"))))'
		done
	done
	head -c 3000 3.json >short
	tail -c 3000 3.json >headless
	{ jq . 3.json | tail -n +3 && cat 2.json; } >pretty
	capture vmpin report 1.json short headless pretty
	expect_status 1
	expect_words out 'incomplete: short, line 1: the answer is cut off, and was left out'
	expect_words out 'incomplete: headless, line 1:'
	expect_words out 'incomplete: pretty, line'
	expect_words out 'ranks 0-1 on node[01-02]'
}

test_names_what_is_foreign() {
	require_answers
	printf '\n\n{"name": "left-pad"}\n' >foreign
	echo 'Segmentation fault' >text
	touch empty
	mkdir folder
	gzip <"$SAVED/why-oom.json" >packed
	echo '{"schema":1,"error":"why needs the module"}' >refusal
	echo '{"schema":1,"maps":[]}' >maps
	echo '{"schema":1,"findings":[7,{"cause":"crash.bus","rank":"x"}]}' >odd
	{ sed 's/^/n1: /' "$SAVED/run-healthy.json" && echo 'n2: ssh: No route to host'; } >clush
	capture vmpin report foreign text empty folder packed refusal maps odd clush missing
	expect_status 2
	expect_words out 'foreign, line 3: this JSON is not an answer of vmpin'
	expect_words out 'text, line 1: there is no answer of vmpin in it'
	expect_words out 'empty, line 1: it is empty'
	expect_words out 'folder, line 1: this is a folder'
	expect_words out 'packed, line 1: the file is compressed'
	expect_words out 'refusal, line 1: vmpin could not answer: why needs the module'
	expect_words out 'maps, line 1: the answer has no list of findings'
	expect_words out 'odd, line 1: a finding has a rank that is not a number'
	expect_words out 'clush, line 2 (n2): the lines with this prefix hold no answer'
	expect_words out 'missing: cannot read it: No such file or directory'
}

test_names_the_compression() {
	local tool

	require_answers
	for tool in gzip:zcat zstd:zstdcat xz:xzcat; do
		require_command "${tool%:*}"
		"${tool%:*}" <"$SAVED/why-oom.json" >packed
		capture vmpin report packed
		expect_status 2
		expect_text err "the file is compressed with ${tool%:*}: pipe it through ${tool#*:}"
	done
	# The tests do not otherwise need bzip2, so its first bytes stand in for a file.
	capture vmpin report <<<'BZh91AY&SY'
	expect_text err 'the file is compressed with bzip2: pipe it through bzcat'
	answer BZh9 0 | sed 's/^/BZh9: /' >labelled
	capture vmpin report labelled
	expect_status 1
}

test_refuses_a_newer_schema() {
	answer n1 0 | jq -S '.schema = 2' >newer
	capture vmpin report --json newer
	expect_status 2
	expect_json out '.error | test("^newer, line 1: .*schema 2.*use a newer vmpin")'
	answer n2 1 >older
	capture vmpin report --json newer older
	expect_json out '[.findings[].ranks] == [[1]] and .coverage.complete == false'
	expect_text err 'use a newer vmpin'
}

test_refuses_input_past_the_limits() {
	truncate -s 65G huge
	capture vmpin report huge
	expect_status 2
	expect_text err 'over the limit of 64 GiB'
	truncate -s 257M huge
	capture vmpin report huge
	expect_text err 'over the limit of 256 MiB'
}

test_refuses_deep_nesting_and_reads_on() {
	local level

	answer n1 0 >sound
	# Work that grows faster than the file would pass this.
	ulimit -t 20
	for level in '{"a":' '{"a":\n' '[{"a":' '{"schema":[['; do
		awk -v level="$level" 'BEGIN { for (i = 0; i < 4e6; i++) printf "%s", level }' >deep
		capture vmpin report deep
		expect_status 2
		[[ $(<err) == 'vmpin: deep, line 1: '*'limit of 64 levels deep, and was left out' ]]
	done
	printf '{"schema":1,"findings":%s\n' "$(printf '[%.0s' {1..9999})" | cat - sound >deep
	capture vmpin report --json deep
	expect_json out '[.findings[].ranks] == [[0]] and (.coverage.gaps | length) == 1'
}

test_reads_numbers_that_were_doubles() {
	answer n1 0 | sed 's/"rank":0/"rank":7.0,"big":9223372036854776000/' >saved
	capture vmpin report saved
	expect_words out 'rank 7 on n1'
}

test_names_evidence_that_is_not_json() {
	answer n1 0 | sed 's/"evidence":{/&"a":nonsense,/' >saved
	capture vmpin report saved
	expect_status 1
	expect_words out 'incomplete: the details of a finding from n1 are not valid JSON'
}

test_merges_coverage() {
	local node

	for node in n1 n2 n4; do
		answer "$node" "${node#n}" | jq -c '.findings = [] | .coverage += {complete: false,
			gaps: ["these probes are off: fork"], probes_off: ["fork"], notes: ["since \(.host)"]}'
	done >saved
	answer n5 5 | jq -c '.findings = [] | .coverage += {gaps: ["blind"], blind: true, notes: []}' >blind
	capture vmpin report blind
	expect_status 2
	expect_no_text out 'nothing found'
	capture vmpin report saved blind
	expect_status 2
	expect_text out 'incomplete: n[1-2,4]: these probes are off: fork'
	expect_text out 'incomplete: n5: blind'
	expect_text out 'ranks 1-2,4: nothing found'
	[[ $(grep -c '^note:' out) == 1 ]] || fail "the notes were not folded"
	mv out expected
	vmpin report --json saved blind >merged || true
	capture vmpin report merged saved
	expect_status 2
	diff expected out
}

# clean_answer NODE RANK [JQ FILTER]
clean_answer() {
	answer "$1" "$2" | jq -c '.findings = [] | '"${3:-.}"
}

test_names_the_ranks_without_an_answer() {
	local rank

	for rank in 0 1 2 3 4 5; do
		clean_answer "n$rank" "$rank" '.jobs[0].size = 6' >"$rank.json"
	done
	capture vmpin report [13].json
	expect_status 0
	expect_words out 'incomplete: job 2366439425 has 6 ranks, and there is no answer for ranks 0, 2, 4-5'
	capture vmpin report --json [0-2].json
	expect_json out '.coverage.complete | not'
	mv out half
	capture vmpin report --json half [3-5].json
	expect_json out '.coverage.complete'
	clean_answer n0 0 '.jobs[0].size = 9e15' >vast
	capture vmpin report vast
	expect_words out 'ranks 1-8999999999999999'
}

test_a_rank_that_ended_badly_is_not_clean() {
	local ending='.endings = [.jobs[0] + {status: 7, signal: null, nodes: [.host]}]'

	{ clean_answer n0 0 && clean_answer n1 1 "$ending" && clean_answer n2 2 "$ending"; } >saved
	{ clean_answer n3 3 "$ending" && answer n3 3; } >>saved
	capture vmpin report saved
	expect_words out 'also: ranks 1-2 on n[1-3], job 2366439425: the command exited with status 7'
	expect_text out 'rank 0: nothing found'
	mv out expected
	vmpin report --json saved >merged || true
	capture vmpin report merged saved
	diff expected out
}

test_names_stay_text() {
	local name=$'a\e[2J\n\xff.json'

	answer $'n\e]0;x\a' 0 '(.comm, .job, .summary, .fix, .what, .evidence.stack[0].file) = "\u001b[2J\n"' |
		sed 's/SIGSEGV/\xff/; s/"signal"/"\xfe"/' >saved
	echo '{"sche' >"$name"
	capture vmpin report -v saved "$name"
	expect_text out 'a\x1b[2J\x0a\xff.json, line 1'
	expect_no_text out $'\e'
	capture vmpin report --json saved "$name"
	expect_no_text err $'\e'
	iconv -f UTF-8 -t UTF-8 out >/dev/null
	expect_json out '.findings[0] | .comm == "\\x1b[2J\\x0a" and .evidence["\\xfe"] == "\\xff"'
}

test_opens_nothing_that_its_input_names() {
	require_command strace
	answer n1 0 >saved
	strace -f -o trace -e trace=%file vmpin report -v saved >out || true
	expect_text out mpi_job.c
	expect_text trace '"saved"'
	expect_no_text trace /home/user
}

test_no_rank_is_the_odd_one_if_the_launcher_killed_them_after_a_failure() {
	require_answers
	jq -c '.findings |= map(select(.cause == "job.killed")) |
		(.stacks[] | select(.mpi_call == "MPI_Recv")) |= (.mpi_call = null | .place = "fetch_halo")' \
		"$SAVED/../0.1.0/why-killed.json" >cancelled
	capture vmpin report --json cancelled
	expect_json out 'any(.findings[]; .cause == "hang.odd-rank")'
	jq -c '.findings[].evidence.after_a_failure = true' cancelled >aborted
	capture vmpin report --json aborted
	expect_json out '[.findings[].cause] | unique == ["job.killed"]'
}

tap_main "$@"
