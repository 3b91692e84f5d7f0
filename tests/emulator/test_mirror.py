from camrig.emulator.mirror import Mirror


def test_a_copy_follows_its_source_and_takes_no_more_room(tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    (source / "becomes-a-file").mkdir(parents=True)
    copy.mkdir()
    (copy / "not-ours").touch()
    (source / "becomes-a-file" / "inner").write_text("old")
    (source / "grows").write_text("a")
    with open(source / "sparse", "wb") as sparse:
        sparse.seek(1 << 28)
        sparse.write(b"end")
    (source / "twin").hardlink_to(source / "sparse")
    (source / "link").symlink_to("grows")
    mirror = Mirror(source, copy)
    mirror.update()
    assert (copy / "becomes-a-file" / "inner").read_text() == "old"
    (source / "becomes-a-file" / "inner").unlink()
    (source / "becomes-a-file").rmdir()
    (source / "becomes-a-file").write_text("new")
    (source / "grows").write_text("ab")
    mirror.update()
    assert (copy / "becomes-a-file").read_text() == "new"
    assert (copy / "link").read_text() == "ab"
    assert (copy / "not-ours").exists()
    assert (copy / "twin").samefile(copy / "sparse")
    status = (copy / "sparse").stat()
    assert (status.st_size, status.st_blocks < 10_000) == ((1 << 28) + 3, True)
