#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# vmpin selftest tells probes that fire from those that do not, and leaves nothing behind.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

readonly ALWAYS='["lifetime", "marks", "holes", "signals", "kills", "efault", "mappings", "fork", "fork-stages",
	"ptrace", "proc-mem", "proc-open", "seccomp", "rdma"]'
readonly LATE='.features[] | select(.reason // "" | test("in time|all the time")) | .feature'

# try_all [COMMAND...]: leave the verdicts in "answers". A slow guest takes several rounds.
try_all() {
	local late=()

	for _ in {1..20}; do
		capture "$@" "$VMPIN" selftest --json "${late[@]}"
		expect_status 0
		cat out >>answers
		mapfile -t late < <(jq -r "$LATE" out)
		((${#late[@]})) || return 0
	done
	fail "there is never time for ${late[*]}"
}

# expect_all_work [COMMAND...]: COMMAND runs vmpin as somebody else.
expect_all_work() {
	local since held

	# --since counts whole seconds, and must leave out the end of the test before.
	sleep 1
	since=@$(date +%s)
	held=$("$VMPIN" status --json | jq .module.events)
	try_all "$@"
	expect_json answers -s "$ALWAYS - [.[].features[] | select(.result == \"works\") | .feature] == []"
	expect_json answers -s 'all(.[].features[]; .result == "works" or .reason)'
	capture "$VMPIN" why --json --verbose --since "$since"
	expect_json out '.findings == []'
	# A trial that runs out of time is not waited for, so the module may get its hidden record later.
	! grep -q 'did not finish in time' answers || return 0
	capture "$VMPIN" status --json
	expect_json out ".module.events == $held"
}

test_works_for_root() {
	require_module
	require_root
	require_rdma
	expect_all_work
}

test_works_for_an_ordinary_user() {
	require_module
	require_root
	require_rdma
	expect_all_work as_user
}

test_tries_only_the_features_that_are_named() {
	require_module
	capture "$VMPIN" selftest --json fork marks
	expect_json out '[.features[].feature] | sort == ["fork", "marks"]'
	capture "$VMPIN" selftest marks frok
	expect_status 2
	expect_text err "no feature 'frok'"
}

test_fails_without_kprobes() {
	require_module
	require_disposable
	echo 0 >/sys/kernel/debug/kprobes/enabled
	capture "$VMPIN" selftest --json
	echo 1 >/sys/kernel/debug/kprobes/enabled
	expect_status 1
	expect_json out 'any(.features[]; .feature == "fork" and .result == "silent")'
}

# The probe goes on a function that nobody calls, as if the compiler had inlined the real one.
test_finds_a_probe_that_attaches_and_never_fires() {
	require_module
	require_disposable
	[[ -e $SELFTESTS/vmpin.ko ]] || skip "needs vmpin.ko beside the tests"
	LC_ALL=C sed 's/uprobe_dup_mmap\x00/kernel_halt\x00\x00\x00\x00\x00/' "$SELFTESTS/vmpin.ko" >inlined.ko
	rmmod vmpin
	insmod inlined.ko
	"$VMPIN" status --json >state
	# shellcheck disable=SC2016 # for the inner shell
	bash -c 'die() { echo "$*"; }; . "$0"; check_vmpin_selftest' \
		"${VMPIN_SOURCE:-}/contrib/nhc/vmpin.nhc" >health || true
	capture "$VMPIN" selftest --json marks holes
	rmmod vmpin
	insmod "$SELFTESTS/vmpin.ko"
	expect_json state 'all(.module.features[]; .state != "off")'
	expect_status 1
	expect_json out 'any(.features[]; .feature == "holes" and .result == "silent")'
	expect_json out 'any(.features[]; .feature == "marks" and .result == "works")'
	expect_text health 'the probe holes is silent'
}

tap_main "$@"
