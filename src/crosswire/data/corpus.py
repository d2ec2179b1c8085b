"""The distinct files of a source, and the reason for each one that is left out."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, TypeVar

from crosswire.data.formats import NOUNS, is_archive, is_hidden, is_kind
from crosswire.data.origins import Record
from crosswire.data.sources import READ_ERRORS, Member, Unusable, scan
from crosswire.errors import InputError
from crosswire.progress import Progress

Result = TypeVar("Result")
_EMPTY = hashlib.sha256().hexdigest()


class _InTurn(Executor):
    """Spares one thread the cost of handing small files to another."""

    def submit(self, work: Callable[..., Result], /, *arguments: Any) -> Future[Result]:  # type: ignore[override]
        future: Future[Result] = Future()
        try:
            future.set_result(work(*arguments))
        except Unusable as reason:
            future.set_exception(reason)
        return future


class Corpus:
    """Files are known by the digest of their bytes; `names` holds those still in use."""

    def __init__(
        self, paths: Sequence[Path], kind: str, threads: int, table: str | None = None
    ) -> None:
        self.paths, self.kind, self.threads = paths, kind, threads
        self.names: dict[str, str] = {}
        self.skipped: list[Record] = []
        self._digests: dict[tuple[str, int], str] = {}
        copies: dict[str, list[tuple[str, int]]] = {}
        self.every_name: set[str] = set()
        self._table = Path(table).name if table else None
        for place, member in self._members():
            self.every_name.add(member.name)
            try:
                copies.setdefault(self._digest(member), []).append(place)
            except Unusable as reason:
                self.skipped.append(Record(member.name, skipped=str(reason)))
        self._failed: list[Record] = []  # those that were opened
        for digest, places in copies.items():
            # The shortest name is usually the original's.
            first, *others = sorted(places, key=lambda place: (len(place[0]), place))
            self.names[digest], self._digests[first] = first[0], digest
            self.skipped += [Record(name, skipped=f"duplicate: {first[0]}") for name, _ in others]

    def read(
        self, digests: Collection[str], work: Callable[[str, IO[bytes]], Result]
    ) -> dict[str, Result]:
        """Apply `work` to these files in threads. Those that it finds Unusable are skipped."""
        results: dict[str, Result] = {}
        running: deque[tuple[str, Future[Result]]] = deque()
        progress = Progress(f"Reading {NOUNS[self.kind]}s", len(digests))

        def start(digest: str, file: IO[bytes]) -> Result:
            with file:
                return work(digest, file)

        def collect(leave: int) -> None:
            while len(running) > leave:
                digest, future = running.popleft()
                try:
                    results[digest] = future.result()
                except Unusable as reason:
                    self.skip(digest, reason)
                progress.advance()

        with ThreadPoolExecutor(self.threads) if self.threads > 1 else _InTurn() as pool:
            for place, member in self._members():
                if (digest := self._digests.get(place, "")) in digests:
                    running.append((digest, pool.submit(start, digest, member.detach())))
                    collect(leave=2 * self.threads)
                    if progress.done + len(running) == len(digests):
                        break
            collect(leave=0)
        if any(digest in self.names and digest not in results for digest in digests):
            raise InputError(f"{self.paths[0]} changed while it was being read; run again")
        return results

    def skip(self, digest: str, reason: Unusable) -> None:
        self.skipped.append(Record(self.names.pop(digest), skipped=str(reason)))
        self._failed.append(self.skipped[-1])

    def skip_unused(self, used: Collection[str]) -> None:
        for digest in self.names.keys() - used:
            self.skip(digest, Unusable("not needed, or a copy of one in another split"))

    def require_most(self) -> None:
        """Refuse to go on with a minority of the files, which would stand for the rest badly."""
        failed = [record for record in self._failed if not record.skipped.startswith("duplicate")]
        if len(failed) > len(self.names) > 0:
            reasons = Counter(record.skipped.split()[0] for record in failed)
            raise InputError(
                f"Only {len(self.names):,} of the {len(self.names) + len(failed):,} "
                f"{NOUNS[self.kind]}s in {self.paths[0]} can be used. "
                + {
                    ("smaller", "images"): "Lower `crop`, or set `crop: whole`.",
                    ("shorter", "audio"): "Lower `seconds`, or set `seconds: whole`.",
                    ("nothing", "audio"): "Lower `max_hz` to under half their sample rate.",
                    ("shorter", "signals"): "Lower `window`.",
                }.get((reasons.most_common(1)[0][0], self.kind), "Mend or remove the others.")
                + f" {self.summary()}"
            )

    def refusal(self, need: str) -> InputError:
        """The error for a source with too little in it to split."""
        return InputError(
            f"{self.paths[0]} has {len(self.names)} usable {NOUNS[self.kind]}(s), but training, "
            f"test and validation splits that share no source need {need}. {self.summary()}".strip()
        )

    def summary(self) -> str:
        """How many files were skipped for which reason, with one example of each."""
        if not self.skipped:
            return ""
        groups: dict[str, list[Record]] = {}
        for record in sorted(self.skipped):
            groups.setdefault(record.skipped.partition(":")[0], []).append(record)
        lines = [
            f"\n  {len(group):,} x {reason} (such as {group[0].file!r})"
            for reason, group in sorted(groups.items(), key=lambda item: -len(item[1]))
        ]
        return f"Skipped {len(self.skipped):,} file(s):{''.join(lines)}"

    def _members(self) -> Iterator[tuple[tuple[str, int], Member]]:
        occurrences: Counter[str] = Counter()  # an archive may hold one name twice
        for member in scan(self.paths):
            occurrences[member.name] += 1
            yield (member.name, occurrences[member.name]), member

    def _digest(self, member: Member) -> str:
        if is_hidden(member.name):
            raise Unusable("hidden or system file")
        if member.name.rpartition("/")[2] == self._table:
            raise Unusable("the table of fields")
        if is_archive(member.name) and member.archived:
            raise Unusable("archive inside an archive")
        # The scan passes on a damaged archive or closed folder so that opening it gives the reason.
        damaged = is_archive(member.name) or member.name.endswith("/")
        if not (is_kind(member.name, self.kind) or damaged):
            raise Unusable(f"not a {NOUNS[self.kind]}, going by its extension")
        digest = hashlib.sha256()
        try:
            with member.open() as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        except READ_ERRORS as error:
            detail = getattr(error, "strerror", None) or error
            raise Unusable(f"cannot be read: {detail}") from error
        if digest.hexdigest() == _EMPTY:
            raise Unusable("empty file")
        return digest.hexdigest()
