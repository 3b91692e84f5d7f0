import pytest

from camrig import Recordings
from camrig.emulator import events as e
from camrig.emulator.effects import Degrade, HoldFrames, Isolate, LosePackets, ShutDown, Signal
from camrig.netns.shape import Shape
from tests.bench.footage import Film, frames, gop, stamped

WHOLE = (0, 80)


@pytest.fixture
def film(tmp_path):
    """gate-2 is recorded in full, and each test sees to gate-1."""
    return Film(tmp_path).watch(0, 80).store("gate-2.mkv", "gate-2", WHOLE)


def judged(film, **options):
    return film.finish().judged_by(Recordings(**options))


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("gate-1.mp4", "h264", None),
        ("gate-1.mp4", "h265", {"movflags": "frag_keyframe+empty_moov"}),
        ("gate-1 50% a:b.mkv", "h264", None),
        ("gate-1.mkv", "mjpeg", None),
        ("gate-1.mjpeg", "mjpeg", None),
        ("gate-1.ts", "h264", None),
        ("gate-1.ts", "h265", None),
    ],
)
def test_37_frames_cut_out_are_reported_as_those_37(film, name, codec, options):
    film.store(name, "gate-1", (0, 10.3), (14, 80), codec=codec, options=options)
    result = judged(film, max_gap="3s")
    assert result.verdict == "fail"
    assert result.evidence == [
        "gate-1 lacks 37 frames (3.7 s) that no fault explains, from 10.3 s to 14.0 s"
    ]
    within_limit = film.judged_by(Recordings(max_gap="3.7s"))
    assert (within_limit.verdict, within_limit.evidence) == ("pass", result.evidence)
    assert "37 frames (3.7 s) lost" in within_limit.detail


def test_a_folder_of_pictures_is_footage_but_half_a_picture_is_not(film):
    (folder := film.nvr / "gate-1").mkdir()
    for serial in frames(*WHOLE):
        (folder / f"{serial}.jpg").write_bytes(stamped("mjpeg", "gate-1", serial))
    assert judged(film, max_gap=0).verdict == "pass"
    (folder / "600.jpg").write_bytes(stamped("mjpeg", "gate-1", 600)[:-5])
    result = film.judged_by(Recordings())
    assert result.verdict == "fail"
    assert result.evidence[0] == "gate-1/600.jpg does not open: the picture is cut short"


def test_swapped_files_are_named(tmp_path):
    film = (
        Film(tmp_path).store("gate-1/a.ts", "gate-2", WHOLE).store("gate-2/a.ts", "gate-1", WHOLE)
    )
    result = judged(film)
    assert result.verdict == "fail"
    assert "gate-2/a.ts has 800 frames of gate-1, filed under the wrong camera, gate-2" in (
        result.evidence
    )


@pytest.mark.parametrize(
    ("periods", "said"),
    [
        ([(6, 80)], "60 frames (6.0 s) at the start"),
        ([(0, 74)], "60 frames (6.0 s) and nothing follows"),
        ([(0, 30), (29, 80)], "10 repeated frames"),
        ([(0, 30), (31, 32), (30, 31), (32, 80)], "10 reordered frames"),
        ([(-20, -1), (81, 90)], "gate-1 has no footage"),
    ],
)
def test_what_fails(film, periods, said):
    result = judged(film.store("gate-1.ts", "gate-1", *periods))
    assert result.verdict == "fail"
    assert said in result.evidence[0]


def test_many_small_gaps_are_held_against_max_lost(film):
    film.store("gate-1.ts", "gate-1", *((at, at + 8) for at in range(0, 80, 10)))
    assert judged(film, max_lost="15s").evidence == ["gate-1 lacks 16.0 s in all"]


