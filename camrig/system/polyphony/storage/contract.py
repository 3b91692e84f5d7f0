"""What every kind of storage offers."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

T = TypeVar("T")


class Disk(Protocol):
    device: int

    def sync(self) -> None: ...


# Work that yields a disk wherever that must be synced before it goes on. `syncing.run` drives it.
Steps = Generator[Disk, None, T]


class Draft(Protocol):
    """A folder in the making. Several workers may fill the same one, with the same files."""

    def save(self, key: str, data: bytes) -> None:
        """Quick, but if its writer or the machine dies before `sync`, it may be left short."""

    def saved(self) -> set[str]: ...

    def sync(self) -> None: ...

    def publish(
        self, keys: Iterable[str], marker: str, text: bytes, check: Callable[[], None]
    ) -> Steps[None]:
        """Puts the folder, which has `keys`, in its place, and then the file that marks it whole.

        `check` has the last word, by raising. It does no harm if another worker has come first.
        """


class Storage(Protocol):
    """Keys are relative, with slashes. What is missing raises FileNotFoundError."""

    location: str
    quick_to_list: bool

    def read(self, key: str) -> bytes: ...

    def local(self, key: str) -> AbstractContextManager[str]:
        """The path of a file that holds it."""

    def state(self, key: str) -> str | None:
        """A text that changes when the file does, or None if there is no such file."""

    def names(self, folder: str = "") -> set[str]:
        """Of the files and folders directly in it."""

    def walk(self) -> Iterator[tuple[str, str]]:
        """Every file's key and state."""

    def write(self, key: str, data: bytes) -> None:
        """Nobody sees a part of it, and it outlasts a power cut."""

    def draft(self, folder: str, hidden: str) -> AbstractContextManager[Draft]:
        """What will be `folder`. It is kept in `hidden` meanwhile, if folders can be renamed."""

    def filled(self, folder: str) -> set[str]:
        """The keys, from `folder` on, of the files at any depth in it that are not empty."""

    def sync(self) -> None:
        """Makes all changes so far outlast a power cut."""

    def remove(self, key: str) -> None:
        """A file or a whole folder, if it is there."""

    def exclusive(self, key: str) -> AbstractContextManager[object]:
        """A lock, where the storage has them."""
