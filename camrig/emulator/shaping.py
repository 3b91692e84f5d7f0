"""Gives interfaces their shapes, on netem where the kernel has it and on the wire where not.

The rate is always a token bucket. For anything more, a filter diverts what leaves the interface
through a detour, which hands it back later. So an interface is impaired, and changed, while live.
"""

import asyncio
import errno
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from camrig.emulator.channel import MOST_DESCRIPTORS
from camrig.emulator.effects import Degrade, Effect
from camrig.emulator.namespaces import QUIET
from camrig.emulator.network import Interface, Network
from camrig.emulator.wire import SetLines
from camrig.emulator.workers import Worker
from camrig.netns import links, namespace, netlink, ring, tc
from camrig.netns.shape import Shape

_ALL_SEGMENTS = 65535
_QUEUEING = 0.1  # seconds that a packet may spend in a detour beyond its delay


def has_netem() -> bool:
    with namespace.returning():
        space = namespace.enter_new({})
    try:
        netlink.do(space, [links.ifb(100, "probe"), tc.netem(100, Shape(delay=0.001))])
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EOPNOTSUPP):
            raise
        return False
    finally:
        os.close(space)
    return True


class _Detour(NamedTuple):
    near: Interface
    far: Interface  # the wire's end; netem needs none


class Shaper:
    def __init__(self, network: Network, wire: Worker) -> None:
        self._network = network
        self._wire = wire
        self._home = namespace.current()  # where the wire listens
        namespace.configure(QUIET)
        self._detours: dict[Interface, _Detour] = {}
        self._diverted: set[Interface] = set()
        self._empty_at: dict[Interface, float] = {}  # when a detour's last delayed packet is out
        self._shapes = {where: Shape(s.rate, s.buffer) for where, s in network.shapes.items()}
        self._changed: set[Interface] = set()  # those that differ from the plan
        self.netem = has_netem()

    async def start(self) -> None:
        await self._set({where: s for where, s in self._network.shapes.items() if s.impaired})

    async def apply(self, effects: Iterable[Effect]) -> None:
        """Afterwards each interface has the plan's shape, and exactly these effects on top."""
        planned, wanted = self._network.shapes, dict[Interface, Shape]()
        for effect in effects:
            if isinstance(effect, Degrade):
                where = self._network.leaving(effect.source, effect.destination)
                wanted[where] = wanted.get(where, planned[where]).then(effect.shape)
        shapes = {where: planned[where] for where in self._changed} | wanted
        self._changed = set(shapes)
        await self._set({where: s for where, s in shapes.items() if s != self._shapes[where]})
        self._changed = set(wanted)

    async def _set(self, shapes: dict[Interface, Shape]) -> None:
        if narrower := [w for w, s in shapes.items() if tc.burst(s) < tc.burst(self._shapes[w])]:
            netlink.do_each(
                (each.space, tc.open_bucket(each.number, shapes[where]))
                for where in narrower
                for each in self._buckets(where)
            )
            await asyncio.sleep(2 * tc.BURST_TIME)  # a bucket's timer is due within its burst
        detoured = {w: s for w, s in shapes.items() if s.impaired or w in self._diverted}
        if self.netem:
            self._set_netem(detoured)
        else:
            await self._set_wire(detoured)
        netlink.do_each(
            (where.space, request)
            for where, shape in shapes.items()
            for request in self._requests(where, shape, where in detoured)
        )
        self._diverted.update(detoured)
        self._note(shapes)

    def _requests(self, where: Interface, shape: Shape, detoured: bool) -> Iterator[bytes]:
        """All at once, since each visit to a namespace costs a socket."""
        for each in self._buckets(where):
            yield tc.bucket(each.number, shape)
        if detoured:
            near = self._detours[where].near.number
            if not self.netem:
                yield links.set_segments(near, 1 if shape.per_packet else _ALL_SEGMENTS)
            if where not in self._diverted:
                yield tc.hooks(where.number) + tc.divert(where.number, near)

    def _buckets(self, where: Interface) -> list[Interface]:
        """The wire's outlet goes past the interface's own bucket, so its detour has another."""
        detour = None if self.netem else self._detours.get(where)
        return [where, detour.near] if detour else [where]

    def _new_detours(self, interfaces: Iterable[Interface]) -> dict[Interface, _Detour]:
        name = self._network.new_interface
        return {
            where: _Detour(name(where.space, "detour"), name(self._home, "wire"))
            for where in interfaces
            if where not in self._detours
        }

    def _set_netem(self, shapes: dict[Interface, Shape]) -> None:
        new = self._new_detours(shapes)
        netlink.do_each(
            (space, request)
            for (space, number, name), _ in new.values()
            for request in (links.ifb(number, name), *links.without_ipv6(number), links.up(number))
        )
        self._detours |= new
        netlink.do_each(
            (where.space, tc.netem(self._detours[where].near.number, shape))
            for where, shape in shapes.items()
        )

    async def _set_wire(self, shapes: dict[Interface, Shape]) -> None:
        interfaces = list(shapes)
        for first in range(0, len(interfaces), MOST_DESCRIPTORS):
            some = interfaces[first : first + MOST_DESCRIPTORS]
            new = self._new_detours(some)
            # With IPv6 a detour would greet the zone, and the wire would pass that to every node.
            netlink.do_each(
                (near.space, request)
                for near, far in new.values()
                for request in (self._network.new_veth(near, far), *links.without_ipv6(near.number))
            )
            netlink.do_each((far.space, links.up(far.number)) for _, far in new.values())
            self._detours |= new
            with ExitStack() as stack:
                outlets = []
                with namespace.returning():
                    for where in new:
                        namespace.enter(where.space)
                        outlets.append(stack.enter_context(ring.outlet(where.name)).fileno())
                lines = {self._detours[where].far.number: shapes[where] for where in some}
                await self._wire.ask(SetLines(lines), outlets)

    def _note(self, shapes: dict[Interface, Shape]) -> None:
        loop, idle = asyncio.get_running_loop(), defaultdict(list)
        now = loop.time()
        for where, shape in shapes.items():
            before, self._shapes[where] = self._shapes[where], shape
            empty_at = now + before.delay + before.jitter + _QUEUEING
            self._empty_at[where] = empty_at = max(empty_at, self._empty_at.get(where, 0))
            if where in self._diverted and not shape.impaired:
                idle[empty_at].append(where)
        for empty_at, interfaces in idle.items():
            loop.call_at(empty_at, self._straighten, interfaces, empty_at)

    def _straighten(self, interfaces: list[Interface], empty_at: float) -> None:
        """Ends idle detours. Any sooner, and new packets would overtake those still on the way."""
        idle = [where for where in interfaces if self._empty_at[where] == empty_at]
        idle = [where for where in idle if not self._shapes[where].impaired]
        netlink.do_each((where.space, tc.undivert(where.number)) for where in idle)
        self._diverted.difference_update(idle)
