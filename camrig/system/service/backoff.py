"""How long to wait before trying again."""

import random


class Backoff:
    """Doubles from `first` to `cap` seconds. Jitter keeps a thousand retries out of step."""

    def __init__(self, first: float, cap: float, steady: float) -> None:
        self._first, self._cap, self._steady = first, cap, steady
        self._next = first

    def after(self, lasted: float) -> float:
        """The wait after an attempt that worked for `lasted` seconds; a steady one starts over."""
        wait = self._first if lasted >= self._steady else self._next
        self._next = min(2 * wait, self._cap)
        return wait * random.uniform(0.5, 1)
