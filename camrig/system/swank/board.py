"""The open sightings: a heap of those that wait, and the operational array of those on show."""

import heapq
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from camrig.system.swank.sighting import Sighting

PER_CAMERA = 3  # a figure is reported many times as it crosses
MAX_BYTES = 128 << 20
LEASE = 15.0  # seconds for which a showing holds one of a sighting's places
LIFETIME = 900.0
PROGRESS = 0.1  # of threat, which each vote adds to a sighting's rank, so that votes gather
DISMISSALS = 3  # in a row, after which a camera's threshold is raised
APART = 15.0  # seconds within which sightings are taken for one passer-by, and count once
RAISED_FOR = 600.0
HIGHEST_THRESHOLD = 0.5  # or a detector that answers only 0 or 1 would be silenced


@dataclass(eq=False)
class Case:
    sighting: Sighting
    opened: float
    shown: dict[str, float] = field(default_factory=dict)  # to spotters who have yet to vote
    votes: dict[str, bool] = field(default_factory=dict)

    @property
    def rank(self) -> float:
        return self.sighting.threat + PROGRESS * (len(self.votes) + bool(self.shown))

    @property
    def suspicious(self) -> bool:
        """A tie is an alert: a missed intruder costs more than a false alarm."""
        return 2 * sum(self.votes.values()) >= len(self.votes)

    def in_view(self, lapsed: float) -> bool:
        return any(at > lapsed for at in self.shown.values())


