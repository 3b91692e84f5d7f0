"""Clients of S3, SQS and the services that imitate them."""

from typing import Any

from camrig.extras import need


def client(service: str, endpoint: str | None = None, **config: Any) -> Any:
    """A boto3 client, safe to share between threads.

    Keys, region and, unless given, the endpoint come from boto3's usual sources, such as
    `AWS_ACCESS_KEY_ID` and `AWS_ENDPOINT_URL`. `config` overrides fields of botocore's `Config`.
    """
    need("boto3")
    import boto3
    from botocore.config import Config

    defaults = {
        # botocore waits 60 s for each, which hides a partition for minutes.
        "connect_timeout": 5,
        "read_timeout": 30,  # above the longest poll of SQS, 20 s
        "retries": {"mode": "standard", "total_max_attempts": 3},
    }
    session = boto3.session.Session()  # the default session is not safe between threads
    return session.client(
        service,
        endpoint_url=endpoint,
        region_name=session.region_name or "us-east-1",
        config=Config(**defaults | config),
    )
