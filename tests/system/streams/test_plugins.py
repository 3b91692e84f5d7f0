import pytest

from camrig.system import streams
from camrig.system.streams import Item
from tests.system.streams.servers import cli

PLUGIN = """
from camrig.system import streams
from camrig.system.streams.backends.ring import Ring

class Pairs(streams.Handler):
    def joins(self, group, item):
        return len(group) < 2

    def reduce(self, group):
        return streams.Item(0, b"+".join(item.data for item in group))

class Failing(Ring):
    scan = streams.Backend.scan

    def read(self, lower, upper, report):
        for item in super().read(lower, upper, report):
            if item.data == b"bad sector":
                raise OSError("the platter is scratched")
            yield item

streams.HANDLERS["pairs"] = Pairs
streams.BACKENDS["failing"] = Failing
"""


@pytest.fixture
def extended(serve, tmp_path, monkeypatch):
    (tmp_path / "extras.py").write_text(PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    return serve("--plugin", "extras", "--memory", "1kB")


def test_a_plugin_adds_a_handler(extended):
    with extended.open() as store:
        channel = store.channel("c", pickling=["pairs"])
        channel.put_many([Item(10, b"a"), Item(15, b"b")])
        channel.sync()
        assert list(channel.follow(timeout=0)) == [Item(10, b"a+b", 0, 5)]


def test_a_back_end_that_fails_in_mid_page_is_an_error_and_not_a_short_answer(extended):
    items = [Item(n, bytes([n]) * 100_000) for n in range(20)]
    with extended.open() as store:
        channel = store.channel("c", backend="failing")
        channel.put_many([*items, Item(20, b"bad sector"), Item(21, bytes(5000))])
        with pytest.raises(streams.StorageError, match="scratched"):
            channel.get()
        assert channel.get(0, 20) == items


def test_ls_goes_on_past_a_channel_that_it_cannot_open(extended):
    with extended.open() as store:
        store.channel("odd", backend="failing")
        store.channel("plain")
    done = cli("ls", "--data", extended.data)
    assert (done.returncode, "plain" in done.stdout) == (1, True)
    assert 'odd: no back end "failing"' in done.stderr


@pytest.mark.parametrize("module", ["no_such_module", "./extras.py"])
def test_a_plugin_that_is_not_there(tmp_path, module):
    done = cli("serve", "--data", tmp_path, "--listen", ":0", "--plugin", module)
    assert (done.returncode, "PYTHONPATH" in done.stderr) == (2, True)
