"""Footage is read as it closes, and then deleted or damaged."""

import math
import os
import shutil

import pytest

from camrig import Recordings
from camrig.bench.audit import archive
from camrig.bench.audit.files import Filing
from camrig.bench.audit.summary import summarise
from tests.bench.footage import Film
from tests.bench.records import NODES

CHECK = Recordings(target="gate-1")


class Soak:
    def __init__(self, directory, output):
        self.film = Film(directory).watch(0, 80).finish()
        self.archive = archive.Archive(output, Filing(NODES))

    def store(self, name, *periods, camera="gate-1"):
        path = self.film.store(name, camera, *periods).nvr / name
        self.archive.add(str(path), path.stat().st_ctime, summarise(path, name))
        return path

    def judged(self):
        self.archive.close()
        return self.film.judged_by(CHECK)


@pytest.fixture
def soak(tmp_path):
    (tmp_path / "audited").mkdir()
    with open(CHECK._archive(Film(tmp_path).record()), "ab") as output:
        (tmp_path / "events.jsonl").unlink()
        yield Soak(tmp_path, output)


def test_files_that_retention_deleted_count_and_take_one_line(soak):
    for n in range(40):
        soak.store(f"gate-1/{n}.ts", (2 * n, 2 * n + 2))
    for n in range(30):
        (soak.film.nvr / f"gate-1/{n}.ts").unlink()
    result = soak.judged()
    assert (result.verdict, result.evidence) == ("pass", [])
    (saved,) = soak.film.directory.glob("audited/*")
    assert saved.stat().st_size < 200


def test_an_older_clip_that_is_kept_hides_none_of_them(soak):
    soak.store("gate-1/clip.ts", (0, 11))
    soak.store("gate-1/a.ts", (10, 40)).unlink()
    soak.store("gate-1/b.ts", (40, 80))
    assert soak.judged().verdict == "pass"


def test_a_ring_of_two_names_is_retention(soak):
    for n in range(8):
        soak.store(f"gate-1-{n % 2}.ts", (10 * n, 10 * n + 10))
    assert soak.judged().verdict == "pass"


@pytest.mark.parametrize("read_again", [True, False])
def test_a_recorder_that_overwrites_its_only_file_loses_it(soak, read_again):
    path = soak.store("gate-1.ts", (0, 40))
    changed = path.stat().st_ctime
    while path.stat().st_ctime == changed:
        if read_again:
            soak.store("gate-1.ts", (40, 80))
        else:
            soak.film.store("gate-1.ts", "gate-1", (40, 80))
    assert "400 frames (40.0 s) at the start" in soak.judged().evidence[0]


@pytest.mark.parametrize(
    ("name", "periods", "said"),
    [
        ("gate-1/b.ts", [(20, 30), (37, 60)], "lacks 70 frames"),
        ("gate-1/b.ts", [(20, 30), (29, 60)], "gate-1/b.ts has 10 repeated frames"),
        ("gate-2/b.ts", [(20, 60)], "gate-2/b.ts has 400 frames of gate-1, filed under the wrong"),
    ],
)
def test_what_was_wrong_with_a_deleted_file_still_fails(soak, name, periods, said):
    soak.store("gate-1/a.ts", (0, 20))
    soak.store(name, *periods)
    soak.store("gate-1/c.ts", (60, 80))
    shutil.rmtree(soak.film.nvr)
    result = soak.judged()
    assert result.verdict == "fail"
    assert said in result.evidence[0]


def test_a_file_is_read_once_and_a_larger_one_later(tmp_path):
    files = [(str(tmp_path / name), name) for name in ("small", "large", "gone")]
    for (path, _), size in zip(files, (1000, 20_000_000), strict=False):
        with open(path, "wb") as file:
            file.truncate(size)
        os.utime(path, (0, 0))  # as if moved here from a cache
    now = os.stat(files[0][0]).st_ctime
    looks = [(0, now + 1), (now + 1, now + 5), (now + 5, now + 30), (now + 30, math.inf)]
    read = [[name for *_, name in archive.rested(files, *look)] for look in looks]
    assert read == [[], ["small"], ["large"], []]
