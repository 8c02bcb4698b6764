# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A Slurm cluster of node1 and node2, each with its own host name and namespaces.

readonly SLURM_NET=198.51.100 SLURM_SLICE=/sys/fs/cgroup/system.slice

# slurm_freeze NODE 1|0: its daemon and its steps.
slurm_freeze() {
	tee "$SLURM_SLICE/$1"*/cgroup.freeze <<<"$2" >/dev/null
}

slurm_stop() {
	local node

	kill "$(</run/slurm-test/head.pid)" "$(</run/slurm-test/munged.pid)" || true
	tail -n 15 /run/slurm-test/*.log
	for node in node1 node2; do
		slurm_freeze $node 0 || true
		kill -KILL "$(</run/slurm-test/$node.init)" || true
		# The sockets of a killed job can keep the namespace, and with it the link.
		ip link del "port${node#node}" || true
		ip netns del $node
	done
	await grep -q 'populated 0' $SLURM_SLICE/cgroup.events
	find $SLURM_SLICE -depth -type d -delete
	ip link del hub
	sed -i "/^$SLURM_NET\./d" /etc/hosts
}

slurm_is_idle() {
	[[ $(sinfo --noheader --states idle --format %D) == 2 && -z $(squeue --noheader) ]]
}

slurm_start_node() {
	ip netns add "node$1"
	ip link add "port$1" master hub up type veth peer name eth0 netns "node$1"
	mkdir "$SLURM_SLICE/node$1.service"
	# Each node sees only its own processes. "ip netns exec" leaves no cgroups in the node's sysfs.
	ip netns exec "node$1" unshare --uts --pid --kill-child --mount-proc bash -ec "hostname node$1
		mount -t cgroup2 none /sys/fs/cgroup
		ip link set lo up; ip link set eth0 up; ip addr add $SLURM_NET.$1/24 dev eth0
		(echo 0 >$SLURM_SLICE/node$1.service/cgroup.procs; exec slurmd -D) & wait" &>/dev/null &
	echo $! >"/run/slurm-test/node$1.init"
	disown
}

# slurm_start [LINE OF slurm.conf...]: until the case ends.
slurm_start() {
	local state=/run/slurm-test

	require_disposable
	require_command slurmctld
	trap slurm_stop EXIT
	# Job ids start at 1 again.
	rm -rf $state
	mkdir -p /run/munge $state/{head,node1,node2}
	mkdir -p $SLURM_SLICE
	echo +cpuset +cpu +memory | tee {/sys/fs/cgroup,$SLURM_SLICE}/cgroup.subtree_control >/dev/null
	ip link add hub up type bridge
	ip addr add $SLURM_NET.254/24 dev hub
	printf "$SLURM_NET.%s\n" "254 head $HOSTNAME" '1 node1' '2 node2' >>/etc/hosts
	mungekey --create --force
	munged --force --pid-file $state/munged.pid
	printf '%s\n' ClusterName=test "SlurmctldHost=$HOSTNAME($SLURM_NET.254)" SlurmUser=root \
		StateSaveLocation=$state/head SlurmdSpoolDir=$state/%n \
		SlurmctldPidFile=$state/head.pid SlurmdPidFile=$state/%n.pid \
		SlurmctldLogFile=$state/head.log SlurmdLogFile=$state/%n.log \
		ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup SelectType=select/cons_tres \
		MessageTimeout=60 SlurmdParameters=config_overrides \
		'NodeName=node[1-2] CPUs=2' 'PartitionName=all Nodes=ALL Default=YES' \
		"$@" >/etc/slurm/slurm.conf
	echo IgnoreSystemd=yes >/etc/slurm/cgroup.conf
	slurmctld
	slurm_start_node 1
	slurm_start_node 2
	await slurm_is_idle
}
