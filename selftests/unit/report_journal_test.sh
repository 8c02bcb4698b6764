#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vmpin report, on what journalctl prints of the watcher's unit. The slow cases use systemd's own tools.
# shellcheck disable=SC2016 # jq has variables too
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/answers.sh
. "$(dirname "$0")/../lib/answers.sh"

export LC_ALL=C
readonly LINE_MAX=49152 STARTED='vmpin: watching for failures; interrupt to stop'

# watched NODE RANK [TEXT]: a line of watch. With TEXT, the first cut falls after its second byte.
watched() {
	require_answers
	jq -c --arg node "$1" --argjson rank "$2" --arg text "${3:-}" --argjson most "$LINE_MAX" '
		del(.jobs) | .host = $node | .findings[0] |= (.node = $node | .rank = $rank | .signature = "\($rank)") |
		. + .findings[0] | select($text == ""), (select($text != "") | .findings[0].fix = "@@" |
		(tojson | index("@@")) as $at | .findings[0].fix = "x" * ($most - $at - 2) + $text)' \
		"$ANSWERS/schema-1/run-dontcopy.json"
}

# As journald stores lines.
pieces() {
	fold -b -w "$LINE_MAX" | sed 's/ *$//'
}

# expect_findings_of FILE: the standard input gives the same.
expect_findings_of() {
	capture vmpin report --json
	expect_status 1
	vmpin report --json "$1" >plain || true
	expect_json out --slurpfile plain plain '.findings == $plain[0].findings and .coverage.complete'
}

test_reads_the_short_formats() {
	local prefix

	{ watched n1 0 && watched n1 1 'a b: c'; } >lines
	for prefix in 'Dec 25 10:07:46 n1' 'déc. 25 10:07:46.400450 n1' '2026-12-25T10:07:46+01:00 n1' \
		'Fri 2026-12-25 10:07:46 UTC' '[   77.851773] n1' '1798193266.400450 n1' 'n1: Dec 25 10:07:46 n1'; do
		{
			echo '-- Boot 8a1b6c0e5d7f4a39b2c4d6e8f0a1b3c5 --'
			echo "$prefix systemd[1]: Started vmpin-watch.service - vmpin's findings, for the journal."
			pieces <lines | sed "s/^/$prefix vmpin[812]: /; a $prefix other[9]: {\"cause\": \"its own\"}"
		} | expect_findings_of lines
	done
}

test_joins_long_lines_without_a_prefix() {
	{ watched n1 0 'a b: c' && watched n2 1 'aé'; } >lines
	{ echo "$STARTED" && pieces <lines && echo 'vmpin-watch.service: Deactivated successfully.'; } |
		expect_findings_of lines
}

test_reads_json_entries() {
	local entry='{__CURSOR: "s=1", _HOSTNAME: "n1", SYSLOG_IDENTIFIER: "vmpin", MESSAGE: .}'

	{ watched n1 0 && watched n1 1 'a b: c'; } >lines
	pieces <lines | jq -Rc "$entry" >entries
	expect_findings_of lines <entries
	sed 's/^/n1: /' entries | expect_findings_of lines
	jq '.MESSAGE |= explode' entries | expect_findings_of lines
	jq -c '.MESSAGE = null' entries >short
	capture vmpin report short
	expect_status 2
	expect_text err 'short, line 1 (journal of n1): journalctl left out a long line: give it --all'
}

test_a_quiet_journal_says_what_it_missed() {
	local prefix='Dec 25 10:07:46'

	echo "$prefix n1 vmpin[8]: $STARTED" >quiet
	capture vmpin report quiet
	expect_status 0
	expect_words out 'answers from 1 node: n1 nothing found'
	capture vmpin report <<<'-- No entries --'
	expect_status 2
	expect_words out 'incomplete: the journal has no entries'
	capture vmpin report quiet - <<-EOF
		$prefix n2 vmpin[8]: incomplete: these probes are off: fork
		$prefix n2 vmpin[8]: $STARTED
		$prefix n3 vmpin[8]: vmpin: 12 failures were lost to the quota
		$prefix n4 systemd-journald[2]: Suppressed 40 messages from vmpin-watch.service
		$prefix n5 vmpin[8]: [48.0K blob data]
		n6: -- No entries --
	EOF
	expect_status 2
	expect_words out 'incomplete: n2: the watcher could not see everything'
	expect_words out 'incomplete: n3: the watcher said: 12 failures were lost'
	expect_words out 'incomplete: n4: journald dropped some'
	expect_words out 'line 5 (n5): journalctl left out a long line'
	expect_words out 'incomplete: n6: the journal has no entries'
}

# export_entries NODE PROGRAM PID UNIT: each line in the journal's export format.
export_entries() {
	local line

	while IFS= read -r line; do
		printf '%s\n' "__REALTIME_TIMESTAMP=$((1798193266000000 + ++clock))" "__MONOTONIC_TIMESTAMP=$clock" \
			"_BOOT_ID=$(printf %032d "${1#n}")" "_HOSTNAME=$1" "SYSLOG_IDENTIFIER=$2" "_PID=$3" \
			"_SYSTEMD_UNIT=$4" "MESSAGE=$line" ''
	done
}

test_reads_the_real_journalctl() {
	local remote=/lib/systemd/systemd-journal-remote clock=0 node format

	require_slow
	require_command "$remote"
	{ watched n1 0 && watched n1 1 'a b: c'; } >n1.json
	watched n2 2 'aé' >n2.json
	cat n1.json n2.json >lines
	for node in n1 n2; do
		export_entries "$node" systemd 1 init.scope <<<'Started vmpin-watch.service.'
		{ echo "$STARTED" && pieces <"$node.json"; } >stored
		export_entries "$node" vmpin 812 vmpin-watch.service <stored
	done >entries
	"$remote" -o "$PWD/saved.journal" - <entries
	for format in short{,-precise,-iso,-iso-precise,-full,-monotonic,-unix,-delta} with-unit cat \
		json{,-pretty,-seq,-sse}; do
		echo "$format"
		journalctl --file saved.journal --all -o "$format" | expect_findings_of lines
		expect_json out '.hosts == ["n1", "n2"]'
		journalctl --file saved.journal --all -o "$format" --no-hostname | expect_findings_of lines
		expect_json out '.hosts == ["n1", "n2"]'
	done
	for format in short json; do
		journalctl --file saved.journal -o "$format" >partial
		capture vmpin report partial
		expect_words out 'give it --all'
	done
	journalctl --file saved.journal -t none >empty
	capture vmpin report empty
	expect_words out 'the journal has no entries'
}

test_systemd_accepts_the_unit() {
	require_slow
	require_answers
	require_command systemd-analyze
	sed "s#/usr/bin/vmpin#$VMPIN#" "$VMPIN_SOURCE/contrib/systemd/vmpin-watch.service" >vmpin-watch.service
	capture systemd-analyze verify --man=no ./vmpin-watch.service
	expect_status 0
	expect_no_text err vmpin-watch
}

tap_main "$@"
