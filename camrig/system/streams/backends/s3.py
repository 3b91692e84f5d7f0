"""A ring whose sealed segments move to S3-compatible storage. Their indexes stay on the disk."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from os import environ
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from camrig.system.service import aws
from camrig.system.service.backoff import Backoff
from camrig.system.streams.backends.base import Place
from camrig.system.streams.backends.ring import Ring
from camrig.system.streams.backends.segment import Segment
from camrig.system.streams.errors import Refused

log = logging.getLogger(__name__)

_SEAL_AFTER = 300  # seconds, so that a slow channel reaches the bucket too
_uploads = threading.Semaphore(4)


@lru_cache(maxsize=4)
def _client(endpoint: str | None) -> Any:
    """Channels share one: it takes 100 ms and megabytes to make."""
    return aws.client("s3", endpoint)


class S3(Ring):
    def __init__(self, place: Place) -> None:
        url = urlsplit(place.settings.backend)
        if not url.netloc:
            raise Refused(f'"{url.geturl()}" names no bucket: write it like s3://BUCKET/PREFIX')
        self._s3 = _client(environ.get("AWS_ENDPOINT_URL_S3") or environ.get("AWS_ENDPOINT_URL"))
        self._bucket = url.netloc
        self._prefix = f"{url.path}/{place.directory.name}/{place.id}".replace("//", "/").strip("/")
        super().__init__(place)
        self._seal_after = min(self._seal_after, _SEAL_AFTER)
        self._mover: threading.Thread | None = None
        self._closing = threading.Event()

    def _object(self, path: Path) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": f"{self._prefix}/{path.stem}.log"}

    @contextmanager
    def _errors(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except self._s3.exceptions.NoSuchKey as error:
            raise FileNotFoundError(str(error)) from error
        except (BotoCoreError, ClientError) as error:
            raise OSError(f"{self.place.settings.backend}: {error}") from error

    def _fetch(self, segment: Segment, start: int, end: int) -> bytes:
        with suppress(FileNotFoundError):
            return super()._fetch(segment, start, end)
        with self._errors():
            got = self._s3.get_object(
                **self._object(segment.path), Range=f"bytes={start}-{end - 1}"
            )
            return bytes(got["Body"].read())

    def _at_hand(self, segment: Segment) -> bool:
        return segment.path.exists()

    def _delete(self, segment: Segment) -> None:
        if segment.blocks is None:  # this note outlives a crash and an outage of the bucket
            segment.sealed_index.rename(segment.path.with_suffix(".expired"))
        super()._delete(segment)

    def _waiting(self) -> list[Path]:
        here = set(self.place.directory.glob("*.log"))
        return [s.path for s in self._segments if s.blocks is None and s.path in here]

    def _move(self) -> None:
        with _uploads, self._errors():
            for path in self._waiting():
                with suppress(FileNotFoundError), path.open("rb") as file:
                    self._s3.put_object(**self._object(path), Body=file)
                    path.unlink()
            for note in self.place.directory.glob("*.expired"):
                self._s3.delete_object(**self._object(note))
                note.unlink()

    def _move_patiently(self) -> None:
        backoff = Backoff(first=1, cap=60, steady=1)
        while True:
            try:
                return self._move()
            except OSError as error:
                log.warning("segments stay in %s for now: %s", self.place.directory, error)
            if self._closing.wait(backoff.after(0)):
                return None

    def sync(self) -> None:
        super().sync()
        with self._upkeep:
            busy = self._closing.is_set() or (self._mover and self._mover.is_alive())
            if not busy and (self._waiting() or self.undeleted()):
                self._mover = threading.Thread(target=self._move_patiently, daemon=True)
                self._mover.start()

    def undeleted(self) -> bool:
        return any(self.place.directory.glob("*.expired"))

    def behind(self) -> bool:
        return len(self._waiting()) > 2

    def close(self) -> None:
        self._closing.set()
        super().close()
        if self._mover:
            self._mover.join()
        if not self.place.readonly:
            self._move_patiently()
