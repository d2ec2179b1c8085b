# What a source is worth to a scarce target.

from crosswire.pipeline.worth import Worth

WORTH = Worth(STUDY)


rule worth_groups:
    input:
        planned("worth_groups", WORTH.groups, final=True),
    output:
        "results/worth/groups/{target}.{key}.npz",
    log:
        "logs/worth_groups/{target}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("worth_groups"),
    params:
        recipe("worth_groups"),
    script:
        "../scripts/worth_groups.py"


rule worth_starts:
    input:
        planned("worth_starts", WORTH.starts, final=True),
    output:
        "results/worth/starts/{start}/{like}/repeats{seeds}.{key}.npz",
    log:
        "logs/worth_starts/{start}/{like}/repeats{seeds}.{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("worth_starts")
    resources:
        **needs("worth_starts", gpu=True),
    params:
        recipe("worth_starts"),
    script:
        "../scripts/worth_starts.py"


rule worth_search:
    input:
        planned("worth_search", WORTH.search, final=True),
    output:
        "results/worth/search/{target}/{start}/repeats{seeds}.{key}.csv",
    log:
        "logs/worth_search/{target}/{start}/repeats{seeds}.{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("worth_search")
    resources:
        **needs("worth_search", gpu=True),
    params:
        recipe("worth_search"),
    script:
        "../scripts/worth_search.py"


rule worth_linear:
    input:
        planned("worth_linear", WORTH.linear, final=True),
    output:
        "results/worth/linear/{target}/{start}/repeats{seeds}.{key}.csv",
    log:
        "logs/worth_linear/{target}/{start}/repeats{seeds}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("worth_linear"),
    params:
        recipe("worth_linear"),
    script:
        "../scripts/worth_linear.py"


rule worth:
    input:
        planned("worth", WORTH.table),
    output:
        **table_files("worth"),
        **figure_files("worth"),
        verdict="results/verdicts/worth.txt",
        scores="results/worth/scores.csv",
        trials="results/worth/trials.csv",
        sources="results/worth/sources.csv",
    log:
        "logs/worth.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("worth"),
    params:
        recipe("worth"),
    script:
        "../scripts/worth.py"


rule worth_sweep:
    input:
        planned("worth_sweep", WORTH.sweep),
    output:
        **table_files("worth_sweep"),
        **figure_files("worth_sweep"),
    log:
        "logs/worth_sweep.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("worth_sweep"),
    params:
        recipe("worth_sweep"),
    script:
        "../scripts/worth_sweep.py"
