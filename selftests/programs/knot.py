#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""knot.py HOW [fixed]: a Python job that hangs, or only seems to. It makes a file "HOW.ready" first."""

import concurrent.futures
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

FIXED = len(sys.argv) > 2


def ready():
    Path(f"{sys.argv[1]}.ready").touch()


def unread_output():
    with subprocess.Popen(["head", "-c", "1M", "/dev/zero"], stdout=subprocess.PIPE) as tool:
        ready()
        if FIXED:
            tool.communicate()
        tool.wait()


def fill(queue):
    ready()
    queue.put(bytes(1 << 20))


def join_before_get():
    queue = multiprocessing.Queue()
    worker = multiprocessing.Process(target=fill, args=(queue,))
    worker.start()
    if FIXED:
        queue.get()
    worker.join()


def take_both(first, second):
    with first:
        time.sleep(0.5)
        ready()
        with second:
            pass


def two_locks():
    locks = [threading.Lock(), threading.Lock()]
    other = threading.Thread(target=take_both, args=locks if FIXED else locks[::-1])
    other.start()
    take_both(*locks)
    other.join()


def convert(item):
    if item == 3:
        ready()
        os.kill(os.getpid(), signal.SIGKILL)
    return item


def lost_task():
    if not FIXED:
        with multiprocessing.Pool(2) as pool:
            pool.map(convert, range(8))
    with concurrent.futures.ProcessPoolExecutor(2) as executor:
        error = executor.submit(convert, 3).exception()
    assert isinstance(error, concurrent.futures.BrokenExecutor)


def slow_task(_):
    ready()
    time.sleep(3600)


def busy_pool():
    with multiprocessing.Pool(2) as pool:
        pool.map(slow_task, [0])


def slow_items():
    subprocess.run(["sh", "-c", "kill -9 $$"], check=False)
    yield slow_task(None)


def slow_feeder():
    with multiprocessing.Pool(2) as pool:
        list(pool.imap(convert, slow_items()))


def idle_pools():
    # A batch job starts like this, so no handler can end the wait.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with multiprocessing.Pool(2), concurrent.futures.ThreadPoolExecutor(2) as threads:
        threads.submit(ready).result()
        threading.Event().wait()


def idle_until_told():
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    ready()
    stop.wait()


def idle_worker():
    threading.Thread(target=time.sleep, args=(3600,), daemon=True).start()
    worker = multiprocessing.Process(target=idle_until_told)
    worker.start()
    worker.join()


multiprocessing.set_start_method("fork")
globals()[sys.argv[1]]()
