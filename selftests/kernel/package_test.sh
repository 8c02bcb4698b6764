#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Install as an administrator would, explain the demo job, and remove it all again.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/mpi.sh
. "$SELFTESTS/lib/mpi.sh"
# shellcheck source=selftests/lib/package.sh
. "$SELFTESTS/lib/package.sh"

require_prepared() {
	require_slow
	require_rdma
	[[ ${VMPIN_KERNEL:-} == 6.1 ]] || skip "needs 6.1, which the host's compiler can build for"
	[[ -e $PREPARED/ready ]] || skip "needs selftests/guest/prepare-packages, which make test-all runs"
}

# Starts the case again in a mount namespace, where every change to the system lands in changes/.
enter_fresh_node() {
	local folder modules

	require_prepared
	require_disposable
	[[ -n ${FRESH_NODE:-} ]] || FRESH_NODE=1 exec unshare --mount bash "$0" --case "${FUNCNAME[1]}"

	mkdir changes
	mount -t tmpfs tmpfs changes
	for folder in usr etc var; do
		mkdir "changes/$folder"{,.work}
		mount -t overlay overlay "/$folder" \
			-o "lowerdir=/$folder,upperdir=$PWD/changes/$folder,workdir=$PWD/changes/$folder.work"
	done
	set_up_compiler
	export CCACHE_READONLY=1 CCACHE_NOSTATS=1 CCACHE_TEMPDIR=$PWD/ccache
	# This kernel's other modules are hidden now, which spares depmod from reading them.
	modules=/lib/modules/$(uname -r)
	cp -P "$PREPARED/kernel/root$modules"/{build,modules.builtin,modules.builtin.modinfo} "$modules/"
	touch "$modules/modules.order"
	[[ ! -d /sys/module/vmpin ]] || rmmod vmpin
}

# use_installed PREFIX
use_installed() {
	modprobe vmpin
	mpi_over_ucx
	capture "$1/bin/vmpin" run --output answer -- mpirun -np 2 mpi_checkpoint
	expect_text err send_field
	expect_json answer '.source == "module" and any(.findings[]; .cause == "fork.dontcopy" and .rank == 1)'
	ls "$1"/share/man/man8/vmpin.8* "$1/share/bash-completion/completions/vmpin"
	modprobe -r vmpin
}

expect_nothing_left() {
	find changes -name '*vmpin*' >left
	[[ ! -s left ]] || fail "left behind: $(<left)"
	expect_no_text "/lib/modules/$(uname -r)/modules.dep" vmpin
}

install_dkms() {
	# Reading the host's database would take minutes. The host has checked the dependencies.
	mount -t tmpfs tmpfs /var/lib/dpkg
	mkdir /var/lib/dpkg/{info,updates}
	export DEBIAN_FRONTEND=noninteractive
	dpkg --force-depends --install "$PREPARED"/dkms_*.deb
}

expect_module_from_dkms() {
	[[ $(modinfo -n vmpin) == */updates/dkms/vmpin.ko* ]] || fail "DKMS did not install the module"
}

test_the_static_program_says_why_it_cannot_try_rdma() {
	require_prepared
	require_module
	capture "$PREPARED/vmpin-static" selftest --json
	expect_status 0
	expect_json out '.features[] | select(.feature == "holes") | .result == "works"'
	expect_json out '.features[] | select(.feature == "rdma") | .reason | contains("static program")'
}

test_debian_packages() {
	enter_fresh_node
	install_dkms
	dpkg --force-depends --install "$PREPARED"/vmpin*.deb
	expect_module_from_dkms
	use_installed /usr
	dpkg --purge vmpin vmpin-dkms
	expect_no_text /var/lib/dpkg/status vmpin
	expect_nothing_left
}

# Debian's rpm knows of no installed package, and would hide the compiler cache from the scriptlets.
run_rpm() {
	rpm --dbpath "$PWD/database" --define "_install_script_path $PATH" --nodeps "$@"
}

test_rpm_packages() {
	enter_fresh_node
	install_dkms
	run_rpm --install "$PREPARED"/*.rpm
	expect_module_from_dkms
	use_installed /usr
	run_rpm --erase vmpin vmpin-dkms
	expect_nothing_left
}

test_clone_and_make_install() {
	enter_fresh_node
	git config --global safe.directory '*'
	git clone -q "$PREPARED/vmpin.git" "$(build_folder)"
	make -s -j"$(nproc)" -C "$(build_folder)" install
	use_installed /usr/local
	make -s -C "$(build_folder)" uninstall
	rm -r /var/lib/dkms/vmpin
	expect_nothing_left
}

tap_main "$@"
