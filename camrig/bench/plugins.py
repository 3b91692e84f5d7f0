"""Loads users' modules, whose faults and checks register themselves."""

import importlib
import os
import traceback
import zlib
from pathlib import Path

from camrig.firmware_stubs.catalogue import run_file


def load(plugin: str, directory: Path) -> str:
    """Takes a module's name or a file; returns a name that finds it again from anywhere."""
    path = Path(os.path.realpath(directory / plugin))
    if not plugin.endswith(".py"):
        path = path.with_name(f"{path.name}.py")
    elif not os.path.isfile(path):
        raise ValueError(f"no plugin file {path}; a relative path starts at the scenario")
    try:
        if not path.is_file():
            importlib.import_module(plugin)
            return plugin
        run_file(f"camrig_plugin_{zlib.crc32(bytes(path)):08x}", str(path))
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        where = f" at line {frames[-1].lineno}" if frames else ""
        raise ValueError(
            f"plugin {plugin} failed{where}: {type(error).__name__}: {error}"
        ) from None
    return str(path)
