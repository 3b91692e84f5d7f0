"""A vendor's vision routine, as unreliable as the Swank paper expects. For `--detector` only.

It finds large movement well enough. It also leaks at every call, and now and then it segfaults,
hangs, raises or returns nonsense. Like any vendor's code, it knows nothing of camrig.
"""

import ctypes
import random
import threading
from typing import Any

import numpy as np

_LEAK = 1 << 20
_leaked: list[bytes] = []
_NONSENSE = [float("nan"), -1, 7e9, "intruder!", None, (0.5, (2, 2, 1, 1))]


def _fail() -> object:
    match random.choices(["segfault", "hang", "raise", "nonsense"], [5, 1, 2, 2])[0]:
        case "segfault":
            ctypes.string_at(0)
        case "hang":
            threading.Event().wait()
        case "raise":
            raise RuntimeError("E_VISION_UNSPECIFIED")
    return random.choice(_NONSENSE)


def detect_anomaly(look: Any) -> object:
    """Fails in one call of fifty."""
    _leaked.append(b"\1" * _LEAK)
    if random.random() < 1 / 50:
        return _fail()
    now, then = look.grey[::8, ::8].astype(np.int16), np.frombuffer(look.memory, np.int16)
    look.memory = now.tobytes()
    if then.size != now.size:
        return 0.0
    return min(10 * float(np.mean(np.abs(now.ravel() - then) > 50)), 1.0)
