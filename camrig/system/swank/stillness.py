"""Tells from the sizes of P-frames, where they can tell, that nothing is moving.

Their sum says little: rate control spends what a quiet scene leaves in bursts, late in each GOP.
But most of such a scene's frames are empty, while even a distant figure fills most of them.
"""

from collections import deque

WINDOW = 1.0  # seconds; a visit of 3 s covers the first second of some GOP of 2 s
_SLACK = 2  # bytes by which empty frames differ; a block with a motion vector takes 3 or more
_EMPTY = 100  # a frame is not empty unless it is this many times smaller than a key frame
_ENTRANCE = 20  # bytes; a figure of 6x16 pixels that appears at once takes about 80
_MOVES = 6  # frames a second; that figure, walking, fills 10 or more of 15
_FEWEST, _SPANS = 3, 16


class Stillness:
    def __init__(self) -> None:
        self._peaks: deque[int] = deque(maxlen=_SPANS)  # the largest frame of each recent span
        self._fills: deque[int] = deque(maxlen=_SPANS)  # how many of its frames were not empty
        self._empty = 0
        self._allowed = 0.0

    def forget(self) -> None:
        """Something was seen, so the recent sizes are not those of an empty scene."""
        self._peaks.clear()
        self._fills.clear()

    def was_calm(self, sizes: list[int], seconds: float, key_size: int, window: float) -> bool:
        """Were about as many of this span's frames empty as usual, and none much larger?

        If so, `moves` is to be asked about each frame for the next `window` seconds.
        """
        if not sizes or min(sizes) * _EMPTY > key_size:
            self.forget()
            return False
        self._empty = min(sizes) + _SLACK
        peak, filled = max(sizes), sum(size > self._empty for size in sizes)
        calm = (
            len(self._peaks) >= _FEWEST
            and peak <= max(self._empty + _ENTRANCE, 2 * _usual(self._peaks))
            and filled <= min(_usual(self._fills) + _MOVES, 2 / 3 * len(sizes))
        )
        self._peaks.append(peak)
        self._fills.append(filled)
        self._allowed = window * min(_MOVES, len(sizes) / max(seconds, window) / 2)
        return calm

    def moves(self, size: int) -> bool:
        self._allowed -= size > self._empty
        return self._allowed < 0


def _usual(values: deque[int]) -> int:
    """Leaves out the largest third, so that one visitor does not hide the next."""
    return sorted(values)[2 * (len(values) - 1) // 3]
