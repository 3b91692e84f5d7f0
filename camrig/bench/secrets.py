"""Keeps a scenario's passwords out of results and reports, which get uploaded and passed around."""

import re
from collections.abc import Callable
from urllib.parse import quote

from camrig.emulator.topology import Topology

_SECRET_NAME = re.compile("pass|secret|token|key", re.IGNORECASE)
_IN_A_URL = r"(?<=:)[^\s/@:]+(?=@[\w\[])"
_SHORTEST = 4  # hiding every "a" in a log would only show what the password is


def redactor(topology: Topology) -> Callable[[str], str]:
    known = set()
    for zone in topology.zones.values():
        known |= {group.password for group in zone.cameras.values() if group.password}
        for process in (each for host in zone.hosts.values() for each in host.run.values()):
            known |= {value for name, value in process.env.items() if _SECRET_NAME.search(name)}
    forms = {
        form for each in known if len(each) >= _SHORTEST for form in (each, quote(each, safe=""))
    }
    pattern = re.compile("|".join([*map(re.escape, sorted(forms, key=len)[::-1]), _IN_A_URL]))
    return lambda text: pattern.sub("***", text)
