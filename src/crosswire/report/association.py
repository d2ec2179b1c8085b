"""The association studies' tables and verdicts, beside the values that Wang and Silver printed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from crosswire import tidy
from crosswire.association.scoring import NEW_SPEAKER
from crosswire.report import association_figures as figures
from crosswire.report.captions import Caption
from crosswire.report.contrasts import Contrast, compare
from crosswire.report.tables import read_table, write_table
from crosswire.report.wording import counted, method, readable, verdicts
from crosswire.storage import write_text

MEAN = "mean"

_PAPER_COLUMNS = "1->2 2->1 3->4 4->3 5->6 6->5 7->8 8->7 9->0 0->9 mean".split()  # noqa: SIM905
_PAPER_ACCURACY = {
    "dla": (95.25, 95.88, 82.63, 94.63, 92.38, 88.75, 90.5, 79.75, 91.63, 93, 90.74),
    "backprop": (98, 72.5, 83.75, 95.13, 90.38, 82.88, 91.13, 82.88, 89, 92.5, 88.82),
}
_PAPER_RMSE = {
    "backprop": (0.162, 0.216, 0.209, 0.081, 0.06, 0.115, 0.135, 0.165, 0.11, 0.106, 0.144)
}
_MODELS = (
    "The paper's memory is made of RBMs, and back-fitting adjusts its top layer for recall from "
    "one side. The paper's baseline is a plain network trained by back-propagation. The tuned "
    "memory back-propagates too, so it is not the paper's method; it too sees no labels. Nearest "
    "neighbour answers with the partner of the most similar training cue."
)
_DIRECTIONS = "1→2 means that the cue is a 1, and the partner to recall a 2."
_ACCURACY = "Accuracy is how often a judge reads the recalled digit as the right one."
_METRICS = (
    f"{_ACCURACY} Blur raises it, so read it with grey (lower is sharper) and diversity (1 is as "
    "varied as real digits). RMSE is the root mean square distance to the right answer; "
    "thresholded, it is measured after rounding to black and white. Nearest training is the same "
    "distance to the nearest training picture: 0 is a copy."
)


class Results:
    """One study's scores, with the mean over directions added as the direction `mean`."""

    def __init__(
        self, scores: Path, first_block: Path, judges: Mapping[str, Path], pairs: int | None = None
    ) -> None:
        rows = read_table(scores, ["repeat", "value"])
        means = rows.groupby(["model", "repeat", "metric"], sort=False, as_index=False)["value"]
        self.rows = pd.concat([rows, means.mean().assign(direction=MEAN)])
        self.repeats = rows["repeat"].nunique()
        self.examples, self.judges, self.pairs = first_block / "examples.npz", judges, pairs

    def values(self, model: str, metric: str = "accuracy", direction: str = MEAN) -> pd.Series:
        """One value a repeat."""
        by_key = self.rows.set_index(["model", "metric", "direction", "repeat"])["value"]
        return by_key.sort_index().loc[model, metric, direction]

    def summary(self) -> pd.DataFrame:
        """Each score's mean over the repeats, with its 95% interval."""
        keys = ["model", "direction", "metric"]
        groups = dict(iter(self.rows.groupby(keys, sort=False)["value"]))
        means = compare([Contrast(values) for values in groups.values()])
        table = pd.DataFrame(list(groups), columns=keys).assign(repeats=self.repeats)
        return table.join(means[["estimate", "ci_low", "ci_high"]])

    def difference(
        self, model: str, other: str, metric: str, scale: float, form: str, direction: str = MEAN
    ) -> str:
        first, second = (self.values(name, metric, direction) for name in (model, other))
        gap = scale * compare([Contrast(first, second)]).iloc[0]
        if self.repeats == 1:
            return f"{gap.estimate:{form}}, untested with one repeat"
        return f"{gap.estimate:{form}}, 95% interval {gap.ci_low:{form}} to {gap.ci_high:{form}}"

    def notes(self) -> list[str]:
        notes = [f"Test sets; the mean of {counted(self.repeats, 'repeat')}."]
        for kind, folder in self.judges.items():
            first, second = tidy.read_csv(folder / "errors.csv")
            notes.append(
                f"The judge of {kind} errs on {float(first['error']):.2%} of "
                f"{int(first['tested_on']):,} real digits, and the second judge on "
                f"{float(second['error']):.2%}. They trained on {int(first['trained_on']):,} "
                "others, none of which is in any pair."
            )
        return notes


