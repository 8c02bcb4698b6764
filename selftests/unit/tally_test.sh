#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A run must not pass because its cases were skipped, or were left to another guest.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

readonly PASS='ok 1 kernel/maps_test: sums'
readonly LANDLOCK='ok 2 kernel/denied_test: landlock # SKIP needs Landlock'
readonly SLOW='ok 2 kernel/limits_test: cap # SKIP slow: needs VMPIN_SLOW=1'

# judge STATUS 'OPTION... LOG' LINE...: the last log gets the lines.
judge() {
	local arguments

	[[ -d ${VMPIN_SOURCE:-} ]] || skip "needs the sources"
	read -ra arguments <<<"$2"
	printf '%s\n' "${@:3}" >"${arguments[-1]}"
	capture "$VMPIN_SOURCE/selftests/tally" "${arguments[@]}"
	expect_status "$1"
}

test_a_skip_passes_only_on_its_kernel_and_for_its_reason() {
	judge 0 kernel-5.10.tap "$PASS" "$LANDLOCK"
	expect_text out 'kernel-5.10: 1 passed, 0 failed, 1 skipped'
	judge 0 kernel-5.10+.tap "$PASS" "$LANDLOCK"
	judge 1 kernel-6.1.tap "$PASS" "$LANDLOCK"
	expect_text out "$LANDLOCK"
	judge 1 kernel-5.10.tap "$PASS" "${LANDLOCK/Landlock/root}"
	judge 1 kernel-5.10.tap "$PASS" "${LANDLOCK/landlock/yama}"
}

test_a_slow_run_may_not_skip_slow_cases() {
	judge 0 kernel-6.1.tap "$PASS" "$SLOW"
	judge 1 '-s kernel-6.1.tap' "$PASS" "$SLOW"
}

test_a_failure_or_only_skips_fail() {
	judge 1 unit.tap "$PASS" 'not ok 2 unit/parse_test: sizes'
	expect_text out '1 passed, 1 failed'
	echo 'ok 1 lint: spdx' >lint.tap
	judge 1 'lint.tap kernel-6.1.tap' "$SLOW"
	expect_text out 'nothing was tested'
}

test_a_failure_comes_with_its_own_last_words() {
	judge 1 unit.tap '# of a passed case' "$PASS" '# out lacks: a size' 'not ok 2 unit/a_test: one'
	expect_text out '# out lacks: a size'
	expect_no_text out 'of a passed case'
	judge 1 unit.tap '# the first of many' '# '{1..100} '# the last' 'not ok 1 unit/a_test: one'
	expect_text out '# the last'
	expect_no_text out 'the first of many'
}

# fake_test NAME RESULT: beside a copy of run.
fake_test() {
	install -D -t . "$SELFTESTS/run"
	printf '#!/bin/sh\necho 1..1\necho "%s"\n' "$2" | install -D /dev/stdin "unit/$1"
}

test_run_fails_when_all_is_skipped() {
	fake_test a_test 'ok 1 one # SKIP needs root'
	capture ./run
	expect_status 1
	fake_test b_test 'ok 1 two'
	capture ./run
	expect_status 0
}

test_runs_that_share_claims_run_each_test_once() {
	fake_test a_test 'ok 1 one'
	fake_test b_test 'ok 1 two'
	./run -c claims unit/a_test
	capture ./run -c claims
	expect_no_text out a_test
	expect_text out 'ok 1 unit/b_test: two'
	capture ./run -c /dev/null/claims
	expect_text out 'ok 2 unit/b_test: two'
}

tap_main "$@"
