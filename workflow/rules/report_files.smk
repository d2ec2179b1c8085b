# What the rules for tables and figures read and write.

from functools import partial

from crosswire.transfer import controls

CURRICULA = SETTINGS.transfer.curricula
METRIC = SETTINGS.transfer.metric
WHITENING = {name: STUDY.sources.origin(name).whitening for name in SETTINGS.all_datasets}

EFFECTS = controls.effects(CURRICULA, SETTINGS.controls.surrogates, WHITENING)
MATRIX = controls.datasets_of([*CURRICULA, *SETTINGS.controls.matrix])
CELLS = controls.matrix_cells(MATRIX, WHITENING)
FOLLOWED = list(dict.fromkeys([*CURRICULA, *SETTINGS.controls.curricula]))
SEQUENCES = [name for name in FOLLOWED if len(controls.phases_of(name)) > 1]

NUMBERED = {n: name for (_, name), n in controls.experiment_numbers(CURRICULA).items()}
# Figures 7 and 8 show experiments 2 and 6, where the study has them.
CURVES = {figure: NUMBERED[n] for figure, n in ((7, 2), (8, 6)) if n in NUMBERED}
DRAWN = [name for name in CURRICULA if name == controls.target_of(name)] or list(CURRICULA)
SOURCED = [name for name in SETTINGS.datasets if name in STUDY.sources.used]
APART_FROM_THE_PAGE = ["page", "worth", "worth_sweep", "table1_sweep", "association_senses"]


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


def from_scores(scored, tested_on, inputs={}, **settings):
    """The plan of a rule that reads the scores of the curricula `scored`."""
    # Scoring on Table 1's data sets too lets the tables share their scoring jobs.
    datasets = list(dict.fromkeys([*STUDY.compared, *tested_on]))
    scored = list(dict.fromkeys(scored))
    scores = {
        "scores": [STUDY.scores(curriculum, datasets) for curriculum in scored],
        "baselines": [job("baselines", name) for name in datasets],
    }
    return Plan({"metric": METRIC, "scored": scored, **settings}, scores | inputs)


def phase_curricula(curricula, *roles):
    phases = [phase for name in curricula for phase in controls.phases_of(name)]
    return list(dict.fromkeys(getattr(phase, role) for phase in phases for role in roles))


def figures(*names):
    return [f"results/figures/{name}.png" for name in names]


def tables_with_figures(*names):
    return [path for name in names for path in (f"results/{name}.md", *figures(name))]


def unit_of(dataset):
    """What a data set's splits are made of, and so what its verdicts rest on."""
    if field := dataset.roles().get("groups"):
        return f"group by {field}"
    return "row" if dataset.kind == "array" else "file"


def table1_plan():
    halves = map(controls.without_sources, controls.compared(CURRICULA))
    origins = {name: STUDY.sources.origin(name) for name in STUDY.compared}
    datasets = {name: (each.source, unit_of(each)) for name, each in origins.items()}
    pairs = [(s, controls.target_of(c)) for c in CURRICULA for s in controls.sources_of(c)]
    resized = [pair for pair in dict.fromkeys(pairs) if STUDY.shaped(*pair) != pair[0]]
    # scores.csv is not read, but it and study.json are to describe this table's models.
    inputs = {"patches": list(map(STUDY.unwhitened, datasets)), "listed": job("gather_scores")}
    scored = [*CURRICULA, *halves]
    return from_scores(scored, [], inputs, curricula=CURRICULA, datasets=datasets, resized=resized)


def controls_plan():
    scored = [*CURRICULA, *controls.trained(EFFECTS)]
    return from_scores(scored, [], curricula=CURRICULA, effects=EFFECTS)


def matrix_plan():
    return from_scores(controls.trained(CELLS), MATRIX, cells=CELLS)


def plasticity_plan():
    scored = phase_curricula(SEQUENCES, "so_far", "fresh") or CURRICULA
    names = controls.datasets_of(SEQUENCES)
    shaped = {each: {name: STUDY.shaped(name, each) for name in names} for each in scored}
    others = sorted({name for each in shaped.values() for name in each.values()} - {*names})
    inputs = {"resized": [job("baselines", name) for name in others]}
    return from_scores(scored, names, inputs, curricula=SEQUENCES, shaped=shaped)


def diagnostics_plan():
    measured = phase_curricula(FOLLOWED, "so_far")
    inputs = {"measured": [job("diagnose", STUDY.course(name)) for name in measured]}
    return Plan({"curricula": FOLLOWED, "measured": measured}, inputs)


def figure3_plan():
    source = SETTINGS.association.digits
    settings = {"source": source, "digest": STUDY.sources.digest(source, "digits")}
    return Plan(settings, {"downloads": STUDY.sources.downloads(source)})


def samples_plan():
    patches = list(map(STUDY.unwhitened, SOURCED))
    return Plan({"datasets": SOURCED}, {"patches": patches})


def figure6_plan():
    inputs = {"scores": job("gather_scores"), "baselines": "results/baselines.csv"}
    return Plan({"metric": METRIC, "curricula": CURRICULA}, inputs)


def curves_plan(number):
    switch = CURVES.get(number)
    pair = [("single", controls.target_of(switch)), ("multi", switch)] if switch else []
    models = {role: STUDY.models(STUDY.course(name)) for role, name in pair}
    return Plan({"number": number, "pair": pair}, models, script="curves")


def features_plan():
    block = SETTINGS.report.seed // SETTINGS.transfer.seeds_per_job
    inputs = {
        "blocks": [STUDY.models(STUDY.course(name))[block] for name in DRAWN],
        "prepared": [job("whiten", controls.target_of(name)) for name in DRAWN],
    }
    settings = {"curricula": DRAWN, "schedule": SETTINGS.transfer.schedules[-1]}
    return Plan(settings | SETTINGS.report.model_dump(), inputs, chosen=STUDY.learner)


def page_plan():
    parts = {
        "errors": figures("figure6", *(f"figure{number}" for number in CURVES)),
        "controls": tables_with_figures("controls", "matrix", *["plasticity"] * bool(SEQUENCES)),
        "networks": [*figures("figure3", "figure9", "upper_features"), "results/diagnostics.md"],
        "samples": figures("figure4", "figure5"),
    }
    stems = [Path(path).stem for paths in parts.values() for path in paths if path.endswith(".png")]
    fixed = [rule for rule in PLANS if "{" not in root_and_patterns(rule)[1][0]]
    others = [rule for rule in fixed if rule not in APART_FROM_THE_PAGE]
    settings = {
        "keys": [job(rule).key for rule in others],  # of the files that are named by path below
        "study": SETTINGS,
        "captions": {
            f"figures/{stem}": Path(workflow.source_path(f"../report/{stem}.rst")).read_text()
            for stem in stems
        },
        "digests": {name: STUDY.sources.digest_of(name) for name in SOURCED},
    }
    inputs = {
        "table1": "results/table1.md",
        "verdicts": ["results/verdicts/table1.txt", "results/verdicts/controls.txt"],
        "association": [path for path in ASSOCIATION_REPORT if not path.endswith(".txt")],
        "association_verdicts": [path for path in ASSOCIATION_REPORT if path.endswith(".txt")],
        "scores": "results/scores.csv",
        "baselines": "results/baselines.csv",
        "patches": list(map(STUDY.unwhitened, SOURCED)),
    }
    return Plan(settings, parts | inputs)
