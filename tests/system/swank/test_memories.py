import os

from camrig.system.swank.memories import Memories
from camrig.system.swank.messages import MAX_MEMORY, Past


def test_each_camera_has_its_own():
    memories, largest = Memories(["gate", "yard", "dock"]), Past(1.5, b"x" * MAX_MEMORY)
    memories.keep("yard", Past(2.5, b"y"))
    memories.keep("gate", largest)
    recalled = [memories.recall(name) for name in ["gate", "yard", "dock"]]
    assert recalled == [largest, Past(2.5, b"y"), Past()]


def test_a_write_that_was_cut_short_leaves_a_blank(monkeypatch):
    memories = Memories(["gate"])
    memories.keep("gate", Past(1, b"a" * 9000))
    monkeypatch.setattr(
        os, "pwritev", lambda fd, data, at: os.pwrite(fd, b"".join(data)[:4096], at)
    )
    memories.keep("gate", Past(2, b"b" * 9000))
    assert memories.recall("gate") == Past()
