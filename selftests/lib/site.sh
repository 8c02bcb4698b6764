# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# A site that has installed vmpin and its epilog, and one user of it.

readonly SITE='load_settings (rank_child.c:13)' OWNER=4343

require_contrib() {
	require_module
	require_disposable
	[[ -d ${VMPIN_SOURCE:-}/contrib ]] || skip "needs the checkout"
	CONTRIB=$VMPIN_SOURCE/contrib
}

# write_site_epilog SECONDS
write_site_epilog() {
	printf '#!/bin/sh\nVMPIN_TIMEOUT="%s" exec "%s"\n' "$1" "$PWD/vmpin-epilog" >epilog
	chmod +x epilog
}

# A user with a home, and the program and the epilog where the manual has them.
install_site() {
	require_contrib
	install -D "$VMPIN" /usr/local/bin/vmpin
	install "$CONTRIB/slurm/vmpin-epilog" .
	# An emulated guest can take longer than a node is given.
	write_site_epilog 600
	install -d -o "$OWNER" home job
	sed -i '/^owner:/d' /etc/passwd
	echo "owner:x:$OWNER:$OWNER::$PWD/home:/bin/sh" >>/etc/passwd
	SITE_FOLDER=$PWD
}

remove_site() {
	rm /usr/local/bin/vmpin
	sed -i '/^owner:/d' /etc/passwd
}

as_owner() {
	setpriv --reuid "$OWNER" --regid "$OWNER" --clear-groups -- "$@"
}

expect_empty_folder() {
	[[ -z $(ls -A "$1") ]] || fail "$1 holds: $(ls -A "$1")"
}
