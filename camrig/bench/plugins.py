"""Loads users' modules, whose faults and checks register themselves."""

import importlib
import importlib.util
import os
import sys
import traceback
import zlib
from pathlib import Path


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
        _run(path)
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        where = f" at line {frames[-1].lineno}" if frames else ""
        raise ValueError(
            f"plugin {plugin} failed{where}: {type(error).__name__}: {error}"
        ) from None
    return str(path)


def _run(path: Path) -> None:
    name = f"camrig_plugin_{zlib.crc32(bytes(path)):08x}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
