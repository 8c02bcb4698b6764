#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Jobs on two nodes under Slurm, which tracks their processes by cgroup.
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=selftests/lib/slurm.sh
. "$SELFTESTS/lib/slurm.sh"
# shellcheck source=selftests/lib/site.sh
. "$SELFTESTS/lib/site.sh"

readonly ALARMS='[.findings[] | select(.severity != "info")]'

expect_rank_3_on_node2() {
	expect_words "$1" 'rank 3 on node2'
	expect_words "$1" "$SITE"
	[[ $(grep -c '^error:' "$1") == 1 ]] || fail "not one finding"
	expect_no_text "$1" incomplete
}

# One case, because starting the cluster takes most of the time.
test_slurm_job_through_run_and_through_the_epilog() {
	local srun=(as_owner srun --chdir "$PWD/job" --nodes 2 --ntasks 4)

	require_slow
	require_command slurmctld
	install_site
	slurm_start "Epilog=$PWD/epilog"

	"${srun[@]}" rank_child none
	await slurm_is_idle
	expect_empty_folder job

	capture "${srun[@]}" --job-name $'../a\n\e[2J"$(id)' rank_child 3
	expect_status 1
	await slurm_is_idle
	[[ $(echo job/*) == 'job/vmpin-2.node2.json job/vmpin-2.node2.txt' ]] || fail job/*
	expect_rank_3_on_node2 job/vmpin-2.node2.txt

	capture "${srun[@]}" vmpin run --output answer.%j.%r -- rank_child 3
	expect_status 1
	await slurm_is_idle
	capture vmpin report job/answer.3.* job/vmpin-3.*.json
	expect_status 1
	expect_rank_3_on_node2 out
	expect_words out 'answers from 2 nodes: node[1-2]'
	expect_words out 'ranks 0-2: nothing found'
	expect_no_text out times

	# Slurm breaks labelled lines at 1 KiB.
	"${srun[@]}" --label vmpin run --output - -- rank_child 3 >labelled || true
	capture vmpin report labelled
	expect_rank_3_on_node2 out
	expect_words out 'ranks 0-2: nothing found'
	await slurm_is_idle

	capture vmpin report job/answer.3.[01]
	expect_words out 'job 3 has 4 ranks, and there is no answer for ranks 2-3'

	capture as_owner srun --chdir "$PWD/job" -w node1 rank_child 1 : \
		--chdir "$PWD/job" -w node2 rank_child 1
	await slurm_is_idle
	expect_words job/vmpin-5.node2.txt 'rank 1 on node2'
	remove_site
}

test_slurm_time_limit_leaves_the_odd_rank_in_the_epilogs_files() {
	require_slow
	require_command slurmctld
	require_command mpiexec.mpich
	install_site
	set_sysctl kernel.yama.ptrace_scope 1
	mpicc.mpich -w -g -o job/mpi_stall "$VMPIN_SOURCE/selftests/programs/mpi_stall.c"
	slurm_start "Epilog=$PWD/epilog"
	# The limit is set once the ranks wait, however long an emulated start takes.
	UCX_TLS=tcp,self as_owner srun --chdir "$PWD/job" --mpi pmi2 --nodes 2 --ntasks 4 \
		nice ./mpi_stall receive >out 2>&1 &
	until [[ $(echo job/ready.?) == *0*1*2*3 ]]; do
		[[ -d /proc/$! ]] || fail "the job has ended: $(<out)"
		sleep 0.2
	done
	scontrol update JobId=1 TimeLimit=1
	wait $! || true
	await slurm_is_idle
	remove_site
	expect_text out 'DUE TO TIME LIMIT'
	expect_text job/vmpin-1.node2.txt 'rank 2: waiting in MPI_Recv, from fetch_halo (mpi_stall.c:18)'
	capture vmpin report job/vmpin-1.node[12].json
	expect_status 0
	expect_words out 'then: each of ranks 0-3 on node[1-2] was killed by SIGTERM'
	expect_words out 'from slurmstepd'
	expect_words out '[hang.mpi] rank 2 on node2'
	expect_words out 'ranks 0-1,3 waited in MPI_Allreduce, from sum_field (mpi_stall.c:29)'
}

# submit MINUTES LINE...: sets $JOB. The script's output is in job/out.
submit() {
	rm -f job/ready.? job/out
	JOB=$(printf '%s\n' '#!/bin/bash' 'export UCX_TLS=tcp,self' "${@:2}" |
		as_owner sbatch --parsable --chdir "$PWD/job" --output out --nodes 2 --ntasks 2 --time "$1")
}

job_has_said() {
	grep -qsF -- "$1" job/out && return
	[[ -n $(squeue --noheader --jobs "$JOB") ]] || grep -qF -- "$1" job/out || fail "$(<job/out)"$'\n'"not said: $1"
	sleep 1
	return 1
}

start_cluster_for_mpi() {
	require_slow
	require_command slurmctld
	require_command mpicc.mpich
	install_site
	set_sysctl kernel.yama.ptrace_scope 0
	mpicc.mpich -w -g -o job/mpi_hang "$VMPIN_SOURCE/selftests/programs/mpi_hang.c"
	slurm_start "Epilog=$PWD/epilog" MpiDefault=pmi2
}

ask_all_nodes() {
	capture as_owner vmpin "$@" --job "$JOB" --all-nodes
}

test_a_deadlock_between_nodes_is_told_from_inside_and_outside_the_job() {
	local began

	start_cluster_for_mpi
	submit 10 'vmpin run -- srun nice ./mpi_hang receive_first'
	await job_has_said 'error: no rank can go on [hang.mpi]'
	cat job/out
	expect_words job/out 'ranks 0-1 on node[1-2]'
	expect_words job/out 'MPI_Recv, from receive_first (mpi_hang.c'

	ask_all_nodes check --json
	expect_status 1
	expect_json out "$ALARMS"' | map([.cause, .severity, .nodes]) == [["hang.mpi", "error", ["node1", "node2"]]]'
	ask_all_nodes stacks
	expect_words out 'mpi_hang on node[1-2]'
	ask_all_nodes pins --json
	expect_json out '.hosts | sort == ["node1", "node2"]'

	slurm_freeze node2 1
	began=$SECONDS
	ask_all_nodes check --timeout 15s
	slurm_freeze node2 0
	((SECONDS - began < 25)) || fail "it took $((SECONDS - began)) s"
	expect_status 1
	expect_words out 'the ranks wait, and node2 did not answer [hang.mpi]'
	scancel "$JOB"
	await slurm_is_idle
	expect_words job/vmpin-"$JOB".node2.txt 'MPI_Recv, from receive_first'
	ask_all_nodes check
	expect_status 2
	expect_text err 'it is not running'
	remove_site
}

test_run_names_the_rank_that_aborts_on_another_node() {
	start_cluster_for_mpi
	submit 10 'vmpin run -o healthy -- srun ./mpi_hang truncates fixed' \
		'vmpin run -o aborted -- srun ./mpi_hang truncates' \
		'vmpin run -o by_mpiexec --kill-hung 20s -- mpiexec.mpich -n 2 ./mpi_hang exits_badly' 'echo finished'
	# Under Slurm, Hydra leaves the other ranks to wait for the one that has exited.
	await job_has_said 'the job stands still'
	ask_all_nodes check --json
	expect_json out "$ALARMS"' | map([.cause, .rank, .node]) == [["job.aborted", 1, "node2"]]'
	await job_has_said finished
	cat job/out
	expect_json job/healthy '.findings | map(select(.severity != "info" or .notable)) == []'
	expect_json job/aborted "$ALARMS"' | map([.cause, .rank, .node]) == [["job.aborted", 1, "node2"]]'
	expect_json job/by_mpiexec "$ALARMS"' | map([.cause, .rank, .node]) == [["job.aborted", 1, "node2"]] and
		(.[0].what | test("exits_badly"))'
	expect_no_text job/out unexplained
	await slurm_is_idle
	remove_site
}

test_run_answers_before_the_time_limit_kills_it() {
	start_cluster_for_mpi
	submit 1 'vmpin run -o answer -- srun nice ./mpi_hang root_sleeps'
	await slurm_is_idle
	cat job/out
	expect_text job/out 'DUE TO TIME LIMIT'
	expect_words job/out 'about to reach its time limit'
	expect_words job/out 'rank 0: in root_sleeps (mpi_hang.c'
	expect_json job/answer '[.stacks[] | select(.place) | .node] | sort == ["node1", "node2"]'
	remove_site
}

test_steps_side_by_side_are_two_jobs_and_leave_no_files() {
	start_cluster_for_mpi
	submit 10 'mkdir a b' '(cd a && srun --overlap nice ../mpi_hang root_sleeps) &' \
		'(cd b && srun --overlap nice ../mpi_hang receive_first) &' \
		'until [[ -e a/ready.1 && -e b/ready.1 ]]; do sleep 1; done; echo started' \
		'until [[ -e go ]]; do sleep 1; done'
	await job_has_said started
	ask_all_nodes check --json
	expect_json out "$ALARMS"' | map([.cause, .evidence.shape]) == [["hang.mpi", "receive-first"]]'
	touch job/go
	await slurm_is_idle
	! compgen -G 'job/vmpin-*' || fail "the epilog wrote of a job that ended well"
	remove_site
}

tap_main "$@"
