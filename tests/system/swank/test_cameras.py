import pytest

from camrig.system.swank.cameras import Camera, read_cameras
from tests.support import CAMRIG, capped

CLEAN = "name,url\ngate,http://localhost/video\nTür,rtsp://ann:s3%40cret@localhost/main\n"
SAVED = (
    "Cameras, by name;;\r\n;;\r\n Name ;Notes;URL\r\n"
    'gate;"two\r\nlines"; http://localhost/video \r\n;;\r\n\r\n'
    "Tür;;RTSP://ann:s3%40cret@localhost/main\r\n"
)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "cameras.csv").write_bytes(text.encode(encoding))
        return read_cameras(tmp_path / "cameras.csv")

    return read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ";\t")
def test_a_spreadsheets_list_reads_like_a_clean_one(read, encoding, delimiter):
    assert read(SAVED.replace(";", delimiter), encoding) == read(CLEAN)
    assert read(CLEAN)[1] == Camera("Tür", "rtsp", "localhost", 554, "/main", "ann", "s3@cret")


@pytest.mark.parametrize("space", ["\xa0", "\n", "  "])
def test_any_space_in_a_name_is_a_plain_one(read, space):
    assert read(f'name,url\n"North{space}gate",http://localhost/\n')[0].name == "North gate"


def test_the_rigs_inventory_is_a_camera_list(read):
    listing = "name,zone,http_url,rtsp_url\ngate,site,http://gate/video?a=b c,rtsp://gate/main\n"
    assert read(listing) == [Camera("gate", "http", "gate", 80, "/video?a=b%20c")]


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("camera,address\n", "csv:1: no line names the columns"),
        ("name,url\n", "lists no cameras"),
        (SAVED + "gate;;http://localhost/", 'csv:9: "gate" is listed twice'),
        ("name,url\na,ftp://localhost/\n", 'csv:2: "a" needs a URL like'),
        ("name,url\na\n", 'csv:2: "a" needs a URL like'),
        ("name,url\na,http://localhost/?x=1,2\n", "csv:2: this row has more cells"),
        ("name,url\na,http://localhost:s3cret/\n", "malformed host or port"),
        ("name,url\na,http://admin:12/s3cret@localhost/\n", "has an @ after its host"),
        *((f"name,url\na,rtsp://admin:P@s3cret{c}1@localhost/\n", "has an @ after") for c in "/?#"),
        ("name,url\nhttp://admin:s3cret@localhost/,a\n", "csv:2: a camera needs a name"),
    ],
)
def test_a_wrong_list_is_refused_by_line(read, listing, message):
    with pytest.raises(ValueError, match=message) as refusal:
        read(listing)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        (None, "10 MB at most"),
        ("x\n" * 4_000_000, "no line names the columns"),
        ("name,url\n" + "".join(f"{n},http://a\n" for n in range(30_000)), "20,000 cameras"),
    ],
    ids=["endless", "titles", "cameras"],
)
def test_past_a_limit_the_refusal_takes_little_time_and_memory(tmp_path, listing, message):
    path = tmp_path / "cameras.csv"
    path.write_text(listing) if listing else path.symlink_to("/dev/zero")
    done = capped(CAMRIG, "system", "swank", "serve", "--cameras", path, "--data", tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
