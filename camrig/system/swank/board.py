"""The priority queue of open sightings, and the votes on them."""

from bisect import insort
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from camrig.system.swank.sighting import Sighting, Vote

QUORUM = 5  # the paper's number of witnesses
PER_CAMERA = 3  # a figure is reported many times as it crosses
MAX_BYTES = 128 << 20
MAX_VIEWERS = 64  # remembered for a sighting; only spotters who never vote can be this many


@dataclass(eq=False)
class _Case:
    sighting: Sighting
    viewers: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_VIEWERS))
    votes: dict[str, bool] = field(default_factory=dict)


class Board:
    """`alert` is called with each sighting that most of a quorum find suspicious."""

    def __init__(self, alert: Callable[[Sighting], None], max_bytes: int = MAX_BYTES) -> None:
        self._alert = alert
        self._room = max_bytes
        self._cases: dict[str, _Case] = {}  # oldest first
        self._ranked: list[_Case] = []  # worst first
        self._counts: Counter[str] = Counter()

    def add(self, sighting: Sighting) -> None:
        """Makes room at the cost of the camera's oldest sighting, then of the oldest of all."""
        if sighting.id in self._cases:
            return
        case = self._cases[sighting.id] = _Case(sighting)
        insort(self._ranked, case, key=lambda one: -one.sighting.threat)
        self._room -= len(sighting.picture)
        self._counts[sighting.camera] += 1
        if self._counts[sighting.camera] > PER_CAMERA:
            cases = self._cases.values()
            self._close(next(one for one in cases if one.sighting.camera == sighting.camera))
        while self._room < 0:
            self._close(next(iter(self._cases.values())))

    def worst(self, spotter: str) -> Sighting | None:
        """The worst threat on which this spotter has not voted."""
        return next((case.sighting for case in self._ranked if spotter not in case.votes), None)

    def next(self, spotter: str) -> Sighting | None:
        """The worst threat that this spotter has not seen, which then counts as seen.

        Cameras that are new to the spotter go first, so that a busy one cannot hide the others.
        """
        unseen, known = [], set()
        for case in self._ranked:
            if spotter in case.viewers or spotter in case.votes:
                known.add(case.sighting.camera)
            else:
                unseen.append(case)
        if not unseen:
            return None
        case = min(unseen, key=lambda one: one.sighting.camera in known)
        case.viewers.append(spotter)
        return case.sighting

    def vote(self, vote: Vote) -> bool:
        """False for a vote that is discarded: a repeat, or one on a closed sighting."""
        case = self._cases.get(vote.id)
        if case is None or vote.spotter in case.votes:
            return False
        votes = case.votes | {vote.spotter: vote.suspicious}
        if len(votes) >= QUORUM:
            if 2 * sum(votes.values()) > len(votes):
                self._alert(case.sighting)  # if this raises, the vote can be cast again
            self._close(case)
        case.votes = votes
        return True

    def _close(self, case: _Case) -> None:
        del self._cases[case.sighting.id]
        self._ranked.remove(case)
        self._room += len(case.sighting.picture)
        self._counts[case.sighting.camera] -= 1
