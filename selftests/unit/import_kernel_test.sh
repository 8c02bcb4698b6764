#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A folder that cannot serve as a guest's kernel is refused, in one line that names what it lacks.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

readonly RELEASE=5.14.0-570.el9.x86_64
readonly HEADERS=site/usr/src/kernels/$RELEASE MODULES=site/lib/modules/$RELEASE

# As Red Hat's packages unpack.
make_site() {
	mkdir -p "$HEADERS/include/generated" "$MODULES/kernel"
	echo "#define UTS_RELEASE \"$RELEASE\"" >"$HEADERS/include/generated/utsrelease.h"
	printf 'CONFIG_%s=y\n' X86_64 MODULES KPROBES KRETPROBES TRACEPOINTS DYNAMIC_FTRACE VIRTIO_PCI \
		VIRTIO_FS OVERLAY_FS BLK_DEV_INITRD DEVTMPFS SERIAL_8250_CONSOLE >"$HEADERS/.config"
	echo symbols >"$HEADERS/Module.symvers"
	echo "$RELEASE (builder)" >"$MODULES/vmlinuz"
	touch "$MODULES/modules.builtin"
}

import() {
	[[ -n ${VMPIN_SOURCE:-} ]] || skip "needs the checkout"
	LAB_CACHE=$PWD/cache capture "$VMPIN_SOURCE/selftests/guest/import-kernel" site
}

expect_refusal() {
	import
	expect_status 2
	expect_text err "$1"
	(($(wc -l <err) == 1)) || fail "more than one line"
}

test_packages_are_taken() {
	make_site
	import
	expect_status 0
	expect_text "cache/$(<out)/release" "$RELEASE"
}

test_a_folder_that_is_no_kernel() {
	expect_refusal 'there is no folder site'
	mkdir site
	expect_refusal 'is no kernel'
	touch site/.config
	expect_refusal 'build it first'
}

test_headers_of_another_release() {
	make_site
	sed -i s/570/503/ "$HEADERS/include/generated/utsrelease.h"
	expect_refusal "no headers for its image, $RELEASE; it has those of 5.14.0-503"
}

test_an_image_of_another_release() {
	make_site
	sed -i s/570/503/ "$MODULES/vmlinuz"
	expect_refusal 'and the image'
}

test_a_kernel_without_kprobes() {
	make_site
	sed -i /KPROBES/d "$HEADERS/.config"
	expect_refusal 'lacks CONFIG_KPROBES'
}

test_packages_without_modules() {
	make_site
	rmdir "$MODULES/kernel"
	expect_refusal 'has no modules'
}

tap_main "$@"
