# SPDX-License-Identifier: GPL-2.0
"""mpi_train.py [START_METHOD]: each rank loads a batch in a worker. On rank 1 that never ends."""

import array
import multiprocessing
import sys
import threading
import time

log_lock = threading.Lock()


def flush_log(written):
    with log_lock:
        written.wait()  # for a slow file system


def load_batch(pipe):
    with log_lock:
        pipe.send(1)


def start_loader(method):
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context(method).Process(target=load_batch, args=(theirs,)).start()
    return ours


def step(world, loader):
    batch = loader.recv()
    total = array.array("i", [0])
    world.Allreduce(array.array("i", [batch]), total)
    return total[0]


def main():
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    written = threading.Event()
    if world.rank == 1:
        threading.Thread(target=flush_log, args=(written,)).start()
        while not log_lock.locked():
            time.sleep(0.01)
    loader = start_loader(sys.argv[1] if sys.argv[1:] else "fork")
    written.set()
    print(f"rank {world.rank}: training", flush=True)
    if step(world, loader) == world.size and world.rank == 0:
        print("trained")


if __name__ == "__main__":
    main()
