"""Where workers read and write: a directory that all of them see, or a prefix in S3."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from stat import S_ISREG
from tempfile import NamedTemporaryFile
from typing import Any, Protocol

from camrig.errors import UsageError
from camrig.system.polyphony import amazon
from camrig.system.service import aws, files


class Storage(Protocol):
    """Keys are relative, with slashes. What is missing raises FileNotFoundError."""

    location: str
    durable: bool  # does what `fill` wrote outlast a power cut?

    def read(self, key: str) -> bytes: ...

    def local(self, key: str) -> AbstractContextManager[str]:
        """The path of a file that holds it."""

    def state(self, key: str) -> str | None:
        """A text that changes when the file does, or None if there is no such file."""

    def names(self, folder: str = "") -> set[str]:
        """Of the files and folders directly in it."""

    def walk(self) -> Iterator[tuple[str, str]]:
        """Every file's key and state."""

    def write(self, key: str, data: bytes, *, synced: bool = False) -> None:
        """Nobody sees a part of it."""

    def draft(self, folder: str, hidden: str) -> str:
        """Where to `fill` what will be `folder`: in `hidden`, if folders can be renamed."""

    def fill(self, key: str, data: bytes) -> None:
        """Like `write` but quicker: if its writer dies, a new file may be left short."""

    def filled(self, folder: str) -> set[str]:
        """The keys, from `folder` on, of the files at any depth in it that are not empty."""

    def publish(self, draft: str, folder: str) -> None:
        """Does nothing if it has been done."""

    def remove(self, key: str) -> None:
        """A file or a whole folder, if it is there."""

    def exclusive(self, key: str) -> AbstractContextManager[object]:
        """A lock, where the storage has them."""


def open_storage(location: str) -> Storage:
    if location.startswith("s3://"):
        return Bucket(location)
    if "://" in location or not location:
        raise UsageError(f'cannot use "{location}": give a path or s3://BUCKET/PREFIX')
    if os.path.isfile(location):
        raise UsageError(f'"{location}" is a file, where a folder is needed')
    return Directory(location)


def open_file(location: str) -> tuple[Storage, str]:
    """The storage that holds a file, and the file's key."""
    folder, name = os.path.split(location)
    return open_storage(folder or "."), name


class Directory:
    durable = False

    def __init__(self, path: str) -> None:
        self.location = os.path.realpath(path)

    def _path(self, key: str) -> str:
        return f"{self.location}/{key}"

    def read(self, key: str) -> bytes:
        return Path(self._path(key)).read_bytes()

    def local(self, key: str) -> AbstractContextManager[str]:
        return nullcontext(self._path(key))

    def state(self, key: str) -> str | None:
        try:
            status = os.stat(self._path(key))
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise
            return None
        # Opening a named pipe would hold a worker for ever.
        return f"{status.st_size} {status.st_mtime_ns}" if S_ISREG(status.st_mode) else None

    def names(self, folder: str = "") -> set[str]:
        try:
            return set(os.listdir(self._path(folder)))
        except FileNotFoundError:
            return set()

    def walk(self) -> Iterator[tuple[str, str]]:
        def refuse(error: OSError) -> None:
            raise error

        for folder, _, names in os.walk(self.location, onerror=refuse):
            for name in names:
                key = os.path.join(folder, name).removeprefix(self.location).lstrip("/")
                yield key, self.state(key) or "missing"

    def write(self, key: str, data: bytes, *, synced: bool = False) -> None:
        path = self._path(key)
        if synced:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            files.write_atomically(Path(path), data)
        else:
            _create(draft := f"{os.path.dirname(path)}/.{secrets.token_hex(8)}.part", data)
            os.replace(draft, path)

    def draft(self, folder: str, hidden: str) -> str:
        return hidden

    def fill(self, key: str, data: bytes) -> None:
        try:
            _create(self._path(key), data)
        except FileExistsError:
            # Truncating it instead could spoil a file that another worker is about to publish.
            self.write(key, data)

    def filled(self, folder: str) -> set[str]:
        keys: set[str] = set()
        with suppress(FileNotFoundError), os.scandir(self._path(folder)) as entries:
            for entry in entries:
                if entry.is_dir():
                    keys |= {f"{entry.name}/{key}" for key in self.filled(f"{folder}/{entry.name}")}
                elif (
                    not entry.name.startswith(".") and entry.stat().st_size
                ):  # not a `write`'s draft
                    keys.add(entry.name)
        return keys

    def publish(self, draft: str, folder: str) -> None:
        try:
            os.rename(self._path(draft), self._path(folder))
        except OSError:
            if not os.path.isdir(self._path(folder)):
                raise

    def remove(self, key: str) -> None:
        try:
            os.unlink(self._path(key))
        except FileNotFoundError:
            pass
        except IsADirectoryError:
            # Renamed first, so that no part of it is left under its name if we die.
            doomed = self._path(f".{secrets.token_hex(8)}.part")
            with suppress(FileNotFoundError):
                os.rename(self._path(key), doomed)
                shutil.rmtree(doomed, ignore_errors=True)

    def exclusive(self, key: str) -> AbstractContextManager[object]:
        path = Path(self._path(key))
        path.parent.mkdir(parents=True, exist_ok=True)
        while True:
            with suppress(BlockingIOError):
                return files.lock(path)
            time.sleep(0.1)


