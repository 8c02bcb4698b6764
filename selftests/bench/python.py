# SPDX-License-Identifier: GPL-2.0
"""python.py work: what a Python job pays. python.py VMPIN PY_SPY: stacks beside py-spy."""

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable

PROCESSES = 64


def measure(name: str, calls: int, work: Callable[[], object], depth: int = 8) -> None:
    if depth:
        return measure(name, calls, work, depth - 1)
    rounds = []
    for _ in range(3):
        began = time.monotonic_ns()
        for _ in range(calls):
            work()
        rounds.append(time.monotonic_ns() - began)
    print(name, min(rounds) // calls)


def measure_work() -> None:
    verbs = ctypes.CDLL("libibverbs.so.1")
    pointer = ctypes.c_void_p
    verbs.ibv_get_device_list.restype = ctypes.POINTER(pointer)
    verbs.ibv_open_device.restype = verbs.ibv_alloc_pd.restype = verbs.ibv_reg_mr.restype = pointer
    device = pointer(verbs.ibv_open_device(pointer(verbs.ibv_get_device_list(None)[0])))
    domain = pointer(verbs.ibv_alloc_pd(device))
    buffer = ctypes.create_string_buffer(1 << 20)
    for name, size in ("python_register_4k", 1 << 12), ("python_register_1m", 1 << 20):
        measure(name, 100, lambda: verbs.ibv_dereg_mr(pointer(verbs.ibv_reg_mr(domain, buffer, size, 1))))
    measure("python_job", 20, lambda: (sorted(map(str, range(20000))), bytearray(1 << 20), os.stat("/dev")))


def cost_of(commands: list[list[str]]) -> int:
    """CPU time, as the clock jumps while the guest waits for the host's files."""
    before = os.times()
    for command in commands:
        assert b"rest " in subprocess.run(command, check=True, capture_output=True).stdout
    return int((sum(os.times()[2:4]) - sum(before[2:4])) * 1e9)


def rest() -> None:
    time.sleep(100000)


def compare(vmpin: str, py_spy: str) -> None:
    pids = [str(os.fork() or rest()) for _ in range(PROCESSES)]
    time.sleep(1)
    own = [[vmpin, "stacks", *pids]]
    peer = [[py_spy, "dump", "--native", "--pid", pid] for pid in pids]
    # The first run reads the programs and their libraries from the host.
    cost_of(own + peer[:1])
    print("python_stacks", cost_of(own))
    print("python_py_spy", cost_of(peer))
    for pid in pids:
        os.kill(int(pid), 9)


if sys.argv[1] == "work":
    measure_work()
else:
    compare(*sys.argv[1:])
