"""The system calls that Python 3.11 does not wrap, or not in builds for old systems (conda's)."""

import ctypes
import os

CLONE_FS = 0x00000200
CLONE_NEWNS = 0x00020000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

MS_RDONLY = 0x1
MS_NOSUID = 0x2
MS_NODEV = 0x4
MS_NOEXEC = 0x8
MS_REMOUNT = 0x20
MS_BIND = 0x1000
MS_MOVE = 0x2000
MS_REC = 0x4000
MS_PRIVATE = 0x40000

PR_SET_PDEATHSIG = 1
PR_CAPBSET_DROP = 24

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, what: str) -> int:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{what}: {os.strerror(code)}")
    return result


def unshare(flags: int) -> None:
    _checked(_libc.unshare(flags), "unshare")


def setns(descriptor: int, flags: int) -> None:
    _checked(_libc.setns(descriptor, flags), "setns")


def prctl(option: int, value: int) -> None:
    _checked(_libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))), "prctl")


def pidfd_open(pid: int) -> int:
    return _checked(_libc.syscall(434, pid, 0), "pidfd_open")  # the same on every architecture


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    source_, target_, kind_, options_ = map(os.fsencode, (source, target, kind, options))
    result = _libc.mount(source_, target_, kind_, ctypes.c_ulong(flags), options_ or None)
    _checked(result, f"mount {target}")


def clone_tree(path: str) -> int:
    """A detached copy of the mounts at `path`, which `attach_tree` can put in any namespace."""
    open_tree, at_fdcwd, clone, recursive = 428, -100, 1, 0x8000  # the same on every architecture
    flags = clone | recursive | os.O_CLOEXEC
    return _checked(_libc.syscall(open_tree, at_fdcwd, os.fsencode(path), flags), f"bind {path}")


def attach_tree(tree: int, path: str) -> None:
    """Mounts a tree from `clone_tree` at `path`, and closes it."""
    move_mount, at_fdcwd, from_empty_path, follow = 429, -100, 0x4, 0x10
    target = os.fsencode(path)
    result = _libc.syscall(move_mount, tree, b"", at_fdcwd, target, from_empty_path | follow)
    _checked(result, f"mount {path}")
    os.close(tree)
