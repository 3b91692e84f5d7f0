"""`python -m camrig.bench.suites.streams.exporter DATA CLIPS`: on SIGTERM, export every channel.

Started first, it is stopped last, and so sees all that the recorder stored.
"""

import signal
import sys
from pathlib import Path

from camrig.system import streams


def main(data: Path, clips: Path) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print("waiting for the end of the run", flush=True)
    signal.sigwait([signal.SIGTERM])
    clips.mkdir()
    with streams.open(data, readonly=True) as store:
        for name in store.names():
            path = clips / f"{name}.mp4"
            print(name, streams.export(store.channel(name), streams.OLDEST, streams.NOW, path))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
