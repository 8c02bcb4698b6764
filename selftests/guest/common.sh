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

# A plain background job would ignore Ctrl-C.
in_background() {
	(trap - INT && "$@") &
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

describe_x86() {
	DEBIAN_ARCH=amd64 CROSS='' FLAVOUR=amd64
	QEMU=qemu-system-x86_64 QEMU_PACKAGE=qemu-system-x86
	MACHINE=(-machine q35)
	EMULATED_CPU=max,la57=off
	# With ERMS, memory is filled and copied by instructions that are emulated a byte at a time.
	# FSRM goes with it: on a CPU that has only that, 6.1 hangs as it boots.
	QUICKEST_CPU=$EMULATED_CPU,erms=off,fsrm=off
	IOMMU=(-device 'intel-iommu,intremap=off' -device 'edu,addr=10')
	IOMMU_CMDLINE=intel_iommu=on
	CONSOLE=ttyS0
	OUTPUT=(-serial chardev:output)
	OUTPUT_TTY=ttyS1
}

describe_arm64() {
	DEBIAN_ARCH=arm64 CROSS=aarch64-linux-gnu FLAVOUR=arm64
	QEMU=qemu-system-aarch64 QEMU_PACKAGE=qemu-system-arm
	MACHINE=(-machine 'virt,gic-version=3')
	# Return addresses are signed, as on today's servers, but by a cipher that is quick to emulate.
	EMULATED_CPU=max,pauth-impdef=on,sve=off
	QUICKEST_CPU=$EMULATED_CPU
	IOMMU=()
	IOMMU_CMDLINE=''
	CONSOLE=ttyAMA0
	OUTPUT=(-device 'pci-serial,chardev=output')
	OUTPUT_TTY=ttyS0
}

describe_ppc64le() {
	DEBIAN_ARCH=ppc64el CROSS=powerpc64le-linux-gnu FLAVOUR=powerpc64le
	QEMU=qemu-system-ppc64 QEMU_PACKAGE=qemu-system-ppc
	# The small firmware starts the kernel at once. Emulation has no Spectre workarounds to offer.
	MACHINE=(-machine 'pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off')
	# Any variable makes QEMU format the NVRAM. The kernel warns of a blank one.
	MACHINE+=(-prom-env 'auto-boot?=true')
	EMULATED_CPU=power9
	QUICKEST_CPU=$EMULATED_CPU
	IOMMU=()
	IOMMU_CMDLINE=''
	CONSOLE=hvc0
	OUTPUT=(-serial chardev:output)
	OUTPUT_TTY=hvc1
}

# describe_kernel NAME: set all that depends on a kernel and its CPU.
# CROSS is empty for the host's CPU, and QEMU for a kernel that is only compiled for.
describe_kernel() {
	describe_x86
	SUITE=trixie
	case $1 in
	5.10) SUITE=bullseye ;;
	6.1) SUITE=bookworm ;;
	6.12 | debug) ;;
	new) SUITE=trixie-backports ;;
	arm64) describe_arm64 ;;
	arm64-16k) describe_arm64 && FLAVOUR=arm64-16k ;;
	arm64-64k) describe_arm64 && QEMU='' ;;
	ppc64le) describe_ppc64le && SUITE=bookworm ;;
	own-*) [[ -e $CACHE/$1/ready ]] || die "unknown kernel '$1': name its folder" ;;
	*) die "unknown kernel '$1': choose 5.10, 6.1, 6.12, new, debug, arm64, arm64-16k, arm64-64k, ppc64le or a folder" ;;
	esac
}

