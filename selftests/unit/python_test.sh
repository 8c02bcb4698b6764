#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Python's frames without the module, beside those that Python itself gives.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/python.sh
. "$SELFTESTS/lib/python.sh"

SOURCE=procfs

test_frames_of_every_kind_are_true() {
	stage_scene kinds
	frames_are_true
}

test_the_holder_of_the_gil_is_named() {
	stage_scene gil
	the_gil_has_one_holder
	vmpin stacks --source procfs "$PID" >tree
	expect_text tree '[holds the GIL, asleep in '
}

test_depth_and_damage_cut_the_stack() {
	local scene

	for scene in deep cycle wild; do
		stage_scene "$scene"
		the_stack_is_cut
	done
}

test_names_stay_text() {
	local format

	stage_scene names
	for format in --verbose --json '--format=folded'; do
		vmpin stacks --source procfs "$format" "$PID" >out 2>err
		grep -qE 'a\\+x1b\[2Jb\\+x0ac[;:]d\? \(e\\+x1b\[0m\\+xff\.py:2\)' out || fail "$(head -c 3000 out)"
		grep -qE '[^x]x{256}\.\.\. \(made\.py:2\)' out || fail "the long name is not cut"
		! grep -q $'\e' out || fail "an escape got through"
	done
}

# Its version is all that tells it from the others.
test_an_unknown_version_gets_native_frames_and_a_note() {
	local address

	address=$(nm -D "$PYTHON" | awk '$3 == "Py_Version" { print $1 }')
	[[ -n $address ]] || skip "needs Python 3.11"
	cp "$PYTHON" python3
	printf '\x63' | dd of=python3 conv=notrunc status=none bs=1 seek=$((2 + $(objdump -F -s \
		--start-address="0x$address" --stop-address=$((0x$address + 1)) "$PYTHON" |
		sed -n 's/.*file offset: \(0x[0-9a-f]*\).*/\1/p')))
	PYTHONHOME=/usr PYTHON=$PWD/python3 stage_scene kinds
	read_stacks
	expect_json out "[.stacks[].frames | ${IN_PYTHON}[]] == []"
	expect_json out 'all(.stacks[]; any(.frames[]; test("_PyEval_EvalFrameDefault")))'
	expect_json out 'any(.coverage.notes[]; test("does not know this version"))'
}

tap_main "$@"
