from contextlib import ExitStack, closing

import pytest

from tests.support import wait_until
from tests.system.swank.world import FakeCamera, Swank


@pytest.fixture
def camera():
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(closing(FakeCamera(*args, **kwargs)))


@pytest.fixture
def serve(tmp_path):
    def start(cameras, **options):
        urls = {name: one.url for name, one in cameras.items()}
        swank = stack.enter_context(closing(Swank(tmp_path, urls, **options)))
        wait_until(swank.listening, 30, "the port")
        return swank

    with ExitStack() as stack:
        yield start
