"""A lane in a standard queue of Amazon SQS."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from camrig.errors import UsageError
from camrig.system.polyphony import amazon
from camrig.system.polyphony.errors import Unavailable
from camrig.system.service import aws

# The service's quotas. The bytes are of a whole batch, and the least that a queue has by default.
_BATCH, _BATCH_BYTES, _LONGEST_POLL, _LONGEST_RETENTION = 10, 256 * 1024, 20, 14 * 86400
_MOST_IN_ONE_GET = 100  # ten requests, so that the first leases do not run out meanwhile

Entry = dict[str, Any]


class SqsLane:
    def __init__(self, address: str, lane: str) -> None:
        if not (match := re.fullmatch(r"sqs://([\w-]{1,60})/?", address, re.ASCII)):
            raise UsageError("write an SQS queue like sqs://NAME: up to 60 letters, digits, dashes")
        self._name = f"{match[1]}-{lane}"
        self._client = aws.client("sqs")
        self._url: str | None = None

    def _call(self, operation: str, **arguments: Any) -> Any:
        with amazon.translated(f"SQS queue {self._name}", refusal=UsageError):
            self._url = self._url or self._find()
            return getattr(self._client, operation)(QueueUrl=self._url, **arguments)

    def _find(self) -> str:
        try:
            found = self._client.get_queue_url(QueueName=self._name)
        except self._client.exceptions.QueueDoesNotExist:
            found = self._client.create_queue(
                QueueName=self._name, Attributes={"MessageRetentionPeriod": str(_LONGEST_RETENTION)}
            )
        return str(found["QueueUrl"])

    def _in_batches(self, operation: str, entries: Sequence[Entry]) -> list[str]:
        """A batch can fail in part with status 200. Returns the errors that are the sender's."""
        refused = []
        for batch in _batches(entries):
            for pause in (0, 0.1, 0.4, 1.6):
                time.sleep(pause)
                failed = self._call(operation, Entries=batch).get("Failed", [])
                refused += [each["Code"] for each in failed if each["SenderFault"]]
                again = {each["Id"] for each in failed if not each["SenderFault"]}
                if not (batch := [entry for entry in batch if entry["Id"] in again]):
                    break
            else:
                raise Unavailable(f"SQS queue {self._name}: {failed[0]['Code']}")
        return refused

    def put(self, bodies: Sequence[bytes]) -> None:
        # These are the only two characters that JSON leaves bare and SQS forbids.
        texts = (
            body.decode().replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
            for body in bodies
        )
        if refused := self._in_batches("send_message_batch", [{"MessageBody": t} for t in texts]):
            raise Unavailable(f"SQS queue {self._name} refused {len(refused)} tasks: {refused[0]}")

    def get(self, limit: int, lease: float, wait: float) -> list[tuple[str, bytes]]:
        taken: list[tuple[str, bytes]] = []
        while wanted := min(min(limit, _MOST_IN_ONE_GET) - len(taken), _BATCH):
            messages = self._call(
                "receive_message",
                MaxNumberOfMessages=wanted,
                VisibilityTimeout=math.ceil(lease),
                # Without a wait, SQS asks only some of its servers, and may find nothing.
                WaitTimeSeconds=0 if taken else min(math.ceil(wait), _LONGEST_POLL),
            ).get("Messages", [])
            taken += [(each["ReceiptHandle"], each["Body"].encode()) for each in messages]
            if len(messages) < wanted:
                break
        return taken

    # In these two, a refusal means a stale receipt, or a lease past its 12 hours: a repeat.
    def hide(self, receipts: Sequence[str], seconds: float) -> None:
        entries = [{"ReceiptHandle": r, "VisibilityTimeout": math.ceil(seconds)} for r in receipts]
        self._in_batches("change_message_visibility_batch", entries)

    def delete(self, receipts: Sequence[str]) -> None:
        self._in_batches("delete_message_batch", [{"ReceiptHandle": r} for r in receipts])

    def count(self) -> int:
        names = [f"ApproximateNumberOfMessages{kind}" for kind in ("", "NotVisible", "Delayed")]
        attributes = self._call("get_queue_attributes", AttributeNames=names)["Attributes"]
        return sum(int(attributes[name]) for name in names)

    def close(self) -> None:
        self._client.close()


def _batches(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        weight = len(entry.get("MessageBody", "").encode())
        if len(batch) == _BATCH or size + weight > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append({"Id": str(len(batch)), **entry})
        size += weight
    yield batch
