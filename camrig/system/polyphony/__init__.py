"""Polyphony: a task queue, and workers that may die at any moment. See docs/polyphony.md."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from camrig.system.polyphony.errors import Hopeless, Unavailable

if TYPE_CHECKING:
    from camrig.system.polyphony.queue import Queue
    from camrig.system.polyphony.worker import Worker

__all__ = ["Hopeless", "Queue", "Unavailable", "Worker"]


def __getattr__(name: str) -> Any:
    """Late, because `camrig system --help` imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{name.lower()}:{name}")
