"""Network namespaces that have no name: each lives as long as a descriptor holds it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from camrig.netns import libc


def current() -> int:
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


@contextmanager
def returning() -> Iterator[None]:
    """Whatever namespaces the block enters, this thread ends where it began."""
    home = current()
    try:
        yield
    finally:
        enter(home)
        os.close(home)


def enter(namespace: int) -> None:
    libc.setns(namespace, libc.CLONE_NEWNET)


@contextmanager
def inside(namespace: int) -> Iterator[None]:
    """A socket opened in the block stays in `namespace` for good."""
    with returning():
        enter(namespace)
        yield


def configure(sysctls: Mapping[str, object]) -> None:
    """Sets this thread's namespace's sysctls, passing over those of features not built in.

    Each lookup walks an entry for every namespace that has used the name, so avoid it for many.
    """
    for name, value in sysctls.items():
        with suppress(FileNotFoundError):
            descriptor = os.open(f"/proc/sys/net/{name}", os.O_WRONLY)
            os.write(descriptor, str(value).encode())
            os.close(descriptor)


def enter_new(sysctls: Mapping[str, object]) -> int:
    libc.unshare(libc.CLONE_NEWNET)
    configure(sysctls)
    return current()