@pytest.mark.parametrize("kept", [(0, 0.1), (0.1, 0.5)], ids=["only key frames", "no key frames"])
def test_short_gaps_add_up_by_default(film, kept):
    periods = [(n / 2 + kept[0], n / 2 + kept[1]) for n in range(1, 160)]
    film.store("gate-1.h264", "gate-1", (0, kept[1]), *periods)
    result = judged(film)
    assert result.verdict == "fail"
    assert "in 159 short gaps that no fault explains" in result.evidence[0]
    assert film.judged_by(Recordings(max_lost="70s")).verdict == "pass"


def test_frames_that_follow_a_gap_are_spoilt_until_a_key_frame(film):
    film.store("gate-1.ts", "gate-1", (0, 10), (10.1, 20), (20.1, 80))
    film.turns("gate-1", (20.1, "sent"))  # a new client, which gets a key frame at once
    spoilt = [line.partition(", which ")[2] for line in judged(film).evidence]
    assert spoilt == ["spoils 4 more up to the next key frame", ""]


@pytest.mark.parametrize(
    "effect", [LosePackets("gate-1", 0.05), Degrade("gate-1", "yard", Shape(loss=0.01))]
)
def test_lost_packets_explain_short_gaps_but_not_a_long_one(film, effect):
    film.fault(0, 80, effect).store("gate-1.ts", "gate-1", *((n, n + 0.8) for n in range(80)))
    assert judged(film).verdict == "pass"
    film.store("gate-1.ts", "gate-1", (0, 10), (20, 80))
    assert "while a fault lost packets" in film.judged_by(Recordings()).evidence[0]


@pytest.mark.parametrize("thumbnail", ["gate-1.jpg", "logo.jpg"])
@pytest.mark.parametrize("periods", [[(0, 10)], []])
def test_a_thumbnail_excuses_nothing(film, thumbnail, periods):
    (film.nvr / thumbnail).write_bytes(gop("mjpeg")[0])
    for period in periods:
        film.store("gate-1.ts", "gate-1", period)
    assert judged(film).verdict == "fail"


def test_segments_whose_header_is_in_another_file_are_footage(film):
    options = {"hls_segment_type": "fmp4", "hls_list_size": "0"}
    film.store("gate-1/a.m3u8", "gate-1", (0, 10.3), (14, 80), options=options)
    assert len(list(film.nvr.glob("gate-1/*.m4s"))) > 9
    result = judged(film)
    assert (result.verdict, result.evidence[0][:22]) == ("pass", "gate-1 lacks 37 frames")


def test_an_export_that_went_through_a_mac_passes(film):
    (film.nvr / "._gate-1.MP4").write_bytes(b"\0\5\x16\7" + bytes(4092))
    assert judged(film.store("gate-1.MP4", "gate-1", WHOLE)).verdict == "pass"


def test_overlapping_clips_are_noted_and_pass(film):
    result = judged(film.store("a.ts", "gate-1", (0, 41)).store("b.ts", "gate-1", (40, 80)))
    assert (result.verdict, result.evidence) == ("pass", ["10 frames repeated in a second file"])


@pytest.mark.parametrize(
    ("stamp", "said"), [({"run": 7}, "another run"), ({"stream": "sub"}, "stream: sub")]
)
def test_other_footage_does_not_count(film, stamp, said):
    result = judged(film.store("gate-1.ts", "gate-1", WHOLE, **stamp))
    assert result.verdict == "fail"
    assert said in " ".join(result.evidence)


def test_no_files_fail_and_say_where_none_were(film):
    result = judged(film, host="nvr", files="*.mp4")
    assert (result.verdict, result.evidence[0]) == ("fail", f"found no *.mp4 in {film.nvr}")


def test_reencoded_footage_is_inconclusive_and_hides_no_other_loss(film):
    result = judged(film.store("gate-1.mp4", None, WHOLE))
    assert result.verdict == "inconclusive"
    assert "re-encoded" in result.detail
    (film.nvr / "gate-2.mkv").unlink()
    assert film.judged_by(Recordings()).verdict == "fail"


