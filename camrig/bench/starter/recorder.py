"""A stand-in for your recorder: appends a camera's stream to a file, and keeps reconnecting."""

import sys
import time
from http.client import HTTPException
from urllib.request import urlopen


def record(url: str, path: str) -> None:
    with open(path, "ab", buffering=0) as file:
        while True:
            try:
                # Without the time-out, a camera that reboots is never heard from again.
                with urlopen(url, timeout=3) as stream:
                    while data := stream.read1():
                        file.write(data)
            except (OSError, HTTPException) as error:
                print(f"{url}: {error}", flush=True)
            time.sleep(0.5)


if __name__ == "__main__":
    record(*sys.argv[1:])
