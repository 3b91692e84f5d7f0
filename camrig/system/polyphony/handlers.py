"""Handlers, where they come from, and what came of calling one."""

import enum
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from camrig.errors import UsageError
from camrig.extras import need
from camrig.system.polyphony.errors import Hopeless, Unavailable
from camrig.system.polyphony.queue import check_task

log = logging.getLogger(__name__)

ENTRY_POINTS = "camrig.handlers"
TILE, EVIDENCE = "tile ", "evidence "

FollowUps = Iterable[str] | None


class Handler(Protocol):
    """With the attribute `isolated = True`, `handle` runs in a process of its own."""

    def handles(self, task: str) -> bool: ...

    def handle(self, task: str) -> FollowUps | Future[FollowUps]:
        """Does the task, perhaps not for the first time. Returns or yields tasks to enqueue.

        With a Future, the next task may start while this one, still leased, waits for its result.
        """


class Status(enum.Enum):
    DONE = enum.auto()
    FAILED = enum.auto()
    HOPELESS = enum.auto()
    POSTPONED = enum.auto()
    DECLINED = enum.auto()  # no handler accepts it


class Outcome(NamedTuple):
    status: Status
    error: str = ""
    follow_ups: tuple[str, ...] = ()
    after: float = 0  # seconds for which it is postponed, if the handler knows


DONE, DECLINED = Outcome(Status.DONE), Outcome(Status.DECLINED)


def attempt(handler: Handler, task: str) -> Outcome | Future[Outcome]:
    try:
        returned = handler.handle(task)
        if returned is None:
            return DONE
        if isinstance(returned, Future):
            return _settled(returned) if returned.done() else _later(returned)
        return _done(returned)
    except BaseException as error:  # `sys.exit` in a handler must not end the worker's thread
        return _raised(error)


def _later(future: Future[FollowUps]) -> Future[Outcome]:
    outcome: Future[Outcome] = Future()
    future.add_done_callback(lambda _: outcome.set_result(_settled(future)))
    return outcome


def _settled(future: Future[FollowUps]) -> Outcome:
    try:
        return _done(future.result())
    except BaseException as error:
        return _raised(error)


def _done(returned: object) -> Outcome:
    if returned is None:
        return DONE
    if isinstance(returned, str | Mapping) or not isinstance(returned, Iterable):
        raise TypeError(f"handle must return None or a list of tasks, not {returned!r:.40}")
    follow_ups = tuple(returned)
    for follow_up in follow_ups:
        check_task(follow_up)
    return Outcome(Status.DONE, follow_ups=follow_ups)


def _raised(error: BaseException) -> Outcome:
    if isinstance(error, Unavailable):
        return Outcome(Status.POSTPONED, str(error), after=error.after)
    if isinstance(error, Hopeless):
        return Outcome(Status.HOPELESS, str(error))
    log.debug("a handler raised", exc_info=error)
    return Outcome(Status.FAILED, f"{type(error).__name__}: {error}")


@cache
def _has_libvips() -> bool:
    try:
        need("pyvips")
    except UsageError as error:
        log.warning("leaving tiles and evidence to other workers, since %s", error)
        return False
    return True


class _BuiltIn(NamedTuple):
    """Loads libvips only in the process that does the work."""

    prefix: str
    function: str
    isolated: bool = True  # decoders crash on bad input

    def handles(self, task: str) -> bool:
        return task.startswith(self.prefix) and _has_libvips()

    def handle(self, task: str) -> Any:
        return resolve_name(self.function)(task)


_BUILT_IN = [
    _BuiltIn(TILE, "camrig.system.polyphony.harmonic.handler:handle"),
    _BuiltIn(EVIDENCE, "camrig.system.polyphony.evidence:handle"),
]


def _is_handler(thing: object) -> bool:
    return all(callable(getattr(thing, name, None)) for name in ("handles", "handle"))


def _handlers_in(thing: Any) -> list[Handler]:
    """Of a class, an object with the two methods, or a module that is one or defines classes."""
    if _is_handler(thing):
        return [thing() if isinstance(thing, type) else thing]
    return [
        member()
        for name, member in vars(thing).items()
        if isinstance(member, type)
        and member.__module__ == thing.__name__
        and not name.startswith("_")
        and _is_handler(member)
    ]


class Registry:
    """The plug-in directory's handlers by file name, then the entry points', then our own."""

    def __init__(self, directory: Path | None = None) -> None:
        self.directory = directory
        self._files: dict[Path, tuple[tuple[int, int], list[Handler]]] = {}
        self._faulty: set[int] = set()
        self._installed: list[Handler] = []
        for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
            try:
                self._installed += _handlers_in(entry.load())
            except Exception:
                log.exception("cannot load the handler %s", entry.value)
        self._installed += _BUILT_IN
        self._handlers = self._installed
        self.refresh()

    def refresh(self) -> None:
        """Loads new and changed files. One that fails to load keeps the handlers that it had."""
        files = {}
        for path, version in self._plug_ins():
            known, handlers = self._files.get(path, (None, []))
            if version != known:
                try:
                    handlers = _load(path)
                except (Exception, SystemExit):
                    log.exception("cannot load %s", path)
            files[path] = version, handlers
        self._files = files
        self._handlers = [each for _, found in files.values() for each in found] + self._installed

    def _plug_ins(self) -> Iterator[tuple[Path, tuple[int, int]]]:
        for path in sorted(self.directory.glob("[!._]*.py")) if self.directory else ():
            with suppress(FileNotFoundError):
                status = path.stat()
                yield path, (status.st_mtime_ns, status.st_size)

    def find(self, task: str) -> Handler | None:
        for handler in self._handlers:
            try:
                if handler.handles(task):
                    return handler
            except (Exception, SystemExit):
                # One careless plug-in must not fail the tasks of all the others.
                if id(handler) not in self._faulty:
                    self._faulty.add(id(handler))
                    log.exception("%r raised in handles, which counts as a no", handler)
        return None


def _load(path: Path) -> list[Handler]:
    # Not through importlib, whose cached bytecode misses an edit made within the same second.
    module = ModuleType(f"polyphony_plug_in_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    if handlers := _handlers_in(module):
        log.info("loaded %s", path)
    else:
        log.warning("%s has no handler: define handles(task) and handle(task)", path)
    return handlers
