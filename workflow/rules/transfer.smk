# Training and scoring. A job trains one stage of a course, which experiments may share.


rule train:
    input:
        planned("train", STUDY.train, final=True),
    output:
        "results/runs/{course}/seeds{seeds}.{key}.npz",
    log:
        "logs/train/{course}/seeds{seeds}.{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("train")
    resources:
        **needs("train", gpu=True),
    params:
        recipe("train"),
    script:
        "../scripts/train.py"


rule export_run:
    input:
        planned("export_run", STUDY.export_run),
    output:
        model="results/runs/{schedule}/{curriculum}/{seed}.npz",
        curves="results/runs/{schedule}/{curriculum}/{seed}.csv",
    log:
        "logs/export_run/{schedule}/{curriculum}/{seed}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("export_run"),
    params:
        recipe("export_run"),
    script:
        "../scripts/export_run.py"


rule score:
    input:
        planned("score", STUDY.score),
    output:
        "results/scores/{course}/{tested_on}/{key}.csv",
    log:
        "logs/score/{course}/{tested_on}.{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("score")
    resources:
        **needs("score", gpu=True),
    params:
        recipe("score"),
    script:
        "../scripts/score.py"


rule validate:
    input:
        planned("validate", STUDY.validate),
    output:
        "results/validation/{course}/{key}.csv",
    log:
        "logs/validate/{course}/{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("validate")
    resources:
        **needs("validate", gpu=True),
    params:
        recipe("validate"),
    script:
        "../scripts/score.py"


rule baselines:
    input:
        planned("baselines", STUDY.baselines),
    output:
        "results/baselines/{dataset}/{key}.csv",
    log:
        "logs/baselines/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("baselines"),
    params:
        recipe("baselines"),
    script:
        "../scripts/baselines.py"


rule diagnose:
    input:
        planned("diagnose", STUDY.diagnose),
    output:
        "results/diagnostics/{course}/{key}.csv",
    log:
        "logs/diagnose/{course}/{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("diagnose", gpu=True),
    params:
        recipe("diagnose"),
    script:
        "../scripts/diagnose.py"


rule gather_scores:
    input:
        planned("gather_scores", STUDY.gather_scores),
    output:
        scores="results/scores.csv",
        baselines="results/baselines.csv",
        manifest="results/study.json",
    log:
        "logs/gather_scores.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("gather_scores"),
    params:
        recipe("gather_scores"),
    script:
        "../scripts/gather_scores.py"
