"""What the page says of the data. A user's own pictures, names and paths stay out unless asked."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from crosswire.catalogue import CATALOGUE
from crosswire.data.splits import SPLITS
from crosswire.report import samples, wording
from crosswire.report.captions import Caption
from crosswire.report.page.repeating import public_source
from crosswire.report.tables import read_table, write_table
from crosswire.settings.datasets import origin
from crosswire.settings.study import Settings

MOST_FILES = 200  # in one table, or for one split
_CONTENTS = {"images": "pictures", "audio": "sound", "signals": "recordings", "array": "numbers"}
_SPLIT_NAMES = {"train": "training", "test": "test", "valid": "validation"}


class Data:
    def __init__(
        self, settings: Settings, folders: Mapping[str, Path], digests: Mapping[str, str]
    ) -> None:
        """`folders` hold the patches of each data set that the page's studies read."""
        self.settings, self.folders, self.digests = settings, folders, digests
        self.datasets = {name: origin(settings.all_datasets, name) for name in folders}
        self.sources = {name: each.source for name, each in self.datasets.items()}
        self.files = {
            name: read_table(path / "sources.csv", ["patches"]) for name, path in folders.items()
        }
        self.shown = [name for name in folders if settings.report.may_show(self.sources[name])]

    def sentence(self) -> str:
        """Each data set in a few words, for the first screen."""
        parts = []
        for name, dataset in self.datasets.items():
            used, entry = self._used(name), CATALOGUE.get(dataset.source)
            content = entry.content if entry else _CONTENTS[dataset.kind]
            files = wording.counted(used["file"].nunique(), "file")
            parts.append(f"{name} ({content}: {used['patches'].sum():,.0f} examples from {files})")
        return f"The data are {wording.joined(parts)}."

    def caution(self) -> str:
        small = [name for name, source in self.sources.items() if source.startswith("sample-")]
        if not small:
            return ""
        return (
            f"This run uses crosswire's small samples for {wording.joined(small)}: it shows the "
            "method, and settles nothing."
        )

    def figures(self, folder: Path) -> list[Path]:
        """Figures 4 and 5 again, in `folder`, with only the data sets that may be shown."""
        if not (shown := {name: self.folders[name] for name in self.shown}):
            return []
        samples.draw_preparation(folder / "figure4.png", shown)
        samples.draw_patches(folder / "figure5.png", shown)
        return [folder / "figure4.png", folder / "figure5.png"]

    def tables(self, folder: Path) -> Iterator[Path]:
        yield self._overview(folder / "data.csv")
        for name in self.shown:
            yield self._by_split(name, folder / f"files-{name}.csv")
            if len(self._skipped(name)):
                yield self._reasons(name, folder / f"skipped-{name}.csv")

    def _used(self, name: str) -> pd.DataFrame:
        return self.files[name].loc[lambda files: files["split"] != ""]

    def _skipped(self, name: str) -> pd.DataFrame:
        return self.files[name].loc[lambda files: files["skipped"] != ""]

    def _overview(self, path: Path) -> Path:
        rows = []
        for name, source in self.sources.items():
            used, entry = self._used(name), CATALOGUE.get(source)
            row = {
                "Data set": name,
                "Source": public_source(source, self.settings.report),
                "Origin and licence": entry.credit if entry else "the study's own data",
            }
            for split in SPLITS:
                own = used[used["split"] == split]
                files = wording.counted(own["file"].nunique(), "file")
                row[_SPLIT_NAMES[split].capitalize()] = f"{own['patches'].sum():,.0f} rows, {files}"
            skipped = f"{len(self._skipped(name)):,}"
            rows.append(row | {"Files skipped": skipped, "Digest": self.digests[name][:12]})
        key = (
            "A row is one example for a network, such as a patch of a photo. The splits are those "
            "of Table 1; the study of scarce data deals the files anew in each repeat. The digest "
            "changes if the source's content does."
        )
        write_table(path, pd.DataFrame(rows), Caption("The data sets", [key]))
        return path

    def _by_split(self, name: str, path: Path) -> Path:
        used = self._used(name)
        listed = used.groupby("split", sort=False).head(MOST_FILES)[["split", "file", "patches"]]
        names = listed.groupby("split")["file"].agg(", ".join)
        shown = pd.DataFrame(
            [(_SPLIT_NAMES[split], names[split]) for split in SPLITS if split in names],
            columns=["Split", "Files"],
        )
        cut = (
            f"The first {MOST_FILES} of each split; results/data/{name}/sources.csv lists them all."
        )
        caption = Caption(f"The files of {name}, by split", [cut] * (len(listed) < len(used)))
        write_table(path, listed.astype({"patches": int}), caption, shown)
        return path

    def _reasons(self, name: str, path: Path) -> Path:
        skipped = self._skipped(name)[["file", "skipped"]].set_axis(["File", "Reason"], axis=1)
        common = Counter(text.partition(":")[0] for text in skipped["Reason"]).most_common(5)
        cut = (
            f"The first {MOST_FILES} of {len(skipped):,}; results/data/{name}/sources.csv lists "
            f"them all. Most common: {'; '.join(f'{reason} ({n:,})' for reason, n in common)}."
        )
        caption = Caption(f"Files of {name} that were skipped", [cut] * (len(skipped) > MOST_FILES))
        write_table(path, skipped[:MOST_FILES], caption)
        return path