def digits(results: Results, folder: Path) -> None:
    table, shown = _by_direction(results, "accuracy", 100, ".1f", _PAPER_ACCURACY)
    misprint = "The paper's printed means are not those of its rows, which are 90.44 and 87.82."
    key = [f"{_DIRECTIONS} {_ACCURACY}", _MODELS, *results.notes(), misprint]
    caption = Caption("Accuracy of recall (%)", key, number="Wang and Silver's Table 1")
    write_table(folder / "table1.csv", table, caption, shown)
    _write_metrics(results, folder, "Written digits: every metric", [MEAN])
    title, number = "What each model recalls from a written digit", "Wang and Silver's Figure 7"
    figures.recalled(results.examples, folder / "figure7.png", title, number)

    def mean(model: str, metric: str = "accuracy") -> float:
        return float(results.values(model, metric).mean())

    gap = results.difference("dla_tuned", "backprop_tuned", "accuracy", 100, "+.1f")
    write_text(
        folder / "verdict.txt",
        f"The paper's memory recalls the right partner for {mean('dla'):.1%} of written digits "
        f"(published: 90.74%), and its back-propagation baseline for {mean('backprop'):.1%} "
        f"(88.82%). Tuned, they reach {mean('dla_tuned'):.1%} and {mean('backprop_tuned'):.1%} "
        f"(difference in points: {gap}).\n",
    )


def noise(results: Results, folder: Path) -> None:
    table, shown = _by_direction(results, "rmse", 1, ".3f", _PAPER_RMSE)
    title = "Root mean square error against the clean template (lower is better)"
    note = (
        "The templates are not the paper's, so compare models and not digits. The paper reports a "
        "lower error for its memory than for backprop; that row is not reproduced here. Its "
        "printed mean is the row's root mean square (the mean is 0.136)."
    )
    key = [f"{_DIRECTIONS} Models train on noisy pairs only.", _MODELS, *results.notes(), note]
    caption = Caption(title, key, number="Wang and Silver's Table 2")
    write_table(folder / "table2.csv", table, caption, shown)
    _write_metrics(results, folder, "Noisy templates: every metric", [MEAN])
    figures.templates(folder / "figure8.png")
    title, number = "What each model recalls from a noisy template", "Wang and Silver's Figure 9"
    figures.recalled(results.examples, folder / "figure9.png", title, number)
    dla, backprop = (results.values(model, "rmse").mean() for model in ("dla", "backprop"))
    plain, rounded = (
        results.difference("dla", "backprop", metric, 1, "+.3f")
        for metric in ("rmse", "rmse_thresholded")
    )
    write_text(
        folder / "verdict.txt",
        f"Trained on noisy pairs, the memory misses the clean template by an RMSE of {dla:.3f} and "
        f"back-propagation by {backprop:.3f} (published: 0.144), a difference of {plain}. With "
        f"outputs rounded to black and white the difference is {rounded}.\n",
    )


def unpaired(results: Results, folder: Path) -> None:
    count = results.pairs or 0
    labels = {
        "pairs": f"{count} pairs",
        "unpaired_one": f"+ {count} unpaired, last channel",
        "unpaired_all": f"+ {count} unpaired, each channel",
        "more_pairs": f"{2 * count} pairs",
        "more_epochs": f"{count} pairs, channel epochs doubled",
    }
    # The last contrast asks whether unpaired examples give more than the updates that they add.
    contrasts = [(name, "pairs") for name in list(labels)[1:]] + [("unpaired_all", "more_epochs")]
    table = pd.DataFrame(
        {"model": name, "against": other, "accuracy": results.values(name).mean()}
        for name, other in contrasts
    ).join(compare([Contrast(results.values(a), results.values(b)) for a, b in contrasts]))
    table["p_holm"] = table.pop("p_holm")
    table["verdict"] = verdicts(table, "helps", "hurts")
    shown = pd.DataFrame(
        {
            "Training set": table["model"].map(labels),
            "Accuracy (%)": [f"{100 * value:.1f}" for value in table["accuracy"]],
            "Against": table["against"].map(labels),
            **readable(table, "Gain in points", 100),
        }
    )
    base = f"{count} pairs alone give {results.values('pairs').mean():.1%}"
    paper = "The paper finds no significant gain from unpaired examples, and a clear one from pairs"
    key = [
        f"{_ACCURACY} An unpaired example trains one channel, without a partner.",
        method(results.repeats, "repeat", "association.unpaired.repeats"),
        *results.notes(),
    ]
    number = "Wang and Silver's Experiment 3"
    caption = Caption("What more examples add", key, [f"{base}. {paper}."], number)
    write_table(folder / "conditions.csv", table, caption, shown)
    figures.conditions(results.rows.query("metric == 'accuracy'"), labels, folder / "figure11.png")
    found = table[table["against"] == "pairs"].set_index("model")["verdict"]
    each, pairs = (
        f"{results.difference(name, 'pairs', 'accuracy', 100, '+.1f')} "
        f"(after Holm's correction: {found[name]})"
        for name in ("unpaired_all", "more_pairs")
    )
    write_text(
        folder / "verdict.txt",
        f"{base}. As many unpaired examples in each channel change that by {each}. As many "
        f"more pairs change it by {pairs}. {paper}.\n",
    )


