#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a reader does with the page of "vmpin report --html": links, copying, a phone, and printing.
# shellcheck disable=SC2016 # jq has variables too, and so has the script
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/page.sh
. "$SELFTESTS/lib/page.sh"

readonly LIT='$$("#cells [aria-pressed=true]").map(cell => cell.title.split(":")[0]).join()'
# Whether each value in the open evidence is either on one line, or has room for twenty letters on each.
readonly EVIDENCE_IS_WIDE='$$(".facts .facts dd").length > 10 && $$(".facts dd").every(value =>
	value.offsetHeight < 30 || value.offsetWidth > 20 * 7.8)'

# Rank 250 of job 7 is the culprit.
stuck_answers() {
	waiting_answers 500 'if . == 250 then {call: "MPI_Recv", peer: 7, tag: 3} else {call: "MPI_Barrier"} end'
}

test_a_report_remembers_when_its_answers_were_taken() {
	jq -nc '"09", "07", "08" | {schema: 1, host: ., findings: [], time: "2026-03-04T05:06:\(.)Z"}' |
		vmpin report --json | page_of
	view >shown
	expect_json shown '[.first_time, .last_time | .[:19]] == ["2026-03-04T05:06:07", "2026-03-04T05:06:09"]'
}

test_the_page_says_when() {
	require_browser
	stuck_answers | page_of
	browse expect 'words("#taken") == "Taken at 2026-03-04 05:06:07 UTC" && seen("#taken")'
	stuck_answers | jq -c 'select(.host == "n1").time = "2026-03-04T07:00:00+01:00"' | page_of
	browse expect 'words("#taken") == "Taken from 2026-03-04 05:06:07 UTC to 2026-03-04 06:00:00 UTC"'
	jq -c '. + .findings[0] + {time: "2026-03-04T05:06:07Z"}' "$ANSWERS/schema-1/run-fault.json" | page_of
	browse expect 'words("#taken") == "Taken up to 2026-03-04 05:06:07 UTC"'
}

test_the_address_keeps_the_job_and_the_rank() {
	require_browser
	{ crash_answers && stuck_answers; } | page_of
	browse expect 'words("#rank h3") == "Rank 40 node06"' \
		click '[title^="rank 18:"]' expect 'location.hash == "#job=8812&rank=18"' \
		click 'nav [href="#stacks"]' expect 'seen("#stacks h2") && location.hash == "#job=8812&rank=18"' \
		load . expect "words('#rank h3') == 'Rank 18 node03' && $LIT == 'rank 18'" \
		load '#job=7&rank=499' expect 'words("#rank h3") == "Rank 499 n4" && $("select").value.startsWith("7,")' \
		expect 'seen("#rank h3") && seen("#cells [aria-pressed=true]")' \
		load '#job=7' expect 'words("#rank h3") == "Rank 250 n2"' \
		load '#job=7&rank=500' expect "words('#rank') == 'No answer names rank 500.' && !$LIT" \
		load '#job=<b>9&rank=1' expect 'words("#ranks").includes("No answer names job <b>9.")' \
		expect 'words("#rank h3") == "Rank 40 node06"'
}

test_the_fix_can_be_copied() {
	local pasted

	require_browser
	stuck_answers | page_of
	pasted=(click .copy expect 'words(".copy") == "Copied"'
		print 'void document.body.prepend(document.createElement("textarea"))' paste textarea
		expect "\$('textarea').value == $(view | jq '.findings[0].fix')")
	browse "${pasted[@]}"
	browse print 'delete Navigator.prototype.clipboard' "${pasted[@]}"
}

test_go_to_rank_keeps_in_step_with_the_map() {
	require_browser
	stuck_answers | page_of
	browse click input key 4 key 0 key 0 expect "$LIT == 'rank 400' && location.hash.endsWith('rank=400')" \
		key 0 expect "words('#rank') == 'No answer names rank 4000.' && !$LIT" \
		key Backspace expect "words('#rank h3') == 'Rank 400 n4' && $LIT == 'rank 400'" \
		click '[title^="rank 401:"]' expect "\$('input').value == '' && $LIT == 'rank 401'"
}

