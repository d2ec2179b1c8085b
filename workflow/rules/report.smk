# The thesis's figures, and the page that holds everything.


report: "../report/workflow.rst"


rule figure3:
    input:
        planned("figure3", figure3_plan),
    output:
        **figure_files("figure3"),
    log:
        "logs/figure3.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("figure3"),
    params:
        recipe("figure3"),
    script:
        "../scripts/figure3.py"


rule samples:
    input:
        planned("samples", samples_plan),
    output:
        **figure_files("figure4", "preparation"),
        **figure_files("figure5", "patches"),
    log:
        "logs/samples.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("samples"),
    params:
        recipe("samples"),
    script:
        "../scripts/samples.py"


rule figure6:
    input:
        planned("figure6", figure6_plan),
    output:
        **figure_files("figure6"),
    log:
        "logs/figure6.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("figure6"),
    params:
        recipe("figure6"),
    script:
        "../scripts/figure6.py"


for number in (7, 8):

    rule:
        name:
            f"figure{number}"
        input:
            planned(f"figure{number}", partial(curves_plan, number)),
        output:
            **figure_files(f"figure{number}"),
        log:
            f"logs/figure{number}.log",
        conda:
            ENVIRONMENT
        resources:
            **needs(f"figure{number}"),
        params:
            recipe(f"figure{number}"),
        script:
            "../scripts/curves.py"


rule features:
    input:
        planned("features", features_plan),
    output:
        **figure_files("figure9", "first"),
        **figure_files("upper_features", "upper"),
    log:
        "logs/features.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("features"),
    params:
        recipe("features"),
    script:
        "../scripts/features.py"


rule page:
    input:
        planned("page", page_plan),
    output:
        page=shown("results/report.html", "page", "Summary"),
        summary="results/verdicts/summary.txt",
    log:
        "logs/page.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("page"),
    params:
        recipe("page"),
    script:
        "../scripts/page.py"
