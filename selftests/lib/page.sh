# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034 # jq has variables too, and so has the script
# Makes the page of "vmpin report --html", and opens it in browsers.

# shellcheck source=selftests/lib/answers.sh
. "$SELFTESTS/lib/answers.sh"

readonly OPEN_ALL='[1, 2, 3, 4, 5, 6].reduce(last => last.then(() => new Promise(go =>
	($$("details").forEach(one => one.open = true), setTimeout(go, 50)))), Promise.resolve())'

require_browser() {
	require_slow
	require_answers
	require_command chromium
	require_command firefox-esr
}

# page_of [FILE...]: leaves page.html.
page_of() {
	vmpin report --html page.html "$@" >out || (($? == 1))
}

view() {
	sed -n 's/^<script type="application\/json" id="view">//p' page.html
}

# browse STEP...: takes the steps of browser.py on page.html, in each browser.
browse() {
	browser.py page.html "$@"
	browser.py --firefox page.html "$@"
}

# waiting_answers SIZE FILTER: prints the answers of a job that stands still, with 100 ranks on a node.
# The filter turns a rank into its {call, peer, tag, line}. A rank without a call is asleep in its own
# code, and one for which the filter gives nothing is in no answer.
waiting_answers() {
	jq -nc --argjson size "$1" 'range(0; $size; 100) as $first | "n\($first / 100)" as $host |
		[range($first; [$first + 100, $size] | min) | {rank: .} + ('"$2"')] | group_by([.call, .line]) |
		{schema: 1, host: $host, time: "2026-03-04T05:06:07.000000Z", findings: [], stacks: map(
			.[0].call as $call | "step (solver.c:\(.[0].line // 1))" as $caller |
			([$call // empty, $caller]) as $frames | {
				job: "7", uid: 4242, size: $size, ranks: map(.rank), rank: .[0].rank, threads: length,
				comm: "solver", node: $host, nodes: [$host], state: "asleep", frames: $frames, complete: true,
				mpi_call: $call, place: ($frames | join(", from ")), progress: "stuck", still: true,
				messages: map(select(.peer or .tag) | {rank, peer, tag, direction: "receive"})})}'
}
