# SPDX-License-Identifier: GPL-2.0
"""train.py [register|receive_first]: a rank of torchrun that sums batches from a DataLoader with its peer.

It rests, as exchange.c does, while the loader's workers live.
"""

import ctypes
import os
import sys
import time

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, TensorDataset


def register(tensor: torch.Tensor) -> None:
    """On CPUs PyTorch registers nothing, so this does what NCCL would with its buffers."""
    verbs = ctypes.CDLL("libibverbs.so.1", use_errno=True)
    pointer = ctypes.c_void_p
    verbs.ibv_get_device_list.restype = ctypes.POINTER(pointer)
    verbs.ibv_open_device.restype = verbs.ibv_alloc_pd.restype = verbs.ibv_reg_mr.restype = pointer
    device = pointer(verbs.ibv_open_device(pointer(verbs.ibv_get_device_list(None)[0])))
    domain = pointer(verbs.ibv_alloc_pd(device))
    if not verbs.ibv_reg_mr(domain, pointer(tensor.data_ptr()), ctypes.c_size_t(tensor.nbytes), 1):
        raise OSError(ctypes.get_errno(), "ibv_reg_mr")


dist.init_process_group("gloo")
loader = DataLoader(TensorDataset(torch.ones(8, 4)), batch_size=4, num_workers=1, persistent_workers=True)
total = sum(batch.sum() for (batch,) in loader)
dist.all_reduce(total)
assert total == 64

if sys.argv[1:] == ["register"]:
    gradients = torch.empty(96 << 20, dtype=torch.uint8)
    register(gradients)

open(f"resting.{os.getpid()}", "w").close()
if sys.argv[1:] == ["receive_first"]:
    dist.recv(total, 1 - dist.get_rank())
while not os.path.exists("go"):
    time.sleep(0.2)
dist.destroy_process_group()
