import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from camrig.system.cli import system
from camrig.system.swank.cameras import Camera, read_cameras


def serve(tmp_path, listing, *options):
    (tmp_path / "cameras.csv").write_text(listing)
    paths = [f"--cameras={tmp_path}/cameras.csv", f"--data={tmp_path}"]
    return CliRunner().invoke(system, ["swank", "serve", *paths, *options])


def test_the_rigs_inventory_is_a_camera_list(tmp_path):
    path = tmp_path / "inventory.csv"
    path.write_text(
        "name,zone,address,mac,http_url,rtsp_url\n"
        "gate-1,boston,10.1.0.9,02:00:00:00:00:01,http://gate-1/video?a=b c,rtsp://gate-1/main\n"
    )
    assert read_cameras(path) == [Camera("gate-1", "gate-1", 80, "/video?a=b%20c")]


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("camera,address\n", "csv:1: the first line must name the columns"),
        ("name,url\n", "lists no cameras"),
        ("name,url\na,http://localhost/\na,http://localhost/\n", 'csv:3: "a" is listed twice'),
        ("name,url\na,rtsp://localhost/\n", 'csv:2: "a" needs a URL like'),
        ("name,url\na\n", 'csv:2: "a" needs a URL like'),
        ("name,url\na,http://localhost:s3cret/\n", "malformed host or port"),
        ("name,url\na,http://admin:s3cret@localhost/\n", "has a login"),
    ],
)
def test_a_wrong_list_is_refused_by_line(tmp_path, listing, message):
    result = serve(tmp_path, listing)
    assert result.exit_code == 2
    assert message in result.output
    assert "s3cret" not in result.output


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = serve(tmp_path, "name,url\na,http://localhost/\n", "--listen", address)
    assert result.exit_code == 1
    assert f"cannot listen on {address}" in result.output


def test_the_client_and_the_command_line_load_nothing_heavy():
    code = "import sys, camrig.system.swank.client, camrig.system.swank.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"av", "numpy", "aiohttp"} & set(loaded)
