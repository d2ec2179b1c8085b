import os
import shutil

import pytest

from crosswire.data import digest
from crosswire.errors import InputError


@pytest.fixture
def folder(folder_of):
    return folder_of({"a.jpg": b"one", "deep/er/b.PNG": b"two", "more.zip": b"three"})


@pytest.fixture
def digest_of(tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "_SETTLE_NS", 0)
    return lambda source: digest.source_digest(str(source), "images", tmp_path / "index")


def overwrite_keeping_size_and_time(path):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(b"TWO")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "deep/c.jpg").write_bytes(b"new"),
        lambda folder: (folder / "deep/er/b.PNG").unlink(),
        lambda folder: (folder / "more.zip").write_bytes(b"other"),
        lambda folder: overwrite_keeping_size_and_time(folder / "deep/er/b.PNG"),
    ],
)
def test_a_change_anywhere_changes_the_digest(folder, digest_of, change):
    before = digest_of(folder)
    change(folder)
    assert digest_of(folder) != before


def test_times_place_and_bystanders_do_not_count(folder, digest_of, tmp_path):
    before = digest_of(folder)
    os.utime(folder / "a.jpg", (1, 1))
    (folder / ".DS_Store").write_bytes(b"viewed")
    (folder / "notes.txt").write_bytes(b"to do")
    assert digest_of(folder) == before
    assert digest_of(shutil.copytree(folder, tmp_path / "moved")) == before


def test_the_index_spares_reading_and_is_disposable(folder, digest_of, tmp_path, monkeypatch):
    before = digest_of(folder)
    (index,) = (tmp_path / "index").iterdir()
    index.write_bytes(index.read_bytes()[:20])
    assert digest_of(folder) == before
    monkeypatch.setattr(digest, "_file_digest", lambda path: pytest.fail(f"read {path} again"))
    assert digest_of(folder) == before


def test_a_file_that_was_just_written_is_not_remembered(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(digest, "_SETTLE_NS", 3600 * 10**9)
    digest.source_digest(str(folder), "images", tmp_path / "index")
    assert not (tmp_path / "index").exists()


def test_remote_sources_differ_without_being_fetched(digest_of):
    sources = [
        "sample-photos",
        "mirflickr-1m",
        "http://127.0.0.1/a.zip",
        "http://127.0.0.1/b/a.zip",
    ]
    assert len(set(map(digest_of, sources))) == 4


def test_a_hopeless_source_is_refused_at_once(folder_of, digest_of, tmp_path):
    for source, reason in [
        (tmp_path / "absent", "does not exist"),
        (folder_of({"notes.txt": b"soon"}), "holds no photo"),
        (tmp_path, "own results would be read as data"),
    ]:
        with pytest.raises(InputError, match=reason):
            digest_of(source)
