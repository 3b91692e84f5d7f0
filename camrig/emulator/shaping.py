"""Gives interfaces their shapes, on netem where the kernel has it and on the wire where not.

The rate is always a token bucket. For anything more, a filter diverts what leaves the interface
through a detour, which hands it back later. So an interface is impaired, and changed, while live.
"""

import errno
import os

from camrig.emulator.network import Interface, Network
from camrig.emulator.wire import SetLine
from camrig.emulator.workers import Worker
from camrig.netns import links, namespace, netlink, ring, tc
from camrig.netns.shape import Shape

_ALL_SEGMENTS = 65535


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


class Shaper:
    def __init__(self, network: Network, wire: Worker) -> None:
        self._network = network
        self._wire = wire
        self._home = namespace.current()  # where the wire listens
        self._detours: dict[Interface, tuple[Interface, Interface]] = {}
        self.netem = has_netem()

    async def start(self) -> None:
        for interface, shape in self._network.shapes.items():
            if shape.impaired:
                await self.set(interface, shape)

    async def set(self, interface: Interface, shape: Shape) -> None:
        new = interface not in self._detours
        if new:
            self._detours[interface] = (
                self._network.new_interface(interface.space, "detour"),
                self._network.new_interface(self._home, "wire"),
            )
        near, far = self._detours[interface]
        if self.netem:
            make = [links.ifb(near.number, near.name)] if new else []
            shaped = [tc.netem(near.number, shape), tc.bucket(interface.number, shape)]
            netlink.do(interface.space, make + shaped)
        else:
            await self._set_on_wire(interface, shape, new, near, far)
        if new:
            divert = [tc.hooks(interface.number), tc.divert(interface.number, near.number)]
            netlink.do(interface.space, divert)

    async def _set_on_wire(
        self, interface: Interface, shape: Shape, new: bool, near: Interface, far: Interface
    ) -> None:
        if new:
            netlink.do(near.space, [self._network.new_veth(near, far)])
            netlink.do(far.space, [links.up(far.number)])
            with namespace.inside(interface.space):
                outlet = ring.outlet(interface.name)
            with outlet:
                await self._wire.ask(SetLine(far.number, shape), [outlet.fileno()])
        else:
            await self._wire.ask(SetLine(far.number, shape))
        # The wire's outlet goes past the interface's own bucket, so the detour has one.
        segments = links.set_segments(near.number, 1 if shape.per_packet else _ALL_SEGMENTS)
        netlink.do(near.space, [segments, tc.bucket(near.number, shape)])
