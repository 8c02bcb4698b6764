# SPDX-License-Identifier: GPL-2.0
"""scenes.py CASE: threads that rest in frames of every kind, or in damaged ones.

Once they all do, "truth" has the frames that Python itself gives for each.
"""

import asyncio
import ctypes
import json
import os
import sys
import threading
import time
import traceback

libc = ctypes.CDLL(None)
never = threading.Lock()
never.acquire()


def park():
    never.acquire()


def rows():
    yield 1
    yield park()


def in_generator():
    # On one line: over several, py-spy names another than Python 3.14 itself does.
    return [row for row in (cell for cell in rows())]


async def fetch():
    await asyncio.sleep(0)
    park()


async def serve():
    await fetch()


def in_coroutine():
    asyncio.run(serve())


def compare(first, second):
    park()


def in_callback():
    comparison = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, comparison)


class Mesh:
    def __init__(self, last):
        if last:
            sorted([1], key=lambda _: park())


def in_warm_code():
    for step in range(200):
        Mesh(step == 199)


def in_generated(name, file="made.py", body=""):
    code = compile(f"def f():\n{body} park()", file, "exec").co_consts[0].replace(co_name=name)
    return type(park)(code, globals())


def descend(depth):
    return descend(depth - 1) if depth else park()


def spin():
    while True:
        pass


def holding_the_gil():
    """No other thread runs again, so it goes last."""
    ctypes.PyDLL(None).pause()


def kinds():
    far = " x = max(\n1,\n2)\n" * 300 + "\n" * 1000
    return [in_generator, in_coroutine, in_callback, in_warm_code, in_generated("größe", body=far),
            in_generated("размер", "расчёт.py"), in_generated("size\U0001f40d")]


def names():
    return [in_generated("a\x1b[2Jb\nc;d\0", "e\x1b[0m\udcff.py"), in_generated("x" * 10000000)]


def deep():
    sys.setrecursionlimit(20000)
    threading.stack_size(256 << 20)
    return [lambda: descend(10000)]


def word(address):
    return ctypes.c_uint64.from_address(address)


def damage(frame, value):
    """Overwrites the pointer to its caller: the one word of the frame that equals the caller's address."""
    inner, outer = (id(f) if sys.version_info < (3, 11) else word(id(f) + 24).value for f in (frame, frame.f_back))
    next(word(at) for at in range(inner, inner + 64, 8) if word(at).value == outer).value = value or inner


def at_rest(threads):
    frames = [sys._current_frames()[thread.ident] for thread in threads]
    return frames if all(frame.f_code is park.__code__ for frame in frames) else None


def main(case):
    work = {"kinds": kinds, "names": names, "deep": deep}.get(case, lambda: [lambda: descend(3)])()
    threads = [threading.Thread(target=target, daemon=True) for target in work]
    # For a reader that is no ancestor, under Yama.
    libc.prctl(0x59616D61, ctypes.c_long(-1))
    for thread in threads:
        thread.start()
    while not at_rest(threads):
        time.sleep(0.05)
    time.sleep(0.2)
    frames = at_rest(threads)
    stacks = [[f"{f.f_code.co_name} ({os.path.basename(f.f_code.co_filename)}:{line})"
               for f, line in traceback.walk_stack(frame)] for frame in frames if case == "kinds"]
    if case in ("cycle", "wild"):
        damage(frames[0].f_back, 0 if case == "cycle" else 0xDEAD0000)
    with open("truth.new", "w") as file:
        json.dump({"pid": os.getpid(), "stacks": stacks}, file)
    os.rename("truth.new", "truth")
    {"gil": holding_the_gil, "spin": spin}.get(case, park)()


main(sys.argv[1])
