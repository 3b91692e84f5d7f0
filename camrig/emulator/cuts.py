"""Turns the union of Isolate and Drop effects into filters on switch ports and WAN links."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from camrig.emulator.effects import Drop, Effect, Isolate
from camrig.emulator.network import Interface, Network
from camrig.netns import bpf, netlink, tc

Hook = tuple[Interface, int]


class Cuts:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._programs: dict[Hook, bytes] = {}

    def apply(self, effects: Iterable[Effect]) -> None:
        """Afterwards exactly these effects are in force."""
        # Removing a filter waits for a grace period of the kernel; replacing one does not.
        wanted = dict.fromkeys(self._programs, bpf.DROP_NONE) | self._choose(list(effects))
        requests: dict[int, list[bytes]] = defaultdict(list)
        for (interface, hook), program in wanted.items():
            if (interface, hook) not in self._programs:
                requests[interface.space].append(tc.hooks(interface.number))
            if self._programs.get((interface, hook)) != program:
                requests[interface.space].append(tc.gate(interface.number, hook, program))
        for space, batch in requests.items():
            netlink.do(space, batch)
        self._programs = wanted

    def _choose(self, effects: list[Effect]) -> dict[Hook, bytes]:
        network = self._network
        rules: dict[Interface, list[tuple[bpf.Ranges, bpf.Ranges]]] = defaultdict(list)
        for drop in (effect for effect in effects if isinstance(effect, Drop)):
            receivers = self._by_zone(drop.destinations)
            for here, senders in self._by_zone(drop.sources).items():
                sources = self._ranges(senders)
                for there, names in receivers.items():
                    if here != there:
                        rules[network.uplinks[here, there]].append((sources, self._ranges(names)))
                        continue
                    for name in names:  # at the receiver's port, multicast is cut as well
                        rules[network.ports[name]].append((sources, bpf.ANYWHERE))
        assemble = cache(bpf.drop)
        programs = {(where, tc.EGRESS): assemble(tuple(some)) for where, some in rules.items()}
        for effect in effects:
            if isinstance(effect, Isolate):
                port = network.ports[effect.node]
                programs[port, tc.INGRESS] = programs[port, tc.EGRESS] = bpf.DROP_ALL
        return programs

    def _by_zone(self, names: Iterable[str]) -> dict[str, list[str]]:
        zones = defaultdict(list)
        for name in names:
            zones[self._network.nodes[name].zone].append(name)
        return zones

    def _ranges(self, names: list[str]) -> bpf.Ranges:
        return bpf.ranges(self._network.nodes[name].address for name in names)
