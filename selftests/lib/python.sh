# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What vmpin must say of programs/loader.py and programs/scenes.py, when $PYTHON runs them.

PYTHON=/usr/bin/python3
# shellcheck disable=SC2016 # jq's
readonly IN_PYTHON='map(select(test("\\.py:[0-9]+\\)$")))'

# place FUNCTION: its label, at the line of loader.py that ends in its name.
place() {
	echo "$1 (loader.py:$(grep -n "# $1\$" "$PROGRAMS/loader.py" | cut -d : -f 1))"
}

# stage_scene CASE [WRAPPER...]: sets $PID.
stage_scene() {
	rm -f truth
	"${@:2}" "$PYTHON" "$PROGRAMS/scenes.py" "$1" &
	await test -e truth
	PID=$(jq .pid truth)
}

# read_stacks: into "out", from $SOURCE.
read_stacks() {
	capture ${READER:+"$READER"} vmpin stacks --json --source "${SOURCE:-module}" "$PID"
	expect_status 0
}

# shellcheck disable=SC2016 # jq's
frames_are_true() {
	read_stacks
	expect_json out --slurpfile truth truth \
		"[.stacks[].frames | $IN_PYTHON] as \$seen | \$truth[0].stacks | length > 6 and . - \$seen == []"
	expect_json out 'any(.stacks[].frames | join(" "); test("compare .* qsort.* in_callback "))'
	expect_json out 'all(.stacks[]; .complete and (.gil | not) and all(.frames[]; test("^_PyEval|^\\?\\? \\(\\?") | not))'
}

the_gil_has_one_holder() {
	await grep -q '^State:.S' "/proc/$PID/status"
	read_stacks
	expect_json out '[.stacks[] | select(.gil)] | length == 1 and any(.[0].frames[]; test("^holding_the_gil "))'
}

the_stack_is_cut() {
	read_stacks
	expect_json out 'any(.stacks[]; (.complete | not) and (.python_problem // "" | test("is cut")) and
		any(.frames[]; test("^park ")) and (.frames | length < 140))'
	expect_json out 'any(.coverage.notes[]; test("is cut"))'
}

# start_loader CASE [WRAPPER...]: as an ordinary user. Sets $PID, and $JOB to what was started.
start_loader() {
	rm -f pid
	HOME=$PWD setpriv --reuid "$USER_ID" --regid "$USER_ID" --clear-groups -- \
		"${@:2}" "$PYTHON" "$PROGRAMS/loader.py" "$1" >job.log 2>&1 &
	JOB=$!
	await test -e pid
	PID=$(<pid)
}

waits_for_good() {
	sleeps_in "$PID" futex
}

# expect_one FILE CAUSE SEVERITY PLACE: the only alarm.
expect_one() {
	# shellcheck disable=SC2016 # jq's
	expect_json "$1" --arg cause "$2" --arg severity "$3" --arg place "in $4" \
		'[.findings[] | select(.severity != "info")] | length == 1 and
		(.[0] | .cause == $cause and .severity == $severity and (.what | contains($place)))'
}

a_hang_is_placed_live_and_after_the_kill() {
	start_loader hang vmpin run --output answer --
	await waits_for_good
	capture as_user vmpin check --json "$PID"
	expect_one out fork.inherited-lock error "$(place load_batch)"
	expect_text out "It was forked in $(place start_worker)"
	expect_text out 'set_start_method'
	kill "$PID"
	wait "$JOB" || true
	expect_one answer fork.inherited-lock error "$(place load_batch)"
}

a_crash_is_placed() {
	start_loader crash vmpin run --output answer --
	wait "$JOB"
	expect_one answer fork.dontcopy error "$(place sum_field)"
	expect_text answer "$(place hide_field)"
	expect_text answer forkserver
}

pins_fold_by_their_lines() {
	require_rdma
	start_loader pins vmpin run --
	capture as_user vmpin pins --json --by site "$PID"
	expect_json out '[.sites[] | select(.bytes >= 1048576) | [.count, (.stack[] | select(.language) | .function)][:3]] ==
		[[1, "register", "set_up_halo"], [20, "register", "send_step"]]'
	capture as_user vmpin pins --by site "$PID"
	expect_text out "$(place register), from $(place send_step)"
}