# kernel_name ARGUMENT: print the name of a kernel that was given by its name or by its folder.
kernel_name() {
	if [[ $1 == */* ]] || { [[ -d $1 ]] && ! (describe_kernel "$1") 2>/dev/null; }; then
		"$GUEST/import-kernel" "$1"
	else
		(describe_kernel "$1") && echo "$1"
	fi
}

# open_suite DIR SUITE [ARCH [ARCH]]: set APT to options that give apt a private view of SUITE, kept in
# DIR. A package's plain name means the first ARCH. The default is the kernel's.
open_suite() {
	local state=$1 mirror keyring=/usr/share/keyrings/debian-archive-keyring.gpg
	local arch=${3:-$DEBIAN_ARCH} all

	all=$arch${4:+,$4}
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ -n $mirror ]] || die "apt knows no Debian archive: run 'apt-get update' as root"
	mkdir -p "$state"/{lists/partial,cache/archives/partial}
	echo "deb [arch=$all signed-by=$keyring] $mirror $2 main" >"$state/sources.list"
	APT=(-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
		-o Dir::State::Lists="$state/lists" -o Dir::Cache="$state/cache"
		-o Dir::State::status=/dev/null -o APT::Architecture="$arch"
		-o APT::Architectures="$all" -o APT::Sandbox::User=root -o Debug::NoLocking=1)
	apt-get "${APT[@]}" -qq --error-on=any update
}

# unpack_debs ROOT DEB...: files only. No maintainer script runs.
unpack_debs() {
	local root=$1 deb
	shift
	for deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$root" --keep-directory-symlink \
			--exclude=./usr/share/{doc,info,locale,man} --exclude='*lto-dump*'
	done
}

# unpack_packages ROOT PACKAGE...: with all that they need, from the suite that is open in ROOT/../apt.
unpack_packages() {
	local root=$1 folder
	shift
	apt-get "${APT[@]}" -qqy --download-only --no-install-recommends install "$@"
	mkdir -p "$root"/usr/{bin,sbin,lib,lib64}
	for folder in bin sbin lib lib64; do
		ln -sfn "usr/$folder" "$root/$folder"
	done
	unpack_debs "$root" "${root%/*}"/apt/cache/archives/*.deb
	ln -sf mawk "$root/usr/bin/awk"
	rm -r "${root%/*}/apt"
}

# The libraries that the program and the tests link with.
libraries() {
	"$TOP/selftests/deps" -n build guest test | grep -e '-dev$' | grep -v mpi
}

# For the name of a folder that holds them, so that a new library makes a new folder.
libraries_checksum() {
	libraries | sort | cksum | cut -d ' ' -f 1
}

# unpack_linux_source DIR: Debian's 6.12, from the suite that is open. DIR/linux is the tree.
unpack_linux_source() {
	mkdir -p "$1/linux"
	(cd "$1" && apt-get "${APT[@]}" -qq download linux-source-6.12)
	dpkg-deb --fsys-tarfile "$1"/*.deb | tar -xO ./usr/src/linux-source-6.12.tar.xz |
		tar -xJ --strip-components=1 -C "$1/linux"
}

# copy_sources DIR PATH...: by content, so that only what changed is rebuilt.
# What git ignores is neither copied nor deleted.
copy_sources() {
	(cd "$TOP" && rsync -rlpc --relative --delete --exclude-from=.gitignore "${@:2}" "$1/")
}

in_namespace() {
	local namespace=(unshare --mount)

	"${namespace[@]}" true 2>/dev/null || namespace+=(--map-root-user)
	"${namespace[@]}" true || die "cannot make a mount namespace: allow user namespaces, or be root"
	"${namespace[@]}" "$@"
}

# in_toolchain ROOT [FOLDER PLACE]... -- COMMAND...: run COMMAND in ROOT, with each FOLDER mounted
# at its PLACE, in a private namespace.
in_toolchain() {
	# shellcheck disable=SC2016 # the inner shell expands these
	in_namespace bash -ec '
		root=$1
		shift
		while [[ $1 != -- ]]; do
			mkdir -p "$root$2"
			mount --bind "$1" "$root$2"
			shift 2
		done
		mount --bind /dev/null "$root/dev/null"
		mount --rbind /proc "$root/proc"
		exec env -i PATH=/usr/sbin:/usr/bin chroot "$root" "${@:2}"
	' - "$@"
}
