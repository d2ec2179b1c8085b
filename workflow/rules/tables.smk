# Table 1, and the tables that explain it.

from crosswire.transfer import controls

CURRICULA = SETTINGS.transfer.curricula
METRIC = SETTINGS.transfer.metric
WHITENING = {name: origin(STUDY.datasets, name).whitening for name in STUDY.datasets}

EFFECTS = controls.effects(CURRICULA, SETTINGS.controls.surrogates, WHITENING)
MATRIX = controls.datasets_of([*CURRICULA, *SETTINGS.controls.matrix])
CELLS = controls.matrix_cells(MATRIX, WHITENING)
FOLLOWED = list(dict.fromkeys([*CURRICULA, *SETTINGS.controls.curricula]))
SEQUENCES = [name for name in FOLLOWED if len(controls.phases_of(name)) > 1]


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


rule table1:
    input:
        **keyed(
            "table1",
            {"metric": METRIC, "curricula": CURRICULA, "datasets": STUDY.compared},
            scores="results/scores.csv",
            baselines="results/baselines.csv",
            patches=[STUDY.patches(name) for name in STUDY.compared],
        ),
    output:
        **table_files("table1"),
        verdict="results/verdicts/table1.txt",
    log:
        "logs/table1.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/table1.py"


rule controls:
    input:
        **scores_of(
            "controls",
            [*CURRICULA, *controls.trained(EFFECTS)],
            STUDY.compared,
            curricula=CURRICULA,
            effects=EFFECTS,
        ),
    output:
        **table_files("controls"),
        **figure_files("controls"),
        verdict="results/verdicts/controls.txt",
    log:
        "logs/controls.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/controls.py"


rule matrix:
    input:
        **scores_of("matrix", controls.trained(CELLS), MATRIX, cells=CELLS),
    output:
        **table_files("matrix"),
        **figure_files("matrix"),
    log:
        "logs/matrix.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/matrix.py"


rule plasticity:
    input:
        **scores_of(
            "plasticity",
            phase_curricula(SEQUENCES, "so_far", "fresh") or CURRICULA,
            controls.datasets_of(SEQUENCES),
            curricula=SEQUENCES,
        ),
    output:
        **table_files("plasticity"),
        **figure_files("plasticity"),
    log:
        "logs/plasticity.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/plasticity.py"


rule diagnostics:
    input:
        **keyed(
            "diagnostics",
            {"curricula": FOLLOWED, "measured": phase_curricula(FOLLOWED, "so_far")},
            measured=list(map(STUDY.diagnostics, phase_curricula(FOLLOWED, "so_far"))),
        ),
    output:
        **table_files("diagnostics"),
    log:
        "logs/diagnostics.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/diagnostics.py"


onsuccess:
    if any(job.rule.name == "table1" for job in workflow.dag.jobs):
        print("\n" + Path(rules.table1.output.markdown).read_text(encoding="utf-8"))
