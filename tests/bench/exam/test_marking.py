"""gate-2 is the sound camera, and gate-1 the row."""

import pytest

from camrig.bench.exam.marking import Exam
from camrig.emulator import events as e
from camrig.emulator.effects import Isolate
from tests.bench.footage import Film, frames, gop, stamped


def film_from(tmp_path, start):
    """The recorder reads both cameras from then on."""
    film = Film(tmp_path).watch(start, 80).store("gate-2.ts", "gate-2", (start, 80))
    return film.turns("gate-1", (start, "sent")).turns("gate-2", (start, "sent"))


@pytest.fixture
def film(tmp_path):
    return film_from(tmp_path, 8)


def marked(film, kind="model"):
    rows = {"gate-1": ("row", kind, ""), "gate-2": ("generic", "model", "")}
    return Exam(rows=rows, patience=40).mark(film.finish().record()).rows[0]


def test_the_time_to_start_is_neither_recovery_nor_loss(film):
    mark = marked(film.store("gate-1.ts", "gate-1", (8, 30), (32, 80)))
    assert (mark.survived, mark.start, mark.recovery, mark.lost) == ("yes", 8, 2, 2)


def test_keeping_only_key_frames_is_not_surviving(film):
    film.store("gate-1.h264", "gate-1", *((n / 2, n / 2 + 0.1) for n in range(16, 160)))
    mark = marked(film)
    assert (mark.survived, mark.note) == ("no", "80% of the frames are missing")


def test_frames_that_do_not_decode_are_no_footage(film):
    whole = b"".join(stamped("h264", "gate-1", serial) for serial in frames(8, 80))
    (film.nvr / "gate-1.h264").write_bytes(whole)
    assert marked(film).survived == "yes"
    (film.nvr / "gate-1.h264").write_bytes(whole.replace(b"\0\0\1\x68", b"\0\0\1\x6c"))  # no PPS
    mark = marked(film)
    assert (mark.survived, mark.note) == ("no", "no footage; 720 undecodable frames")


def test_reading_counts_for_a_reencoded_recording_but_not_for_a_thumbnail(film):
    (film.nvr / "gate-1.jpg").write_bytes(gop("mjpeg")[0])
    assert marked(film).survived == "no"
    assert marked(film.store("gate-1.mp4", None, (8, 80))).survived == "yes"


def test_a_recorder_that_starts_after_the_faults_does_not_pass(tmp_path):
    film = film_from(tmp_path, 30).store("gate-1.ts", "gate-1", (30, 80))
    film.add(15, e.FaultBegan(1, "unplug", "unplug gate-1", [Isolate("gate-1")]))
    film.add(15, e.FaultProved(1, [0], "it did")).add(20, e.FaultEnded(1))
    mark = marked(film, "fault")
    assert mark.survived == "inconclusive"
    assert "30 s to start" in mark.note


def test_a_recorder_that_reads_and_stores_nothing_does_not_pass(film):
    (film.nvr / "gate-2.ts").unlink()
    exam = Exam(rows={"gate-2": ("generic", "model", "")}, patience=40)
    sheet = exam.mark(film.finish().record())
    assert (sheet.rows[0].survived, sheet.verdict) == ("yes", "inconclusive")
