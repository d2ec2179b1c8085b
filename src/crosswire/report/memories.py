"""The table, figure and verdict of an entry of `association.memories`."""

from pathlib import Path

import numpy as np
import pandas as pd

from crosswire import storage
from crosswire.association.drawing import draw
from crosswire.association.senses import Sense
from crosswire.report.association import MEAN, Results, spread
from crosswire.report.association_figures import MODEL_NAMES, RECALLED
from crosswire.report.captions import Caption
from crosswire.report.style import new_figure, save_figure, show_tiles
from crosswire.report.tables import write_table
from crosswire.storage import write_text

BASELINES = ("cca", "ridge", "nearest_neighbour")
_MOST_DRAWN = 6
_MODELS = (
    "The paper's memory is RBMs and one layer of back-fitting, with no back-propagation through a "
    "channel. The tuned memory back-propagates through each channel, over the pairs. CCA on codes "
    "works on the RBMs' codes, and the other three see only the rows. Each baseline has the best "
    "of its settings on the validation pairs."
)
_METRICS = (
    "top1 and top10 are the percent of cues whose partner is among the best one or ten. accuracy "
    "is the percent of recalled examples in which a judge sees the right class; the row for the "
    "true partner shows how often it does in real examples."
)


def write_memory_report(results: Results, by_label: bool, folder: Path) -> None:
    examples, about = storage.load(results.examples, "set of examples")
    table = results.summary().loc[lambda rows: rows["direction"] != MEAN]
    percents = table[table["metric"] != "rmse"]
    metric, pairs = "top1" if by_label else "top10", about["pairs"]
    verdicts = [_verdict(results, percents, way, metric) for way in table["direction"].unique()]
    partner = "Any example of the cue's class counts as its partner. " * by_label
    scope = (
        f"{pairs['train']:,} pairs train and {pairs['valid']:,} validate. Each cue's partner is "
        f"sought among {about['candidates']:,} test examples. {partner}Intervals cover "
        f"{results.repeats} repeat(s) of training on this one split."
    )
    shown = spread(percents, ["direction", "model"], "metric", 100, ".1f").fillna("")
    caption = Caption("How often the partner is found (%)", [scope, _MODELS, _METRICS], verdicts)
    write_table(folder / "recall.csv", table, caption, shown)
    write_text(folder / "verdict.txt", "\n".join([*verdicts, scope]) + "\n")
    senses = [
        Sense(name, kind, tuple(shape), *more) for name, kind, shape, *more in about["senses"]
    ]
    _draw_recalls(examples, senses, folder / "recalled.png")


def _verdict(results: Results, table: pd.DataFrame, direction: str, metric: str) -> str:
    rows = table[(table["direction"] == direction) & (table["metric"] == metric)]
    found = rows.set_index("model")["estimate"]
    rival = str(found[list(BASELINES)].idxmax())
    gap = results.difference("dla_tuned", rival, metric, 100, "+.1f", direction)
    return (
        f"From {direction.replace('>', ' to ')}, the tuned memory has the partner "
        f"{'first' if metric == 'top1' else 'among its ten best'} for {found['dla_tuned']:.1%} of "
        f"cues, and the best baseline, {rival}, for {found[rival]:.1%} (difference in points: "
        f"{gap}). The paper's memory has {found['dla']:.1%}, and CCA on its codes "
        f"{found['cca_on_codes']:.1%}."
    )


def _draw_recalls(examples: dict[str, np.ndarray], senses: list[Sense], path: Path) -> None:
    models = list(dict.fromkeys(name.partition("/")[0] for name in examples))
    ways = list(dict.fromkeys(name.partition("/")[2] for name in examples))[:_MOST_DRAWN]
    rows = -(-len(ways) // 2)
    figure = new_figure(11, rows * (0.4 + 0.45 * len(models)))
    for way, part in zip(ways, figure.subfigures(rows, 2, squeeze=False).flat, strict=False):
        source, target = (senses[int(own)] for own in way.split("/"))
        part.suptitle(f"{source.name} to {target.name}")
        for model, axes in zip(models, part.subplots(len(models)), strict=True):
            sense = source if model == "cue" else target
            tiles = np.array([draw(row, sense) for row in examples[f"{model}/{way}"]])
            show_tiles(axes, tiles, len(tiles))
            axes.set_ylabel(MODEL_NAMES.get(model, model), rotation=0, ha="right", va="center")
    save_figure(figure, path, Caption("What each model recalls", [RECALLED]))
