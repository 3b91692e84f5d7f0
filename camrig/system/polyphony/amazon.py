"""Tells an AWS service that is out of reach from one that says no."""

from collections.abc import Iterator
from contextlib import contextmanager

from camrig.system.polyphony.errors import Unavailable

_PASSING = {"OverLimit", "RequestThrottled", "RequestTimeout", "SlowDown", "ThrottlingException"}


@contextmanager
def translated(what: str, refusal: type[Exception]) -> Iterator[None]:
    from botocore import exceptions

    try:
        yield
    except (
        exceptions.ConnectionError,
        exceptions.HTTPClientError,
        exceptions.IncompleteReadError,
    ) as error:
        raise Unavailable(f"{what}: {error}") from error
    except exceptions.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        passing = status >= 500 or error.response["Error"].get("Code") in _PASSING
        raise (Unavailable if passing else refusal)(f"{what}: {error}") from error
    except exceptions.BotoCoreError as error:
        raise refusal(f"{what}: {error}") from error
