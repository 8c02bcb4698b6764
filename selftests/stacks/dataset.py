# SPDX-License-Identifier: GPL-2.0
"""dataset.py CONTEXT: a DataLoader whose worker starts while a thread holds the dataset's lock."""

import sys
import threading
import time

from torch.utils.data import DataLoader, Dataset

cache_lock = threading.Lock()


class Tiles(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        with cache_lock:
            return index


def refresh_cache():
    with cache_lock:
        time.sleep(10000)


def train(loader):
    print("sum", sum(int(batch.sum()) for batch in loader))


if __name__ == "__main__":
    threading.Thread(target=refresh_cache, daemon=True).start()
    while not cache_lock.locked():
        time.sleep(0.01)
    fix = {"multiprocessing_context": sys.argv[1], "persistent_workers": True}
    train(DataLoader(Tiles(), batch_size=2, num_workers=1, **fix))
