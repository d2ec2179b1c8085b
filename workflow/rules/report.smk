# The thesis's figures, and the page that holds everything.

NUMBERED = {n: name for (_, name), n in controls.experiment_numbers(CURRICULA).items()}
# Figures 7 and 8 show experiments 2 and 6, where the study has them.
CURVES = {figure: NUMBERED[n] for figure, n in ((7, 2), (8, 6)) if n in NUMBERED}
DRAWN = [name for name in CURRICULA if "+" not in name] or list(CURRICULA)
ORIGINS = [origin(STUDY.datasets, name) for name in controls.datasets_of([*FOLLOWED, *MATRIX])]
SOURCED = [name for name, each in SETTINGS.datasets.items() if any(each is o for o in ORIGINS)]
DEFAULT_TARGET = "results/report.html"


report: "../report/workflow.rst"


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


rule figure3:
    input:
        **keyed(
            "figure3",
            {
                "source": SETTINGS.association.digits,
                "digest": STUDY.source_digest(SETTINGS.association.digits, "digits"),
            },
            downloads=STUDY.source(SETTINGS.association.digits),
        ),
    output:
        **figure_files("figure3"),
    log:
        "logs/figure3.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/figure3.py"


rule samples:
    input:
        **keyed("samples", {"datasets": SOURCED}, patches=list(map(STUDY.patches, SOURCED))),
    output:
        **figure_files("figure4", "preparation"),
        **figure_files("figure5", "patches"),
    log:
        "logs/samples.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/samples.py"


rule figure6:
    input:
        **keyed(
            "figure6",
            {"metric": METRIC, "curricula": CURRICULA},
            scores="results/scores.csv",
            baselines="results/baselines.csv",
        ),
    output:
        **figure_files("figure6"),
    log:
        "logs/figure6.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/figure6.py"


for number in (7, 8):

    rule:
        name:
            f"figure{number}"
        input:
            **curve_inputs(number),
        output:
            **figure_files(f"figure{number}"),
        log:
            f"logs/figure{number}.log",
        conda:
            ENVIRONMENT
        script:
            "../scripts/curves.py"


rule features:
    input:
        **keyed(
            "features",
            {
                "curricula": DRAWN,
                "schedule": max(SETTINGS.transfer.schedules, key=controls.SCHEDULES.index),
                **SETTINGS.report.model_dump(),
            },
            blocks=[
                STUDY.models(name)[SETTINGS.report.seed // SETTINGS.transfer.seeds_per_job]
                for name in DRAWN
            ],
            prepared=[STUDY.prepared(controls.target_of(name)) for name in DRAWN],
        ),
    output:
        **figure_files("figure9", "first"),
        **figure_files("upper_features", "upper"),
    log:
        "logs/features.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/features.py"


rule page:
    input:
        **page_inputs(),
    output:
        shown("results/report.html", "page", "Summary"),
    log:
        "logs/page.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/page.py"
