# Table 1, and the tables that explain it.


include: "report_files.smk"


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
        print("", Path(rules.table1.output.markdown).read_text(encoding="utf-8"), sep="\n")
