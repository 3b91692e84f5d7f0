"""Did the location database keep its promises to the guards?"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise, product
from typing import Literal, TypeVar

from camrig.bench.checks import Check, Miss, Result
from camrig.bench.outages import periods
from camrig.bench.suites.locations import reports as r
from camrig.bench.suites.locations import rules
from camrig.emulator.effects import Drop, Isolate, PowerOff, ProcessEffect, Signal
from camrig.emulator.events import FaultBegan
from camrig.emulator.model import Duration, below
from camrig.emulator.plan import Process, Ready
from camrig.emulator.record import RunRecord
from camrig.emulator.targets import Targets
from camrig.system.locations.protocol import home_of

T = TypeVar("T")

_RECOVERY = 5.0  # for a server to restart, and for links and clients to come back


def _all(run: RunRecord, kind: type[T]) -> list[T]:
    return [report for _, report in run.reports(kind)]


def _servers(run: RunRecord) -> dict[int, list[str]]:
    return {listed.zone: listed.hosts for listed in _all(run, r.Listed)}


def _separates(fault: FaultBegan, near: list[str], far: list[str]) -> bool:
    """Whether it stops one of these hosts, or comes between the two groups."""
    for effect, (one, other) in product(fault.effects, product(near, far)):
        if isinstance(effect, Drop):
            ends = effect.sources, effect.destinations
            if any(one in first and other in second for first, second in (ends, ends[::-1])):
                return True
        elif (isinstance(effect, Isolate | PowerOff) and effect.node in (one, other)) or (
            isinstance(effect, ProcessEffect) and effect.process.partition("/")[0] in (one, other)
        ):
            return True
    return False


def _cuts(run: RunRecord, near: list[str], far: list[str]) -> list[tuple[float, float]]:
    return [(fault.at, end) for fault, end in periods(run) if _separates(fault, near, far)]


def _stops(fault: FaultBegan, host: str) -> bool:
    """A server that is merely cut off or paused still has everything."""
    return any(
        (isinstance(effect, PowerOff) and effect.node == host)
        or (isinstance(effect, Signal) and effect.process.partition("/")[0] == host)
        for effect in fault.effects
    )


def _deaths(run: RunRecord, hosts: list[str]) -> list[float]:
    """When the last of a zone's servers went down."""
    downs = [[(f.at, end) for f, end in periods(run) if _stops(f, host)] for host in hosts]
    return [
        at
        for at, _ in chain(*downs)
        if all(any(start <= at <= end for start, end in spans) for spans in downs)
    ]


class UsersKept(Check):
    """No acknowledged user or subscription is lost, and no id is issued twice."""

    check: Literal["users-kept"] = "users-kept"
    hosts: list[str]
    """Those that run guards."""

    def validate_targets(self, targets: Targets) -> None:
        with below("hosts"):
            for host in self.hosts:
                targets.host(host)

    def read_backs(self) -> list[Process]:
        command = "python3 -m camrig.bench.suites.locations.guards read-back"
        ready = Ready(exit=0, timeout=120)
        return [Process(f"{host}/read-back", command, ready=ready) for host in self.hosts]

    def judge(self, run: RunRecord) -> Result:
        users, subscriptions = _all(run, r.Registered), _all(run, r.Subscribed)
        held = _all(run, r.Held)
        if lost := list(rules.lost(users, subscriptions, held)):
            return Result.failed(f"{len(lost)} lost or issued twice", lost)
        if not (users and subscriptions):
            return Result.inconclusive("needs a user and a subscription")
        # Those who register during the read-back are not in it.
        due = {user.user for at, user in run.reports(r.Registered) if at < run.healed}
        if unread := due - {each.user for each in held}:
            return Result.inconclusive(f"{len(unread)} users were not read back", sorted(unread))
        return Result.passed(f"{len(held)} users and {len(subscriptions)} subscriptions")


class PositionsFresh(Check):
    """`fetch` returns the last acknowledged position, or fails.

    It may lack only a visitor's newest fixes, from the last second of a zone that then died.
    """

    check: Literal["positions-fresh"] = "positions-fresh"

    def judge(self, run: RunRecord) -> Result:
        updates, fetches = _all(run, r.Updated), _all(run, r.Fetched)
        deaths = {zone: _deaths(run, hosts) for zone, hosts in _servers(run).items()}
        by_user = defaultdict(list)
        for update in updates:
            by_user[update.user].append(update)
        forgiven = set()

        def may_lose(update: r.Updated, fetch: r.Fetched) -> bool:
            if lost := rules.died_with_zone(update, fetch, deaths[update.zone]):
                forgiven.add((update.user, update.place))
            return lost

        stale = list(rules.stale(_all(run, r.Sent), updates, fetches, may_lose))
        if stale:
            evidence = (f"{run.clock(fetch.start)}: {what}" for fetch, what in stale)
            return Result.failed(f"{len(stale)} of {len(fetches)} fetches were stale", evidence)
        if not (updates and fetches):
            return Result.inconclusive("needs an update and a fetch")
        moves = sum(a.zone != b.zone for each in by_user.values() for a, b in pairwise(each))
        return Result.passed(
            f"{len(fetches)} fetches, {len(updates)} updates, {moves} migrations; "
            f"{len(forgiven)} fixes died with a visited zone"
        )


