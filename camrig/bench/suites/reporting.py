"""How the suites' workloads write to the run record."""

import os

from msgspec import Struct, json


def report(what: Struct) -> None:
    with open(os.environ["CAMRIG_EVENTS"], "ab", buffering=0) as events:
        events.write(json.encode(what) + b"\n")
