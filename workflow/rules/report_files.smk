# What the rules for tables and figures read and write.

from functools import partial

from crosswire.pipeline.recipes import with_their_inputs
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
ON_THE_PAGE = {
    "worth": ["worth"],
    "transfer": [
        *["table1", "gather_scores", "controls", "matrix", "plasticity", "diagnostics"],
        *["samples", "figure6", "figure7", "figure8", "features"],
    ],
    "association": ["association_digits", "association_noise", "association_unpaired"],
}


def shown(path, caption, category="Transfer"):
    """Mark an output for `snakemake --report`."""
    return report(path, caption=f"../report/{caption}.rst", category=category)


def table_files(name):
    return {
        "table": shown(f"results/{name}.csv", name),
        "markdown": f"results/{name}.md",
        "latex": f"results/{name}.tex",
        "for_page": f"results/{name}.json",
    }


def figure_files(name, key="figure"):
    return {
        key: shown(f"results/figures/{name}.png", name),
        f"{key}_pdf": f"results/figures/{name}.pdf",
        f"{key}_for_page": f"results/figures/{name}.json",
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


def unit_of(dataset):
    """What a data set's splits are made of, and so what its verdicts rest on."""
    if field := dataset.roles().get("groups"):
        return f"group by {field}"
    return "row" if dataset.kind == "array" else "file"


def table1_plan():
    halves = map(controls.without_sources, controls.compared(CURRICULA))
    datasets = {name: unit_of(STUDY.sources.origin(name)) for name in STUDY.compared}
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
    settings |= SETTINGS.report.model_dump(include={"seed", "features"})
    return Plan(settings, inputs, chosen=STUDY.learner)


def page_plan():
    studies = SETTINGS.reported_studies()
    shown = [rule for study in studies for rule in ON_THE_PAGE[study]]
    shown += ["figure3"] * ({"transfer", "association"} <= {*studies})
    listed = [name for name in SETTINGS.reported_datasets() if name in SETTINGS.datasets]
    sourced = [name for name in listed if SETTINGS.datasets[name].kind != "derived"]
    in_table1 = STUDY.sources.used * ("transfer" in studies)
    patches = [STUDY.unwhitened(n) if n in in_table1 else STUDY.unscreened(n) for n in sourced]
    inputs = {"shown": list(map(job, shown)), "patches": patches}
    settings = {
        "study": SETTINGS,
        "defaults": read_config(Path(workflow.source_path("../../config/config.yaml"))),
        "digests": {name: STUDY.sources.digest_of(name) for name in sourced},
        "behind": sorted({f"{r.name}/{r.key}" for r in with_their_inputs(inputs["shown"])}),
    }
    return Plan(settings, inputs)
