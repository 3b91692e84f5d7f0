"""Storage under a prefix in S3."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from tempfile import NamedTemporaryFile
from typing import Any

from camrig.system.polyphony import amazon
from camrig.system.polyphony.storage.contract import Draft, Steps
from camrig.system.service import aws


@cache
def _s3(*environment: tuple[str, str]) -> Any:
    """One client for each setting of boto3's variables: making one takes longer than a task."""
    return aws.client("s3", read_timeout=10, max_pool_connections=32)


class Bucket:
    quick_to_list = False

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

    def write(self, key: str, data: bytes) -> None:
        kind = _CONTENT_TYPES.get(key.rpartition(".")[2], "application/octet-stream")
        with self._asking(key) as where:
            self._client.put_object(**where, Body=data, ContentType=kind)

    def filled(self, folder: str) -> set[str]:
        return {
            entry["Key"].removeprefix(f"{self._prefix}{folder}/")
            for page in self._pages(f"{folder}/")
            for entry in page.get("Contents", [])
            if entry["Size"]
        }

    def draft(self, folder: str, hidden: str) -> AbstractContextManager[Draft]:
        return nullcontext(_Draft(self, folder))

    def sync(self) -> None:
        """What S3 has acknowledged is durable."""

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


class _Draft:
    """S3 cannot rename, so the files are put in their place from the start."""

    def __init__(self, out: Bucket, folder: str) -> None:
        self._out, self._folder = out, folder

    def save(self, key: str, data: bytes) -> None:
        self._out.write(f"{self._folder}/{key}", data)

    def saved(self) -> set[str]:
        return self._out.filled(self._folder)

    def sync(self) -> None:
        self._out.sync()

    def publish(
        self, keys: Iterable[str], marker: str, text: bytes, check: Callable[[], None]
    ) -> Steps[None]:
        check()
        self._out.write(marker, text)
        yield from ()


# A browser needs these, to show a pyramid straight from a bucket.
_CONTENT_TYPES = {
    "dzi": "application/xml",
    "html": "text/html",
    "jpeg": "image/jpeg",
    "js": "text/javascript",
    "mp4": "video/mp4",
}
