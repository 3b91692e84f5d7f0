"""Libraries that few users need are extras."""

from importlib.util import find_spec

from camrig.errors import UsageError

_EXTRAS = {"boto3": "aws", "djiffy": "tiles", "gpxpy": "gpx", "nats": "nats", "pyvips": "tiles"}


def need(module: str) -> None:
    """Raises UsageError, with the command that installs it, unless the module can be imported."""
    if find_spec(module) is None:
        raise UsageError(
            f"this needs {module}: in camrig's source directory, run "
            f"`pip install '.[{_EXTRAS[module]}]'`"
        )
