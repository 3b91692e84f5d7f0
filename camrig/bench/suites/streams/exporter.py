"""`python -m camrig.bench.suites.streams.exporter DATA CLIPS`: on SIGTERM, export every channel.

Started first, it is stopped last, and so sees all that the recorder stored.
"""

import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import quote

from camrig.system import streams


def _export(data: Path, clips: Path, name: str) -> str:
    path = clips / f"{quote(name, safe='')}.mp4"
    with streams.open(data, readonly=True) as store:
        try:
            return f"{name}: {streams.export(store.channel(name), 0, streams.NOW, path)}"
        except streams.NoVideo as error:  # the audit misses that clip, and judges the others
            return str(error)


def main(data: Path, clips: Path) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print("waiting for the end of the run", flush=True)
    signal.sigwait([signal.SIGTERM])
    clips.mkdir()
    with streams.open(data, readonly=True) as store:
        names = store.names()
    with ProcessPoolExecutor() as pool:
        for line in pool.map(partial(_export, data, clips), names):
            print(line)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
