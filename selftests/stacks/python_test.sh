#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each version of CPython, as conda-forge builds it.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/stack.sh
. "$SELFTESTS/lib/stack.sh"
# shellcheck source=selftests/lib/python.sh
. "$SELFTESTS/lib/python.sh"

use_python() {
	use_stack "python$1"
	set_sysctl kernel.yama.ptrace_scope 0
	PYTHON=$PREFIX/bin/python
}

# py-spy also lists, at line 0, the frame that the interpreter puts around __init__.
frames_equal_those_of_py_spy() {
	kill -STOP "$PID"
	"$SELFTESTS/stacks/py-spy/bin/py-spy" dump --json --nonblocking --pid "$PID" |
		jq '[.[].frames | map(select(.line > 0) | "\(.name) (\(.filename | sub(".*/"; "")):\(.line))")]' >peer
	read_stacks
	# shellcheck disable=SC2016 # jq's
	expect_json out --slurpfile peer peer "[.stacks[].frames | $IN_PYTHON] | sort == (\$peer[0] | sort)"
}

check_version() {
	local scene

	use_python "$1"
	a_hang_is_placed_live_and_after_the_kill
	a_crash_is_placed
	pins_fold_by_their_lines
	stage_scene kinds
	frames_are_true
	SOURCE=procfs frames_are_true
	[[ ${2:-} == alone ]] || frames_equal_those_of_py_spy
	stage_scene gil
	the_gil_has_one_holder
	for scene in deep cycle wild; do
		stage_scene "$scene"
		the_stack_is_cut
	done
}

test_3_9() { check_version 3.9; }
test_3_10() { check_version 3.10; }
test_3_11() { check_version 3.11; }
test_3_12() { check_version 3.12; }
test_3_13() { check_version 3.13; }
test_3_14() { check_version 3.14; }
# py-spy does not read it.
test_3_15() { check_version 3.15 alone; }

test_a_program_with_libpython() {
	use_python 3.12
	echo 'int Py_BytesMain(int, char **); int main(int n, char **v) { return Py_BytesMain(n, v); }' |
		cc -o embedder -x c - -L"$PREFIX/lib" -lpython3.12 -Wl,-rpath,"$PREFIX/lib",--allow-shlib-undefined
	export PYTHONHOME=$PREFIX
	PYTHON=$PWD/embedder
	a_crash_is_placed
	stage_scene kinds
	frames_are_true
}

test_a_build_without_a_gil_gets_a_note() {
	use_python 3.14t
	stage_scene kinds vmpin run --
	read_stacks
	expect_json out "[.stacks[].frames | ${IN_PYTHON}[]] == []"
	expect_json out 'any(.coverage.notes[]; test("does not know this version or build"))'
}

tap_main "$@"
