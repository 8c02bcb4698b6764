# SPDX-License-Identifier: GPL-2.0
"""loader.py CASE: failures whose place is a line of Python. One that lives on leaves its pid in "pid"."""

import ctypes
import mmap
import multiprocessing
import os
import sys
import threading
import time

log_lock = threading.Lock()
flushed = threading.Event()
buffers = []


def announce(pid):
    with open("pid.new", "w") as file:
        print(pid, file=file)
    os.rename("pid.new", "pid")


def write_log():
    with log_lock:
        time.sleep(10000)


def load_batch():
    with log_lock:  # load_batch
        pass


def await_flush():
    flushed.wait()  # await_flush


def start_worker(work, method):
    threading.Thread(target=write_log, daemon=True).start()
    while not log_lock.locked():
        time.sleep(0.01)
    worker = multiprocessing.get_context(method).Process(target=work)
    worker.start()  # start_worker
    announce(worker.pid)
    worker.join()
    sys.exit(worker.exitcode)


def hang(method="fork"):
    start_worker(load_batch, method)


def renewed():
    os.register_at_fork(after_in_child=lambda: globals().update(log_lock=threading.Lock()))
    hang()


def event():
    start_worker(await_flush, "fork")


def idle():
    """A healthy pool, forked beside a thread."""
    threading.Thread(target=write_log, daemon=True).start()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        announce(pool.apply(os.getpid))
        time.sleep(10000)


def sum_field(field):
    return field[0]  # sum_field


def hide_field():
    field = mmap.mmap(-1, 1 << 20)
    field.madvise(mmap.MADV_DONTFORK)  # hide_field
    return field


def crash():
    field = hide_field()
    worker = os.fork()
    if not worker:
        os._exit(sum_field(field))
    assert os.WIFSIGNALED(os.waitpid(worker, 0)[1])
    announce(worker)


def pins():
    """Two functions register memory through the same native frames."""
    verbs = ctypes.CDLL("libibverbs.so.1")
    pointer = ctypes.c_void_p
    verbs.ibv_get_device_list.restype = ctypes.POINTER(pointer)
    verbs.ibv_open_device.restype = verbs.ibv_alloc_pd.restype = verbs.ibv_reg_mr.restype = pointer
    device = pointer(verbs.ibv_open_device(pointer(verbs.ibv_get_device_list(None)[0])))
    domain = pointer(verbs.ibv_alloc_pd(device))

    def register(size):
        buffers.append(ctypes.create_string_buffer(size))
        assert verbs.ibv_reg_mr(domain, buffers[-1], ctypes.c_size_t(size), 1)  # register

    def set_up_halo():
        register(4 << 20)  # set_up_halo

    def send_step():
        register(64 << 10)  # send_step

    set_up_halo()
    for _ in range(20):
        send_step()
    announce(os.getpid())
    time.sleep(10000)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
