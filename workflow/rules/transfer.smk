# Training and scoring. A job trains one segment of a course, which experiments may share.


rule train:
    input:
        planned("train", STUDY.train),
    output:
        "results/runs/{course}/seeds{seeds}.{key}.npz",
    params:
        recipe("train"),
    log:
        "logs/train/{course}/seeds{seeds}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("train", gpu=True),
    script:
        "../scripts/train.py"


rule export_run:
    input:
        planned("export_run", STUDY.export_run),
    output:
        model="results/runs/{schedule}/{curriculum}/{seed}.npz",
        curves="results/runs/{schedule}/{curriculum}/{seed}.csv",
    params:
        recipe("export_run"),
    log:
        "logs/export_run/{schedule}/{curriculum}/{seed}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("export_run"),
    script:
        "../scripts/export_run.py"


rule score:
    input:
        planned("score", STUDY.score),
    output:
        "results/scores/{course}/{tested_on}/{key}.csv",
    params:
        recipe("score"),
    log:
        "logs/score/{course}/{tested_on}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("score", gpu=True),
    script:
        "../scripts/score.py"


rule baselines:
    input:
        planned("baselines", STUDY.baselines),
    output:
        "results/baselines/{dataset}/{key}.csv",
    params:
        recipe("baselines"),
    log:
        "logs/baselines/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("baselines"),
    script:
        "../scripts/baselines.py"


rule diagnose:
    input:
        planned("diagnose", STUDY.diagnose),
    output:
        "results/diagnostics/{course}/{key}.csv",
    params:
        recipe("diagnose"),
    log:
        "logs/diagnose/{course}/{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("diagnose", gpu=True),
    script:
        "../scripts/diagnose.py"


def all_scores():
    curricula = SETTINGS.transfer.curricula
    inputs = {
        "scores": list(map(STUDY.scores, curricula)),
        "baselines": list(map(STUDY.baselines, STUDY.compared)),
        "sources": expand("results/data/{dataset}/sources.csv", dataset=STUDY.compared),
    }
    settings = {"curricula": curricula, "manifest": STUDY.manifest()}
    return STUDY.recipe("gather_scores", settings, inputs)


rule gather_scores:
    input:
        planned("gather_scores", all_scores),
    output:
        scores="results/scores.csv",
        baselines="results/baselines.csv",
        manifest="results/study.json",
    params:
        recipe("gather_scores"),
    log:
        "logs/gather_scores.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("gather_scores"),
    script:
        "../scripts/gather_scores.py"
