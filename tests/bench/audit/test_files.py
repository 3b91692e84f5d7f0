import pytest

from camrig.bench.audit.files import Filing, find
from camrig.emulator.events import NodeEntry

NAMES = ["gate-1", "gate-10", "north-gate-1", "gate-1-2"]
FILING = Filing(NodeEntry(name, "camera", "z", f"10.1.0.{n}") for n, name in enumerate(NAMES, 1))


@pytest.mark.parametrize(
    ("path", "claims"),
    [
        ("gate-1.mkv", [{"gate-1"}]),
        ("gate-10.mkv", [{"gate-10"}]),
        ("gate-100.mkv", []),
        ("gate-1-0.mkv", [{"gate-1"}]),
        ("2027-01-02/16/Gate_10/00.10.mp4", [{"gate-10"}]),
        ("rec-north-gate-1-77.ts", [{"north-gate-1"}]),
        ("tailgate-1.ts", []),
        ("gate-1-2.ts", [{"gate-1", "gate-1-2"}]),
        ("gate-1/gate-10.ts", [{"gate-1"}, {"gate-10"}]),
        ("gate/1.ts", []),
        ("10.1.0.2_main.mp4", [{"gate-10"}]),
        ("10.1.0.20.mp4", []),
    ],
)
def test_the_cameras_that_a_path_names(path, claims):
    assert FILING.claims(path) == claims


@pytest.mark.parametrize(
    "globs",
    [["*.ts"], ["**/*.ts"], ["*/*"], ["a/**/**/c/*"], ["**/c/**/*.ts", "a/*/*/[0-9].*"], ["l/*"]],
)
def test_globs_find_what_pathlib_finds_and_each_file_once(globs, tmp_path):
    for name in ("1.ts", ".2.ts", "a/3.ts", "a/4.txt", "a/b/c/5.ts", "a/c/6.ts", "c/c/7.ts"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "l").symlink_to(".")
    expected = {str(path) for glob in globs for path in tmp_path.glob(glob) if path.is_file()}
    assert sorted(path for path, _ in find([tmp_path], globs)) == sorted(expected) != []
