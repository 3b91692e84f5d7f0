import os
import shutil
import struct
import subprocess

import cv2
import numpy as np
import pytest
import pyvips
import simplejpeg
from hypothesis import given, settings
from hypothesis import strategies as st

from camrig.errors import UsageError
from camrig.system.polyphony import Worker
from camrig.system.polyphony.harmonic import small_jpeg
from camrig.system.polyphony.harmonic.cascade import cascade
from camrig.system.polyphony.harmonic.layout import Size
from camrig.system.polyphony.harmonic.tiling import Tiling
from camrig.system.polyphony.storage import open_storage
from camrig.system.polyphony.worker import in_background
from tests.browser import browser, console_errors  # noqa: F401
from tests.support import CAMRIG, require, wait_until
from tests.system.polyphony.tiling import BLUE, RED, blocks, halves, tile, tiles, work


def decoded(data):
    return simplejpeg.decode_jpeg(data).astype(int)


def command(*words, status=0):
    done = subprocess.run([CAMRIG, "system", "tile", *words], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize(
    "shape", [(1, 1, 3), (254, 255, 1), (509, 3, 3), (1024, 763, 3), (515, 3049, 3), (300, 2033, 1)]
)
def test_tiles_match_vips_whole_or_split(tmp_path, shape):
    blocks(*shape).write_to_file(source := tmp_path / "x.png")
    subprocess.run([require("vips"), "dzsave", source, tmp_path / "x"], check=True)
    pyvips.Image.new_from_file(source).dzsave(tmp_path / "exact", suffix=".png")
    tile(source, tmp_path / "whole")
    tile(source, tmp_path / "split", region=0.1)
    theirs, ours = tiles(tmp_path / "x_files"), tiles(tmp_path / "split/x_files")
    assert ours == tiles(tmp_path / "whole/x_files")
    assert (tmp_path / "split/x.dzi").read_text() == (tmp_path / "x.dzi").read_text()
    assert ours.keys() == theirs.keys()
    for name in ours:
        a, b = decoded(ours[name]), decoded(theirs[name])
        assert a.shape == b.shape, name
        exact = pyvips.Image.new_from_file(tmp_path / "exact_files" / name.replace("jpeg", "png"))
        # We are as near to the exact pixels as vips's own JPEG is, also in each edge's overlap.
        errors = [abs(each - exact.colourspace("srgb").numpy()) for each in (a, b)]
        for part in np.s_[:], np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]:
            assert errors[0][part].mean() <= errors[1][part].mean() + 4, (name, part)


@settings(max_examples=20)
@given(st.integers(1, 300), st.integers(1, 800), st.integers(1, 300))
def test_tiles_do_not_depend_on_how_rows_arrive(width, height, step):
    pixels = np.random.default_rng(0).integers(0, 256, (height, width, 1), np.uint8)
    size, at_once, bit_by_bit = Size(width, height), {}, {}
    cascade([pixels], size, range(height), size.level + 1, at_once.__setitem__)
    strips = (pixels[top : top + step] for top in range(0, height, step))
    cascade(strips, size, range(height), size.level + 1, bit_by_bit.__setitem__)
    assert at_once == bit_by_bit


def same_as_through_libvips(folder):
    upright = pyvips.Image.new_from_file(folder / "a.jpg").autorot()
    upright.write_to_file(folder / "b.png", keep="none")
    tile(folder, out := folder / "out", region=0.1)
    assert tiles(out / "a_files") == tiles(out / "b_files") != {}


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("metadata", ["none", "all"])
def test_a_small_jpeg_is_read_as_libvips_reads_it(tmp_path, bands, metadata):
    blocks(301, 1100, bands).write_to_file(tmp_path / "a.jpg", keep=metadata)
    same_as_through_libvips(tmp_path)


@pytest.mark.parametrize("sampling", ["411", "422", "440"])
def test_so_is_one_with_a_rare_sampling(tmp_path, sampling):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    cv2.imwrite(
        tmp_path / "a.jpg", blocks(61, 43).numpy(), [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor]
    )
    same_as_through_libvips(tmp_path)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("orientation", range(1, 9))
