"""A pyramid appears whole or not at all, and running again does what is missing."""

import errno
import os
from concurrent.futures import Future

import pytest

from camrig.system.polyphony import Hopeless
from camrig.system.polyphony.harmonic import handler
from camrig.system.polyphony.harmonic.tiling import Tiling
from camrig.system.polyphony.storage import open_storage, syncing
from camrig.system.service import libc
from tests.system.polyphony.tiling import blocks, halves, tile, tiles, work


@pytest.fixture
def source(tmp_path):
    blocks(9, 1100, 1).write_to_file(path := tmp_path / "x.png")
    return path


@pytest.fixture
def calm(tmp_path, source):
    tile(source, tmp_path / "calm")
    return tiles(tmp_path / "calm/x_files")


def in_this_thread(steps):
    future = Future()
    try:
        while True:
            next(steps)
    except StopIteration as end:
        future.set_result(end.value)
    return future


@pytest.mark.parametrize("fate", ["dies", "dies beside a rival", "is overtaken"])
@pytest.mark.parametrize("region", [128, 0.001])
def test_wherever_a_worker_stops(tmp_path, source, calm, monkeypatch, fate, region):
    steps_left = -1

    def stopping(real):
        def step(*args, **options):
            nonlocal steps_left
            if (steps_left := steps_left - 1) == 0:
                assert tiles(out / "x_files") == calm or not list(out.glob("x*"))
                if fate != "dies":
                    work([job.text])
                if fate != "is overtaken":
                    raise SystemExit
            return real(*args, **options)

        return step

    monkeypatch.setattr(syncing, "run", in_this_thread)
    monkeypatch.setattr(libc, "syncfs", int)
    monkeypatch.setattr(os, "fsync", int)
    for name in "write", "rename", "replace", "unlink":
        monkeypatch.setattr(os, name, stopping(getattr(os, name)))
    for stop in range(1, 100):
        [job] = Tiling([str(source)], str(out := tmp_path / str(stop)), region).jobs
        steps_left = stop
        try:
            work([job.text])
        except SystemExit:
            work([job.text])
        reached, steps_left = steps_left <= 0, -1
        again = Tiling([str(source)], str(out))
        assert again.jobs == []
        again.conclude()
        assert tiles(out / "x_files") == calm
        assert (out / "x.dzi").read_text() == (tmp_path / "calm/x.dzi").read_text()
        assert sorted(os.listdir(out / ".harmonic")) == ["catalogue.json", "lock"]
        if not reached:
            break
    assert len(calm) < stop < 99


@pytest.mark.parametrize("region", [128, 0.001])
def test_no_name_promises_what_a_power_cut_could_take(tmp_path, source, calm, monkeypatch, region):
    [job] = Tiling([str(source)], str(out := tmp_path / "out"), region).jobs
    disk, renamed = {}, []

    def files(top):
        return {path: path.read_bytes() for path in [top, *top.rglob("*")] if path.is_file()}

    def checked(real):
        def rename(old, new):
            old, new = tmp_path / old, tmp_path / new
            promised = {
                "": [old] * (new.name == "x_files"),
                ".dzi": [old, out / "x_files"],
                ".npy": [out / f"{job.workplace}_files"],
                ".part": [],
            }[new.suffix]
            for top in promised:
                assert files(top)
                assert files(top).items() <= disk.items()
                renamed.append(new.suffix)
            real(old, new)

        return rename

    monkeypatch.setattr(libc, "syncfs", lambda _: disk.update(files(out)))
    for name in "rename", "replace":
        monkeypatch.setattr(os, name, checked(getattr(os, name)))
    work([job.text])
    assert renamed == [".npy"] * (2 if region < 1 else 0) + ["", ".dzi", ".dzi"]
    assert out / "x.dzi" in disk


def test_a_draft_that_a_power_cut_spoilt_is_mended(tmp_path, source, calm):
    [job] = Tiling([str(source)], str(out := tmp_path / "out")).jobs
    for number, (key, data) in enumerate(calm.items()):
        (path := out / f"{job.workplace}_files" / key).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes([b"", data[:100], bytes(len(data)), data][number % 4])
    work([job.text])
    assert tiles(out / "x_files") == calm


def test_nothing_is_published_if_the_disk_fails(tmp_path, source, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    [job] = Tiling([str(source)], str(out := tmp_path / "out")).jobs
    monkeypatch.setattr(libc, "syncfs", fail)
    with pytest.raises(OSError, match=r"x\.png.*Input/output error"):
        work([job.text])
    assert not list(out.glob("x*"))


@pytest.mark.parametrize(
    "victims", [["x_files/11/0_2.jpeg"], ["x.dzi"], ["x.dzi", "x_files/0/0_0.jpeg"]], ids=str
)
@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 0)], ids=["gone", "0"])
def test_running_again_mends_what_was_lost_since(tmp_path, source, calm, victims, harm):
    out = tmp_path / "calm"
    described = (out / "x.dzi").read_text()
    assert Tiling([str(source)], str(out)).jobs == []
    for victim in victims:
        harm(out / victim)
    tile(source, out)
    assert tiles(out / "x_files") == calm
    assert (out / "x.dzi").read_text() == described


@pytest.mark.parametrize("in_s3", [False, True])
def test_a_band_whose_tiles_were_deleted_is_made_again(tmp_path, source, calm, request, in_s3):
    out = open_storage(request.getfixturevalue("bucket") if in_s3 else str(tmp_path / "out"))
    [job] = Tiling([str(source)], out.location, 0.001).jobs
    first, _ = handler.handle(job.text).result()
    assert handler.handle(first).result() == []
    out.remove("x_files" if in_s3 else f"{job.workplace}_files")
    tile(source, out.location, 0.001)
    assert out.filled("x_files") == calm.keys()


def test_a_slow_worker_does_not_publish_an_image_that_has_changed(tmp_path, monkeypatch):
    blocks(30, 30).write_to_file(source := tmp_path / "x.png")
    draw = handler.Pyramid.draw

    def draw_while_it_changes(*args):
        draw(*args)
        halves().write_to_file(source)

    monkeypatch.setattr(handler.Pyramid, "draw", draw_while_it_changes)
    with pytest.raises(Hopeless, match="changed"):
        tile(source, tmp_path / "out")
    assert not list(tmp_path.glob("out/x*"))