def test_an_unfinished_mp4_fails_but_an_empty_file_does_not(film):
    film.store("gate-1.ts", "gate-1", WHOLE).store("last.mp4", "gate-1", (0, 5))
    last = film.nvr / "last.mp4"
    last.write_bytes(last.read_bytes().partition(b"moov")[0][:-4])
    result = judged(film)
    assert result.verdict == "fail"
    assert result.evidence[0].startswith("last.mp4 does not open")
    last.write_bytes(b"")
    assert film.judged_by(Recordings()).verdict == "pass"


def test_a_playlist_is_not_followed(film):
    film.store("hidden/a.ts", "gate-1", WHOLE)
    (film.nvr / "list.mp4").write_text("ffconcat version 1.0\nfile hidden/a.ts\n")
    assert "gate-1 has no footage" in judged(film, files=["*.mp4", "*.mkv"]).evidence


@pytest.mark.parametrize(
    ("effect", "verdict"),
    [
        (Isolate("gate-1"), "pass"),
        (ShutDown("gate-1"), "pass"),
        (Signal("nvr/rec"), "pass"),
        (Degrade("gate-1", "yard", Shape(loss=0.5)), "pass"),
        (Degrade("gate-1", "yard", Shape(delay=0.02)), "fail"),
        (Isolate("gate-2"), "fail"),
        (Isolate("desk"), "fail"),
    ],
)
def test_a_fault_explains_only_what_it_could_cause(film, effect, verdict):
    film.watch(0, 80, client="10.1.0.3").fault(10, 40, effect)
    result = judged(film.store("gate-1.ts", "gate-1", (0, 10), (43, 80)), host="nvr")
    assert result.verdict == verdict
    assert verdict == "fail" or "slowest to resume 3.0 s" in result.detail


def test_each_fault_restarts_the_clock_but_loss_before_one_counts(film):
    film.fault(10, 20, Isolate("gate-1")).fault(24, 30, Isolate("gate-1"))
    assert judged(film.store("gate-1.ts", "gate-1", (0, 10), (34, 80))).verdict == "pass"
    film.store("gate-1.ts", "gate-1", (0, 8), (34, 80))
    assert film.judged_by(Recordings()).verdict == "fail"


def test_the_bench_waits_until_a_recorder_that_has_not_returned_is_late(film):
    film.store("gate-1.ts", "gate-1", (0, 70)).add(0, e.Phase("zero"))
    check = Recordings()
    assert check.recovering(film.fault(70, 78, ShutDown("gate-1")).record())
    assert film.finish(78, 81).judged_by(check).verdict == "inconclusive"
    assert not check.recovering(film.finish(78, 85).record())
    assert film.judged_by(Recordings(target="gate-1")).verdict == "fail"


def test_the_emulators_own_doing_is_not_held_against_the_recorder(film):
    film.fault(10, 20, HoldFrames("gate-1")).store(
        "gate-1.ts", "gate-1", (0, 10), (20.5, 40), (50, 80)
    )
    fates = (0, "sent"), (10, "withheld"), (20.5, "sent"), (40, "skipped"), (50, "sent")
    assert judged(film.turns("gate-1", *fates), max_gap=0).verdict == "pass"


def test_a_gap_while_the_emulator_lagged_is_inconclusive(film):
    film.store("gate-1.ts", "gate-1", (0, 10), (20, 80)).lag(10, 20)
    assert judged(film).verdict == "inconclusive"


def test_footage_is_not_owed_for_the_time_that_its_export_took(film):
    film.store("gate-1.ts", "gate-1", (0, 62)).add(62, e.ProcessStarted("nvr/check-1", 3))
    assert judged(film).verdict == "pass"


@pytest.mark.parametrize("files", ["/var/*.mkv", "../*.mkv", "**.mkv", ""])
def test_a_pattern_that_cannot_work_is_refused(files):
    with pytest.raises(ValueError, match=r"\*\.mkv"):
        Recordings(files=files)
