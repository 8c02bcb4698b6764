#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A job cannot tell that it runs under "vmpin run". All of this holds with or without the module.
# shellcheck disable=SC2016 # the jobs expand their own words
# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

# The output of COMMAND... must be the same with vmpin and without.
expect_same() {
	"$@" >alone
	vmpin run -- "$@" >watched
	diff alone watched
}

test_keeps_output_input_and_status() {
	capture vmpin run -- sh -c 'cat; echo complaint >&2; exit 7' <<<data
	expect_status 7
	[[ $(<out) == data && $(grep -v '^vmpin: .* blind to' err | head -n 1) == complaint ]]
}

test_keeps_arguments_and_environment() {
	expect_same printf '[%s]' --json '' 'two words' -- --help
	expect_same env -u _
	[[ $(vmpin run printf %s --json) == --json ]]
}

test_keeps_descriptors_and_adds_none() {
	expect_same ls /proc/self/fd 7</dev/null
	expect_text watched 7
	vmpin run --output answer -- ls /proc/self/fd 7</dev/null | diff alone -
}

test_closed_streams_stay_closed() {
	local probe='for n in 0 1 2; do [ ! -e /proc/$$/fd/$n ] || exit 1; done; exit 5'

	status=0
	vmpin run --output answer -- sh -c "$probe" <&- >&- 2>&- || status=$?
	expect_status 5
	expect_json answer '.schema == 1'
}

test_keeps_ignored_and_blocked_signals() {
	# Without the digits of signals 32 and 33: make leaves those ignored, and an old glibc takes them.
	local state=(sed -nE '/^Sig[IB]/{ s/(.{7})..(.{7})$/\1\2/; p }' /proc/self/status)
	local odd=(env '--ignore-signal=HUP,CHLD,PIPE' --block-signal=USR1)

	expect_same "${state[@]}"
	diff <("${odd[@]}" "${state[@]}") <("${odd[@]}" vmpin run -- "${state[@]}")
	capture "${odd[@]}" vmpin run -- sh -c 'exit 9'
	expect_status 9
}

test_forwards_signals() {
	local name

	for name in TERM HUP USR1 RTMIN; do
		vmpin run -- bash -c 'trap "exit 42" $0; : >$0; while :; do sleep 0.05; done' "$name" &
		await test -e "$name"
		kill -s "$name" $!
		status=0
		wait $! || status=$?
		expect_status 42
	done
}

# Starts a job in a session of its own, which adds a line to "got" for each real-time signal.
start_counting_job() {
	require_command python3
	setsid vmpin run -- python3 -c '
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN, signal.SIGRTMAX])
print(os.getpid(), file=open("job", "w"), flush=True)
while signal.sigwait([signal.SIGRTMIN, signal.SIGRTMAX]) == signal.SIGRTMIN:
    print(file=open("got", "a"), flush=True)
' &
	runner=$!
	await test -s job
}

# vmpin passes signals on in order, so the job has had all the others when the last one ends it.
expect_delivered() {
	kill -RTMAX "$runner"
	wait "$runner"
	[[ $(wc -l <got) == "$1" ]]
}

test_a_signal_to_the_group_arrives_once() {
	start_counting_job
	kill -RTMIN -- "-$runner"
	expect_delivered 1
}

test_a_burst_of_signals_to_the_group_arrives_whole() {
	start_counting_job
	kill -RTMIN -- "-$runner" "-$runner" "-$runner"
	expect_delivered 3
}

test_a_signal_to_a_stopped_group_arrives_once() {
	start_counting_job
	kill -STOP "$runner"
	await is_stopped "$runner"
	kill -RTMIN -- "-$runner"
	sleep 1.5
	kill -CONT "$runner"
	expect_delivered 1
}

test_a_signal_to_each_process_in_turn_arrives_once() {
	local order pids

	for order in -n -rn; do
		rm -f job got
		start_counting_job
		mapfile -t pids < <(pgrep -g "$runner" | sort "$order")
		kill -RTMIN "${pids[@]}"
		expect_delivered 1
	done
}

test_a_signal_to_vmpin_after_one_to_the_group_arrives_too() {
	start_counting_job
	kill -RTMIN -- "-$runner"
	await test -s got
	sleep 0.5
	kill -RTMIN "$runner"
	expect_delivered 2
}

