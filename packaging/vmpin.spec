# SPDX-License-Identifier: GPL-2.0
# A template: "make rpm" fills in the words between at signs.

Name:           vmpin
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Explains fork, ptrace and pinned-memory failures
License:        GPL-2.0-only
Source0:        vmpin-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64 ppc64le

BuildRequires:  gcc make binutils-devel libunistring-devel python3-docutils
BuildRequires:  @RPM_NEEDS@
Suggests:       vmpin-dkms

%description
vmpin names the cause when an MPI or RDMA job crashes after a fork, cannot be
read by a debugger, or cannot register memory.

This package holds the program, which can examine live processes by itself.
To explain failures that have happened it needs the module in vmpin-dkms.

%package dkms
Summary:        Records fork, ptrace and pinned-memory failures (DKMS module)
BuildArch:      noarch
Requires:       dkms
Requires(post): dkms
Requires(preun): dkms
Recommends:     vmpin

%description dkms
The source of vmpin's kernel module, which DKMS builds for each new kernel.
Installing it does not load the module.

%prep
%setup -q

%build
%make_build user man CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}"

%install
make install-user install-dkms DESTDIR="%{buildroot}" PREFIX=%{_prefix}

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl disable --now vmpin-watch.service || :
fi

%pre dkms
# On an upgrade, the old build goes while its sources are still there.
for old in /var/lib/dkms/vmpin/[0-9]*; do
	[ ! -d "$old" ] || dkms remove -m vmpin -v "${old##*/}" --all || :
done

%post dkms
dkms install -m vmpin -v %{version} ||
	echo "vmpin.ko was not built: install kernel-devel, then run 'dkms install vmpin/%{version}'" >&2

%preun dkms
if [ "$1" = 0 ]; then
	dkms remove -m vmpin -v %{version} --all || :
fi

%files
%license COPYING
%doc Documentation/*.rst
%{_bindir}/vmpin
%{_mandir}/man8/vmpin.8*
%{_datadir}/bash-completion/
%{_datadir}/vmpin/
%{_prefix}/lib/systemd/system/vmpin-watch.service

%files dkms
%license COPYING
/usr/src/vmpin-%{version}/

%changelog
* @RPM_DATE@ @MAINTAINER@ - @VERSION@-1
- Release @VERSION@.