def _create(path: str, data: bytes) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        descriptor = os.open(path, flags, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        descriptor = os.open(path, flags, 0o666)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


@cache
def _s3(*environment: tuple[str, str]) -> Any:
    """One client for each setting of boto3's variables: making one takes longer than a task."""
    return aws.client("s3", read_timeout=10, max_pool_connections=32)


class Bucket:
    durable = True

    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        self._bucket, _, prefix = self.location.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        self._client = _s3(*(item for item in os.environ.items() if item[0].startswith("AWS_")))

    @contextmanager
    def _asking(self, key: str) -> Iterator[dict[str, str]]:
        with amazon.translated(f"{self.location}/{key}", refusal=OSError):
            try:
                yield {"Bucket": self._bucket, "Key": self._prefix + key}
            except self._client.exceptions.ClientError as error:
                if error.response["Error"].get("Code") in ("404", "NoSuchKey"):
                    raise FileNotFoundError(f"there is no {self.location}/{key}") from error
                raise

    def read(self, key: str) -> bytes:
        with self._asking(key) as where:
            return bytes(self._client.get_object(**where)["Body"].read())

    @contextmanager
    def local(self, key: str) -> Iterator[str]:
        with NamedTemporaryFile() as file:
            with self._asking(key) as where:
                shutil.copyfileobj(self._client.get_object(**where)["Body"], file)
            file.flush()
            yield file.name

    def state(self, key: str) -> str | None:
        with suppress(FileNotFoundError), self._asking(key) as where:
            return str(self._client.head_object(**where)["ETag"])
        return None

    def _pages(self, folder: str, **options: str) -> Iterator[Any]:
        with self._asking(folder) as where:
            lister = self._client.get_paginator("list_objects_v2")
            yield from lister.paginate(Bucket=self._bucket, Prefix=where["Key"], **options)

    def names(self, folder: str = "") -> set[str]:
        return {
            (entry.get("Key") or entry["Prefix"]).rstrip("/").rpartition("/")[2]
            for page in self._pages(folder and f"{folder}/", Delimiter="/")
            for entry in page.get("Contents", []) + page.get("CommonPrefixes", [])
        }

    def walk(self) -> Iterator[tuple[str, str]]:
        for page in self._pages(""):
            for entry in page.get("Contents", []):
                yield entry["Key"].removeprefix(self._prefix), entry["ETag"]

    def write(self, key: str, data: bytes, *, synced: bool = False) -> None:
        kind = _CONTENT_TYPES.get(key.rpartition(".")[2], "application/octet-stream")
        with self._asking(key) as where:
            self._client.put_object(**where, Body=data, ContentType=kind)

    fill = write

    def filled(self, folder: str) -> set[str]:
        return {
            entry["Key"].removeprefix(f"{self._prefix}{folder}/")
            for page in self._pages(f"{folder}/")
            for entry in page.get("Contents", [])
            if entry["Size"]
        }

    def draft(self, folder: str, hidden: str) -> str:
        return folder

    def publish(self, draft: str, folder: str) -> None:
        """S3 cannot rename, so the files were put in their place from the start."""

    def remove(self, key: str) -> None:
        with self._asking(key) as where:
            self._client.delete_object(**where)
            for page in self._pages(f"{key}/"):
                if keys := [{"Key": entry["Key"]} for entry in page.get("Contents", [])]:
                    reply = self._client.delete_objects(
                        Bucket=self._bucket, Delete={"Objects": keys}
                    )
                    if errors := reply.get("Errors"):
                        raise OSError(f"cannot remove {self.location}/{key}: {errors[0]['Code']}")

    def exclusive(self, key: str) -> AbstractContextManager[object]:
        return nullcontext()


# A browser needs these, to show a pyramid straight from a bucket.
_CONTENT_TYPES = {
    "dzi": "application/xml",
    "html": "text/html",
    "jpeg": "image/jpeg",
    "js": "text/javascript",
    "mp4": "video/mp4",
}
