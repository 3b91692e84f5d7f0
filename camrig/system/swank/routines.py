"""Finds a detection routine by name, and calls on it from a safe distance."""

import multiprocessing
import os
import pkgutil
import resource
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import Any, Literal, Self, TypeVar

from camrig.errors import UsageError
from camrig.system.swank.judge import Routine

Result = TypeVar("Result")
_LOAD_PATIENCE = 120  # seconds; a routine may load a large model


@cache
def load(name: str) -> Routine:
    """Imports `module:function`, also from the current directory."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would delay the replacement
    sys.path.append(os.getcwd())
    routine: Routine = pkgutil.resolve_name(name)
    if not callable(routine):
        raise TypeError("it is not a function")
    return routine


class Failed(Exception):
    """A routine raised, crashed or hung."""


class Apart:
    """Makes calls in another process, which is replaced after one fails."""

    def __init__(self, start: Literal["fork", "spawn"]) -> None:
        """Forking is quicker, but unsafe once FFmpeg has started threads."""
        self._context = multiprocessing.get_context(start)
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None

    def call(self, function: Callable[..., Result], *args: Any) -> Result:
        self._pool = self._pool or ProcessPoolExecutor(1, self._context)
        try:
            return self._pool.submit(_within, function, *args).result()
        except (Exception, SystemExit) as error:
            self.__exit__()
            died = isinstance(error, BrokenProcessPool)
            raise Failed("it crashed or hung" if died else repr(error)) from error


def _within(function: Callable[..., Result], *args: Any) -> Result:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_LOAD_PATIENCE)
    try:
        return function(*args)
    finally:
        signal.alarm(0)


def try_loading(name: str) -> None:
    """Raises UsageError unless detectors will be able to load this routine."""
    try:
        with Apart("fork") as apart:
            apart.call(_load_only, name)
    except Failed as error:
        raise UsageError(f'cannot load the detector "{name}" as MODULE:FUNCTION: {error}') from None


def _load_only(name: str) -> None:
    load(name)
