# Training and scoring. A job trains one segment of a course, which experiments may share.


rule train:
    input:
        inputs_of(lambda w: STUDY.training(*segment_of(w)), costly=True),
    output:
        "results/runs/{course}/seeds{seeds}.{key}.npz",
    log:
        "logs/train/{course}/seeds{seeds}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimated(lambda w: ESTIMATES.training(*segment_of(w)), gpu=True),
    script:
        "../scripts/train.py"


rule export_run:
    input:
        keyed_by(lambda w: STUDY.exporting(w.schedule, w.curriculum, int(w.seed))),
    output:
        model="results/runs/{schedule}/{curriculum}/seed{seed}.npz",
        curves="results/runs/{schedule}/{curriculum}/seed{seed}.csv",
    log:
        "logs/export_run/{schedule}/{curriculum}/seed{seed}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/export_run.py"


rule score:
    input:
        inputs_of(lambda w: STUDY.scoring(parse_course(w.course), w.tested_on.split("/"))),
    output:
        "results/scores/{course}/{tested_on}/{key}.csv",
    log:
        "logs/score/{course}/{tested_on}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimated(lambda w: ESTIMATES.scoring(w.tested_on.split("/")), gpu=True),
    script:
        "../scripts/score.py"


rule baselines:
    input:
        inputs_of(lambda w: STUDY.baselining(w.dataset)),
    output:
        "results/baselines/{dataset}/{key}.csv",
    log:
        "logs/baselines/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimated(lambda w: ESTIMATES.scoring([w.dataset])),
    script:
        "../scripts/baselines.py"


rule diagnose:
    input:
        inputs_of(lambda w: STUDY.diagnosis(parse_course(w.course))),
    output:
        "results/diagnostics/{course}/{key}.csv",
    log:
        "logs/diagnose/{course}/{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimated(lambda w: ESTIMATES.scoring([parse_course(w.course)[-1].dataset]), gpu=True),
    script:
        "../scripts/diagnose.py"


rule gather_scores:
    input:
        **keyed(
            "gather_scores",
            {"curricula": SETTINGS.transfer.curricula, "manifest": STUDY.manifest()},
            scores=[STUDY.scores(name) for name in SETTINGS.transfer.curricula],
            baselines=[STUDY.baselines(name) for name in STUDY.compared],
            sources=expand("results/data/{dataset}/sources.csv", dataset=STUDY.compared),
        ),
    output:
        scores="results/scores.csv",
        baselines="results/baselines.csv",
        manifest="results/study.json",
    log:
        "logs/gather_scores.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/gather_scores.py"
