# Table 1, and the tables that explain it.


include: "report_files.smk"


rule table1:
    input:
        planned("table1", table1_recipe),
    output:
        **table_files("table1"),
        verdict="results/verdicts/table1.txt",
    params:
        recipe("table1"),
    log:
        "logs/table1.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("table1"),
    script:
        "../scripts/table1.py"


rule controls:
    input:
        planned("controls", controls_recipe),
    output:
        **table_files("controls"),
        **figure_files("controls"),
        verdict="results/verdicts/controls.txt",
    params:
        recipe("controls"),
    log:
        "logs/controls.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("controls"),
    script:
        "../scripts/controls.py"


rule matrix:
    input:
        planned("matrix", matrix_recipe),
    output:
        **table_files("matrix"),
        **figure_files("matrix"),
    params:
        recipe("matrix"),
    log:
        "logs/matrix.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("matrix"),
    script:
        "../scripts/matrix.py"


rule plasticity:
    input:
        planned("plasticity", plasticity_recipe),
    output:
        **table_files("plasticity"),
        **figure_files("plasticity"),
    params:
        recipe("plasticity"),
    log:
        "logs/plasticity.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("plasticity"),
    script:
        "../scripts/plasticity.py"


rule diagnostics:
    input:
        planned("diagnostics", diagnostics_recipe),
    output:
        **table_files("diagnostics"),
    params:
        recipe("diagnostics"),
    log:
        "logs/diagnostics.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("diagnostics"),
    script:
        "../scripts/diagnostics.py"


onsuccess:
    if "table1" in EVENTS.counts:
        print("", Path(rules.table1.output.markdown).read_text(encoding="utf-8"), sep="\n")
