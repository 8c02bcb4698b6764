# SPDX-License-Identifier: GPL-2.0
# Turns the "name value" lines of ./measure into rows. A figure that was not measured has no row.

function row(work, own, peer, result, goal, met) {
	printf "%-52s %12s %12s %9s  %-10s %s\n", work, own, peer, result, goal,
		goal == "" ? "" : met ? "met" : "MISSED"
}

function overhead(work, name, most,    ratio) {
	if (!(name in figure))
		return
	ratio = figure[name] / figure["unloaded_" name]
	row(work, figure[name], figure["unloaded_" name], sprintf("%.4f", ratio), most ? "<= " most : "",
	    ratio <= most)
}

# The instructions that the probes add to one call, in thousands.
function added(work, name, most,    extra) {
	if (!(name in figure))
		return
	extra = (figure[name] - figure["unloaded_" name]) / 1000
	row(work, figure[name], figure["unloaded_" name], sprintf("+%dk", extra), "<= " most "k", extra <= most)
}

function speedup(work, name, peer, least,    ratio) {
	if (!(name in figure) || !(peer in figure))
		return
	ratio = figure[peer] / figure[name]
	row(work, figure[name], figure[peer], sprintf("%.1fx", ratio), ">= " least "x", ratio >= least)
}

function bound(work, name, divisor, most) {
	if (name in figure)
		row(work, figure[name], "-", sprintf("%.1f", figure[name] / divisor), "<= " most,
		    figure[name] / divisor <= most)
}

NF == 2 && $2 ~ /^-?[0-9]+$/ { figure[$1] = $2; next }
{ print }

