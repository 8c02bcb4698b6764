# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Shared by the scripts that run on the host.

GUEST=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
TOP=${GUEST%/selftests/guest}
CACHE=${LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/vmpin-lab}
PATH=$PATH:/usr/sbin:/sbin

# A calling make's variables and job server are not meant for the builds started here.
unset MAKEFLAGS MAKELEVEL MFLAGS

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 2
}

# The comment at the top of a script is its help.
usage() {
	sed -n '3,/^[^#]/s/^# \?//p' "$0" >&2
	exit 2
}

# once DIR COMMAND...: fill DIR by COMMAND, unless that was done. Concurrent callers wait.
once() {
	local folder=$1
	shift
	[[ ! -e $folder/ready ]] || return 0
	mkdir -p "$folder"
	{
		flock 9
		[[ -e $folder/ready ]] || "$@" >&2
		touch "$folder/ready"
	} 9>"$folder/lock"
}

# describe_kernel NAME: set all that depends on a guest's kernel and CPU.
# Another architecture is another set of these values.
describe_kernel() {
	DEBIAN_ARCH=amd64
	QEMU=qemu-system-x86_64
	MACHINE=(-machine q35)
	EMULATED_CPU=max,la57=off
	IOMMU=(-device 'intel-iommu,intremap=off')
	IOMMU_CMDLINE=intel_iommu=on
	CONSOLE=ttyS0
	OUTPUT_TTY=ttyS1

	case $1 in
	5.10) SUITE=bullseye ;;
	6.1) SUITE=bookworm ;;
	6.12 | debug) SUITE=trixie ;;
	new) SUITE=trixie-backports ;;
	*) die "unknown kernel '$1': choose 5.10, 6.1, 6.12, new or debug" ;;
	esac
}

# open_suite DIR SUITE: set APT to options that give apt a private view of SUITE, kept in DIR.
open_suite() {
	local state=$1 mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg

	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ -n $mirror ]] || die "apt knows no Debian archive: run 'apt-get update' as root"
	mkdir -p "$state"/{lists/partial,cache/archives/partial}
	echo "deb [arch=$DEBIAN_ARCH signed-by=$keyring] $mirror $2 main" >"$state/sources.list"
	APT=(-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o Dir::State::Lists="$state/lists" -o Dir::Cache="$state/cache"
		-o Dir::State::status=/dev/null -o APT::Architecture="$DEBIAN_ARCH"
		-o APT::Sandbox::User=root -o Debug::NoLocking=1)
	apt-get "${APT[@]}" -qq --error-on=any update
}

# unpack_debs ROOT DEB...: files only. No maintainer script runs.
unpack_debs() {
	local root=$1 deb
	shift
	for deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$root" --keep-directory-symlink \
			--exclude=./usr/share --exclude='*lto-dump*'
	done
}
