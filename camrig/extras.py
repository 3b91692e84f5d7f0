"""Libraries that few users need are extras."""

import shlex
import sys
from importlib.util import find_spec

from camrig.errors import UsageError

_EXTRAS = {"boto3": "aws", "gpxpy": "gpx", "nats": "nats", "pyvips": "tiles", "simplejpeg": "mjpeg"}


def need(module: str) -> None:
    """Raises UsageError, with the command that installs it, unless the module can be imported."""
    if find_spec(module) is None:
        # pip adds the extra to the camrig that this Python has, wherever that came from.
        command = [sys.executable, "-m", "pip", "install", f"camrig[{_EXTRAS[module]}]"]
        raise UsageError(f"this needs {module}: run `{shlex.join(command)}`")
