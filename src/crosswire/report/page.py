"""report.html: the verdicts and everything behind them, on one page that needs no other file."""

import base64
import platform
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml
from markdown_it import MarkdownIt
from markupsafe import Markup

from crosswire import tidy
from crosswire.report.scores import SCHEDULE_NAMES, Scores
from crosswire.report.tables import markdown, number, read_table
from crosswire.storage import write_text
from crosswire.transfer.controls import THESIS_SWITCHES, target_of

# Nifong (2013), Table 1, where every p-value is printed as < .0001.
PUBLISHED = {
    "1-2": (-0.36072, "the switch hurts"),
    "3-4": (-0.30021, "the switch hurts"),
    "5-6": (3.44677, "the switch helps"),
    "7-8": (2.38968, "the switch helps"),
    "(1-2)-(3-4)": (-0.06051, "layer-wise gains more"),
    "(5-6)-(7-8)": (1.05709, "interleaved gains more"),
}
PUBLISHED_NOTE = (
    "Compare directions, not sizes. The author's program (github.com/nhnifong/deep-planning) "
    "scored the top layer's cross-entropy, on other data. It also kept the image score of "
    "experiments 6 and 8, so the published 5-6 and 7-8 subtract an error on images from an error "
    "on audio. Here both models of a pair are always scored on the same test set."
)
MOST_SKIPPED = 200
PACKAGES = ("crosswire", "snakemake", "numpy", "scipy", "numba", "scikit-learn", "statsmodels")

# With HTML, links and images off, nothing in a table can become more than text.
_MARKDOWN = MarkdownIt("zero").enable(["heading", "table", "escape"])
_URL = re.compile(r"([A-Za-z][\w+.-]*://)(?:[^/]*@)?([^?#]*).*", re.DOTALL)
# In a verdict, the words after a claim's colon or a question, which the page sets in bold.
_ANSWER = re.compile(r"(?<=[:?] )([A-Za-z][^.()]*\.)")


def without_secrets(setting: Any) -> Any:
    """Drop the password and query of any URL: the page is made to be passed around."""
    if isinstance(setting, dict):
        return {key: without_secrets(value) for key, value in setting.items()}
    url = _URL.fullmatch(setting) if isinstance(setting, str) else None
    return url[1] + url[2] if url else setting


def beside_the_thesis(table1: Path) -> str:
    rows = [
        {
            "Contrast": row["contrast"],
            "Here": number(float(row["estimate"]), signed=True),
            "Verdict here": "; ".join(filter(None, [row["verdict"], row["note"]])),
            "Published": f"{PUBLISHED[row['contrast']][0]:+.5f}",
            "Published reading": PUBLISHED[row["contrast"]][1],
        }
        for row in tidy.read_csv(table1.with_suffix(".csv"))
        if row["contrast"] in PUBLISHED and row["curriculum"] in THESIS_SWITCHES
    ]
    if not rows:
        return ""
    return markdown(pd.DataFrame(rows), "Beside the thesis's Table 1", [PUBLISHED_NOTE])


def against_baselines(scores: Scores, curricula: Sequence[str]) -> str:
    errors = scores.baselines.rename(columns={"baseline": "model"})
    trained = pd.DataFrame(
        {
            "tested_on": target_of(curriculum),
            "model": f"{curriculum}, {SCHEDULE_NAMES[schedule]}",
            "error": scores.errors(schedule, curriculum, target_of(curriculum), "stack").mean(),
        }
        for schedule in scores.schedules
        for curriculum in curricula
    )
    table = pd.concat([errors[trained.columns], trained]).sort_values("tested_on", kind="stable")
    floor = errors[errors["model"] == "mean_patch"].set_index("tested_on")["error"]
    table["share"] = (table["error"] / table["tested_on"].map(floor)).map("{:.3f}".format)
    table.columns = pd.Index(["Tested on", "Model", "Error", "Share of the mean patch's"])
    note = (
        "Mean test error under the stack metric. A share of 1 means that nothing was learned. "
        "pca and dct keep as many terms as the top code has units."
    )
    return markdown(table, "Against the baselines", [note])


def data_tables(folders: Mapping[str, Path], digests: Mapping[str, str]) -> str:
    """What each data set was made from, and the files that could not be used."""
    summaries, skipped_tables = [], []
    for name, folder in folders.items():
        sources = read_table(folder / "sources.csv", ["patches"])
        skipped = sources[sources["skipped"] != ""]
        summary: dict[str, object] = {"Data set": name}
        for split in ("train", "test", "valid"):
            used = sources[sources["split"] == split]
            files, patches = used["file"].nunique(), used["patches"].sum()
            summary[f"{split.capitalize()}: files, patches"] = f"{files}, {patches:.0f}"
        summaries.append(summary | {"Skipped": len(skipped), "Source digest": digests[name]})
        if len(skipped):
            shown = skipped[["file", "skipped"]].set_axis(["File", "Reason"], axis="columns")
            reasons = Counter(text.partition(":")[0] for text in skipped["skipped"]).most_common(5)
            notes = [
                f"The first {MOST_SKIPPED} of {len(skipped)}; sources.csv lists them all. Most "
                f"common: {'; '.join(f'{reason} ({count})' for reason, count in reasons)}."
            ] * (len(skipped) > MOST_SKIPPED)
            skipped_tables.append(markdown(shown[:MOST_SKIPPED], f"Skipped in {name}", notes))
    return "\n".join([markdown(pd.DataFrame(summaries), "Data sets"), *skipped_tables])


def versions() -> str:
    found = {"Python": platform.python_version()} | {p: metadata.version(p) for p in PACKAGES}
    return markdown(pd.DataFrame([found]), "Versions when this page was built")


def write_page(
    path: Path,
    verdicts: Mapping[str, Sequence[str]],
    sections: Mapping[str, Sequence[Path | str]],
    captions: Mapping[str, str],
    settings: Mapping[str, Any],
) -> None:
    """A section lists Markdown, as text or in files, and PNG files, captioned by `folder/stem`."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("crosswire.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html").render(
        verdicts={
            study: [_ANSWER.split(line) for file in files for line in _lines(Path(file))]
            for study, files in verdicts.items()
        },
        sections={
            title: [_item(part, captions) for part in parts if part]
            for title, parts in sections.items()
        },
        settings=yaml.safe_dump(
            without_secrets(settings), default_flow_style=None, sort_keys=False, allow_unicode=True
        ),
    )
    write_text(path, tidy.printable(page))


def _lines(path: Path) -> list[str]:
    return list(filter(None, path.read_text(encoding="utf-8").splitlines()))


def _item(part: Path | str, captions: Mapping[str, str]) -> dict[str, str]:
    if isinstance(part, Path) and part.suffix == ".png":
        picture = base64.b64encode(part.read_bytes()).decode()
        name = f"{part.parent.name}/{part.stem}"
        return {"picture": picture, "name": name, "caption": captions.get(name, "")}
    text = part.read_text(encoding="utf-8") if isinstance(part, Path) else part
    return {"html": Markup(_MARKDOWN.render(text))}