END {
	printf "%-52s %12s %12s %9s  %s\n", "work", "vmpin", "peer", "result", "goal"
	speedup("dump of flags, 50,000 VMAs; smaps", "many_dump", "many_smaps", 10)
	speedup("the same; PROCMAP_QUERY", "many_dump", "many_query", 1)
	speedup("dump of flags, 1 GiB resident; smaps", "gib_dump", "gib_smaps", 20)
	speedup("vmpin maps, 50,000 VMAs; pmap -XX", "many_maps", "many_pmap", 6)
	speedup("vmpin check, 50,000 VMAs; smaps", "many_check", "many_smaps", 5)
	speedup("pin scan, 1 GiB; smaps", "gib_scan", "gib_smaps", 2)
	speedup("longest stall of mmap, scan of 2 GiB; smaps", "stall_scan", "stall_smaps", 20)
	speedup("vmpin pins --by user, 1,000 processes; ps aux", "by_user", "ps_aux", 1)
	speedup("vmpin stacks, 64 processes of 16 threads; gdb", "stacks_vmpin", "stacks_gdb", 10)
	speedup("the same; eu-stack", "stacks_vmpin", "stacks_eu_stack", 2)
	speedup("longest pause of a thread meanwhile; gdb", "pause_vmpin", "pause_gdb", 100)
	speedup("vmpin stacks, 64 Python processes; py-spy --native", "python_stacks", "python_py_spy", 1)
	speedup("vmpin check, 64 hung ranks; gdb on 8, times 8", "hung_check", "hung_gdb_8", 100)
	speedup("the same; gdb on 4, times 16", "hung_check", "hung_gdb_16", 100)
	speedup("vmpin why --core, a crash of Python; gdb", "core_vmpin", "core_gdb", 2)
	bound("run's watch of a healthy job, millionths of a CPU", "watching_ppm", 1, 1000)
	overhead("register 1 MiB from Python, under run; unloaded", "python_register_1m", 1.3)
	overhead("the same, 4 KiB; unloaded", "python_register_4k", 1.5)
	overhead("Python that neither forks nor pins, likewise", "python_job", 1.01)
	overhead("kill and wait, 1,000 threads; unloaded", "kill_threads", 1.3)
	overhead("fork plus exit, from two threads; unloaded", "fork_threaded", 1.03)
	overhead("create and join a thread, while listening; unloaded", "thread_listening", 1.05)
	overhead("process_vm_readv, 8 B; unloaded", "readv_8", 1.10)
	overhead("process_vm_readv, 4 KiB; unloaded", "readv_4k", 1.04)
	overhead("process_vm_readv, 64 KiB; unloaded", "readv_64k", 1.02)
	overhead("process_vm_readv, one CPU, wall time; unloaded", "readv_one_cpu")
	overhead("process_vm_readv, two CPUs, wall time; unloaded", "readv_two_cpus")
	overhead("fork plus exit; unloaded", "fork", 1.05)
	overhead("register plus deregister 1 MiB; unloaded", "register", 1.35)
	overhead("the same, once another driver has pinned; unloaded", "register_beside_driver")
	overhead("create and destroy a queue pair; unloaded", "queue_pair", 1.05)
	overhead("a driver pins and releases 1 MiB; unloaded", "driver_pin", 1.5)
	overhead("direct I/O, 4 KiB; unloaded", "direct_4k", 1.05)
	overhead("direct I/O, 1 MiB; unloaded", "direct_1m", 1.05)
	overhead("unrelated system call; unloaded", "syscall", 1.01)
	overhead("the same, while somebody listens; unloaded", "syscall_listening", 1.01)
	overhead("the same, under a seccomp filter; unloaded", "filtered_listening", 1.10)
	overhead("open, while somebody listens; unloaded", "open_listening", 1.01)
	overhead("open that fails, likewise; unloaded", "open_failed_listening")
	overhead("madvise(MADV_DONTNEED); unloaded", "dontneed", 1.12)
	overhead("madvise(MADV_DONTFORK) and back; unloaded", "dontfork")
	overhead("fork plus exit, 10,000 marks; unloaded", "fork_marked", 1.10)
	overhead("register after new code, 20,000 VMAs; unloaded", "register_new_code", 2.0)
	overhead("first fork, 30,000 hidden files in deep folders", "worst_fork", 1.5)
	added("the same, as added instructions", "worst_fork", 1000)
	added("one madvise that hides them all", "worst_madvise", 1000)
	added("the same, under 3,000 stacked mounts", "worst_mounts", 1000)
	added("a crash among 1,000 libraries in deep folders", "worst_crash", 1000)
	added("exec with 20,000 variables that look like a rank's", "worst_exec", 1000)
	added("register 1 GiB", "worst_register", 1000)
	overhead("fork, exec and exit; unloaded", "exec")
	overhead("prctl; unloaded", "prctl")
	overhead("ptrace(PTRACE_PEEKDATA); unloaded", "ptrace")
	overhead("mprotect; unloaded", "mprotect")
	overhead("mremap; unloaded", "mremap")
	overhead("brk; unloaded", "brk")
	overhead("mmap plus munmap, untouched; unloaded", "mmap", 1.02)
	overhead("map-touch-unmap, 4 KiB; unloaded", "map_4k", 1.02)
	overhead("map-touch-unmap, 64 KiB; unloaded", "map_64k", 1.01)
	overhead("the same, 4 KiB, by a process with a mark; unloaded", "map_4k_marked", 1.02)
	overhead("MPI ping-pong, shared memory, 8 B; unloaded", "shm_8", 1.01)
	overhead("MPI ping-pong, shared memory, 64 KiB; unloaded", "shm_64k", 1.01)
	overhead("MPI ping-pong, Soft-RoCE, 8 B; unloaded", "rxe_8", 1.01)
	overhead("MPI ping-pong, Soft-RoCE, 64 KiB; unloaded", "rxe_64k", 1.01)
	if ("pins_10k" in figure)
		bound("vmpin pins, 100,000 pins, in units of 10,000", "pins_100k", figure["pins_10k"], 11)
	bound("ledger bytes for a pin of one page", "pins_100k_bytes", 100000, 264)
	bound("ledger bytes a page, 256 MiB of scattered pages", "pin_256m_bytes", 65536, 8)
	bound("the same, for a driver that releases by page", "driver_64m_bytes", 16384, 8)
	bound("idle module, MiB", "idle_kib", 1024, 4)
	bound("idle module, wakeups in a minute", "idle_wakeups", 1, 0)
}