class MovesInOrder(Check):
    """A subscriber never sees a user go back in time."""

    check: Literal["moves-in-order"] = "moves-in-order"

    def judge(self, run: RunRecord) -> Result:
        if not (saw := _all(run, r.Saw)):
            return Result.inconclusive("nobody was notified")
        if wrong := list(rules.backwards(_all(run, r.Sent), saw)):
            return Result.failed(f"{len(wrong)} of {len(saw)} notifications", wrong)
        return Result.passed(f"{len(saw)} notifications")


class ZonesKeepServing(Check):
    """While a zone is cut off from another, its own guards are acknowledged, and hear of
    each other, at least every `within`."""

    check: Literal["zones-keep-serving"] = "zones-keep-serving"
    within: Duration = 4
    """The longest gap."""

    def judge(self, run: RunRecord) -> Result:
        posts = {post.user: post for post in _all(run, r.Posted)}
        times = defaultdict(list)
        for at, update in run.reports(r.Updated):
            times[update.user, "acknowledgement"].append(at)
        for at, saw in run.reports(r.Saw):
            if {saw.user, saw.subscriber} <= posts.keys() and (
                home_of(saw.user) == home_of(saw.subscriber)
            ):
                times[saw.subscriber, "notification"].append(at)
        spells = [(post, *spell) for post in posts.values() for spell in self._spells(run, post)]
        if not spells:
            return Result.inconclusive(f"no working zone was cut off for {self.within:g} s")
        misses = [
            Miss(f"{post.user} had no {what} for {b - a:.1f} s from {run.clock(a)}", a, b)
            for (post, start, end), what in product(spells, ("acknowledgement", "notification"))
            for a, b in pairwise(
                [start, *(t for t in times[post.user, what] if start < t < end), end]
            )
            if b - a > self.within
        ]
        detail = f"{len(misses)} gaps in {len(spells)} guards' spells in a cut-off zone"
        return Result.late(run, detail, misses) if misses else Result.passed(detail)

    def _spells(self, run: RunRecord, post: r.Posted) -> Iterator[tuple[float, float]]:
        """When the zone was parted from another, less its own troubles and their aftermath.

        Those may drive a guard into another zone for a while, so a spell counts only if the zone
        was serving all who are posted there when it began.
        """
        zone = home_of(post.user)
        posted = {each.user for each in _all(run, r.Posted) if home_of(each.user) == zone}
        updates = [update for update in _all(run, r.Updated) if update.user in posted]
        servers = _servers(run)
        own = servers.pop(zone)
        troubles = _cuts(run, [post.host], own)
        others = [host for hosts in servers.values() for host in hosts]
        for start, end in _cuts(run, own, others):
            for began, ended in troubles:
                if ended + _RECOVERY > start:
                    end = min(end, began)
            recent = {u.user: u.zone for u in updates if start - self.within < u.end < start}
            if end - start > self.within and recent == dict.fromkeys(posted, zone):
                yield start, end


class SparesTakeOver(Check):
    """While one of a zone's servers is down, the zone goes on acknowledging updates."""

    check: Literal["spares-take-over"] = "spares-take-over"
    process: str = "locations"
    """What the server is called on its hosts."""
    within: Duration = 5
    """The longest gap when only that process is struck."""
    with_nats: Duration = 20
    """The longest gap when more of its host is, which may include the NATS leader."""

    def judge(self, run: RunRecord) -> Result:
        gaps, misses = [], []
        for (zone, hosts), (fault, end) in product(_servers(run).items(), list(periods(run))):
            struck = [host for host in hosts if _separates(fault, [host], [host])]
            alone = all(
                isinstance(effect, ProcessEffect) and effect.process.endswith(f"/{self.process}")
                for effect in fault.effects
            )
            limit = self.within if alone else self.with_nats
            overlapping = sum(a < end and fault.at < b for a, b in _cuts(run, hosts, hosts)) > 1
            if not 0 < len(struck) < len(hosts) or end - fault.at <= limit or overlapping:
                continue
            times = [at for at, u in run.reports(r.Updated) if u.zone == zone]
            spans = pairwise([fault.at, *(at for at in times if fault.at < at < end), end])
            a, b = max(spans, key=lambda span: span[1] - span[0])
            gaps.append(f"{b - a:.1f} s without {struck[0]}")
            if b - a > limit:
                misses.append(Miss(f"zone {zone} took no update for {gaps[-1]}", a, b))
        if not gaps:
            return Result.inconclusive("no server with a spare was down for long enough")
        return (
            Result.late(run, ", ".join(gaps), misses) if misses else Result.passed(", ".join(gaps))
        )
