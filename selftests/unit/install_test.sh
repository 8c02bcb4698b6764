#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The parts of "make install" that need no kernel. kernel/package_test.sh has the rest.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# make_in_checkout TARGET...: into "a root" here.
make_in_checkout() {
	[[ -d ${VMPIN_SOURCE:-} ]] || skip "needs the sources"
	make -s -C "$VMPIN_SOURCE" DESTDIR="$PWD/a root" PREFIX=/opt/site "$@"
}

test_uninstall_removes_all_that_was_installed() {
	local modules='a root/lib/modules/6.1'

	make_in_checkout install-user
	'a root/opt/site/bin/vmpin' --version
	(cd 'a root/opt/site/share' && test -x vmpin/vmpin-epilog &&
		ls vmpin/vmpin.{nhc,rules.yml} man/man8/vmpin.8 bash-completion/completions/vmpin)
	expect_text 'a root/opt/site/lib/systemd/system/vmpin-watch.service' \
		'ExecStart=/opt/site/bin/vmpin watch --json'
	mkdir -p "$modules/extra/vmpin"
	touch "$modules"/extra/{vmpin/vmpin.ko,other.ko}

	make_in_checkout uninstall
	find 'a root' -name '*vmpin*' -o -type f >left
	[[ $(<left) == "$modules/extra/other.ko" ]] || fail "left: $(<left)"
}

tap_main "$@"
