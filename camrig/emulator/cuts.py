"""Turns the union of Isolate and Drop effects into filters on switch ports and WAN links."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from camrig.emulator.effects import AbortConnections, Drop, Effect, Isolate
from camrig.emulator.network import Interface, Network
from camrig.emulator.plan import Device
from camrig.emulator.refusals import Refuser
from camrig.netns import bpf, netlink, tc, tcp

Hook = tuple[Interface, int]


class Cuts:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._programs: dict[Hook, bytes] = {}
        self._refusers: dict[str, Refuser] = {}

    def apply(self, effects: Iterable[Effect]) -> None:
        """Afterwards exactly these effects are in force."""
        cuts = [effect for effect in effects if isinstance(effect, Drop | Isolate)]
        # Removing a filter waits for a grace period of the kernel; replacing one does not.
        wanted = dict.fromkeys(self._programs, bpf.DROP_NONE) | self._choose(cuts)
        requests = []
        for (interface, hook), program in wanted.items():
            if (interface, hook) not in self._programs:
                requests.append((interface.space, tc.hooks(interface.number)))
            if self._programs.get((interface, hook)) != program:
                requests.append((interface.space, tc.gate(interface.number, hook, program)))
        netlink.do_each(requests)
        self._programs = wanted
        self._refuse(cuts)

    def reset(self, effects: Iterable[Effect]) -> int | None:
        """How many connections the effects aborted, or None if none of them aborts any."""
        nodes = self._network.nodes
        names = {effect.node for effect in effects if isinstance(effect, AbortConnections)}
        if not names:
            return None
        addresses = {node.address for node in nodes.values()}
        # A device's own sockets are out of reach, so its connections are aborted at the other end.
        devices = {nodes[name].address for name in names if isinstance(nodes[name], Device)}
        count = 0
        for name in nodes if devices else names:
            peers = addresses if name in names else devices
            count += tcp.abort(self._network.spaces[name], tcp.CONNECTED, peers)
        return count

    def _refuse(self, cuts: list[Drop | Isolate]) -> None:
        unplugged = {cut.node for cut in cuts if isinstance(cut, Isolate)}  # they hear no refusal
        rules: dict[str, list[bpf.Rule]] = {zone: [] for zone in self._refusers}
        for cut in cuts:
            if isinstance(cut, Drop) and cut.reject:
                for zone, senders in self._by_zone(set(cut.sources) - unplugged).items():
                    rule = self._ranges(senders), self._ranges(cut.destinations)
                    rules.setdefault(zone, []).append(rule)
        for zone, its in rules.items():
            if zone not in self._refusers:
                ports = {port.name for port in self._network.ports.values()}
                self._refusers[zone] = Refuser(self._network.spaces[zone], ports)
            self._refusers[zone].refuse(its)

    def _choose(self, effects: list[Drop | Isolate]) -> dict[Hook, bytes]:
        network = self._network
        rules: dict[Interface, list[bpf.Rule]] = defaultdict(list)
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

    def _ranges(self, names: Iterable[str]) -> bpf.Ranges:
        return bpf.ranges(self._network.nodes[name].address for name in names)
