"""Tiles a folder with pyvips's `dzsave` in two processes: dzsave.py FOLDER OUT."""

import os
import sys
from multiprocessing import Pool
from pathlib import Path


def save(path):
    if os.environ.get("SYSTEM_LIBVIPS"):
        sys.modules["_libvips"] = None  # without its wheel's module, pyvips opens the system's
    import pyvips

    pyvips.Image.new_from_file(path, access="sequential").dzsave(f"{sys.argv[2]}/{path.stem}")


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir()
    with Pool(2) as pool:
        pool.map(save, sorted(Path(sys.argv[1]).iterdir()), 4)
