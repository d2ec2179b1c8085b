import io
import tarfile
import zipfile

import pytest

from crosswire.data.sources import members
from crosswire.errors import InputError


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files:
            archive.writestr(zipfile.ZipInfo(name), content)
    return file.getvalue()


def tarred(files, compression=""):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for name, content in files:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


PACKED = {
    "finder.zip": lambda files: zipped([*files, *((f"__MACOSX/._{n}", b"x") for n, _ in files)]),
    "cards.zip": lambda files: zipped((f"{name}/IMG.png", data) for name, data in files),
    "copy.zip": lambda files: zipped([*files, ("copy.png", files[0][1])]),
    "reversed.tar": lambda files: tarred((f"./{name}", data) for name, data in reversed(files)),
    "one_name.tar": lambda files: tarred(("IMG.png", data) for _, data in files),
    "album.TAR.GZ": lambda files: tarred(files, "gz"),
    "album.tar.xz": lambda files: tarred(files, "xz"),
    "download": zipped,
}


@pytest.mark.parametrize("name", PACKED)
def test_an_archive_gives_its_folders_patches(make, extract, folder_of, name):
    album = make.album()
    folder = folder_of({name: PACKED[name](list(album.items()))})
    made = extract("images", folder / name, threads=2)
    assert len(made.used) == 6
    assert made.bits == extract("images", folder_of(album)).bits


def test_archives_in_a_folder_are_read_too(make, extract, folder_of):
    files = list(make.tapes().items())
    folder = folder_of({"a.zip": zipped(files[:2]), "b.tgz": tarred(files[2:], "gz")})
    assert extract("audio", folder).bits == extract("audio", folder_of(dict(files))).bits


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_members_path_is_never_written_to(make, extract, tmp_path, pack):
    names = [f"{tmp_path}/absolute.png", "../up.png", "a/../../b.png"]
    archive = tmp_path / "album"
    archive.write_bytes(pack(zip(names, make.album(3).values(), strict=True)))
    made = extract("images", archive)
    assert sorted(record["file"] for record in made.used) == sorted(names)
    assert list(tmp_path.iterdir()) == [archive]
    assert not list(tmp_path.parent.glob("*.png"))


FILES = [(f"{index}.png", bytes([index + 1]) * 512) for index in range(4)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("half.zip", zipped(FILES)[:1200]),
        ("in_a_member.tar", tarred(FILES)[:1800]),
        ("between_members.tar", tarred(FILES)[:3072]),
        ("in_a_header.tar", tarred(FILES)[:3200]),
        ("garbled.tar", tarred(FILES).replace(b"3.png", b"x.png")),
        ("no_trailer.tar.gz", tarred(FILES, "gz")[:-6]),
        ("page.tar.gz", b"<html>404</html>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_incomplete_archive_is_refused(extract, folder_of, name, content):
    with pytest.raises(InputError, match=f"{name} is damaged"):
        extract("images", folder_of({name: content}) / name)


def test_a_damaged_member_is_skipped(make, extract, folder_of):
    album = make.album()
    content = zipped(album.items()).replace(album["2.png"][60:80], bytes(20))
    made = extract("images", folder_of({"album.zip": content}) / "album.zip")
    assert list(made.skipped) == ["2.png"]


def test_members_yields_the_wanted_and_visible_files(folder_of):
    folder = folder_of({"a.zip": zipped([*FILES, ("._1.png", b"x")]), "1.png": b"plain"})
    found = {name: file.read() for name, file in members([folder], lambda n: n.endswith("1.png"))}
    assert found == {"1.png": b"plain", "a.zip/1.png": FILES[1][1]}
