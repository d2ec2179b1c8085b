# What the rules for tables and figures read and write.

from crosswire.transfer import controls

CURRICULA = SETTINGS.transfer.curricula
METRIC = SETTINGS.transfer.metric
WHITENING = {name: origin(STUDY.datasets, name).whitening for name in STUDY.datasets}

EFFECTS = controls.effects(CURRICULA, SETTINGS.controls.surrogates, WHITENING)
MATRIX = controls.datasets_of([*CURRICULA, *SETTINGS.controls.matrix])
CELLS = controls.matrix_cells(MATRIX, WHITENING)
FOLLOWED = list(dict.fromkeys([*CURRICULA, *SETTINGS.controls.curricula]))
SEQUENCES = [name for name in FOLLOWED if len(controls.phases_of(name)) > 1]

NUMBERED = {n: name for (_, name), n in controls.experiment_numbers(CURRICULA).items()}
# Figures 7 and 8 show experiments 2 and 6, where the study has them.
CURVES = {figure: NUMBERED[n] for figure, n in ((7, 2), (8, 6)) if n in NUMBERED}
DRAWN = [name for name in CURRICULA if name == controls.target_of(name)] or list(CURRICULA)
ORIGINS = [origin(STUDY.datasets, name) for name in controls.datasets_of([*FOLLOWED, *MATRIX])]
SOURCED = [name for name, each in SETTINGS.datasets.items() if any(each is o for o in ORIGINS)]


def shown(path, caption, category="Transfer"):
    """Mark an output for `snakemake --report`."""
    return report(path, caption=f"../report/{caption}.rst", category=category)


def table_files(name):
    return {
        "table": shown(f"results/{name}.csv", name),
        "markdown": f"results/{name}.md",
        "latex": f"results/{name}.tex",
    }


def figure_files(name, key="figure"):
    return {
        key: shown(f"results/figures/{name}.png", name),
        f"{key}_pdf": f"results/figures/{name}.pdf",
    }


def scores_of(name, scored, tested_on, **settings):
    """The inputs of a rule that reads the scores of the curricula `scored`."""
    # Scoring on Table 1's data sets too lets the tables share their scoring jobs.
    datasets = list(dict.fromkeys([*STUDY.compared, *tested_on]))
    scored = list(dict.fromkeys(scored))
    return keyed(
        name,
        {"metric": METRIC, "scored": scored, **settings},
        scores=[STUDY.scores(curriculum, datasets) for curriculum in scored],
        baselines=[STUDY.baselines(dataset) for dataset in datasets],
    )


def phase_curricula(curricula, *roles):
    phases = [phase for name in curricula for phase in controls.phases_of(name)]
    return list(dict.fromkeys(getattr(phase, role) for phase in phases for role in roles))


def figures(*names):
    return [f"results/figures/{name}.png" for name in names]


def tables_with_figures(*names):
    return [path for name in names for path in (f"results/{name}.md", *figures(name))]


def curve_inputs(number):
    switch = CURVES.get(number)
    pair = [("single", controls.target_of(switch)), ("multi", switch)] if switch else []
    models = {role: STUDY.models(name) for role, name in pair}
    return keyed(f"figure{number}", {"number": number, "pair": pair}, "curves", **models)


def page_inputs():
    parts = {
        "errors": figures("figure6", *(f"figure{number}" for number in CURVES)),
        "controls": tables_with_figures("controls", "matrix", *["plasticity"] * bool(SEQUENCES)),
        "networks": [*figures("figure3", "figure9", "upper_features"), "results/diagnostics.md"],
        "samples": figures("figure4", "figure5"),
    }
    stems = [Path(path).stem for paths in parts.values() for path in paths if path.endswith(".png")]
    settings = {
        "study": SETTINGS,
        "captions": {
            f"figures/{stem}": Path(workflow.source_path(f"../report/{stem}.rst")).read_text()
            for stem in stems
        },
        "digests": {
            name: STUDY.source_digest(SETTINGS.datasets[name].source, SETTINGS.datasets[name].kind)
            for name in SOURCED
        },
    }
    return keyed(
        "page",
        settings,
        **parts,
        table1="results/table1.md",
        verdicts=["results/verdicts/table1.txt", "results/verdicts/controls.txt"],
        association=[path for path in ASSOCIATION_REPORT if not path.endswith(".txt")],
        association_verdicts=[path for path in ASSOCIATION_REPORT if path.endswith(".txt")],
        scores="results/scores.csv",
        baselines="results/baselines.csv",
        patches=[STUDY.patches(name) for name in SOURCED],
    )