test_a_signal_to_all_that_are_called_vmpin_arrives() {
	start_counting_job
	pkill -RTMIN -g "$runner" -f '^vmpin run'
	expect_delivered 1
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

test_the_job_does_not_outlive_a_killed_vmpin() {
	start_counting_job
	kill -KILL "$runner"
	await has_ended "$(<job)"
}

is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

test_stops_and_continues_with_the_job() {
	mkfifo gate
	vmpin run -- sh -c 'echo $$ >pid; read -r word <gate; exit 8' &
	await test -s pid
	kill -TSTP $!
	await is_stopped $!
	is_stopped "$(<pid)"
	kill -CONT $!
	echo >gate
	wait $! || status=$?
	expect_status 8
}

test_does_not_stop_when_the_job_will_not() {
	timeout -s KILL 60 vmpin run -- \
		bash -c 'trap "exit 8" TSTP; echo $PPID >pid; while :; do sleep 0.05; done' &
	await test -s pid
	kill -TSTP "$(<pid)"
	wait $! || status=$?
	expect_status 8
}

test_dies_of_the_signal_that_killed_the_job() {
	local number

	require_command perl
	ulimit -c 0
	for number in 9 11 13 15; do
		capture perl -e 'system @ARGV; print $? & 127' vmpin run -- sh -c "kill -$number \$\$"
		[[ $(<out) == "$number" ]]
	done
}

test_returns_before_a_daemon_of_the_job() {
	mkfifo never
	capture vmpin run -- sh -c 'cat never & echo $!'
	expect_status 0
	kill "$(<out)"
}

test_a_closed_pipe_on_stderr_keeps_the_status() {
	exec 3> >(:)
	wait $!
	status=0
	vmpin run --verbose -- sh -c 'exit 6' 2>&3 || status=$?
	expect_status 6
}

test_names_a_command_that_cannot_run() {
	capture vmpin run -- no-such-program
	expect_status 2
	[[ $(<err) == "vmpin: cannot run 'no-such-program' ("*'): check its spelling and PATH' ]]
	capture vmpin run -- 'mpirun -np 2 solver'
	expect_status 2
	expect_text err 'an argument of its own'
	: >plain
	capture vmpin run -- ./plain
	expect_status 2
	expect_text err permissions
	capture vmpin run --
	expect_status 2
	expect_text err 'needs an argument'
}

test_tells_a_missing_interpreter_from_a_missing_command() {
	printf '#!/bin/sh\r\necho ran\r\n' >saved-on-windows
	chmod +x saved-on-windows
	capture vmpin run -- ./saved-on-windows
	expect_status 2
	expect_text err '#! line'
}

test_says_that_it_is_blind_without_the_module() {
	[[ ! -d /sys/module/vmpin ]] || skip "vmpin.ko is loaded"
	capture vmpin run --output answer -- sh -c 'exit 3'
	expect_status 3
	[[ $(<err) == 'vmpin: '*blind*"'modprobe vmpin'" && $(wc -l <err) == 1 ]]
	expect_json answer '.findings == [] and .coverage.blind and (.coverage.complete | not)'
}

test_output_names_host_rank_and_job() {
	SLURM_PROCID=3 SLURM_JOB_ID=88 SLURMD_NODENAME=n1.x vmpin run -o 'a.%h.%r.%j.%%' true
	expect_json a.n1.x.3.88.% '.schema == 1'
	vmpin run --output 'b.%r.%j' true
	expect_json b.none.none '.schema == 1'
}

test_a_job_id_cannot_choose_the_folder() {
	local id names

	mkdir inner
	cd inner
	for id in ../up .. -rf $'a\nb\e[31m\xff"' "$(printf %0300d 1)"; do
		SLURM_PROCID=0 SLURM_JOB_ID=$id vmpin run --output %j true
	done
	names=(*)
	[[ ${#names[@]} == 5 && $(ls -A ..) == inner ]]
	[[ $(printf %s "${names[@]}") =~ ^[[:alnum:]_.]+$ ]]
}

test_a_bad_pattern_is_refused_before_the_job_starts() {
	local pattern

	for pattern in a.%x a.% ''; do
		capture vmpin run --output "$pattern" -- touch ran
		expect_status 2
		expect_text err --output
	done
	[[ ! -e ran ]]
}

test_an_unwritable_output_costs_the_job_nothing() {
	local file

	mkfifo unread
	for file in missing/answer . /dev/full unread; do
		capture vmpin run --output "$file" -- sh -c 'echo ran; exit 4'
		expect_status 4
		expect_text out ran
		expect_text err "cannot write '$file'"
	done
}

test_output_replaces_an_old_answer_but_not_the_jobs_output() {
	seq 10000 >answer
	vmpin run --output answer true
	expect_json answer --slurp 'length == 1'
	capture vmpin run --output /dev/stdout echo first
	expect_json out --raw-input --slurp 'split("\n") | .[0] == "first" and (.[1] | fromjson).schema'
}

tap_main "$@"
