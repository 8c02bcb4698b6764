# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Shared by kernel/package_test.sh and guest/prepare-packages. Under emulation the module would
# compile for half an hour, so the host makes the same build first, and the guest finds it in ccache.

PREPARED=${VMPIN_SOURCE:-}/build-packages/guest

# The cache goes by path, so every build is made where DKMS makes its own.
build_folder() {
	echo "/var/lib/dkms/vmpin/$(<"$VMPIN_SOURCE/VERSION")/build"
}

# Call it in a private mount namespace, with /usr/src writable.
set_up_compiler() {
	ln -sfn "$(realpath "$PREPARED/kernel")"/root/usr/src/linux-headers-* /usr/src/
	export PATH=$PREPARED/compiler:/usr/lib/ccache:$PATH
	# Without CCACHE_PATH, ccache would take cached-cc for the real compiler, and they would loop.
	export CCACHE_DIR=$PREPARED/ccache CCACHE_MAXSIZE=500M CCACHE_PATH=/usr/bin
	export CCACHE_SLOPPINESS=file_stat_matches,include_file_ctime,include_file_mtime,locale
}
