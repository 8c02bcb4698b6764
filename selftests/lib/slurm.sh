# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A Slurm cluster of node1 and node2, each with its own host name and namespaces.

readonly SLURM_NET=198.51.100

slurm_stop() {
	local node

	kill "$(</run/slurm-test/head.pid)" "$(</run/slurm-test/munged.pid)" || true
	tail -n 15 /run/slurm-test/*.log
	for node in node1 node2; do
		echo 1 >/sys/fs/cgroup/$node/cgroup.kill
		await grep -q 'populated 0' /sys/fs/cgroup/$node/cgroup.events
		find /sys/fs/cgroup/$node -depth -type d -delete
		ip netns del $node
	done
	ip link del hub
	sed -i "/^$SLURM_NET\./d" /etc/hosts
}

slurm_is_idle() {
	[[ $(sinfo --noheader --states idle --format %D) == 2 && -z $(squeue --noheader) ]]
}

slurm_start_node() {
	local pid

	ip netns add "node$1"
	ip link add "port$1" master hub up type veth peer name eth0 netns "node$1"
	mkdir "/sys/fs/cgroup/node$1"
	# Each node sees only its own processes and cgroups, as it would on a machine of its own.
	(
		echo $BASHPID >"/sys/fs/cgroup/node$1/cgroup.procs"
		exec ip netns exec "node$1" unshare --uts --cgroup --pid --fork --mount-proc bash -ec "hostname node$1
			mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup
			mkdir -p init.scope system.slice/slurmd.service
			until [[ -e /run/slurm-test/node$1/moved ]]; do sleep 0.1; done
			ip link set lo up; ip link set eth0 up; ip addr add $SLURM_NET.$1/24 dev eth0
			(echo 0 >system.slice/slurmd.service/cgroup.procs; exec slurmd -D) & wait"
	) &>"/run/slurm-test/node$1.out.log" &
	await test -d "/sys/fs/cgroup/node$1/init.scope"
	while read -r pid <"/sys/fs/cgroup/node$1/cgroup.procs"; do
		echo "$pid" >"/sys/fs/cgroup/node$1/init.scope/cgroup.procs" || true
	done
	echo +cpuset +cpu +memory >"/sys/fs/cgroup/node$1/cgroup.subtree_control"
	touch "/run/slurm-test/node$1/moved"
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
	echo +cpuset +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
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