def test_so_is_one_with_any_orientation(tmp_path, order, orientation):
    tiff = b"II" if order == "<" else b"MM"
    tiff += struct.pack(f"{order}HIHHHIH6x", 42, 8, 1, 0x112, 3, 1, orientation)
    exif = b"\xff\xe1" + struct.pack(">H", 8 + len(tiff)) + b"Exif\0\0" + tiff
    bare = blocks(61, 43).jpegsave_buffer(keep="none")
    (path := tmp_path / "a.jpg").write_bytes(bare[:2] + exif + bare[2:])
    assert pyvips.Image.new_from_file(path).get("orientation") == orientation
    with path.open("rb") as file:
        assert (small_jpeg.decode(file) is None) == (orientation != 1)
    same_as_through_libvips(tmp_path)


def oriented(image, orientation):
    image = image.copy()
    image.set_type(pyvips.GValue.gint_type, "orientation", orientation)
    return image


def opaque_left(top):
    return pyvips.Image.new_from_array(np.array([[top] * 40 + [0] * 40] * 40, np.uint16))


WHITE, GREYS = [255] * 3, ([103] * 3, [70] * 3)
KINDS = {
    "16-bit.png": (lambda i: i.colourspace("rgb16"), RED, BLUE),
    "grey.jpg": (lambda i: i.colourspace("b-w"), *GREYS),
    "16-bit-grey.tif": (lambda i: i.colourspace("grey16"), *GREYS),
    "alpha.png": (lambda i: i.bandjoin(opaque_left(255)).cast("uchar"), RED, WHITE),
    "16-bit-grey-alpha.png": (
        lambda i: i.colourspace("grey16").bandjoin(opaque_left(65535)),
        GREYS[0],
        WHITE,
    ),
    "cmyk.jpg": (lambda i: i.colourspace("cmyk"), RED, BLUE),
    "p3.jpg": (lambda i: i.icc_transform("p3", input_profile="srgb"), RED, BLUE),
    "lab.tif": (lambda i: i.colourspace("lab"), RED, BLUE),
    "float.tif": (lambda i: i.colourspace("scrgb"), RED, BLUE),
    "turned.jpg": (lambda i: oriented(i.rot270(), 6), RED, BLUE),
    "mirrored.jpg": (lambda i: oriented(i.fliphor(), 2), RED, BLUE),
    "palette.gif": (lambda i: i, RED, BLUE),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_image_looks_right(tmp_path, name):
    convert, left, right = KINDS[name]
    convert(halves()).write_to_file(tmp_path / name)
    tile(tmp_path / name, tmp_path / "out")
    [largest] = (tmp_path / "out").glob("*_files/7/0_0.jpeg")
    pixels = decoded(largest.read_bytes())
    assert pixels.shape == (40, 80, 3)
    assert abs(pixels[20, [10, 70]] - [left, right]).max() <= (25 if "cmyk" in name else 5)


def test_broken_images_are_named_the_rest_finish_and_a_rerun_does_what_is_missing(tmp_path, queue):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    good = blocks(600, 600).jpegsave_buffer()
    (tmp_path / "a/x.jpg").write_bytes(good)
    (tmp_path / os.fsdecode(b"a/caf\xe9[1].jpg")).write_bytes(good)
    (tmp_path / "b/x.jpg").write_bytes(halves().jpegsave_buffer())
    (tmp_path / "b/short.jpg").write_bytes(good[: len(good) // 2])
    (tmp_path / "b/words.png").write_text("not an image")
    out = tmp_path / "out"
    done = command(tmp_path, "--out", out, "--queue", tmp_path / "queue.db", status=1)
    assert "3 made, 0 there already, 2 failed" in done.stdout
    assert "b/short.jpg: VipsJpeg: premature end" in done.stderr.replace("Premature", "premature")
    assert sorted(len(task.errors) for task in queue.dead()) == [1, 1]
    assert any("words.png: " in t.errors[0] and "format" in t.errors[0] for t in queue.dead())
    assert {p.name for p in out.glob("*_files")} == {"x_files", "b-x_files", "caf[1]_files"}

    untouched = (out / "x.dzi").stat().st_ino
    (tmp_path / "b/short.jpg").write_bytes(good)
    (tmp_path / "b/x.jpg").write_bytes(good)
    (tmp_path / "b/words.png").unlink()
    shutil.rmtree(out / "caf[1]_files")
    assert "3 made, 1 there already, 0 failed" in command(tmp_path, "--out", out).stdout
    assert (out / "x.dzi").stat().st_ino == untouched
    assert tiles(out / "b-x_files") == tiles(out / "caf[1]_files") == tiles(out / "x_files")


def test_what_is_in_the_output_already_is_never_overwritten(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in "x.dzi", "index.html":
        (out / name).write_text("mine")
    for folder, name in ("a", "x.png"), ("a", "x.tif"), ("b", "X.png"):
        (tmp_path / folder).mkdir(exist_ok=True)
        halves().write_to_file(tmp_path / folder / name)
        tile(tmp_path / folder / name, out)
    assert "harmonic.html" in command(tmp_path / "a", "--out", out).stdout
    assert {p.stem for p in out.glob("*.dzi")} == {"x", "a-x", "x-2", "b-X"}
    assert (out / "x.dzi").read_text() == (out / "index.html").read_text() == "mine"


def test_a_worker_without_the_output_or_a_lost_task_is_reported(tmp_path, queue, monkeypatch):
    halves().write_to_file(source := tmp_path / "x.png")
    tiling = Tiling([str(source)], str(out := tmp_path / "out"))
    monkeypatch.setattr("camrig.system.polyphony.harmonic.tiling._LOST", 0.1)
    assert "vanished" in tiling.wait(queue).failed[str(source)]
    shutil.rmtree(out)
    with pytest.raises(OSError, match="does not see"):
        work([tiling.jobs[0].text])
    assert not out.exists()


def test_s3_gives_what_a_directory_does(tmp_path, bucket, queue):
    blocks(20, 1100).write_to_file(source := tmp_path / "x.png")
    tile(source, tmp_path / "local")
    open_storage(bucket).write("in/x.png", source.read_bytes())
    tiling = Tiling([f"{bucket}/in"], f"{bucket}/out", region=0.01)
    tiling.submit(queue)
    with in_background(Worker(queue, concurrency=1)):
        assert tiling.wait(queue) == (1, 0, {})
    folder = open_storage(f"{bucket}/out/x_files")
    assert {key: folder.read(key) for key, _ in folder.walk()} == tiles(tmp_path / "local/x_files")
    assert tiling.out.names(".harmonic") == {"catalogue.json"}
    assert Tiling([f"{bucket}/in/x.png"], f"{bucket}/out").jobs == []


def test_the_page_pans_and_zooms_offline(tmp_path, browser):  # noqa: F811
    hostile = "<!--<script>alert(1) #?%20$x"
    halves().resize(20, kernel="nearest").write_to_file(tmp_path / f"{hostile}.png")
    halves().fliphor().write_to_file(tmp_path / "other.png")
    command(tmp_path, "--out", tmp_path / "out")
    browser.set_network_conditions(offline=True, latency=0, throughput=0)
    browser.get((tmp_path / "out/index.html").as_uri())

    def shows(left, right):
        def seen():
            png = browser.find_element("id", "viewer").screenshot_as_png
            pixels = pyvips.Image.new_from_buffer(png, "").numpy().astype(int)
            height, width, _ = pixels.shape
            return (
                abs(pixels[height // 2, [width // 4, width * 3 // 4], :3] - [left, right]).max() < 8
            )

        wait_until(seen, 30, f"{left} beside {right}")

    shows(RED, BLUE)
    assert browser.find_element("tag name", "option").text == hostile
    for _ in range(2):
        browser.find_element("id", "in").click()
    browser.execute_script("viewer.viewport.panTo(new OpenSeadragon.Point(0.8, 0.25))")
    shows(BLUE, BLUE)
    browser.find_element("id", "filter").send_keys("oth")
    shows(BLUE, RED)
    assert console_errors(browser) == []


def test_pipes_and_looping_links_fail_alone(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "loop.jpg").symlink_to("loop.jpg")
    halves().write_to_file(source := tmp_path / "x.png")
    loop, pipe, sound = Tiling([str(tmp_path)], str(tmp_path / "out")).jobs
    for job in loop, pipe:
        with pytest.raises(OSError, match="no such file"):
            work([job.text])
    work([sound.text])
    assert (tmp_path / "out/x.dzi").exists()
    for out in "", str(source):
        with pytest.raises(UsageError, match=r"give a path|folder is needed"):
            Tiling([str(source)], out)
