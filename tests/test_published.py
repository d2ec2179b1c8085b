"""The figures in the docs follow from the scores in docs/results/."""

import re
from functools import cache
from pathlib import Path

import pytest

from crosswire.report.contrasts import signs
from crosswire.report.scores import Scores, read_errors
from crosswire.report.switches import switch_effects
from crosswire.report.tables import read_table
from crosswire.report.worth.scores import read_scores
from crosswire.report.worth.table import tables
from crosswire.settings.loading import read_config, resolve

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "docs/results"
CURRICULA = ["images", "audio+images", "audio", "images+audio"]


def assert_says(page, *texts):
    said = " ".join((ROOT / page).read_text().split())
    assert [text for text in texts if text not in said] == []


def line(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def bold(text, significant):
    return f"**{text}**" if significant else text


@cache
def worth(run):
    return tables([read_scores(RESULTS / run / "scores.csv")], 2)[0]


def saved(row):
    text = bold(f"{row.estimate:.0f}", row.verdict in ("helps", "hurts"))
    return re.sub(r"-0\b", "0", f"{text} ({row.ci_low:.0f} to {row.ci_high:.0f})")


def worth_lines(run, pair, arms):
    rows = worth(run).worth.query("pair == @pair")
    return [line(f"`{arm}`", *map(saved, rows.query("arm == @arm").itertuples())) for arm in arms]


def source_lines(run):
    """A line for each source, and for each target's own arms."""
    lines = []
    for pair, rows in worth(run).worth.groupby("pair", sort=False):
        source, target = pair.split("+")
        first = worth(run).worth.query("pair.str.endswith(@target)")["pair"].iloc[0] == pair
        for arm in ["own_kind", "linear"] * first + ["source"]:
            name = source if arm == "source" else f"`{arm}`"
            lines.append(line(target, name, *map(saved, rows.query("arm == @arm").itertuples())))
    return lines


def ranking_lines(run):
    return [
        line(row.target, row.rank, row.source, saved(row), f"{row.compressed_bits:.1f}")
        for row in worth(run).sources.itertuples()
        if (worth(run).sources["target"] == row.target).sum() > 1
    ]


def scores(run, metric):
    rows = read_table(RESULTS / run / "scores.csv", ["seed", "error"])
    return Scores(rows, read_errors(RESULTS / run / "baselines.csv"), metric)


@cache
def effects(run, metric):
    return switch_effects(scores(run, metric), CURRICULA).set_index("contrast", drop=False)


@pytest.mark.parametrize("run", sorted(path.name for path in RESULTS.iterdir()))
def test_a_runs_config_is_valid_and_fits_its_scores(run):
    presets = [ROOT / "config/config.yaml", *ROOT.glob(f"config/{run}.yaml")]
    settings = resolve(map(read_config, [*presets, RESULTS / run / "config.yaml"]))
    rows = read_table(RESULTS / run / "scores.csv")
    if "pair" in rows:
        assert tuple(rows["pair"].unique()) == settings.worth.pairs
        assert tuple(map(int, rows["amount"].unique())) == settings.worth.amounts
        assert rows["repeat"].nunique() == settings.worth.repeats >= 10
    else:
        assert rows["seed"].nunique() == settings.transfer.seeds


def listed(values, form):
    *others, last = (format(value, form) for value in values)
    return f"{', '.join(others)} and {last}"


def test_the_worth_tables():
    arms = ["source", "statistics", "shuffled", "own_kind", "linear", "second_fresh"]
    lines = [*ranking_lines("worth-senses"), *ranking_lines("worth-labels")]
    for pair in ("images+audio", "audio+images"):
        lines.append(" ".join(worth_lines("worth-senses", pair, arms)))
    assert_says("docs/worth.md", *lines, *source_lines("worth-labels"))


def test_what_is_said_of_photos_and_speech():
    rows = worth("worth-senses").worth.set_index(["pair", "arm", "amount"]).sort_index()
    speech, photos = (rows.loc[pair, "source"] for pair in ("images+audio", "audio+images"))
    linear = [rows.loc[pair, "linear"] for pair in ("images+audio", "audio+images")]
    assert_says(
        "docs/worth.md",
        f"{speech.data_multiple[30]:.1f} times the speech",
        f"{photos.data_multiple[30]:.1f} times the photos",
        f"{speech.statistics_share[30]:.0f}% and {photos.statistics_share[30]:.0f}% of the gain",
        *(f"{listed(each.fresh_error / each.error, '.2f')} times" for each in linear),
    )
    assert_says(
        "README.md",
        f"save {speech.estimate[30]:.0f}% of the error "
        f"(interval {speech.ci_low[30]:.0f} to {speech.ci_high[30]:.0f})",
        f"as {speech.data_multiple[30]:.0f} times the speech",
        f"saves {photos.estimate[30]:.0f}% on 30",
        f"saves {linear[0].estimate[30]:.0f}% and {linear[1].estimate[30]:.0f}%",
    )
    for each in (speech, photos):
        assert list(each.verdict[:2]) == ["helps", "helps"]
        assert each[["ci_low", "ci_high"]][2:].abs().max(axis=None) < 4
        assert list(each.updates_to_fresh[:2]) == [0, 0]
    assert set(speech.over_linear_verdict) == {"undecided", "negligible"}
    assert set(photos.over_linear_verdict) == {"hurts"}
    ranked = [worth(run).sources for run in ("worth-senses", "worth-labels")]
    leads = [lead for each in ranked for lead in each.query("ahead_of != ''").itertuples()]
    assert [(lead.source, lead.ahead_of) for lead in leads] == [("images", "dead_leaves")]


def test_what_is_said_of_the_labelled_targets():
    rows = worth("worth-labels").worth
    assert rows["note"].all() and set(rows.query("arm == 'source'")["verdict"]) == {"undecided"}
    digits, exercises = (
        rows.query(f"pair == 'images+{name}' and arm == 'source'")
        for name in ("digits", "exercises")
    )
    columns = digits.fresh_error, exercises.fresh_error, digits.probe_error, digits.error
    assert_says("docs/worth.md", *(listed(column, ".0%") for column in columns))


def test_table_1_of_the_replication():
    tables = [effects("thesis-program", metric) for metric in ("top_layer", "stack")]
    for name in tables[0].index:
        cells = [
            bold(f"{t.estimate[name]:.2f}", signs(t)[name])
            + f" ({t.ci_low[name]:.2f} to {t.ci_high[name]:.2f})"
            for t in tables
        ]
        assert_says("docs/replication.md", line(*cells))
    for name in ("images", "audio"):
        own = (
            scores("thesis-program", m).errors("layerwise", name, name)
            for m in ("top_layer", "stack")
        )
        assert_says("docs/replication.md", line(*(f"{errors.mean():.1f}" for errors in own)))


@pytest.mark.parametrize(
    ("run", "metric", "names"),
    [
        ("thesis-program", "top_layer", ["3-4", "7-8"]),
        ("thesis-program", "stack", ["3-4", "7-8"]),
        ("deep", "stack_clean", ["9-10", "11-12"]),
    ],
)
def test_the_parts_of_each_effect(run, metric, names):
    table = effects(run, metric)
    for name in names:
        parts = ("", "exposure_", "source_")
        cells = [bold(f"{table[f'{p}percent'][name]:+.1f}", signs(table, p)[name]) for p in parts]
        assert_says("docs/replication.md", line(table["tested_on"][name], *cells))


def test_the_replications_claims():
    def over_pca(run, name, form=".2f"):
        own = scores(run, "stack_clean")
        curricula = {*own.rows["curriculum"]} & {name, *(c for c in CURRICULA if c.endswith(name))}
        best = min(own.over_pca(s, c, name) for s in own.schedules for c in curricula)
        return f"{1 + best / 100:{form}}"

    def span(metric):
        return "{:.0f} to {:.0f}%".format(
            *sorted(abs(effects("thesis-program", metric).percent[["5-6", "7-8"]]))
        )

    both = [("thesis-program", ".1f"), ("full", ".2f"), ("deep", ".2f")]
    unused = read_table(RESULTS / "thesis-program/diagnostics.csv", ["unused"])
    unused = unused.query("layer == '1' and curriculum == trained_on").groupby("curriculum")[
        "unused"
    ]
    upper = read_table(RESULTS / "thesis/diagnostics.csv", ["unused"])["unused"][1:].min()
    assert_says(
        "docs/replication.md",
        *(f"| {over_pca(run, 'images', f)} and {over_pca(run, 'audio', f)} |" for run, f in both),
        f"{over_pca('thesis', 'audio')} on audio",
        f"{scores('thesis', 'stack').share('layerwise', 'audio', 'audio'):.3f} of the mean patch's",
        f"falls by {span('top_layer')}",
        f"audio {span('stack')} worse ({span('stack_clean')} without masks)",
        "{:.0%} and {:.0%} are unused".format(*unused.mean()[["images", "audio"]]),
        f"at {upper:.0%} or more",
    )
