"""Which sections the page has, and what each says before its tables and figures."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

from crosswire.catalogue import CATALOGUE
from crosswire.report import wording
from crosswire.report.page import comparisons, pictures, readings, repeating
from crosswire.report.page.data import Data
from crosswire.report.page.html import Opening, Section
from crosswire.report.scores import Scores, read_errors
from crosswire.settings.study import Settings
from crosswire.settings.sweep import Sweeping
from crosswire.transfer.controls import compared, sources_of, target_of

_PACKAGES = ("snakemake", "numpy", "scipy", "numba", "scikit-learn", "statsmodels")
_MOST_NAMED_PAIRS = 2
_LEFT_OUT = (
    "This page is made to be passed on, so it leaves out pictures, file names and paths of the "
    "study's own data, and pictures of what the networks learned from them. The figures are in "
    "results/figures, and the setting report.show_data puts them here."
)
_LABELLED = (
    "For a target with labels, they go on to learn those, and the error is the share of examples "
    "that they misclassify."
)
_MEMORY = (
    "Wang and Silver (2013) train a memory on pairs of digits, such as 1 and 2, so that either "
    "recalls the other. It is made of restricted Boltzmann machines (RBMs), and sees no labels."
)


class Contents:
    def __init__(self, settings: Settings, data: Data, results: Path, scratch: Path) -> None:
        """What only the page shows is written to `scratch`."""
        self.settings, self.data, self.results, self.scratch = settings, data, results, scratch
        self.studies, self.figures = settings.reported_studies(), results / "figures"
        self.shows_all = len(data.shown) == len(data.folders)
        self.shows_digits = settings.report.may_show(settings.association.digits)

    def opening(self) -> Opening:
        """Of the first study."""
        if self.studies[0] == "association":
            picture = self.results / "association/unpaired/figure11.png"
            question = "Can a memory recall a digit's partner?"
            return Opening(question, [_MEMORY], readings.of_association(self.results), picture)
        picture, transfer = self.scratch / "answer.png", self.settings.transfer
        if self.studies[0] == "worth":
            pairs, worth = self.settings.worth_pairs(), readings.read_worth(self.results)
            reading, trained = readings.of_worth(worth), [_networks(self.settings.worth)]
            trained += [_LABELLED] * int((worth["outcome"] == "classification").any())
            pictures.draw_worth(picture, worth)
        else:
            pairs = [(s, target_of(c)) for c in compared(transfer.curricula) for s in sources_of(c)]
            switches = readings.read_switches(self.results)
            reading, trained = readings.of_table1(switches), [_networks(transfer)]
            pictures.draw_switches(picture, switches)
        reading = reading._replace(trust=f"{self.data.caution()} {reading.trust}".strip())
        return Opening(_question(pairs), [self.data.sentence(), *trained], reading, picture)

    def sections(self) -> Iterator[Section]:
        if "worth" in self.studies:
            yield self._worth()
        if "transfer" in self.studies:
            yield from self._transfer()
        if "association" in self.studies:
            yield self._association()
        if self.data.folders:
            hidden = [_LEFT_OUT] * (not self.shows_all)
            exhibits = [*self.data.tables(self.scratch), *self.data.figures(self.scratch)]
            yield Section("data", "Data", hidden, exhibits)

    def repeat(self, defaults: Mapping[str, Any], devices: Sequence[str]) -> Section:
        versions = (f"{name} {metadata.version(name)}" for name in _PACKAGES)
        built = (
            f"This page was built on {date.today().isoformat()} by crosswire "
            f"{metadata.version('crosswire')}, with Python {platform.python_version()}, "
            f"{wording.joined(versions)}. The networks were trained on "
            f"{wording.joined(devices or ['a device that was not recorded'])}."
        )
        command = repeating.command(self.settings, defaults)
        how = "This command repeats the study in an empty folder. "
        if "\n" in command:
            how += "It holds every setting that differs from that version's defaults."
        else:
            how += "All its settings are that version's defaults."
        if repeating.PRIVATE in command:
            how += f" Put the data's own places for {repeating.PRIVATE}."
        return Section("repeat", "Repeat it", [built, how], command=command)

    def _worth(self) -> Section:
        worth = self.settings.worth
        about = (
            "One data set, the target, is made scarce. A network first learns another, the source, "
            f"for {worth.source_updates:,} updates without labels. Then it learns from a few "
            "examples (rows) of the target, and is tested on files or groups that it never saw. "
            "Every start gets the same search for its learning rate and its length, judged on "
            "validation rows."
        )
        exhibits = [self.figures / "worth.png", self.results / "worth.csv"]
        return Section("worth", "Scarce data", [about], exhibits)

    def _transfer(self) -> Iterator[Section]:
        transfer, table1 = self.settings.transfer, self.results / "table1.csv"
        about = (
            "Nifong's thesis (2013) asks the question with all the data: one network trains on the "
            "target throughout, and another spends its first epochs on a source. "
            f"{_networks(transfer)} Each layer trains for "
            f"{wording.counted(transfer.epochs_per_layer, 'epoch')} in all."
        )
        reading = readings.of_table1(readings.read_switches(self.results))
        errors = (
            read_errors(str(self.results / f"{name}.csv")) for name in ("scores", "baselines")
        )
        scores = Scores(next(errors), next(errors), transfer.metric)
        exhibits = [
            table1,
            self.figures / "figure6.png",
            comparisons.against_baselines(
                self.scratch / "baselines.csv", scores, transfer.curricula
            ),
            *comparisons.beside_the_thesis(self.scratch / "thesis.csv", table1),
            *self._figures("figure7", "figure8"),
        ]
        opened = self.studies[0] == "transfer"
        yield Section("transfer", "All the data", [about], exhibits, None if opened else reading)
        names = ("controls", "matrix", "plasticity")
        about = "These change one thing at a time, to find what causes the effects of Table 1."
        exhibits = [each for n in names for each in (self.results / f"{n}.csv", *self._figures(n))]
        yield Section("controls", "Controls", [about], exhibits)
        shown = ["figure9", "upper_features"] * self.shows_all
        shown += ["figure3"] * ("association" in self.studies and self.shows_digits)
        about = "What the networks of Table 1 learned, layer by layer."
        exhibits = [self.results / "diagnostics.csv", *self._figures(*shown)]
        yield Section("networks", "Inside the networks", [about], exhibits)

    def _association(self) -> Section:
        source = self.settings.association.digits
        credit = CATALOGUE[source].credit if source in CATALOGUE else "the study's own data"
        names = [
            *["digits/table1", *["digits/figure7"] * self.shows_digits, "digits/metrics"],
            *["noise/figure8", "noise/table2", "noise/figure9", "noise/metrics"],
            *["unpaired/conditions", "unpaired/figure11"],
        ]
        opened = self.studies[0] == "association"
        return Section(
            "association",
            "Associative memory",
            [f"{_MEMORY * (not opened)} The written digits are from: {credit}."],
            [self.results / "association" / name for name in names],
            None if opened else readings.of_association(self.results),
        )

    def _figures(self, *names: str) -> list[Path]:
        return [self.figures / f"{name}.png" for name in names]


def _question(pairs: Sequence[tuple[str, str]]) -> str:
    if not 0 < len(pairs) <= _MOST_NAMED_PAIRS:
        return "Does learning one data set help a network with another?"
    (source, target), *others = ([*map(wording.dataset, pair)] for pair in pairs)
    more = [
        ", and the reverse" if [t, s] == [source, target] else f", or {s} with {t}"
        for s, t in others
    ]
    return f"Does learning {source} first help a network with {target}{''.join(more)}?"


def _networks(section: Sweeping) -> str:
    widths = wording.joined(f"{units:,}" for units in section.hidden)
    shape = f"with layers of {widths} units" if section.learner == "stack" else "of a custom design"
    return (
        f"The networks are autoencoders {shape}: they squeeze an example into a short code, and "
        "their error is how badly they rebuild it."
    )
