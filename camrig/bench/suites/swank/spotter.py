"""A spotter that looks at everything Swank serves, and reports it to the run record."""

import os
import sys
import time
from typing import BinaryIO

import msgspec
import simplejpeg

from camrig.bench.suites.swank.reports import Polled, Served
from camrig.system.swank.client import Client

_PAUSE, _HEARTBEAT = 0.2, 2.0


def _opens(picture: bytes) -> bool:
    try:
        simplejpeg.decode_jpeg(picture, "GRAY", min_height=1, min_width=1)
    except ValueError:
        return False
    return True


def watch(client: Client, record: BinaryIO) -> None:
    reported = 0.0
    while True:
        try:
            while sighting := client.next():
                served = Served(sighting.camera, sighting.end, _opens(sighting.picture))
                record.write(msgspec.json.encode(served) + b"\n")
                client.vote(sighting, suspicious=True)
            if not reported:
                print(f"watching {client.url}", flush=True)
            if time.monotonic() > reported + _HEARTBEAT:
                record.write(msgspec.json.encode(Polled()) + b"\n")
                reported = time.monotonic()
        except OSError as error:
            print(error, flush=True)
        time.sleep(_PAUSE)


if __name__ == "__main__":
    with open(os.environ["CAMRIG_EVENTS"], "ab", buffering=0) as events:
        watch(Client(sys.argv[1], spotter=f"{os.uname().nodename}-{os.getpid()}"), events)
