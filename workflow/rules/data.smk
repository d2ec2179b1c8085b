# From sources to the rows that the networks see.


rule download:
    input:
        inputs_of(lambda w: STUDY.downloading(w.download)),
    output:
        "resources/{download}",
    log:
        "logs/download/{download}.log",
    localrule: True  # a cluster's nodes may have no network
    conda:
        ENVIRONMENT
    script:
        "../scripts/download.py"


rule patches:
    input:
        inputs_of(lambda w: STUDY.extraction(w.dataset), costly=True),
    output:
        directory("results/data/{dataset}/patches-{key}"),
    log:
        "logs/patches/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        **estimated(lambda w: ESTIMATES.patches(w.dataset, threads=4)),
    script:
        "../scripts/patches.py"


rule derive:
    input:
        inputs_of(lambda w: STUDY.extraction(w.dataset), costly=True),
    output:
        directory("results/data/{dataset}/derived-{key}"),
    log:
        "logs/derive/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimated(lambda w: ESTIMATES.patches(w.dataset, threads=1)),
    script:
        "../scripts/derive.py"


rule link_patches:
    input:
        keyed_by(lambda w: STUDY.linking(w.dataset)),
    output:
        multiext("results/data/{dataset}/", "train.npy", "test.npy", "valid.npy", "sources.csv"),
    log:
        "logs/link_patches/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/link_patches.py"


rule whiten:
    input:
        inputs_of(lambda w: STUDY.whitening(w.dataset), costly=True),
    output:
        directory("results/data/{dataset}/prepared-{key}"),
    log:
        "logs/whiten/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    # The last bits depend on the number of threads, which only ICA is slow enough to need.
    threads: lambda w: 8 if origin(STUDY.datasets, w.dataset).whitening == "ica" else 1
    resources:
        **estimated(lambda w: ESTIMATES.whitening(w.dataset), gpu=True),
    script:
        "../scripts/whiten.py"
