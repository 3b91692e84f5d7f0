"""The bundled worlds at a size that a busy machine can carry."""

import re

from camrig.bench.scenario_file import bundled


def small(directory, name="world"):
    """Writes the scenario with two small cameras in each group, and returns its path."""
    source = bundled()[name]
    text = source.read_text()
    for pattern, replacement in {
        r"count: \d+, video: \{[^}]+": "count: 2, video: {size: 320x180, bitrate: 100kbit",
        r"share: 0\.5%": "share: 20%",
        # A minute and a half of each camera, so that retention is at work in a short run.
        r"&keeps 7MB": "&keeps 2MB",
        r"at-most: 7\.5GB": "at-most: 36MB",
    }.items():
        text, count = re.subn(pattern, replacement, text)
        assert count, f"{source} no longer has {pattern}"
    path = directory / f"{name}.yaml"
    path.write_text(f"{text}directory: {source.parent}\n")
    return path
