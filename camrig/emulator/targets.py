"""From the names and globs that people write to the nodes and processes that they mean."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate
from typing import NamedTuple

from camrig.emulator.events import NodeEntry
from camrig.emulator.plan import Device, Host, Node, Plan, group_of
from camrig.errors import UsageError, suggest


class ProcessTarget(NamedTuple):
    process: str
    title: str | None


def _matching(pattern: str, names: Collection[str]) -> list[str]:
    if pattern in names:
        return [pattern]
    return list(filter(re.compile(translate(pattern)).match, names))


def _entry(node: Node) -> NodeEntry:
    disk = isinstance(node, Host) and node.disk is not None
    switched = isinstance(node, Device) and node.off is not None
    kind = type(node).__name__.lower()
    return NodeEntry(node.name, kind, node.zone, node.address, disk, switched)


class Targets:
    """Each method raises UsageError if any one pattern matches nothing."""

    def __init__(self, nodes: Iterable[NodeEntry], processes: dict[str, str | None]) -> None:
        self.entries = {node.name: node for node in nodes}
        self.camera_of = processes
        self._zones: dict[str, list[str]] = {}
        for node in self.entries.values():
            self._zones.setdefault(node.zone, []).append(node.name)
        self._groups: dict[str, list[str]] = {}
        for name, camera in processes.items():
            self._groups.setdefault(group_of(name, camera), []).append(name)

    @classmethod
    def of(cls, plan: Plan) -> "Targets":
        cameras = {process.name: process.camera for process in plan.processes}
        return cls(map(_entry, plan.nodes), cameras)

    def is_zone(self, pattern: str) -> bool:
        """Whether the pattern means zones and no node."""
        return bool(_matching(pattern, self._zones)) and not _matching(pattern, self.entries)

    def switched(self, patterns: Iterable[str]) -> list[str]:
        """The devices that are named outright: a glob or a zone never switches real power."""
        named = [self.entries[name] for name in patterns if name in self.entries]
        devices = [node for node in named if node.kind == "device"]
        if fixed := [node.name for node in devices if not node.switched]:
            raise UsageError(
                f"{fixed[0]} cannot be switched: give it `power: {{off: CMD, on: CMD}}`"
            )
        return [node.name for node in devices]

    def nodes(self, patterns: Iterable[str], kind: str = "node") -> list[str]:
        """A zone stands for the nodes in it."""
        found: list[str] = []
        for pattern in patterns:
            names = _matching(pattern, self.entries)
            names += [n for zone in _matching(pattern, self._zones) for n in self._zones[zone]]
            if not (names := [n for n in names if kind in ("node", self.entries[n].kind)]):
                raise UsageError(f'"{pattern}" matches no {kind}; {self._hint(pattern, kind)}')
            found += names
        return list(dict.fromkeys(found))

    def cameras(self, patterns: Iterable[str]) -> list[str]:
        return self.nodes(patterns, "camera")

    def hosts(self, patterns: Iterable[str]) -> list[str]:
        return self.nodes(patterns, "host")

    def host(self, name: str) -> str:
        """Exactly one, by its own name."""
        hosts = [each for each, node in self.entries.items() if node.kind == "host"]
        if name not in hosts:
            raise UsageError(f'no host "{name}"; {suggest(name, hosts)}')
        return name

    def zones(self, patterns: Iterable[str]) -> list[str]:
        found: list[str] = []
        for pattern in patterns:
            if not (zones := _matching(pattern, self._zones)):
                raise UsageError(f'"{pattern}" matches no zone; {suggest(pattern, self._zones)}')
            found += zones
        return list(dict.fromkeys(found))

    def titled(self, patterns: Iterable[str]) -> list[ProcessTarget]:
        """A host or zone stands for all its processes, and an `each` process for every copy."""
        found: list[ProcessTarget] = []
        for pattern in patterns:
            host, *rest = pattern.split("/", 2)
            if rest:
                wanted = f"{host}/{rest[0]}"
                names = [n for g in _matching(wanted, self._groups) for n in self._groups[g]]
                names += _matching(wanted, self.camera_of)
            else:
                hosts = {*_matching(host, self.entries)}
                hosts.update(*(self._zones[zone] for zone in _matching(host, self._zones)))
                names = [name for name in self.camera_of if name.partition("/")[0] in hosts]
            if not names:
                raise UsageError(
                    f'"{pattern}" matches no process; {suggest(pattern, self._groups)}'
                )
            found += [ProcessTarget(name, rest[1] if rest[1:] else None) for name in names]
        return list(dict.fromkeys(found))

    def processes(self, patterns: Iterable[str]) -> list[str]:
        found = self.titled(patterns)
        for process, title in found:
            if title is not None:
                raise UsageError(f'only a fault can pick by title: write "{process}"')
        return [process for process, _ in found]

    def _hint(self, pattern: str, kind: str) -> str:
        if pattern in self.entries:
            return f"it is a {self.entries[pattern].kind}"
        names = [name for name, node in self.entries.items() if kind in ("node", node.kind)]
        cameras = [name for name in names if self.entries[name].kind == "camera"]
        groups = dict.fromkeys(name.rpartition("-")[0] + "-*" for name in cameras)
        zones = dict.fromkeys(self.entries[name].zone for name in names)
        return suggest(pattern, [*groups, *zones, *names])
