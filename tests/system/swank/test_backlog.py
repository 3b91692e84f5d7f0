from camrig.system.swank.backlog import Backlog
from camrig.system.swank.messages import Chunk


def chunk(camera, data):
    return Chunk("id", camera, 0, "jpeg", data)


def test_a_newer_chunk_takes_its_cameras_place_in_line():
    backlog = Backlog()
    entries = [("gate", b"old"), ("yard", b"only"), ("gate", b"new")]
    assert [backlog.add(chunk(*entry)) for entry in entries] == [True, True, False]
    assert [backlog.pop().data for _ in range(len(backlog))] == [b"new", b"only"]


def test_a_full_backlog_sheds_until_there_is_room():
    backlog = Backlog(max_bytes=5)
    assert backlog.add(chunk("gate", b"123"))
    assert not backlog.add(chunk("yard", b"456"))
    assert len(backlog) == 1
    backlog.pop()
    assert backlog.add(chunk("yard", b"45678"))
