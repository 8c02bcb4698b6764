# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # jq has variables too
# Prints the answers of whole jobs, made from the saved ones.

ANSWERS=${VMPIN_SOURCE:-}/selftests/unit/answers

require_answers() {
	[[ -d $ANSWERS ]] || skip "needs the checkout"
}

# Job 8812 has 8 nodes of 8 ranks. This turns a saved answer into each node's.
readonly EACH_NODE='range(8) as $node | "node0\($node + 1)" as $host | [range(8) + 8 * $node] as $ranks |
	{job: "77", scheduler_job: "8812", launcher: "Open MPI", uid: 4242} as $job |
	.host = $host | .jobs = [$job + {size: 64, ranks: $ranks}]'

# Ranks 17 and 18 touch a hole, rank 40 crashes, node07 ends badly, and node08 gives no answer.
crash_answers() {
	jq -c --slurpfile fault "$ANSWERS/schema-1/run-fault.json" "$EACH_NODE"' | select($node < 7) |
		.findings |= [(.[0] | .rank = (17, 18)), ($fault[0].findings[0] | .rank = 40) |
			select(.rank | IN($ranks[])) | . + $job + {node: $host, pid: (4000 + .rank)}] |
		.endings = [select($node == 6) | $job + {ranks: $ranks, nodes: [$host], status: 1, signal: null}]' \
		"$ANSWERS/schema-1/run-dontcopy.json"
}

# Rank 21 waits for a message, and the others for it.
hang_answers() {
	jq -c "$EACH_NODE"' | .tree = false |
		.stacks |= map(select(.rank) | . + $job + {size: 64, node: $host, nodes: [$host]} |
		.ranks = if .mpi_call == "MPI_Recv" then $ranks - ($ranks - [21])
			 elif .mpi_call then $ranks - [21] else $ranks end |
		.rank = .ranks[0] | .threads = (.ranks | length) | .still = true | select(.rank))' "$ANSWERS/stacks.json"
}

# Every rank has a buffer and a cache that levels off. Those of node03 also leak.
leak_answers() {
	jq -c "$EACH_NODE"' | .time as $time |
		def entry($rank; $site; $line): ($line[-1][1]) as $bytes | ($line | map(.[1]) | max) as $peak | $job + {
			site: $site, pid: (4000 + $rank), comm: "solver", rank: $rank, node: $host, start_time: 5,
			time: $time, pins: ($bytes / 1048576), bytes: $bytes, peak: $peak, made: ($peak / 1048576),
			pinned: $peak, released: ($peak - $bytes), line: $line};
		def line(mib): [range(61) | [600 - 10 * ., 1048576 * mib]];
		.history = [$ranks[] as $rank |
			entry($rank; "make_grid (grid.c:88)"; [[600, 67108864], [0, 67108864]]),
			entry($rank; "swap_halo (halo.c:41)"; line([3 * ., 24 + . % 7] | min)),
			(select($node == 2) | entry($rank; "send_step (solver.c:12)"; line(8 * .)))] |
		.findings = [.history[] | select(.site | startswith("send_step")) | $job + {
			cause: "pin.leak", severity: "warning", pid, comm, rank, node, start_time, signature: .site,
			summary: "the pins of one call site keep growing", what: "480 MiB pinned in \(.site)",
			explanation: ["They have grown by 48 MiB a minute for 10 min, and none was released."],
			fix: "Deregister each buffer when its transfer has ended.", evidence: {history: .}}]' \
		"$ANSWERS/schema-1/run-healthy.json"
}
