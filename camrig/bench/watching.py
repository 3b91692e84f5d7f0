"""When clients were taking each camera's frames, by the run record."""

from array import array
from bisect import bisect_left, bisect_right
from functools import cache

from camrig.emulator.events import Taking
from camrig.emulator.record import RunRecord


class Watching:
    def __init__(self, run: RunRecord, hosts: list[str] | None = None) -> None:
        """Only clients on `hosts` count, if given."""
        entries = run.targets.entries
        names = {node.address: name for name, node in entries.items()}
        cameras = (name for name, node in entries.items() if node.kind == "camera")
        self._bits = {name: 1 << number for number, name in enumerate(cameras)}
        # Columns in order of `since`, with equal masks shared: a soak has 200,000 samples.
        self._since, self._at, self._taken = array("d"), array("d"), list[int]()
        mask_of = cache(lambda text: int(text, 16))
        self._masks: dict[str, int] = dict.fromkeys(hosts or (), -1)
        for event in run.events(Taking):
            client = names.get(event.client, event.client)
            if (hosts is None or client in hosts) and event.at <= run.end:
                mask, place = mask_of(event.cameras), bisect_right(self._since, event.since)
                self._since.insert(place, event.since)
                self._at.insert(place, event.at)
                self._taken.insert(place, mask)
                self._masks[client] = self._masks.get(client, 0) | mask
        self._hosts = hosts or [name for name, node in entries.items() if node.kind == "host"]

    def first(self, camera: str, after: float) -> float | None:
        """When a client was first seen to have taken frames wholly after that time."""
        bit, later = self._bits[camera], range(bisect_left(self._since, after), len(self._since))
        return next((self._at[n] for n in later if self._taken[n] & bit), None)

    def periods(self, camera: str) -> list[tuple[float, float]]:
        """The samples in which a client took its frames."""
        samples = zip(self._since, self._at, self._taken, strict=True)
        return [(since, at) for since, at, mask in samples if mask & self._bits[camera]]

    def clients(self, camera: str) -> list[str]:
        """Who ever took its frames; failing that, who might have."""
        bit = self._bits[camera]
        return [client for client, mask in self._masks.items() if mask & bit] or self._hosts
