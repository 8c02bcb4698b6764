#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The man page and the bash completion, held against --help and the module's source.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

BASH_COMPLETION=/usr/share/bash-completion/bash_completion

require_source() {
	[[ -d ${VMPIN_SOURCE:-} ]] || skip "needs the sources"
}

# help_section HEADING [COMMAND]
help_section() {
	vmpin "${@:2}" --help | sed -n "/^$1:/,/^\$/s/^  //p"
}

commands() {
	help_section Commands | cut -d ' ' -f 1
}

# Each as "-o, --output FILE".
options_of() {
	help_section Options "$1" | sed -E 's/^ *((-., )?--[a-z-]+( [^ ]+)?).*/\1/'
}

columns_of() {
	help_section Columns "$1" | cut -d ' ' -f 1
}

# manual_section HEADING: up to the next heading that is underlined alike.
manual_section() {
	awk -v heading="$1" '
		/^(==+|--+)$/ && inside && ($0 ~ /^=/ || rule == "-") { exit }
		/^(==+|--+)$/ && last == heading { inside = 1; rule = substr($0, 1, 1); last = ""; next }
		inside { print last }
		{ last = $0 }' "$VMPIN_SOURCE/Documentation/vmpin.8.rst"
}

manual_terms() {
	# shellcheck disable=SC2016 # reStructuredText
	manual_section "$1" | sed -n 's/^``\(.*\)``$/\1/p'
}

# expect_same WHAT EXPECTED ACTUAL: as sets of lines.
expect_same() {
	[[ -n $2 ]] || fail "$1: nothing to compare with"
	diff <(sort -u <<<"$2") <(sort -u <<<"$3") || fail "$1: '<' is missing, and '>' is not true"
}

# offers WORD...: the completions of the last word of "vmpin WORD...".
offers() (
	set +eEuo pipefail
	trap - ERR
	# shellcheck source=/dev/null
	. "$BASH_COMPLETION"
	# shellcheck source=contrib/bash-completion/vmpin
	. "$VMPIN_SOURCE/contrib/bash-completion/vmpin"
	COMP_WORDS=(vmpin "$@") COMP_CWORD=$# COMP_LINE="vmpin $*"
	COMP_LINE=${COMP_LINE// = /=}
	COMP_POINT=${#COMP_LINE}
	_vmpin vmpin 2>/dev/null
	printf '%s\n' "${COMPREPLY[@]}"
)

require_completion() {
	require_source
	[[ -e $BASH_COMPLETION ]] || skip "needs bash-completion"
}

test_man_page_gives_each_command_its_options() {
	local command synopsis arguments

	require_source
	expect_same commands "$(commands)" "$(manual_terms COMMANDS | cut -d ' ' -f 2)"
	for command in $(commands); do
		synopsis=$(manual_terms COMMANDS | grep "^vmpin $command ")
		expect_same "options of $command" "$(options_of "$command" | sed 's/^-., //')" \
			"$(grep -oE -- '--[a-z][^]]*' <<<"$synopsis [--json] [--help]")"
		arguments=$(vmpin "$command" --help | sed -n '1s/.*\[OPTION\.\.\.\]//p')
		[[ $synopsis == *"$arguments" ]] || fail "the synopsis of $command should end in$arguments"
	done
}

test_man_page_describes_every_option() {
	require_source
	expect_same options "$(for command in $(commands); do options_of "$command"; done)" \
		"$(manual_terms OPTIONS)"
}

test_man_page_lists_every_column() {
	local command

	require_source
	for command in $(commands); do
		expect_same "columns of $command" "none"$'\n'"$(columns_of "$command")" \
			"none"$'\n'"$(manual_section "$command" | sed -n 's/^    \([A-Z]\+\) .*/\1/p')"
	done
}

test_man_page_lists_parameters_and_variables() {
	local name

	require_source
	expect_same parameters \
		"$(grep -rhoP '^module_param\(\K\w+' --include='*.c' "$VMPIN_SOURCE/module")" \
		"$(manual_terms 'MODULE PARAMETERS')"
	# shellcheck disable=SC2016 # reStructuredText's backquotes
	expect_same "variables of a process" \
		"$(grep -oP '"\K\w+' "$VMPIN_SOURCE/module/uapi/vmpin_env.h")" \
		"$(manual_section ENVIRONMENT | sed '1,/no others/d' | grep -oP '``\K\w+(?=``)')"
	manual_section ENVIRONMENT >environment
	grep -rhoP '\bgetenv\("\K\w+' --include='*.c' "$VMPIN_SOURCE/user" | while read -r name; do
		expect_text environment "\`$name\`"
	done
}

test_man_page_renders() {
	require_source
	require_command rst2man
	rst2man --halt=warning "$VMPIN_SOURCE/Documentation/vmpin.8.rst" page
	expect_text page '.SH EXIT STATUS'
}

test_completion_offers_commands_and_options() {
	local command

	require_completion
	expect_same commands "$(commands)"$'\n--help\n--version' "$(offers '')"
	for command in $(commands); do
		expect_same "options of $command" "$(options_of "$command" | grep -oE -- '--[a-z-]+')" \
			"$(offers "$command" -)"
	done
}

# The program names the choices when it refuses a value.
test_completion_offers_the_choices_that_are_accepted() {
	local pair

	require_completion
	for pair in why:--fail-on maps:--source status:--format stacks:--format pins:--by; do
		capture vmpin "${pair%:*}" "${pair#*:}" nonsense
		expect_same "$pair" "$(sed 's/.*: use //' err | grep -oP "'\K\w+")" \
			"$(offers "${pair%:*}" "${pair#*:}" '')"
	done
	expect_same "after an equals sign" error "$(offers why --fail-on = e)"
}

test_completion_offers_columns() {
	require_completion
	expect_same columns "$(columns_of maps)" "$(offers maps -o '')"
	expect_same "added column" +UID "$(offers ps -o +UI)"
	expect_same "later column" PID,RANK "$(offers ps --output PID,RA)"
	expect_same "descending order" -AGE "$(offers pins --sort -AG)"
}

test_completion_offers_pids_files_and_the_job() {
	require_completion
	offers maps '' | grep -x $$
	offers why -p '' | grep -x $$
	touch saved.json
	expect_same file saved.json "$(offers run -o sav)"
	offers run --check 1s -- sha256su | grep -x sha256sum
	offers run --check = 1s -v sha256su | grep -x sha256sum
	offers run -- bash --js >offered
	expect_no_text offered --json
}

tap_main "$@"
