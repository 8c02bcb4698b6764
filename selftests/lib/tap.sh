# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Shell tests source this, define functions named test_*, and end with: tap_main "$@"
# Each case is a process group of its own, under "set -e", in an empty folder. Its output is shown
# if it fails. vmpin and the workloads are in PATH.

# Starting a program is slow under emulation, so builtins do what they can.
SELFTESTS=$(cd -P "${BASH_SOURCE[0]%/*}/.." && pwd)
PROGRAMS=$SELFTESTS/programs
VMPIN=${VMPIN:-$SELFTESTS/vmpin}
PATH=${VMPIN%/*}:$PROGRAMS:$PATH
CASE_TIME_LIMIT=300
[[ ${VMPIN_SLOW:-} != 1 ]] || CASE_TIME_LIMIT=1500
readonly SKIPPED=4 USER_ID=4242

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*" >"$TAP_STATE/skip"
	exit $SKIPPED
}

require_module() {
	[[ -d /sys/module/vmpin ]] || skip "vmpin.ko is not loaded"
}

require_root() {
	((EUID == 0)) || skip "needs root"
}

require_disposable() {
	[[ ${VMPIN_DISPOSABLE:-} == 1 ]] || skip "changes the node: needs VMPIN_DISPOSABLE=1"
	require_root
}

require_rdma() {
	compgen -G '/dev/infiniband/uverbs*' >/dev/null || skip "needs an RDMA device"
}

require_command() {
	command -v "$1" >/dev/null || skip "needs $1"
}

require_slow() {
	[[ ${VMPIN_SLOW:-} == 1 ]] || skip "slow: needs VMPIN_SLOW=1"
}

# capture COMMAND...: leave its output in the files "out" and "err", and its exit status in $status.
capture() {
	status=0
	"$@" >out 2>err || status=$?
	printf '$ %s (status %d)\n' "$*" $status
	head -c 8000 out err
}

expect_status() {
	((status == $1)) || fail "expected status $1, got $status"
}

# expect_text FILE TEXT
expect_text() {
	grep -qF -- "$2" "$1" || fail "$1 lacks: $2"
}

# expect_words FILE TEXT: wherever its lines are wrapped.
expect_words() {
	[[ $(tr -s ' \n' ' ' <"$1") == *"$2"* ]] || fail "$(head -c 8000 "$1")"$'\n'"$1 lacks: $2"
}

# expect_no_text FILE TEXT
expect_no_text() {
	[[ -e $1 ]] || fail "there is no $1"
	! grep -F -- "$2" "$1" || fail "$1 has: $2"
}

# expect_json FILE [JQ OPTION...] FILTER: the filter's last result is true.
expect_json() {
	if [[ ! -s $1 ]] || ! jq -e "${@:2}" "$1" >/dev/null; then
		fail "$(head -c 8000 "$1")"$'\n'"not true: ${*:2}"
	fi
}

# await COMMAND...: repeat it until it succeeds.
await() {
	until "$@"; do
		sleep 0.2
	done
}

# sleeps_in PID PATTERN: of a kernel function. Debian's 5.10 has no wchan, and only root a stack.
sleeps_in() {
	grep -qsE "$2" "/proc/$1"/{wchan,stack}
}

as_user() {
	setpriv --reuid $USER_ID --regid $USER_ID --clear-groups -- "$@"
}

# set_sysctl NAME VALUE: until the case ends, however it ends.
set_sysctl() {
	require_disposable
	sysctl "$1" >>"$TAP_STATE/sysctls"
	sysctl -qw "$1=$2"
}

tap_cases() {
	local name

	shopt -s extdebug
	for name in $(compgen -A function test_); do
		declare -F "$name"
	done | sort -k2n | while read -r name _; do
		# shellcheck disable=SC2053 # a pattern
		[[ ${name#test_} != $1 && $name != $1 ]] || echo "$name"
	done
}

tap_run_case() {
	local number=$1 name=$2 status=0

	TAP_STATE=$TAP_FOLDER/$number
	mkdir -m 1777 "$TAP_STATE" "$TAP_STATE/work"
	# timeout leads a new process group.
	TAP_STATE=$TAP_STATE timeout -k 5 $CASE_TIME_LIMIT bash "$0" --case "$name" \
		>"$TAP_STATE/log" 2>&1 &
	wait $! || status=$?
	kill -KILL -- -$! 2>/dev/null
	[[ ! -e $TAP_STATE/sysctls ]] || tac "$TAP_STATE/sysctls" | sysctl -q -p -

	if ((status == 0)); then
		echo "ok $number ${name#test_}"
	elif [[ $status == "$SKIPPED" && -e $TAP_STATE/skip ]]; then
		echo "ok $number ${name#test_} # SKIP $(<"$TAP_STATE/skip")"
		status=0
	else
		awk '{ print "# " $0 }' "$TAP_STATE/log"
		((status != 124)) || echo "# stopped after $CASE_TIME_LIMIT s"
		echo "not ok $number ${name#test_}"
	fi
	return $status
}

# tap_main [PATTERN]
tap_main() {
	local cases index failed=0

	if [[ ${1:-} == --case ]]; then
		set -eEuo pipefail
		trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
		cd "$TAP_STATE/work"
		"$2"
		exit 0
	fi

	TAP_FOLDER=$(mktemp -d)
	trap 'rm -rf --one-file-system "$TAP_FOLDER"' EXIT
	chmod 755 "$TAP_FOLDER"
	mapfile -t cases < <(tap_cases "${1:-*}")
	echo 'TAP version 13'
	echo "1..${#cases[@]}"
	for index in "${!cases[@]}"; do
		tap_run_case $((index + 1)) "${cases[index]}" || failed=1
	done
	exit $failed
}
