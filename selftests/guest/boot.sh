# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The guest's second stage. vm puts its settings in front of this text.

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin HOME=/run/home OUT=/out LC_CTYPE=C.UTF-8
mkdir -p "$HOME" "/lib/modules/$release"
mount --bind "$kernel/root/usr/lib/modules/$release" "/lib/modules/$release"
hostname guest
rm -f /etc/hosts
echo '127.0.0.1 localhost guest' >/etc/hosts
ip link set lo up
# RHEL builds io_uring and leaves it off.
[[ ! -e /proc/sys/kernel/io_uring_disabled ]] || echo 0 >/proc/sys/kernel/io_uring_disabled

# POWER's terminals forget their settings when nobody has them open.
exec 3>"/dev/$OUTPUT_TTY"
stty -F "/dev/$OUTPUT_TTY" -onlcr cols "$columns"
# This fails if vm has given this boot up as stalled.
mkdir "$state/decided" || exec busybox poweroff -f
(cd "$folder" && "${command[@]}") </dev/null >&3 2>&1 3>&-
echo $? >"$state/status"
sync

# Changing a terminal's settings waits until its output has drained.
stty -F "/dev/$OUTPUT_TTY" -echo
# Not SysRq, which returns at once: init would run on while its files go away, and panic.
exec busybox poweroff -f
