#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vmpin report --html. The slow cases open the page in browsers, where any request or error fails them.
# shellcheck disable=SC2016 # jq has variables too, and so has the script
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/page.sh
. "$SELFTESTS/lib/page.sh"

readonly HOSTILE='</script></pre><img src=x onerror=alert(1)><!--<script>"'\''`${x}&lt;@VIEW@'

# Every text is hostile, but for those that decide what is drawn. So is a key of the evidence.
hostile_answers() {
	{ crash_answers && hang_answers && leak_answers; } | jq -c --arg bad "$HOSTILE" '
		def spoil: if type == "string" then $bad + "\u2028" + . elif type == "array" then map(spoil)
			elif type != "object" then . else with_entries(
				if .key | IN("severity", "time", "start", "end") then . else .value |= spoil end) end;
		.findings += [select(.host == "node01") | {cause: "hang.deadlock", severity: "error", evidence: {
			cycle: [{pid: 1, comm: "e", call: "f", place: "g", object: ("W" * 3000)}]}}] |
		.interposers = [{object: "a", symbols: ["b"]}] | .coverage.gaps = ["c"] | .endings[]?.signal = "d" |
		(.findings[] | .evidence[$bad], .comm, .summary, .evidence.stack[0].function) += "W" * 20000 |
		(.history[]?.site, .stacks[]?.frames[-1], (select(.host == "node03") | .host)) += "W" * 3000 | spoil'
}

test_changes_neither_the_report_nor_the_status() {
	local saved format

	require_answers
	for saved in "$ANSWERS"/*.json "$ANSWERS"/schema-1/*.json; do
		for format in text json; do
			diff <(vmpin report --format "$format" "$saved" && echo 0 || echo $?) \
				<(vmpin report --format "$format" --html page.html "$saved" && echo 0 || echo $?)
		done
		view | jq -e '.host_count == 1'
		rm page.html
	done
}

test_a_report_remembers_where_ranks_ran() {
	require_answers
	crash_answers >saved
	page_of saved
	view >direct
	expect_json direct '.jobs[0].nodes | length == 7 and .[2] == ["node03", "16-23"]'
	vmpin report --json saved >merged || true
	page_of merged
	view | diff direct -
	jq -c 'del(.placement)' merged | page_of
	view >older
	expect_json older '.jobs[0].nodes == [["node03", "17-18"], ["node06", "40"], ["node07", "48-55"]]'
}

test_no_name_is_markup() {
	require_answers
	hostile_answers | page_of
	expect_no_text page.html '<img'
	[[ $(grep -o '</script>\|</pre>' page.html | wc -l) == 3 ]] || fail "a name ends an element"
	view >shown
	expect_json shown --arg bad "$HOSTILE" '.findings[0].fix | startswith($bad)'
}

test_shortens_lists_to_stay_small() {
	jq -nc '{schema: 1, host: "n", findings: [range(1200) |
		{cause: "crash.fault", severity: "error", rank: ., signature: "\(.)", fix: ("<" * 900)}]}' | page_of
	(($(stat -c %s page.html) < 5 << 20)) || fail "the page is too large"
	view >shown
	expect_json shown '.left_out == ["findings"] and .findings[0].rank == 0'
}

# expect_refusal FILE REASON [INPUT...]
expect_refusal() {
	capture vmpin report --html "$1" "${@:3}"
	expect_status 2
	expect_text err "cannot save the page as '$1': $2"
}

test_refuses_a_file_that_it_would_spoil() {
	require_answers
	cp "$ANSWERS/schema-1/run-fault.json" saved
	cp saved other
	ln -s saved link
	ln saved twin
	mkfifo pipe
	expect_refusal saved 'it is one of the inputs' other ./saved
	expect_refusal link 'it is one of the inputs' saved
	expect_refusal twin 'it is one of the inputs' <saved
	expect_refusal saved 'it holds a saved answer' other
	expect_refusal out 'the standard output goes there too' saved
	expect_refusal - 'the standard output has the report' saved
	expect_refusal . 'it is a folder' saved
	expect_refusal pipe 'it is not a regular file' saved
	expect_refusal none/page "folder 'none': No such file" saved
	expect_refusal saved/page 'Not a directory' other
	cmp saved other
}

test_replaces_a_page_whole_or_not_at_all() {
	local saved=$ANSWERS/schema-1/run-healthy.json

	require_answers
	echo old >page.html
	chmod 640 page.html
	ln -s page.html link
	capture vmpin report --html link /dev/null
	expect_status 2
	(ulimit -f 8 && expect_refusal link 'File too large' "$saved") >log
	expect_text out 'nothing found'
	[[ $(<page.html) == old && -z $(find . -name '.vmpin*') ]] || fail "the failure left its mark"
	vmpin report --html link "$saved"
	expect_text page.html '</html>'
	[[ -L link && $(stat -c %a page.html) == 640 ]] || fail "the link or the mode was lost"
	vmpin report --html link "$saved"
}

test_draws_every_saved_answer() {
	local pair

	require_browser
	for pair in 'check-dontcopy:Fix' 'run-dontcopy:Fix' 'run-fault:A process crashed' 'run-memlock:pin.memlock' \
		'run-healthy:Nothing found' 'why-oom:The OOM killer' '../stacks:No finding'; do
		page_of "$ANSWERS/schema-1/${pair%:*}.json"
		browse print "$OPEN_ALL" expect "words('#verdict').includes('${pair#*:}')" \
			expect '!/undefined|NaN|\[object/.test(document.body.innerHTML)'
	done
}

test_tells_a_whole_job_in_order() {
	require_browser
	{ crash_answers && hang_answers && leak_answers; } | page_of
	browse \
		expect '$$("section").map(one => one.id).join() == "verdict,ranks,stacks,addresses,memory,unseen"' \
		expect 'words("#verdict h3") == "A process crashed" && words(".fix").includes("-fsanitize")' \
		expect '$(".registered").getAttribute("x") == "25%" && $(".registered").getAttribute("width") == "6.25%"' \
		expect '$$(".line").length == 4 && words(".leak").includes("480 MiB in 480 pins")' \
		expect '/^M76.0 76V76.0H.*H600.0V8.0$/.test($(".leak .line").getAttribute("d"))'
	browser.py page.html \
		scheme light expect 'getComputedStyle($(".card")).backgroundColor == "rgb(255, 255, 255)"' \
		scheme dark expect 'getComputedStyle($(".card")).backgroundColor == "rgb(27, 31, 38)"'
}

test_choosing_a_rank_shows_its_evidence() {
	require_browser
	crash_answers | page_of
	browse \
		expect '[0, 17, 40, 48, 63].map(rank => $$("#cells button")[rank].textContent).join() == "·0,B17,A40,↓48,?63"' \
		expect '/^Rank 40 node06[^]*child_null_pointer \(solver.c:265\)/.test(words("#rank"))' \
		click '[title^="rank 18:"]' \
		expect '/^Rank 18 node03[^]*that of rank 17[^]*main \(mpi_job.c:18\)/.test(words("#rank"))' \
		click '[title^="rank 50:"]' expect 'words("#rank").includes("exited with status 1")' \
		expect 'words("#unseen").includes("no answer for ranks 56-63")'
}

test_works_by_keyboard() {
	require_browser
	hang_answers | page_of
	browse click 'input' key 9 expect 'words("#rank h3") == "Rank 9 node02"' \
		key Tab key Enter expect 'words("#rank h3") == "Rank 21 node03"' \
		key Tab key Tab key ArrowDown key ArrowLeft \
		expect 'document.activeElement.textContent == "=28" && words("#rank").includes("sum_field")' \
		key End key ArrowRight key ArrowUp expect 'words("#rank h3") == "Rank 55 node07"' \
		key Tab expect '$("#rank").contains(document.activeElement)' \
		key Enter expect '!words("#rank").includes("sched_yield")'
}

test_the_tree_folds() {
	require_browser
	hang_answers | page_of
	browse \
		expect '/rank 21.*odd one out\s+fetch_halo/i.test(words(".tree")) && !words(".tree").includes("sched_yield")' \
		click '.inside > summary' expect 'words(".tree").includes("sched_yield")' \
		click '.tree summary' expect '!words(".tree").includes("fetch_halo")' \
		key Enter expect 'words(".tree").includes("fetch_halo")'
}

test_a_large_job_shows_its_odd_node() {
	require_browser
	jq -nc 'range(50) as $node | {schema: 1, host: "n\($node)", jobs: [{job: "1", ranks: [range(100) + 100 * $node]}],
		findings: [select($node == 31) | {cause: "crash.bus", severity: "error", job: "1", rank: 3177}]},
		{schema: 1, host: "x", findings: [], jobs: [{job: "2", ranks: [0]}]}' | page_of
	browse \
		expect 'words(".overview").replace(/\s/g, "") == "·".repeat(31) + "A" + "·".repeat(18)' \
		expect '$$("#cells button").length == 100 && words("#rank h3") == "Rank 3177 n31"' \
		click '.overview button' key ArrowRight expect 'words("#rank h3") == "Rank 100 n1"' \
		print '$("select").focus()' key ArrowDown expect 'words("#rank h3") == "Rank 0 x"'
}

test_hostile_names_stay_text() {
	require_browser
	hostile_answers | page_of
	browse print "$OPEN_ALL" \
		expect "\$\$('section').filter(one => one.innerText.includes($(jq -n --arg bad "$HOSTILE" '$bad'))).length == 6" \
		expect '$$(".box, .label").filter(one => one.innerText.includes("<img")).length >= 2' \
		expect '!$("body script, img, [onerror]") && document.title.includes("</script>")' \
		expect 'document.documentElement.scrollWidth <= innerWidth'
}

test_values_of_a_wrong_type_do_not_stop_the_script() {
	local value

	require_browser
	for value in null -1e300 '"x"' '[null, [{}]]' '{toString: 1}'; do
		{ crash_answers && leak_answers; } | jq -c ".findings[] |= ((.summary, .fix, .time, .address, .explanation,
			.evidence.stack[0], .evidence.signal, (.evidence.hole // empty | .registrations[0][], .mapping),
			(.evidence.history // empty)[]) = $value) | (.history[]? | .site, .rank, .pid) = $value |
			.interposers = [{object: \"a\", symbols: $value, pid: $value}]" | page_of
		browse print "$OPEN_ALL" expect '$$("section").length == 5'
	done
}

test_the_policy_allows_no_other_script_or_request() {
	require_browser
	page_of "$ANSWERS/stacks.json"
	sed -i 's#</body>#<script>document.title = "ran"</script><img src="picture.png">&#' page.html
	capture browser.py page.html print document.title
	expect_status 1
	expect_text out 'vmpin report'
	grep -q 'picture.png[^}]*violates[^}]*Content Security Policy' err || fail "the picture was not refused"
}

tap_main "$@"
