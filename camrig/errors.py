"""What can go wrong, and the exit status that says so."""

from collections.abc import Iterable
from difflib import get_close_matches


class CamrigError(Exception):
    status: int


class NeverReady(CamrigError):
    """A process under test did not become ready."""

    status = 1


class UsageError(CamrigError, ValueError):
    """A wrong scenario, target or option."""

    status = 2


class RigError(CamrigError):
    """The rig itself could not run."""

    status = 4


def suggest(name: str, known: Iterable[str]) -> str:
    """The way out of a wrong name: the nearest right one, or else the first few."""
    names = list(known)
    if close := get_close_matches(name.lower().replace("_", "-"), names, n=1):
        return f'did you mean "{close[0]}"?'
    if not names:
        return "there are none"
    return "choose from " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
