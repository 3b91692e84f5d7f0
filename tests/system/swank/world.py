"""Small cameras on loopback, and a real Swank that watches them."""

import io
import itertools
import os
import resource
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import msgspec
import numpy as np
import psutil
import simplejpeg

from camrig.system.swank import records
from camrig.system.swank.client import SECRET_VARIABLE, Client, Login, sign
from tests.support import CAMRIG, wait_until

GOP = 3
SECRET = "for tests"
CONTENT_TYPES = {
    "mpegts": "video/mp2t",
    "annexb": "video/h264",
    "jpeg": "multipart/x-mixed-replace; boundary=frame",
}


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def key(name, operator=False):
    return sign(SECRET, Login(name, operator))


def jpeg(picture):
    grey = np.clip(picture, 0, 255).astype(np.uint8)[..., None]
    return simplejpeg.encode_jpeg(grey, colorspace="gray")


def scene(seed, figure_at=None):
    """A grey, noisy 320x180 picture, with a dark figure at that column."""
    picture = np.linspace(90, 200, 320) + np.random.default_rng(seed).normal(0, 3, (180, 320))
    picture[20:50, 40:280] -= 50
    if figure_at is not None:
        picture[80:140, figure_at : figure_at + 20] = 20
    return picture.astype(np.uint8)


@cache
def video(packing, intruder):
    """A stream of eight groups of pictures, which may be sent in a loop."""
    pictures = [scene(n, 10 + 12 * n if intruder else None) for n in range(8 * GOP)]
    if packing == "jpeg":
        jpegs = map(jpeg, pictures)
        return b"".join(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % one for one in jpegs)
    file = io.BytesIO()
    with av.open(file, "w", format="h264" if packing == "annexb" else packing) as output:
        options = {"x264-params": f"keyint={GOP}:scenecut=0:bframes=0", "preset": "veryfast"}
        stream = output.add_stream("libx264", 15, options, width=320, height=180)
        for picture in pictures:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="gray")))
        output.mux(stream.encode(None))
    return file.getvalue()


class FakeCamera(ThreadingHTTPServer):
    """Sends its video in a loop, in sevenths, so that reads fall anywhere in it."""

    def __init__(self, packing="mpegts", intruder=False):
        super().__init__(("127.0.0.1", 0), _Streamer)
        self.packing, self.intruder = packing, intruder
        self.url = f"http://localhost:{self.server_port}/video"
        self.connections = []
        self.stalled = set()  # connections that stay open and send nothing
        self.status = 200
        self.closed = threading.Event()
        video(packing, True), video(packing, False)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Streamer(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        status = camera.status
        camera.connections.append(self.connection)
        self.send_response_only(status)
        self.send_header("Content-Type", CONTENT_TYPES[camera.packing])
        self.end_headers()
        with suppress(OSError):
            while status == 200:
                data = video(camera.packing, camera.intruder)
                for start, end in itertools.pairwise(np.linspace(0, len(data), 8, dtype=int)):
                    if camera.closed.wait(0.13):
                        return
                    if self.connection not in camera.stalled:
                        self.wfile.write(data[start:end])


class Swank:
    def __init__(self, directory, urls, open_files=1024, **options):
        self.directory = directory
        listing = directory / "cameras.csv"
        listing.write_text("name,url\n" + "".join(f"{name},{url}\n" for name, url in urls.items()))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = self.login("ann")
        self.operator = self.login("olga", operator=True)
        usual = {"cameras": listing, "listen": f"127.0.0.1:{self.port}", "interval": "300ms"}
        flags = [f"--{k.replace('_', '-')}={v}" for k, v in (usual | options).items()]
        command = [CAMRIG, "system", "swank", "serve", *flags]
        limit = open_files, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with (directory / "log").open("w") as log:
            self.guardian = subprocess.Popen(
                command,
                cwd=directory,
                env=os.environ | {SECRET_VARIABLE: SECRET},
                stdin=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limit),
            )

    def login(self, name, operator=False):
        return Client(self.url, key(name, operator))

    def health(self, camera):
        cameras = self.operator.status()["cameras"]
        return next((one for one in cameras if one["name"] == camera), {})

    def wait_state(self, camera, state):
        wait_until(lambda: self.health(camera).get("state") == state, 30, f"{camera} {state}")

    def plant(self, *sightings):
        """As if a detector had reported these."""
        with open(self.result_pipes()[0], "wb", buffering=0) as pipe:
            for sighting in sightings:
                pipe.writelines(records.blocks(msgspec.msgpack.encode(sighting)))

    def confirm(self, sighting, quorum=5):
        def voted():
            return self.login("spotter-0").vote(sighting, True).counted

        wait_until(voted, what="the sighting to be open")
        return [self.login(f"spotter-{n}").vote(sighting, True) for n in range(1, quorum)][-1]

    def listening(self):
        assert self.guardian.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def log(self):
        return (self.directory / "log").read_text()

    def wait_logged(self, text):
        wait_until(lambda: text in self.log(), 20, f"{text!r} in the log")

    def children(self):
        """The guardian's live descendants, by title."""
        found = {}
        for child in psutil.Process(self.guardian.pid).children(recursive=True):
            with suppress(psutil.Error):
                found[" ".join(child.cmdline()).strip()] = child
        return found

    def child(self, title):
        return wait_until(lambda: self.children().get(title), what=title)

    def wait_sighting(self, camera, after=0):
        """A sighting on that camera whose footage all comes after that time."""

        def find():
            with suppress(OSError):
                while sighting := self.client.next():
                    if sighting.camera == camera and sighting.start > after:
                        return sighting
            return None

        return wait_until(find, 20, f"a sighting on {camera}")

    def result_pipes(self):
        """The anonymous pipes that the web process can read, as paths to open."""
        pid = self.child("web").pid
        paths = [f"/proc/{pid}/fd/{fd}" for fd in os.listdir(f"/proc/{pid}/fd")]
        pipes = []
        for path in paths:
            with suppress(FileNotFoundError):
                if os.readlink(path).startswith("pipe:") and os.lstat(path).st_mode & 0o400:
                    pipes.append(path)
        return pipes

    def close(self):
        if self.guardian.poll() is None:
            os.killpg(self.guardian.pid, signal.SIGKILL)
        self.guardian.wait()
        print(self.log())
