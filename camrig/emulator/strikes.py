"""Effects on processes, and the evidence that they worked."""

import os
import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from random import Random

import psutil

from camrig.emulator.effects import ProcessEffect, Signal, Suspend, WritePipes
from camrig.emulator.program import Program
from camrig.emulator.usage import families
from camrig.units import share_of

GRACE = 30.0  # a process may take this long to die of a signal that it catches
_BIN = r"(?<!\S)/\S*bin/"
# A program may well live through these, so delivery is all that there is to prove.
_SURVIVABLE = {
    "HUP",
    "USR1",
    "USR2",
    "CONT",
    "STOP",
    "TSTP",
    "WINCH",
    "CHLD",
    "URG",
    "PIPE",
    "ALRM",
}


class Missed(Exception):
    """The effect found nothing to act on."""


@dataclass
class Strike:
    evidence: Callable[[], str | None]  # None until the effect shows
    networked: bool = False


def _title(process: psutil.Process) -> str:
    return " ".join(process.cmdline()).strip() or process.name()


def _state(process: psutil.Process) -> str:
    with suppress(psutil.NoSuchProcess):
        if process.is_running() and (state := process.status()) != psutil.STATUS_ZOMBIE:
            return state
    return psutil.STATUS_DEAD


def _descriptors(process: psutil.Process) -> list[str]:
    with suppress(OSError):
        return [f"/proc/{process.pid}/fd/{fd}" for fd in os.listdir(f"/proc/{process.pid}/fd")]
    return []


def _networked(process: psutil.Process) -> bool:
    for path in _descriptors(process):
        with suppress(OSError):
            if os.getxattr(path, "system.sockprotoname").startswith((b"TCP", b"UDP")):
                return True
    return False


def _send(victims: Iterable[psutil.Process], number: int) -> None:
    for victim in victims:
        with suppress(psutil.NoSuchProcess):
            victim.send_signal(number)


def _list(victims: dict[psutil.Process, str]) -> str:
    # Directories would fill the line, as in /home/me/.venv/bin/python /home/me/.venv/bin/recorder.
    named = [
        f"{re.sub(_BIN, '', title)[:40]} (pid {process.pid})" for process, title in victims.items()
    ]
    return ", ".join(named[:4]) + (f" and {len(named) - 4} more" if len(named) > 4 else "")


class Strikes:
    def __init__(self, programs: dict[str, Program]) -> None:
        self._programs = programs
        self._families: dict[int, list[psutil.Process]] = {}
        self._suspended: dict[object, list[psutil.Process]] = {}
        self._suspensions: Counter[psutil.Process] = Counter()

    def survey(self) -> None:
        """Looks at the processes once, for all the effects of a fault."""
        self._families = families({p.pid for p in self._programs.values() if p.pid})

    def strike(self, effect: ProcessEffect, owner: object) -> Strike:
        victims = self._victims(effect)
        if isinstance(effect, WritePipes):
            return _write_pipes(effect, victims)
        networked = any(map(_networked, victims))
        if isinstance(effect, Signal):
            return Strike(self._signal(effect, victims), networked)
        self._suspended[owner] = list(victims)
        self._suspensions.update(list(victims))
        _send(victims, signal.SIGSTOP)

        def stopped() -> str | None:
            states = {_state(victim) for victim in victims} - {psutil.STATUS_DEAD}
            return f"{_list(victims)} stopped" if states == {psutil.STATUS_STOPPED} else None

        return Strike(stopped, networked)

    def keep(self, effects: dict[object, ProcessEffect]) -> None:
        """Continues what only other owners had stopped, and holds back restarts after a kill."""
        for owner in [o for o in self._suspended if not isinstance(effects.get(o), Suspend)]:
            victims = self._suspended.pop(owner)
            self._suspensions -= Counter(victims)
            _send((v for v in victims if not self._suspensions[v]), signal.SIGCONT)
        down = {e.process for e in effects.values() if isinstance(e, Signal) and e.title is None}
        for name, program in self._programs.items():
            (program.may_restart.clear if name in down else program.may_restart.set)()

    def _victims(self, effect: ProcessEffect) -> dict[psutil.Process, str]:
        titles = {}
        for process in self._families.get(self._programs[effect.process].pid or 0, []):
            with suppress(psutil.NoSuchProcess):
                if _state(process) != psutil.STATUS_DEAD:
                    titles[process] = _title(process)
        if not titles:
            raise Missed(f"{effect.process} was not running")
        if effect.title is None:
            return titles
        matches = [
            (process, title)
            for process, title in titles.items()
            if fnmatchcase(title, effect.title)
            or fnmatchcase(os.path.basename(title.partition(" ")[0]), effect.title)
        ]
        if not matches:
            known = ", ".join(sorted({title[:40] for title in titles.values()})[:10])
            raise Missed(f'{effect.process} has no process titled "{effect.title}", only {known}')
        return dict(matches[: share_of(len(matches), effect.share)])

    def _signal(
        self, effect: Signal, victims: dict[psutil.Process, str]
    ) -> Callable[[], str | None]:
        program, survivable = self._programs[effect.process], effect.signal in _SURVIVABLE
        if any(victim.pid == program.pid for victim in victims):
            program.blamed_until = time.monotonic() + (1 if survivable else GRACE)
        _send(victims, signal.Signals[f"SIG{effect.signal}"])
        sent = time.monotonic()

        def evidence() -> str | None:
            if survivable:
                return f"SIG{effect.signal} was sent to {_list(victims)}"
            dead = {v: title for v, title in victims.items() if _state(v) == psutil.STATUS_DEAD}
            # Some of a family may catch the signal, so the rest are given only a moment.
            if not dead or (len(dead) < len(victims) and time.monotonic() < sent + 1):
                return None
            return f"{_list(dead)} died of SIG{effect.signal}"

        return evidence


def _write_pipes(effect: WritePipes, victims: dict[psutil.Process, str]) -> Strike:
    garbage = Random(effect.seed).randbytes(effect.size)
    pipes: dict[str, int] = {}
    for victim in victims:
        for path in _descriptors(victim):
            with suppress(OSError):
                pipe = os.readlink(path)
                # The link's own mode shows which way the descriptor was opened.
                reads = pipe.startswith("pipe:") and os.lstat(path).st_mode & 0o400
                wanted = effect.fd is None or path.endswith(f"/{effect.fd}")
                if reads and wanted and pipe not in pipes:
                    with open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as end:
                        pipes[pipe] = end.write(garbage) or 0
    if not (written := sum(pipes.values())):
        raise Missed(f"{_list(victims)} reads no pipe that has room")
    said = f"{written} bytes were written into {len(pipes)} of the pipes of {_list(victims)}"
    return Strike(lambda: said)
