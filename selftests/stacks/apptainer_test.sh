#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Apptainer as an ordinary user runs it, with an image that a FUSE server mounts.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/stack.sh
. "$SELFTESTS/lib/stack.sh"

test_a_crash_in_an_image_has_its_lines() {
	use_stack apptainer
	mkdir -p image/{bin,etc,proc,sys,dev,tmp,var/tmp}
	cp "$PROGRAMS/fall" image/bin/solver
	cp "$(command -v busybox)" image/bin/sh
	ldd image/bin/solver | grep -o '/[^ ]*' | xargs cp --parents -L -t image
	mksquashfs image image.sqfs -quiet -no-progress
	rm -r image
	chmod 666 /dev/fuse
	echo "boxer:x:$USER_ID:$USER_ID::$PWD:/bin/sh" >>/etc/passwd
	trap 'sed -i /^boxer:/d /etc/passwd' EXIT
	capture as_user vmpin run -o answer -- apptainer exec --userns image.sqfs /bin/solver null later
	expect_json answer "$ALARMS"' | length == 1 and (.[0].what | test("in follow_null \\(fall.c:"))'
	expect_text answer '"function":"main"'
}

tap_main "$@"
