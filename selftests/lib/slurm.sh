# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A Slurm cluster of node1 and node2, each with its own host name and network namespace.

readonly SLURM_NET=198.51.100

slurm_stop() {
	local file

	for file in /run/slurm-test/*.pid; do
		kill "$(<"$file")" || true
	done
	tail -n 15 /run/slurm-test/*.log
	ip link del hub
	ip netns del node1
	ip netns del node2
	sed -i "/^$SLURM_NET\./d" /etc/hosts
}

slurm_is_idle() {
	[[ $(sinfo --noheader --states idle --format %D) == 2 && -z $(squeue --noheader) ]]
}

slurm_start_node() {
	ip netns add "node$1"
	ip link add "port$1" master hub up type veth peer name eth0 netns "node$1"
	# UCX looks for devices in the node's own sysfs, where "ip netns exec" leaves no cgroups.
	ip netns exec "node$1" unshare --uts sh -ec "hostname node$1
		mount -t cgroup2 none /sys/fs/cgroup
		ip link set lo up; ip link set eth0 up; ip addr add $SLURM_NET.$1/24 dev eth0; slurmd"
}

# slurm_start [LINE OF slurm.conf...]: until the case ends.
slurm_start() {
	local state=/run/slurm-test

	require_disposable
	require_command slurmctld
	trap slurm_stop EXIT
	# Job ids start at 1 again.
	rm -rf $state
	mkdir -p /run/munge $state/{head,node1,node2} /sys/fs/cgroup/system.slice
	ip link add hub up type bridge
	ip addr add $SLURM_NET.254/24 dev hub
	printf "$SLURM_NET.%s\n" "254 head $HOSTNAME" '1 node1' '2 node2' >>/etc/hosts
	mungekey --create --force
	munged --force --pid-file $state/munged.pid
	printf '%s\n' ClusterName=test "SlurmctldHost=$HOSTNAME($SLURM_NET.254)" SlurmUser=root \
		StateSaveLocation=$state/head SlurmdSpoolDir=$state/%n \
		SlurmctldPidFile=$state/head.pid SlurmdPidFile=$state/%n.pid \
		SlurmctldLogFile=$state/head.log SlurmdLogFile=$state/%n.log \
		ProctrackType=proctrack/linuxproc MessageTimeout=60 SlurmdParameters=config_overrides \
		'NodeName=node[1-2] CPUs=2' 'PartitionName=all Nodes=ALL Default=YES' \
		"$@" >/etc/slurm/slurm.conf
	echo IgnoreSystemd=yes >/etc/slurm/cgroup.conf
	slurmctld
	slurm_start_node 1
	slurm_start_node 2
	await slurm_is_idle
}
