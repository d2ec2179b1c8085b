# Wang and Silver's three experiments, and spoken with written digits.

from crosswire.pipeline.association import Association

ASSOCIATION = Association(STUDY)
# What report.html shows, in order. `speech` is left out: it needs a download of its own.
ASSOCIATION_REPORT = [
    f"results/association/{study}/{name}"
    for study, names in {
        "digits": ["verdict.txt", "table1.md", "metrics.md", "figure7.png"],
        "noise": ["verdict.txt", "figure8.png", "table2.md", "metrics.md", "figure9.png"],
        "unpaired": ["verdict.txt", "figure11.png", "conditions.md"],
    }.items()
    for name in names
]
association_item = lambda study, file: report(
    f"results/association/{study}/{file}",
    category="Association",
    subcategory=study,
    caption=f"../report/association_{study}.rst",
)
# A study's verdict, its tables in three formats and its figures in two.
association_outputs = lambda study, tables, figures: [
    f"results/association/{study}/verdict.txt",
    *expand(f"results/association/{study}/{{name}}.{{to}}", name=tables, to=["md", "tex"]),
    *expand(f"results/association/{study}/{{name}}.pdf", name=figures),
    *(association_item(study, f"{name}.csv") for name in tables),
    *(association_item(study, f"{name}.png") for name in figures),
]


wildcard_constraints:
    sense="writing|speech",
    study="digits|noise|unpaired|speech",


rule association_read:
    input:
        inputs_of(lambda w: ASSOCIATION.reading(w.sense), costly=True),
    output:
        "results/association/data/{sense}.{key}.npz",
    log:
        "logs/association/read/{sense}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(),
    script:
        "../scripts/association_read.py"


rule association_judges:
    input:
        inputs_of(lambda w: ASSOCIATION.judging(w.sense), costly=True),
    output:
        directory("results/association/judges/{sense}.{key}"),
    log:
        "logs/association/judges/{sense}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs(megabytes=4000, minutes=60, gpu=True),
    script:
        "../scripts/association_judges.py"


rule association_study:
    input:
        inputs_of(lambda w: ASSOCIATION.training(w.study, parse_seeds(w.seeds)), costly=True),
    output:
        directory("results/association/{study}/repeats{seeds}.{key}"),
    log:
        "logs/association/{study}/repeats{seeds}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimated(lambda w: ASSOCIATION.request(w.study, parse_seeds(w.seeds)), gpu=True),
    script:
        "../scripts/association_study.py"


rule association_gather:
    input:
        keyed_by(lambda w: ASSOCIATION.gathering(w.study)),
    output:
        multiext("results/association/{study}/", "scores.csv", "dla.npz", "dla_tuned.npz"),
    log:
        "logs/association/{study}/gather.log",
    wildcard_constraints:
        study="digits|noise|speech",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/association_gather.py"


use rule association_gather as association_gather_unpaired with:
    output:
        "results/association/{study}/scores.csv",
    wildcard_constraints:
        study="unpaired",


rule association_digits:
    input:
        keyed_by(lambda w: ASSOCIATION.rendering("digits")),
    output:
        association_outputs("digits", ["table1", "metrics"], ["figure7"]),
    log:
        "logs/association/digits/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/association_report.py"


use rule association_digits as association_noise with:
    input:
        keyed_by(lambda w: ASSOCIATION.rendering("noise")),
    output:
        association_outputs("noise", ["table2", "metrics"], ["figure8", "figure9"]),
    log:
        "logs/association/noise/report.log",


use rule association_digits as association_unpaired with:
    input:
        keyed_by(lambda w: ASSOCIATION.rendering("unpaired")),
    output:
        association_outputs("unpaired", ["conditions"], ["figure11"]),
    log:
        "logs/association/unpaired/report.log",


use rule association_digits as association_speech with:
    input:
        keyed_by(lambda w: ASSOCIATION.rendering("speech")),
    output:
        association_outputs("speech", ["accuracy", "metrics"], ["recalled"]),
    log:
        "logs/association/speech/report.log",


rule association:
    input:
        ASSOCIATION_REPORT,
    localrule: True
