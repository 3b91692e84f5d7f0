import pytest

from tests.system.locations.servers import Site
from tests.system.nats import nats_cluster  # noqa: F401


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site
