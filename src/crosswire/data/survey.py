"""A first look at a source: its kind, the settings that suit it, and what it holds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import numpy as np

from crosswire.data.dealing import Field
from crosswire.data.fields import top_folders
from crosswire.data.formats import is_hidden, is_kind
from crosswire.data.idx import LABEL, holds_idx, idx_chunks
from crosswire.data.sources import Unusable, members, scan
from crosswire.data.tables.columns import Choice, is_numbers, plain, shortlist
from crosswire.data.tables.reading import read_chunks, read_columns
from crosswire.errors import InputError
from crosswire.settings.datasets import FOLDER, MAX_WIDTH, WHOLE, name_pattern

_FILES_OPENED = 24
_PATCHES, _WINDOW, _CROP, _MAX_HZ, _PATCH_SECONDS = 10_000, 64, 100, 10_000, 0.6
_GROUP = "subject|subj|sub|participant|patient|speaker|writer|user|person|animal|group"
_LABEL = "label|labels|class|target|y"


class Survey(NamedTuple):
    keys: dict[str, Any]  # for the config
    facts: list[str]
    samples: int = _PATCHES


def survey(paths: Sequence[Path]) -> Survey:
    if holds_idx(paths):
        chunks = list(idx_chunks(paths))
        classes = {label for chunk in chunks for label in chunk.fields[LABEL]}
        facts = [_rows([chunk.values for chunk in chunks]), f"{len(classes)} classes", "no groups"]
        return Survey({"kind": "array", "patches": _PATCHES}, facts)
    visible = [member.name for member in scan(paths) if not is_hidden(member.name)]
    by_kind = {k: [n for n in visible if is_kind(n, k)] for k in ("images", "audio", "signals")}
    kind, names = max(by_kind.items(), key=lambda item: len(item[1]))
    if not names:
        raise InputError(f"{paths[0]} holds no photos, recordings or tables")
    if kind == "signals" and is_kind(paths[0].name, "array") and (rows := _array(paths[0])):
        return rows
    # Notes and indexes beside the recordings are few, and of another suffix or folder depth.
    form = Counter(map(_form, names)).most_common(1)[0][0]
    usual = [name for name in names if _form(name) == form] if kind == "signals" else names
    chosen = set(usual[:: -(-len(usual) // _FILES_OPENED)])
    fields = _fields(usual)
    files = islice(members(paths, chosen.__contains__), len(chosen))
    found = {"images": _photos, "audio": _sounds, "signals": _signals}[kind](files, fields.keys)
    samples = min(len(usual), _PATCHES) if WHOLE in found.keys.values() else _PATCHES
    keys = {"kind": kind, **found.keys, **fields.keys, "patches": _PATCHES}
    return Survey(keys, [f"{len(usual):,} file(s)", *found.facts, *fields.facts], samples)


def _form(name: str) -> tuple[str, int]:
    return PurePosixPath(name).suffix.lower(), name.count("/")


def _fields(names: Sequence[str]) -> Survey:
    """Groups from a word such as `subject` in the paths, and labels from other folders."""
    keys, facts = dict[str, Any](), ["no labels", "no groups"]
    folders = top_folders(names)[FOLDER]
    word = re.search(rf"(?<![a-z])({_GROUP})([-_ ]?)\d", names[0], re.IGNORECASE)
    stems = [PurePosixPath(name).stem.split("_") for name in names]
    if word:
        before = "{start}" * (names[0][: word.start()][-1:] not in "/")
        keys["names"] = f"{before}{word[1]}{word[2]}{{{plain(word[1])},[0-9]+}}{{rest,.*}}"
        keys["groups"] = plain(word[1])
    elif {len(parts) for parts in stems} == {3} and all(
        re.fullmatch(r"\d_[a-zA-Z]+_\d+", "_".join(parts)) for parts in stems
    ):  # as spoken digits are named
        keys = {"names": "{digit}_{speaker}_{take}", "labels": "digit", "groups": "speaker"}
    matches = [name_pattern(keys["names"]).search(name) for name in names] if keys else [None]
    if not all(matches) or len({m[keys["groups"]] for m in matches if m}) < 3:
        keys = {}
    texts = {role: [m[keys[role]] for m in matches if m] for role in keys.keys() - {"names"}}
    by_folder = "" not in folders and 1 < len(set(folders)) <= len(names) / 2
    if by_folder and "labels" not in keys and not (word and word[0][:-1] in folders[0]):
        keys["labels"], texts["labels"] = FOLDER, folders
    for place, (role, noun) in enumerate({"labels": "classes", "groups": "groups"}.items()):
        if role in keys:
            facts[place] = f"{len(Field.of(texts[role], bool(place)).names)} {noun} by {keys[role]}"
    return Survey(keys, facts)


def _photos(files: Iterator[tuple[str, IO[bytes]]], fields: dict[str, Any]) -> Survey:
    from crosswire.data.images import read_photo

    sides, colour = [], False
    for _, file in files:
        with suppress(Unusable):
            pixels = read_photo(file, colour=True).pixels
            sides.append(min(pixels.shape[1:]))
            colour |= bool((pixels != pixels[0]).any())
    keys: dict[str, Any] = {"colour": True} if colour and "labels" in fields else {}
    if "labels" in fields or np.median(sides or [_CROP]) < _CROP:
        keys["crop"] = WHOLE
    return Survey(keys, ["3 channels" if "colour" in keys else "1 channel, grey"])


def _sounds(files: Iterator[tuple[str, IO[bytes]]], fields: dict[str, Any]) -> Survey:
    import av

    rates, seconds = [], []
    for _, file in files:
        with suppress(av.FFmpegError, IndexError), av.open(file, "r") as container:
            rates.append(container.streams.audio[0].rate)
            seconds.append((container.duration or 0) / av.time_base)
    rate, typical = (float(np.median(each or [np.inf])) for each in (rates, seconds))
    keys: dict[str, Any] = {"max_hz": int(0.45 * rate)} if rate < 2 * _MAX_HZ else {}
    if 0 < typical < (10 if "labels" in fields else 2) * _PATCH_SECONDS:
        keys["seconds"] = WHOLE
    return Survey(keys, [f"1 channel at {rate:,.0f} Hz"])


def _signals(files: Iterator[tuple[str, IO[bytes]]], fields: dict[str, Any]) -> Survey:
    firsts, reason = [], None
    for name, file in files:
        try:
            firsts.append(next(read_chunks(name, file, Choice(recording=True))))
        except Unusable as error:
            reason = f"{name}: {error}"
    if not firsts:
        raise InputError(str(reason))
    channels, moments = firsts[0].channels, np.median([len(chunk.values) for chunk in firsts])
    window = max(2, min(_WINDOW, int(moments), MAX_WIDTH // len(channels)))
    return Survey({"window": window}, [f"{len(channels)} channel(s): {shortlist(channels)}"])


def _array(path: Path) -> Survey | None:
    """None for a recording: a table of few columns, whose rows follow from one another."""
    with path.open("rb") as file:
        named = next(read_columns(path.name, file, Choice())).named
    keys: dict[str, Any] = {"kind": "array"}
    blocks = [name for name, column in named.items() if is_numbers(column) and column.ndim > 1]
    if len(blocks) > 1:
        keys["values"] = max(blocks, key=lambda name: named[name].size)
    for role, words in (("groups", _GROUP), ("labels", _LABEL)):
        fitting = [n for n in named if re.fullmatch(rf"({words})([_ ]?id)?", plain(n))]
        if fitting := [name for name in fitting if named[name].ndim == 1]:
            keys[role] = fitting[0]
    texts = [n for n, column in named.items() if not is_numbers(column) and n not in keys.values()]
    if texts := [name for name in texts if 1 < len(set(named[name].flat)) <= len(named[name]) / 2]:
        keys.setdefault("labels", texts[0])
    roles = {role: keys[role] for role in ("labels", "groups") if role in keys}
    choice = Choice([keys["values"]] if "values" in keys else (), list(roles.values()))
    values: list[Any] = []
    seen = {field: set[str]() for field in roles.values()}
    with path.open("rb") as file:
        for chunk in read_chunks(path.name, file, choice):
            if not values and not roles and _flows(chunk.values):
                return None
            values.append(np.broadcast_to(0, chunk.values.shape))
            for field, known in seen.items():
                known.update(chunk.fields[field])
    facts = [_rows(values)] + [
        f"{len(seen[roles[role]])} {noun} by {roles[role]}" if role in roles else f"no {role}"
        for role, noun in (("labels", "classes"), ("groups", "groups"))
    ]
    return Survey(keys, facts, sum(map(len, values)))


def _flows(rows: Any) -> bool:
    if rows.ndim > 2 or len(rows) < 8 * rows.shape[1]:
        return False
    # Independent rows would give 2.
    steps = np.square(np.diff(rows.astype(float), axis=0)).mean(0) / rows.var(0).clip(1e-30)
    return bool(np.median(steps) < 0.7)


def _rows(chunks: Sequence[Any]) -> str:
    return f"{sum(map(len, chunks)):,} rows of {' x '.join(map(str, chunks[0].shape[1:]))} values"
