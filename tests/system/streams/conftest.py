import pytest

from camrig.system import streams
from tests.system.streams.servers import Server


@pytest.fixture
def serve(tmp_path):
    started = []

    def start(*options):
        started.append(Server(tmp_path / f"server-{len(started)}", *options))
        return started[-1]

    yield start
    for server in started:
        server.kill()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    shared = Server(tmp_path_factory.mktemp("streams") / "data")
    yield shared
    shared.kill()


@pytest.fixture
def local(tmp_path):
    with streams.open(tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def remote(server):
    with server.open() as opened:
        yield opened
        for name in opened.names():
            opened.channel(name).delete()


@pytest.fixture(params=["local", "remote"])
def store(request):
    return request.getfixturevalue(request.param)
