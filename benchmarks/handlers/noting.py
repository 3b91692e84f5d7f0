"""A task that does nothing, or waits. Every `EVERY`th appends the time to the file `NOTES`."""

import itertools
import os
import time

_EVERY, _count = int(os.environ.get("EVERY", 100)), itertools.count(1)


def note():
    if not next(_count) % _EVERY:
        with open(os.environ["NOTES"], "a") as notes:
            notes.write(f"{time.monotonic():020.6f}\n")


def handles(task):
    return True


def handle(task):
    if task == "wait":
        time.sleep(0.1)
    note()