test_fits_a_phone() {
	require_browser
	{ crash_answers && leak_answers && stuck_answers; } | page_of
	browse width 390 load '#job=7' print 'scrollTo(0, 0)' click input key 9 \
		expect 'words("#rank h3") == "Rank 9 n0" && seen("#rank h3") && seen("input")' \
		print 'scrollTo(0, 0)' click '[title^="rank 12:"]' expect 'seen("#rank h3")' \
		print "$OPEN_ALL" expect "$EVIDENCE_IS_WIDE" \
		expect '$$(".chart span, svg text").length > 10 &&
			$$(".chart span, svg text").every(label => label.getBoundingClientRect().height >= 12)' \
		expect '$$(".box, .label").length > 4 && $$(".box, .label").every(one => one.offsetWidth > 120)' \
		expect 'document.documentElement.scrollWidth <= 390'
}

test_nested_evidence_is_readable_in_the_panel() {
	require_browser
	crash_answers | page_of
	browse click '[title^="rank 17:"]' print "$OPEN_ALL" expect "!!\$('#rank .facts .facts') && $EVIDENCE_IS_WIDE"
}

test_printing_leaves_nothing_folded() {
	local browser

	require_browser
	require_command pdftotext
	{
		hang_answers
		jq -nc '{schema: 1, host: "n", findings: [range(11) | {cause: "crash.fault", severity: "error",
			signature: "\(.)", fix: "Mend part \(.).",
			evidence: {stack: [{function: "deep_\(.)_down", file: "a.c", line: 1}]}}]}'
	} | page_of
	for browser in --chromium --firefox; do
		browser.py "$browser" page.html print 'void (window.before = words("main"))' pdf page.pdf \
			expect 'words("main") == before && !before.includes("Mend part 9.")'
		pdftotext page.pdf text
		[[ $(grep -c 'Mend part' text) == 11 && $(grep -c 'deep_.*_down' text) == 11 ]] || fail "$(<text)"
		expect_text text ompi_request_default_wait
		expect_no_text text 'Show more'
	done
}

test_printing_keeps_a_chart_with_its_caption() {
	local browser

	require_browser
	require_command pdftotext
	leak_answers | jq -c 'select(.host == "node01") | .history |= [range(30) as $n | .[1] | .site = "site_\($n)"]' |
		page_of
	for browser in --chromium --firefox; do
		browser.py "$browser" page.html pdf page.pdf
		pdftotext page.pdf text
		jq -Rs 'split("\f") | map([([scan("site_")] | length), ([scan("min earlier")] | length)])' text >sheets
		expect_json sheets 'all(.[0] == .[1]) and (map(.[0]) | add == 30)'
	done
}

test_a_history_of_one_point_has_no_chart() {
	require_browser
	leak_answers | jq -c 'select(.host == "node01") | .history |= [.[0] | .line = [[0, 0]] | .bytes = 0]' | page_of
	browse expect '!$("#memory svg") && /Peak 64 MiB[^]*too short for a chart/.test(words("#memory"))'
}

test_the_only_site_is_drawn_once() {
	require_browser
	leak_answers | jq -c 'select(.host == "node03") | .findings |= .[:1] | .history = [.findings[0].evidence.history]' |
		page_of
	browse expect '$$("#memory svg").length == 1'
}

test_a_stack_comes_before_a_harmless_finding() {
	require_browser
	stuck_answers | jq -c '.findings = [.stacks[0] | {job, uid, rank, cause: "ptrace.io-mapping", severity: "info"}]' |
		page_of
	browse click '[title^="rank 0:"]' \
		expect '/step \(solver.c:1\)\s+1 finding of no harm/.test(words("#rank")) && !/ptrace/.test(words("#rank"))'
}

test_blind_spots_are_explained() {
	require_browser
	page_of "$ANSWERS/why-deadlock.json"
	browse expect '/\nknem copies .*pinned memory[^]*\nxpmem lets .*pinned memory/.test(words("#unseen"))'
}

test_one_cut_file_does_not_make_it_no_answer() {
	require_browser
	head -c 200 "$ANSWERS/schema-1/run-fault.json" >cut.json
	capture vmpin report --html page.html "$ANSWERS/schema-1/run-healthy.json" cut.json
	expect_status 2
	browse expect '/^Nothing found, but only part/.test(words("#verdict h3")) && !$(".quiet")' \
		expect 'words("#unseen").includes("cut.json")'
	jq -c '.coverage.blind = true' "$ANSWERS/schema-1/run-healthy.json" >blind.json
	capture vmpin report --html page.html blind.json cut.json
	browse expect 'words("#verdict h3").startsWith("No answer")'
}

tap_main "$@"
