# Wang and Silver's experiments and open questions, and memories of any data sets.

from crosswire.pipeline.association import Association
from crosswire.settings.association import OWN_FOLDERS

ASSOCIATION = Association(STUDY)
association_item = lambda study, file: report(
    f"results/association/{study}/{file}",
    category="Association",
    subcategory=study,
    caption=f"../report/association_{study}.rst",
)
# A study's verdict, and its tables and figures in each format.
association_outputs = lambda study, tables, figures: [
    f"results/association/{study}/verdict.txt",
    *expand(f"results/association/{study}/{{name}}.{{to}}", name=tables, to=["md", "tex", "json"]),
    *expand(f"results/association/{study}/{{name}}.{{to}}", name=figures, to=["pdf", "json"]),
    *(association_item(study, f"{name}.csv") for name in tables),
    *(association_item(study, f"{name}.png") for name in figures),
]


wildcard_constraints:
    sense="writing|speech",
    study="digits|noise|unpaired|speech|senses",
    memory=rf"(?!(?:{'|'.join(OWN_FOLDERS)})/)[\w-]+",


rule association_read:
    input:
        planned("association_read", ASSOCIATION.read, final=True),
    output:
        "results/association/data/{sense}.{key}.npz",
    log:
        "logs/association/read/{sense}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("association_read"),
    params:
        recipe("association_read"),
    script:
        "../scripts/association_read.py"


rule association_judges:
    input:
        planned("association_judges", ASSOCIATION.judges, final=True),
    output:
        folder("results/association/judges/{sense}.{key}", ["judges.npz", "errors.csv"]),
    log:
        "logs/association/judges/{sense}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("association_judges", gpu=True),
    params:
        recipe("association_judges"),
    script:
        "../scripts/association_judges.py"


rule association_study:
    input:
        planned("association_study", ASSOCIATION.study, final=True),
    output:
        folder("results/association/{study}/repeats{seeds}.{key}", ["scores.csv", "examples.npz"]),
    log:
        "logs/association/{study}/repeats{seeds}.{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("association_study")
    resources:
        **needs("association_study", gpu=True),
    params:
        recipe("association_study"),
    script:
        "../scripts/association_study.py"


rule association_gather:
    input:
        planned("association_gather", ASSOCIATION.gather),
    output:
        multiext("results/association/{study}/", "scores.csv", "dla.npz", "dla_tuned.npz"),
    log:
        "logs/association/{study}/gather.log",
    wildcard_constraints:
        study="digits|noise|speech",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("association_gather"),
    params:
        recipe("association_gather"),
    script:
        "../scripts/association_gather.py"


use rule association_gather as association_gather_unpaired with:
    output:
        "results/association/{study}/scores.csv",
    wildcard_constraints:
        study="unpaired",


use rule association_gather as association_gather_senses with:
    output:
        multiext("results/association/{study}/", "scores.csv", "dla.npz"),
    wildcard_constraints:
        study="senses",


rule association_digits:
    input:
        planned("association_digits", lambda: ASSOCIATION.report("digits")),
    output:
        association_outputs("digits", ["table1", "metrics"], ["figure7"]),
    log:
        "logs/association/digits/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("association_digits"),
    params:
        recipe("association_digits"),
    script:
        "../scripts/association_report.py"


use rule association_digits as association_noise with:
    input:
        planned("association_noise", lambda: ASSOCIATION.report("noise")),
    output:
        association_outputs("noise", ["table2", "metrics"], ["figure8", "figure9"]),
    log:
        "logs/association/noise/report.log",
    resources:
        **needs("association_noise"),
    params:
        recipe("association_noise"),


use rule association_digits as association_unpaired with:
    input:
        planned("association_unpaired", lambda: ASSOCIATION.report("unpaired")),
    output:
        association_outputs("unpaired", ["conditions"], ["figure11"]),
    log:
        "logs/association/unpaired/report.log",
    resources:
        **needs("association_unpaired"),
    params:
        recipe("association_unpaired"),


use rule association_digits as association_speech with:
    input:
        planned("association_speech", lambda: ASSOCIATION.report("speech")),
    output:
        association_outputs("speech", ["accuracy", "metrics"], ["recalled"]),
    log:
        "logs/association/speech/report.log",
    resources:
        **needs("association_speech"),
    params:
        recipe("association_speech"),


use rule association_digits as association_senses with:
    input:
        planned("association_senses", lambda: ASSOCIATION.report("senses")),
    output:
        association_outputs("senses", ["questions", "accuracy"], []),
    log:
        "logs/association/senses/report.log",
    resources:
        **needs("association_senses"),
    params:
        recipe("association_senses"),


rule memory:
    input:
        planned("memory", ASSOCIATION.memory, final=True),
    output:
        folder(
            "results/association/{memory}/{seed}.{key}",
            ["scores.csv", "examples.npz", "dla.npz", "dla_tuned.npz"],
        ),
    log:
        "logs/association/{memory}/{seed}.{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("memory")
    resources:
        **needs("memory", gpu=True),
    params:
        recipe("memory"),
    script:
        "../scripts/memory.py"


rule memory_report:
    input:
        planned("memory_report", ASSOCIATION.memory_report),
    output:
        multiext(
            "results/association/{memory}/",
            *["scores.csv", "dla.npz", "dla_tuned.npz", "verdict.txt"],
            *["recall.csv", "recall.md", "recall.tex", "recall.json"],
            *["recalled.png", "recalled.pdf", "recalled.json"],
        ),
    log:
        "logs/association/{memory}/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("memory_report"),
    params:
        recipe("memory_report"),
    script:
        "../scripts/memory_report.py"


rule association:
    input:
        # `speech` and `senses` need a download of their own.
        expand("results/association/{study}/verdict.txt", study=["digits", "noise", "unpaired"]),
    localrule: True
