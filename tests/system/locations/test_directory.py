import pytest

from camrig.errors import UsageError
from camrig.system.locations.directory import read_line, read_zones

ZONE = '[[zone]]\nid = 7\nname = "Tromsø sør"\nat = [69.6, 19]\nservers = ["a:1", "[::1]:2"]\n'


def zones(count):
    return "".join(ZONE.replace("id = 7", f"id = {n + 1}") for n in range(count))


def test_the_most_zones_are_read(tmp_path):
    (tmp_path / "z").write_text(zones(100))
    assert len(read_zones(tmp_path / "z")) == 100


def test_a_file_from_windows_reaches_clients_unchanged(tmp_path):
    (tmp_path / "z").write_text(ZONE, encoding="utf-8-sig", newline="\r\n")
    entry = read_zones(tmp_path / "z")[7]
    assert entry == (7, "Tromsø sør", (69.6, 19), [("a", 1), ("::1", 2)])
    assert [read_line(entry.line(here)) for here in (7, 8)] == [(entry, True), (entry, False)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "missing required field `zone`"),
        (ZONE * 2, "two zones have the id 7"),
        (ZONE.replace("69.6", "nan"), "not on Earth"),
        (ZONE.replace("a:1", "a"), "not an address"),
        (ZONE.replace("a:1", "a:1, b:1"), "not one server's address"),
        (ZONE.replace("servers", "server"), "unknown field `server`"),
        ("zones:\n  - id: 1", "line 1"),
        pytest.param(ZONE + "#" * 100_000, "100 kB at most", id="long"),
        pytest.param(zones(101), "length <= 100", id="many"),
        pytest.param("a = " + "[" * 50_000, "recursion", id="deep"),
        (ZONE.replace("sør", "s" * 100), "length <= 100"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "z").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_zones(tmp_path / "z")
