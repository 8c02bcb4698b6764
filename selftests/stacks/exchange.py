# SPDX-License-Identifier: GPL-2.0
"""What exchange.c does, through mpi4py."""

import mmap
import os
import time

from mpi4py import MPI


def share_window(memory):
    return MPI.Win.Create(memory, comm=world)


world = MPI.COMM_WORLD
peer = 1 - world.rank
assert world.sendrecv(bytes([world.rank]) * (1 << 20), peer)[-1] == peer

memory = mmap.mmap(-1, 96 << 20, mmap.MAP_PRIVATE)
window = share_window(memory)
window.Fence()
window.Put(b"x", peer)
window.Fence()
assert memory[:1] == b"x"
window.Free()

open(f"resting.{os.getpid()}", "w").close()
while not os.path.exists("go"):
    world.Iprobe()
    time.sleep(0.05)
