"""A quorum of spotters who confirm everything that Swank serves, and report to the run record."""

import os
import sys
import time
import zlib

import av

from camrig.bench.suites.reporting import report
from camrig.bench.suites.swank.reports import Alerted, Polled, Served
from camrig.system.swank.client import SECRET_VARIABLE, Client, Login, sign

_PAUSE, _HEARTBEAT = 0.2, 2.0
_QUORUM = 5
_TAIL = 1000  # bytes; more than the last block takes, in which FFmpeg notices no lack
_END = b"\xff\xd9"


def _opens(picture: bytes) -> bool:
    """FFmpeg passes over bytes to spare, so a whole picture must also need its last ones."""
    shortened = picture[:-_TAIL] + _END
    return picture.endswith(_END) and _decodes(picture) and not _decodes(shortened)


def _decodes(picture: bytes) -> bool:
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options = {"err_detect": "explode", "lowres": "3"}  # or it would paint over damage
    try:
        return bool(decoder.decode(av.Packet(picture)))
    except av.FFmpegError:
        return False


def watch(clients: list[Client]) -> None:
    reported = 0.0
    while True:
        try:
            while sighting := clients[0].next():
                opens = _opens(sighting.picture)
                report(Served(sighting.camera, sighting.start, sighting.end, opens))
                for client in clients:
                    if client.vote(sighting, suspicious=True).alert:
                        report(Alerted(sighting.id, zlib.crc32(sighting.picture)))
            if not reported:
                print(f"watching {clients[0].url}", flush=True)
            if time.monotonic() > reported + _HEARTBEAT:
                report(Polled())
                reported = time.monotonic()
        except OSError as error:
            print(error, flush=True)
        time.sleep(_PAUSE)


if __name__ == "__main__":
    logins = [Login(f"spotter-{number + 1}") for number in range(_QUORUM)]
    keys = [sign(os.environ[SECRET_VARIABLE], login) for login in logins]
    watch([Client(sys.argv[1], key, timeout=2) for key in keys])
