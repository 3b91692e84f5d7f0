from camrig.system.swank import shedding
from camrig.system.swank.backlog import Backlog
from camrig.system.swank.messages import Chunk
from camrig.system.swank.shedding import Shedder


def chunk(camera, data):
    return Chunk("id", camera, 0, "mjpeg", [data])


def test_a_newer_chunk_takes_its_cameras_place_in_line():
    backlog = Backlog()
    entries = [("gate", b"old"), ("yard", b"only"), ("gate", b"new")]
    assert [backlog.add(chunk(*entry)) for entry in entries] == [True, True, False]
    assert [backlog.pop().frames[0] for _ in range(len(backlog))] == [b"new", b"only"]


def test_a_full_backlog_sheds_until_there_is_room():
    backlog = Backlog(max_bytes=5)
    assert backlog.add(chunk("gate", b"123"))
    assert not backlog.add(chunk("yard", b"456"))
    assert len(backlog) == 1
    backlog.pop()
    assert backlog.add(chunk("yard", b"45678"))


def test_shedding_backs_off_is_fair_and_recovers():
    shedder, shares = Shedder(), []
    for _ in range(3):
        shedder.adjust("too much")
        shares.append(shedder.share)
    assert 1 > shares[0] > shares[1] > shares[2] > 0
    admitted = [sum(shedder.admit(f"gate-{n}") for _ in range(100)) for n in range(20)]
    assert all(abs(count - 100 * shedder.share) <= 1 for count in admitted)
    for _ in range(5):
        shedder.adjust(None)
    assert all(shedder.admit("gate-1") for _ in range(10))


def test_free_memory_heeds_the_limit_of_a_slice_and_counts_shared_memory(tmp_path, monkeypatch):
    (tmp_path / "a.slice/swank").mkdir(parents=True)
    for name, text in {
        "membership": "0::/a.slice/swank\n",
        "a.slice/swank/memory.max": "max\n",
        "a.slice/memory.max": "1000\n",
        "a.slice/memory.current": "900\n",
        "a.slice/memory.stat": "anon 600\nfile 300\nshmem 250\n",
    }.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(shedding, "_CGROUP", tmp_path)
    monkeypatch.setattr(shedding, "_MEMBERSHIP", tmp_path / "membership")
    assert shedding.free_memory() == 150
