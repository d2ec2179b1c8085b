"""Each file's label, group and fixed split: from its folder, a pattern over its path or a table."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from crosswire.data.dealing import SPLIT_WORDS, Fields
from crosswire.data.sources import Unusable, reading
from crosswire.data.tables.columns import Choice, find, plain
from crosswire.errors import InputError
from crosswire.settings.datasets import FOLDER, SPLIT, FileDataset, name_pattern


def file_fields(dataset: FileDataset, names: Sequence[str], every_name: Collection[str]) -> Fields:
    """For the files `names`. The table may also list any of `every_name`, which were skipped."""
    roles = dataset.roles()
    if not (roles or dataset.names or dataset.table):
        return Fields()
    found: dict[str, Sequence[str]] = {}
    if FOLDER in map(plain, roles.values()):
        found |= _from_folders(names)
    if dataset.names:
        found |= _from_names(dataset.names, names)
    if dataset.table:
        lacking = [field for field in roles.values() if not find(field, found)]
        found |= _from_table(Path(dataset.table).expanduser(), dataset, lacking, names, every_name)
    if dataset.splits is None and find(SPLIT, found):
        roles["splits"] = SPLIT
    for role, field in roles.items():
        if not find(field, found):
            raise InputError(
                f"{role}: there is no field {field!r}. It should be `folder`, a wildcard of "
                "`names`, or a column of `table`"
            )
    return Fields.of({role: found[str(find(field, found))] for role, field in roles.items()})


def top_folders(names: Sequence[str]) -> dict[str, list[str]]:
    """The first folder in which the paths differ, below any that are named after the splits."""
    folders = [name.split("/")[:-1] for name in names]
    found = {}
    for _ in range(2):
        levels = map(set, zip(*folders, strict=False))
        shared = len(list(takewhile(lambda level: len(level) == 1, levels)))
        found[FOLDER] = ["".join(parts[shared : shared + 1]) for parts in folders]
        if SPLIT in found or not set(map(plain, found[FOLDER])) <= SPLIT_WORDS.keys():
            break
        found[SPLIT], folders = found[FOLDER], [parts[shared + 1 :] for parts in folders]
    return found


def _from_folders(names: Sequence[str]) -> dict[str, list[str]]:
    found = top_folders(names)
    if "" in found[FOLDER]:
        raise InputError(
            f"{names[found[FOLDER].index('')]} lies in no folder that sets it apart, so it has no "
            "label or group. Move it into one, or use `names` or `table`"
        )
    return found


def _from_names(pattern: str, names: Sequence[str]) -> dict[str, list[str]]:
    form = name_pattern(_composed(pattern))
    found: dict[str, list[str]] = {field: [] for field in form.groupindex}
    for name in names:
        if not (match := form.search(_composed(name))):
            raise InputError(f"names: {name} does not fit {pattern}")
        for field, value in match.groupdict().items():
            found[field].append(value)
    return found


def _from_table(
    path: Path,
    dataset: FileDataset,
    fields: Sequence[str],
    names: Sequence[str],
    every_name: Collection[str],
) -> dict[str, list[str]]:
    from crosswire.data.tables.reading import read_columns, read_fields

    choice = Choice(fields=["file", *fields], optional_fields=[SPLIT] * (dataset.splits is None))
    index, rows = _FileIndex(every_name), dict[str, dict[str, str]]()
    try:
        with reading(path), path.open("rb") as file:
            for columns in read_columns(path.name, file, choice._replace(decimal="point")):
                table = read_fields(path.name, columns, choice)
                for row, listed in enumerate(table.pop("file")):
                    where = f"{path.name}, {columns.place(row)}"
                    name = index.find(listed, where)
                    values = {field: column[row] for field, column in table.items()}
                    if rows.setdefault(name, values) != values:
                        raise InputError(f"{where}: {listed} has other values in an earlier row")
    except Unusable as reason:
        raise InputError(f"table: {path.name}: {reason}") from None
    if missing := [name for name in names if name not in rows]:
        raise InputError(
            f"{path.name} has no row for {missing[0]}, or for {len(missing) - 1:,} other file(s) "
            "of the source. Add their rows, or take them out of the source"
        )
    return {field: [rows[name][field] for name in names] for field in rows[names[0]]}


class _FileIndex:
    """Finds a file by its path, by the end of its path, or by either without its suffix."""

    def __init__(self, names: Collection[str]) -> None:
        self._exact, self._whole = set(names), {_simple(name): name for name in names}
        self._endings: dict[str, list[str]] = defaultdict(list)
        for name in self._exact:
            for ending in _endings(name):
                for form in {ending, ending.removesuffix(PurePosixPath(ending).suffix)}:
                    self._endings[form].append(name)

    def find(self, listed: str, where: str) -> str:
        if listed in self._exact:
            return listed
        # A table may also give more of the path than lies within the source.
        whole = [self._whole[ending] for ending in _endings(listed) if ending in self._whole]
        found = self._endings.get(_simple(listed)) or whole[:1]
        if _simple(listed) in self._whole or len(found) == 1:
            return self._whole.get(_simple(listed), found[0])
        if found:
            raise InputError(f"{where}: {listed} could be {found[0]} or {found[1]}; give its path")
        raise InputError(f"{where}: the source has no file {listed}")


def _endings(path: str) -> Iterator[str]:
    parts = _simple(path).split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _simple(path: str) -> str:
    return _composed(plain(path)).replace("\\", "/").removeprefix("./")


def _composed(text: str) -> str:
    """macOS keeps an accent apart from its letter in file names."""
    return unicodedata.normalize("NFC", text)
