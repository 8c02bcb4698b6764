#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The program of "make static", on a system that has nothing else.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# Starts the case again in a mount namespace, where root/ holds the program and /proc alone.
# $target is a second copy, which waits there for input.
make_empty_root() {
	local namespace=(unshare --mount)

	require_slow
	[[ -d ${VMPIN_SOURCE:-} ]] || skip "needs the sources"
	((EUID == 0)) || namespace+=(--map-root-user)
	[[ -n ${EMPTY_ROOT:-} ]] || EMPTY_ROOT=1 exec "${namespace[@]}" bash "$0" --case "${FUNCNAME[1]}"

	PATH+=:/usr/sbin
	make -s -j"$(nproc)" -C "$VMPIN_SOURCE/user" static
	mkdir -p root/proc
	cp "$VMPIN_SOURCE/user/vmpin-static" root/vmpin
	mount --rbind /proc root/proc
	mkfifo gate
	SLURM_JOB_ID=7 SLURM_PROCID=0 chroot root /vmpin report - <gate &
	target=$!
	exec 9>gate
	await grep -qx vmpin "/proc/$target/comm"
}

alone() {
	capture chroot root /vmpin "$@"
}

test_answers_in_an_empty_root() {
	make_empty_root
	alone ps --user 0 --json
	expect_json out "any(.processes[]; .pid == $target)"
	alone maps "$target"
	expect_text out '[stack]'
	alone check "$target" --json
	expect_json out '.source and .error == null'
	alone addr "$target" "0x$(nm root/vmpin | sed -n 's/ T main$//p')"
	expect_text out main.c:
	alone report - <"$VMPIN_SOURCE/selftests/unit/answers/schema-1/run-dontcopy.json"
	expect_status 1
	vmpin report "$VMPIN_SOURCE/selftests/unit/answers/schema-1/run-dontcopy.json" >expected || true
	diff expected out
}

test_takes_names_from_the_node_without_loading_its_libraries() {
	make_empty_root
	alone ps --user root
	expect_status 2
	expect_text err 'or a uid'
	LANG=ja_JP.eucJP capture strace -o calls -e openat root/vmpin ps --user root --json
	expect_json out "any(.processes[]; .pid == $target)"
	! grep -E 'nsswitch|gconv|locale|\.so' calls || fail "it reads what belongs to the node's glibc"
}

tap_main "$@"
