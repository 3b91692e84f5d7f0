import secrets

import pytest

from camrig.system.polyphony import Queue
from tests.system.moto import aws, moto_endpoint  # noqa: F401
from tests.system.nats import nats_cluster, nats_server  # noqa: F401


@pytest.fixture(params=["sqlite", "nats", "sqs"])
def any_address(request, tmp_path):
    name = secrets.token_hex(4)
    if request.param == "nats":
        return f"{request.getfixturevalue('nats_server').urls[0]}/{name}"
    if request.param == "sqs":
        request.getfixturevalue("aws")
        return f"sqs://{name}"
    return str(tmp_path / "queue.db")


@pytest.fixture
def any_queue(any_address):
    with Queue(any_address) as queue:
        yield queue


@pytest.fixture
def queue(tmp_path):
    with Queue(tmp_path / "queue.db") as queue:
        yield queue


@pytest.fixture
def bucket(aws):  # noqa: F811
    from camrig.system.service.aws import client

    name = f"bucket-{secrets.token_hex(4)}"
    client("s3", aws).create_bucket(Bucket=name)
    return f"s3://{name}"
