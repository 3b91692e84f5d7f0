"""The system calls that the services need and Python may lack."""

import ctypes
import os
import signal

_PR_SET_PDEATHSIG = _MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return result


def die_with_parent() -> None:
    _checked(_libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)))


def memfd_create(name: str) -> int:
    """Conda's Python has none in `os`."""
    return _checked(_libc.memfd_create(name.encode(), _MFD_CLOEXEC))


def syncfs(descriptor: int) -> None:
    """One flush of the disk, where syncing each file would take one for each."""
    _checked(_libc.syncfs(descriptor))