def speech(results: Results, folder: Path) -> None:
    ways = ["speech->image", "image->speech"]
    tests = {"accuracy": "held-out recordings", f"accuracy{NEW_SPEAKER}": "held-out speaker"}
    table = results.summary().query("metric in @tests and direction in @ways")
    cells = table.assign(column=table["direction"] + ", " + table["metric"].map(tests))
    speakers = (
        "Each repeat holds out the next speaker in alphabetical order. From image to speech the "
        "cue is an image, so there the held-out speaker only leaves the training set."
    )
    shown = spread(cells, ["model"], "column", 100, ".1f")
    title = "Spoken and written digits: accuracy of recall (%)"
    caption = Caption(title, [_ACCURACY, _MODELS, *results.notes(), speakers])
    write_table(folder / "accuracy.csv", table, caption, shown)
    _write_metrics(results, folder, "Spoken and written digits: every metric", ways)
    title = "Spoken and written digits: what each model recalls"
    figures.recalled(results.examples, folder / "recalled.png", title)
    written, spoken = (results.values("dla_tuned", "accuracy", way).mean() for way in ways)
    new = results.values("dla_tuned", f"accuracy{NEW_SPEAKER}", ways[0]).mean()
    write_text(
        folder / "verdict.txt",
        f"With the tuned memory, {written:.1%} of held-out recordings recall the right written "
        f"digit, and {spoken:.1%} of images the right spoken one. For a speaker that it never "
        f"heard, {new:.1%} of recordings do.\n",
    )


REPORTS = {"digits": digits, "noise": noise, "unpaired": unpaired, "speech": speech}


def _by_direction(
    results: Results, metric: str, scale: float, form: str, paper: Mapping[str, Sequence[float]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A tidy table with the published values in a column, and a wide one with them in rows."""
    published = pd.DataFrame(
        {"model": model, "direction": direction, "published": round(value / scale, 4)}
        for model, values in paper.items()
        for direction, value in zip(_PAPER_COLUMNS, values, strict=True)
    )
    table = results.summary().query("metric == @metric").merge(published, how="left")
    printed = table.dropna(subset="published")
    names = printed["model"].map(figures.MODEL_NAMES) + ", as published"
    printed = printed.assign(model=names, estimate=printed["published"])
    shown = spread(pd.concat([table, printed]), ["model"], "direction", scale, form)
    # Each direction beside its reverse, as in the paper.
    both = [_arrows(name) for name in table["direction"].unique()]
    ends = [sorted(name.split("→")) for name in both]
    order = sorted(both, key=lambda name: ends.index(sorted(name.split("→"))))
    return table, shown[["Model", *order]]


def _write_metrics(results: Results, folder: Path, title: str, directions: list[str]) -> None:
    table = results.summary()
    table = table[table["direction"].isin(directions)]
    known_speakers = table[~table["metric"].str.endswith(NEW_SPEAKER)]
    rows = ["model"] if len(directions) == 1 else ["direction", "model"]
    shown = spread(known_speakers, rows, "metric", 1, ".3f")
    shown = shown.rename(columns=lambda name: name.replace("_", " ").capitalize())
    shown = shown.rename(columns=lambda name: name.replace("Rmse", "RMSE"))
    write_table(folder / "metrics.csv", table, Caption(title, [_METRICS, _MODELS]), shown)


def spread(
    table: pd.DataFrame, rows: list[str], columns: str, scale: float, form: str
) -> pd.DataFrame:
    """The estimates as text, with one column for each value in `columns`."""
    wide = table.pivot_table("estimate", rows, columns, sort=False)
    text = wide.map(lambda value: f"{scale * value:{form}}", na_action="ignore")
    text = text.reset_index().replace({"model": figures.MODEL_NAMES})
    headings = {name: name.capitalize() for name in rows}
    return text.map(_arrows, na_action="ignore").rename(columns=headings).rename(columns=_arrows)


def _arrows(name: str) -> str:
    return name.replace("->", ">").replace(">", "→")
