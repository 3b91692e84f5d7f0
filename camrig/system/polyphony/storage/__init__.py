"""Where workers read and write: a directory that all of them see, or a prefix in S3."""

import os

from camrig.errors import UsageError
from camrig.system.polyphony.storage.bucket import Bucket
from camrig.system.polyphony.storage.contract import Draft, Steps, Storage
from camrig.system.polyphony.storage.directory import Directory

__all__ = ["Draft", "Steps", "Storage", "open_file", "open_storage"]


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
