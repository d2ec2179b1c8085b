import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from crosswire.catalogue import CATALOGUE, Download, Entry, Packaged, locate
from crosswire.data import download
from crosswire.errors import InputError


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def checksum(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


CONTENT = zipped({"photo.png": bytes(5000)})


@pytest.fixture
def server(monkeypatch):
    """The path /A-B/name answers in way A first, and in way B from then on."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            ways = self.path.split("/")[1].split("-")
            way = ways[min(asked.count(self.path), len(ways) - 1)]
            asked.append(self.path)
            self.send_response({"busy": 503, "gone": 404}.get(way, 200))
            if way != "unsized":
                self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            body = {"cut": CONTENT[:999], "unsized": CONTENT[:999], "wrong": CONTENT[::-1]}
            self.wfile.write(body.get(way, CONTENT))

    monkeypatch.setattr(download, "PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    def run(source):
        if not isinstance(source, str):
            monkeypatch.setitem(CATALOGUE, "made-up", Entry("images", {"data.zip": source}))
            source = "made-up"
        (path,) = locate(source, tmp_path / "resources")
        download.fetch(source, path)
        assert list(path.parent.iterdir()) == [path]
        return path

    return run


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("ways", [["fine"], ["busy-cut-fine"], ["gone", "wrong", "fine"]])
def test_retries_and_mirrors_end_in_the_right_file(server, fetch, ways, capsys):
    urls = tuple(f"{server}/{way}/data.zip" for way in ways)
    assert fetch(Download(urls, checksum(CONTENT))).read_bytes() == CONTENT
    assert "100%" in capsys.readouterr().err


def test_a_wrong_checksum_leaves_no_file(server, fetch, tmp_path):
    with pytest.raises(InputError, match="does not match"):
        fetch(Download((f"{server}/wrong/data.zip",), checksum(CONTENT)))
    assert not files_in(tmp_path)


@pytest.mark.parametrize("path", ["cut/rows.npy", "unsized/data.zip", "gone/data.zip"])
def test_without_a_checksum_a_part_is_still_not_taken_for_the_whole(server, fetch, tmp_path, path):
    with pytest.raises(InputError, match=path):
        fetch(f"{server}/{path}")
    assert not files_in(tmp_path)


def test_what_a_killed_download_left_is_cleared(server, fetch, tmp_path):
    url = f"{server}/fine/my%20data.zip?token=1"
    (path,) = locate(url, tmp_path / "resources")
    left = path.with_name(f".{path.name}.partial") / path.name
    left.parent.mkdir(parents=True)
    left.write_bytes(zipped({}))
    assert fetch(url).read_bytes() == CONTENT


def test_packaged_data_is_taken_from_a_wheel_and_checked(fetch, tmp_path, monkeypatch):
    wheel = {
        "toy/b.png": b"second",
        "toy/a.png": b"first",
        "toy/__init__.py": b"raise SystemExit",
        "toy-1.dist-info/METADATA": b"Metadata-Version: 2.1\nName: toy\nVersion: 1\n",
        "toy-1.dist-info/WHEEL": b"Wheel-Version: 1.0\nTag: py3-none-any\n",
    }
    (tmp_path / "toy-1-py3-none-any.whl").write_bytes(zipped(wheel))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(InputError, match="checksum"):
        fetch(Packaged("toy==1", r".*\.png", checksum(b"other")))
    assert not files_in(tmp_path / "resources")
    with zipfile.ZipFile(fetch(Packaged("toy==1", r".*\.png", checksum(b"firstsecond")))) as kept:
        assert kept.namelist() == ["toy/a.png", "toy/b.png"]
