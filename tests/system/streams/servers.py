"""Real `streams serve` processes."""

import re
import subprocess

from camrig.system import streams
from tests.support import CAMRIG, wait_until


class Server:
    def __init__(self, data, *options):
        self.data, self._options, self.port = data, options, 0
        self.log, self.token = data.with_suffix(".log"), data / "token"
        self.start()

    def start(self):
        """On the same port as before, if it ran before."""
        command = [CAMRIG, "system", "streams", "serve", "--data", self.data, *self._options]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*command, "--listen", f":{self.port}"], stderr=log)
        serving = re.compile(r"on (tcp://127\.0\.0\.1:(\d+))")
        found = wait_until(lambda: serving.search(self.log.read_text()), 30, "the server")
        self.url, self.port = found[1], int(found[2])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def open(self, **options):
        return streams.open(self.url, token=self.token, **options)


def pairs(items):
    return [(item.timestamp, item.data) for item in items]


def cli(*arguments):
    command = [CAMRIG, "system", "streams", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)
