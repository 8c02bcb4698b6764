# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The hung job of "make demo".

# Three ranks of mpi_train.py, which get SIGTERM soon after they hang.
train_until_time_limit() {
	local line ranks=0 job output

	exec {output}< <(exec vmpin run -- mpirun -np 3 /usr/bin/python3 "$PROGRAMS/mpi_train.py")
	job=$!
	while read -r -u $output line; do
		echo "$line"
		[[ $line != *training ]] || ((++ranks < 3)) || { sleep 3 && kill "$job"; }
	done
	wait "$job"
}
