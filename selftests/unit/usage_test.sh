#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Mistakes on the command line, and the habits that tables share with util-linux.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# refused TEXT ARGUMENT...: status 2 and one line that holds TEXT.
refused() {
	capture vmpin "${@:2}"
	expect_status 2
	expect_text err "$1"
	[[ ! -s out && $(wc -l <err) == 1 ]]
}

# Leaves the pid of a process whose mappings no longer change in $target.
start_target() {
	mkfifo gate
	cat gate &
	target=$!
	exec 9>gate
	await grep -qx cat "/proc/$target/comm"
	await grep -q '^State:.S' "/proc/$target/status"
}

# on_terminal COLUMNS COMMAND
on_terminal() {
	require_command script
	script -qec "stty cols $1; $2" /dev/null </dev/null | tr -d '\r' >out
	cat out
}

test_suggests_the_command_or_option_that_was_meant() {
	refused "did you mean 'vmpin maps'?" mpas 1
	refused "did you mean 'vmpin status'?" stat
	refused "see 'vmpin --help'" frobnicate
	refused 'did you mean --pinned?' maps --pined 1
	refused 'has no option -Z' maps -Z 1
	refused 'put it after a command' --json status
	refused 'no command was given'
}

test_names_a_missing_or_wrong_value() {
	refused '--output needs a value' maps 1 --output
	refused '--pinned takes no value' maps --pinned=yes 1
	refused "use 'module' or 'procfs'" maps --source kernel 1
	refused 'vmpin maps PID' maps
	refused "does not take '2'" maps 1 2
}

test_names_a_bad_or_vanished_pid() {
	local word

	for word in abc 12x 0 1.5 99999999999999999999 ''; do
		refused "'$word'" maps "$word"
	done
	refused 'no process 4194303' maps 4194303
}

test_a_pasted_pid_may_have_blanks() {
	capture vmpin maps --json " $$"$'\r'
	expect_json out ".pid == $$"
}

test_errors_are_json_on_request() {
	capture vmpin maps --pined --json 1
	expect_status 2
	expect_json out '.error | contains("--pinned")'
}

test_an_error_does_not_echo_control_bytes() {
	refused 'a\x0ab\x1b[2J\xff' $'a\nb\e[2J\xff'
}

test_says_what_needs_the_module() {
	[[ ! -d /sys/module/vmpin ]] || skip "vmpin.ko is loaded"
	refused 'modprobe vmpin' maps --pinned $$
	refused 'modprobe vmpin' maps --source module $$
	capture vmpin maps $$
	expect_status 0
	expect_text err 'the module would add'
}

test_every_command_has_help() {
	local name names

	names=$(vmpin --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
	[[ $names == *run*maps*status* ]]
	for name in $names; do
		vmpin "$name" --help >out
		expect_text out "Usage: vmpin $name"
		expect_text out --json
		vmpin help "$name" | diff out -
	done
}

test_columns_can_be_chosen_and_added() {
	[[ $(vmpin maps -o 'path, Start' $$ | awk 'NR == 1 { print $1, $2, NF }') == 'PATH START 2' ]]
	[[ $(vmpin maps -o +inode $$ | awk 'NR == 1 { print $1, $NF }') == 'START INODE' ]]
	refused 'choose from START' maps -o nosuch $$
	refused 'choose from START' maps --sort nosuch $$
	refused 'names no column' maps -o , $$
}

test_rows_sort_by_value_and_come_bare() {
	start_target
	vmpin maps --json "$target" | jq '.maps[].size' | sort -n >expected
	vmpin maps --noheadings --bytes -o size --sort size "$target" | tr -d ' ' | diff expected -
	vmpin maps -nb -o size --sort -size "$target" | tr -d ' ' | tac | diff expected -
	vmpin maps -n -o size --sort size "$target" | tr -d ' ' | sort -ch
}

test_json_rows_sort_too() {
	capture vmpin maps --json --sort -size $$
	expect_json out '[.maps[].size] | length > 5 and . == (sort | reverse)'
}

test_a_narrow_terminal_cuts_no_address_and_drops_no_column() {
	local width

	start_target
	vmpin maps -n -o end "$target" | tr -d ' ' >expected
	for width in 20 60 80; do
		on_terminal "$width" "vmpin maps $target"
		awk '$1 ~ /^0x/ { print $2 }' out | diff expected -
		expect_text out PATH
		expect_text out '[stack]'
	done
	NO_COLOR=1 on_terminal 60 "vmpin maps -o start,end,path $target"
	expect_text out '[stack]'
	[[ -z $(awk 'length > 60' out) ]]
}

test_a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
	exec 3> >(:)
	wait $!
	vmpin maps --json $$ >&3 2>err || (($? == 141))
	env --ignore-signal=PIPE vmpin maps --json $$ >&3 2>>err
	env --ignore-signal=PIPE vmpin maps $$ >&3 2>>err
	expect_no_text err vmpin:
	status=0
	vmpin maps $$ >/dev/full 2>err || status=$?
	expect_status 2
	expect_text err 'No space left'
}

test_colour_needs_a_terminal_and_consent() {
	local command="vmpin check --source procfs $$ || :"

	export TERM=xterm
	unset NO_COLOR
	on_terminal 80 "$command"
	expect_text out $'\e['
	NO_COLOR=1 on_terminal 80 "$command"
	expect_no_text out $'\e'
	TERM=dumb on_terminal 80 "$command"
	expect_no_text out $'\e'
	capture sh -c "$command"
	expect_text out incomplete:
	expect_no_text out $'\e'
}

tap_main "$@"
