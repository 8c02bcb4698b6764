#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Rank 1 raises an exception, and the others wait for it. Each rank makes a file "ready.RANK"."""

import os
from pathlib import Path

from mpi4py import MPI


def load_part(rank):
    if rank == 1:
        raise ValueError("no such part")
    return rank


def gather_parts(world):
    Path(f"ready.{world.rank}").write_text(f"{os.getpid()}\n", encoding="ascii")
    return world.allreduce(load_part(world.rank))


gather_parts(MPI.COMM_WORLD)