class Board:
    """The array grows by the top of the heap when a spotter finds nothing better to do in it, and
    shrinks with each decision. So its size follows the number of spotters."""

    def __init__(
        self, quorum: int, max_bytes: int = MAX_BYTES, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.quorum = quorum
        self.counts: Counter[str] = Counter()
        self._clock, self._room = clock, max_bytes
        self._spare = max_bytes // 16  # room that is made at once, since that takes a sort
        self._cases: dict[str, Case] = {}  # oldest first
        self._by_camera: defaultdict[str, list[Case]] = defaultdict(list)
        self._heap: list[tuple[float, str]] = []  # may name cases that have been closed
        self._array: dict[str, Case] = {}
        self._held: dict[str, Case] = {}  # what each spotter was shown last
        self._dismissed: dict[str, list[tuple[float, float]]] = {}  # each threat, and when
        self._raised: dict[str, tuple[float, float]] = {}  # the threshold, and until when

    def sizes(self) -> tuple[int, int]:
        """Of the heap and of the array."""
        self._expire()
        return len(self._cases) - len(self._array), len(self._array)

    def threshold(self, camera: str) -> float | None:
        """While it is raised, the threat that this camera must exceed."""
        threshold, until = self._raised.get(camera, (0, 0))
        return threshold if self._clock() < until else None

    def add(self, sighting: Sighting) -> None:
        """The camera keeps the sighting that has most votes, and the best ranked of its others.

        Those that spotters are looking at do not count, or their votes would come too late.
        """
        if sighting.id in self._cases:
            return
        if sighting.threat <= (self.threshold(sighting.camera) or -1):
            self.counts["suppressed"] += 1
            return
        lapsed = self._clock() - LEASE
        idle = [one for one in self._by_camera[sighting.camera] if not one.in_view(lapsed)]
        others = sorted(idle, key=lambda one: (len(one.votes), one.rank))[:-1]
        for case in sorted(others, key=lambda one: one.rank)[: 2 - PER_CAMERA]:
            self._close(case, "superseded")
        self._open(Case(sighting, self._clock()))
        self._expire()
        if self._room < 0:
            self._make_room(lapsed)

    def _make_room(self, lapsed: float) -> None:
        """Not by age: if all cameras see rain, no sighting would last until it was decided."""
        for case in sorted(self._cases.values(), key=lambda one: (one.in_view(lapsed), one.rank)):
            if self._room >= self._spare:
                return
            self._close(case, "superseded")

    def next(self, spotter: str, resume: bool = False) -> Sighting | None:
        """The worst threat that this spotter has not seen, and that still needs a spotter.

        With `resume`, the one that they were last shown, if they have yet to vote on it.
        """
        self._expire()
        now, held = self._clock(), self._held.pop(spotter, None)
        if resume and held and held.sighting.id in self._array and spotter not in held.votes:
            best: Case | None = held
        else:
            best = self._best(spotter, now - LEASE)
        if best is None:
            return None
        best.shown[spotter], self._held[spotter] = now, best
        return best.sighting

    def _best(self, spotter: str, lapsed: float) -> Case | None:
        wanting = [
            case
            for case in self._array.values()
            if spotter not in case.votes
            and case.shown.get(spotter, lapsed) <= lapsed
            and self._has_place(case, lapsed)
        ]
        best = max(wanting, key=lambda one: one.rank, default=None)
        while self._heap and not self._waits(self._heap[0][1]):
            heapq.heappop(self._heap)
        if self._heap and (best is None or -self._heap[0][0] > best.rank):
            best = self._cases[heapq.heappop(self._heap)[1]]
            self._array[best.sighting.id] = best
        return best

    def _waits(self, id: str) -> bool:
        return id in self._cases and id not in self._array

    def _has_place(self, case: Case, lapsed: float) -> bool:
        if case.shown and min(case.shown.values()) <= lapsed:
            case.shown = {name: at for name, at in case.shown.items() if at > lapsed}
        return len(case.votes) + len(case.shown) < self.quorum

    def vote(self, spotter: str, id: str, suspicious: bool) -> Case | None:
        """None for a vote that is discarded: a repeat, or one on a closed sighting.

        The case is decided, and closed, if it now has a quorum of votes.
        """
        case = self._cases.get(id)
        if case is None or spotter in case.votes:
            self.counts["discarded votes"] += 1
            return None
        self.counts["counted votes"] += 1
        self._held.pop(spotter, None)
        case.shown.pop(spotter, None)
        case.votes[spotter] = suspicious
        if len(case.votes) >= self.quorum:
            self._close(case, "confirmed" if case.suspicious else "dismissed")
            self._learn(case)
        return case

    def reopen(self, case: Case, spotter: str) -> None:
        """Take back the deciding vote, so that it can be cast again."""
        del case.votes[spotter]
        self.counts["confirmed"] -= 1
        self._open(case)

    def _learn(self, case: Case) -> None:
        camera = case.sighting.camera
        if case.suspicious:
            self._dismissed.pop(camera, None)
            self._raised.pop(camera, None)
            return
        earlier = self._dismissed.get(camera, [])
        recent = [(threat, at) for threat, at in earlier if abs(case.opened - at) < RAISED_FOR]
        if all(abs(case.opened - at) >= APART for _, at in recent):
            recent.append((case.sighting.threat, case.opened))
        self._dismissed[camera] = recent
        if len(recent) >= DISMISSALS:
            # By the middle one, so that a single large false alarm does not blind the camera.
            usual, _ = sorted(self._dismissed.pop(camera))[DISMISSALS // 2]
            raised = min(usual + (1 - usual) / 10, HIGHEST_THRESHOLD)
            self._raised[camera] = raised, self._clock() + RAISED_FOR

    def _open(self, case: Case) -> None:
        self._cases[case.sighting.id] = case
        self._by_camera[case.sighting.camera].append(case)
        self._room -= len(case.sighting.picture)
        heapq.heappush(self._heap, (-case.rank, case.sighting.id))
        if len(self._heap) > 2 * len(self._cases) + 100:
            self._heap = sorted(entry for entry in self._heap if self._waits(entry[1]))

    def _expire(self) -> None:
        while oldest := next(iter(self._cases.values()), None):
            if self._clock() - oldest.opened < LIFETIME:
                return
            self._close(oldest, "expired")

    def _close(self, case: Case, outcome: str) -> None:
        del self._cases[case.sighting.id]
        self._array.pop(case.sighting.id, None)
        self._by_camera[case.sighting.camera].remove(case)
        self._room += len(case.sighting.picture)
        self.counts[outcome] += 1
