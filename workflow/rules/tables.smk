# Table 1, and the tables that explain it.


include: "report_files.smk"


rule table1:
    input:
        planned("table1", table1_plan),
    output:
        **table_files("table1"),
        verdict="results/verdicts/table1.txt",
    log:
        "logs/table1.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("table1"),
    params:
        recipe("table1"),
    script:
        "../scripts/table1.py"


rule table1_sweep:
    input:
        planned("table1_sweep", STUDY.table1_sweep),
    output:
        **table_files("table1_sweep"),
        **figure_files("table1_sweep"),
    log:
        "logs/table1_sweep.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("table1_sweep"),
    params:
        recipe("table1_sweep"),
    script:
        "../scripts/table1_sweep.py"


rule controls:
    input:
        planned("controls", controls_plan),
    output:
        **table_files("controls"),
        **figure_files("controls"),
        verdict="results/verdicts/controls.txt",
    log:
        "logs/controls.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("controls"),
    params:
        recipe("controls"),
    script:
        "../scripts/controls.py"


rule matrix:
    input:
        planned("matrix", matrix_plan),
    output:
        **table_files("matrix"),
        **figure_files("matrix"),
    log:
        "logs/matrix.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("matrix"),
    params:
        recipe("matrix"),
    script:
        "../scripts/matrix.py"


rule plasticity:
    input:
        planned("plasticity", plasticity_plan),
    output:
        **table_files("plasticity"),
        **figure_files("plasticity"),
    log:
        "logs/plasticity.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("plasticity"),
    params:
        recipe("plasticity"),
    script:
        "../scripts/plasticity.py"


rule diagnostics:
    input:
        planned("diagnostics", diagnostics_plan),
    output:
        **table_files("diagnostics"),
    log:
        "logs/diagnostics.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("diagnostics"),
    params:
        recipe("diagnostics"),
    script:
        "../scripts/diagnostics.py"


onsuccess:
    for name in ("table1", "table1_sweep", "worth", "worth_sweep"):
        if name in EVENTS.counts:
            print("", Path(getattr(rules, name).output.markdown).read_text("utf-8"), sep="\n")
