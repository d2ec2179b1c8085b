# The thesis's figures, and the page that holds everything.


report: "../report/workflow.rst"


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
                "schedule": SETTINGS.transfer.schedules[-1],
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
