"""When clients were taking each camera's frames, by the run record."""

from bisect import bisect_left

from camrig.emulator.events import Taking
from camrig.emulator.record import RunRecord


class Watching:
    def __init__(self, run: RunRecord, hosts: list[str] | None = None) -> None:
        """Only clients on `hosts` count, if given."""
        entries = run.targets.entries
        names = {node.address: name for name, node in entries.items()}
        cameras = (name for name, node in entries.items() if node.kind == "camera")
        self._bits = {name: 1 << number for number, name in enumerate(cameras)}
        self._samples: list[tuple[float, float, int]] = []
        self._masks: dict[str, int] = dict.fromkeys(hosts or (), -1)
        for event in run.events(Taking):
            client = names.get(event.client, event.client)
            if (hosts is None or client in hosts) and event.at <= run.end:
                mask = int(event.cameras, 16)
                self._samples.append((event.since, event.at, mask))
                self._masks[client] = self._masks.get(client, 0) | mask
        self._samples.sort()
        self._hosts = hosts or [name for name, node in entries.items() if node.kind == "host"]

    def first(self, camera: str, after: float) -> float | None:
        """When a client was first seen to have taken frames wholly after that time."""
        bit, samples = self._bits[camera], self._samples
        later = range(bisect_left(samples, (after,)), len(samples))
        return next((samples[n][1] for n in later if samples[n][2] & bit), None)

    def periods(self, camera: str) -> list[tuple[float, float]]:
        """The samples in which a client took its frames."""
        return [(since, at) for since, at, mask in self._samples if mask & self._bits[camera]]

    def clients(self, camera: str) -> list[str]:
        """Who ever took its frames; failing that, who might have."""
        bit = self._bits[camera]
        return [client for client, mask in self._masks.items() if mask & bit] or self._hosts
