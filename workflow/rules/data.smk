# From sources to the rows that the networks see.

from crosswire.pipeline.study import PATCH_FILES, PREPARED_FILES


def folder(path, files):
    """A folder as an output, with the files in it that other jobs read."""
    return [directory(path), *(f"{path}/{name}" for name in files)]


rule download:
    input:
        planned("download", STUDY.download),
    output:
        "resources/{download}",
    params:
        recipe("download"),
    log:
        "logs/download/{download}.log",
    localrule: True  # a cluster's nodes may have no network
    conda:
        ENVIRONMENT
    resources:
        **needs("download"),
    script:
        "../scripts/download.py"


rule patches:
    input:
        planned("patches", STUDY.patches),
    output:
        folder("results/data/{dataset}/patches-{key}", PATCH_FILES),
    params:
        recipe("patches"),
    log:
        "logs/patches/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        **needs("patches"),
    script:
        "../scripts/patches.py"


rule screen:
    input:
        planned("screen", STUDY.screen),
    output:
        folder("results/data/{dataset}/screened-{key}", PATCH_FILES),
    params:
        recipe("screen"),
    log:
        "logs/screen/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("screen"),
    script:
        "../scripts/screen.py"


rule derive:
    input:
        planned("derive", STUDY.derive),
    output:
        folder("results/data/{dataset}/derived-{key}", PATCH_FILES),
    params:
        recipe("derive"),
    log:
        "logs/derive/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("derive"),
    script:
        "../scripts/derive.py"


rule link_patches:
    input:
        planned("link_patches", STUDY.link_patches),
    output:
        multiext("results/data/{dataset}/", "train.npy", "test.npy", "valid.npy", "sources.csv"),
    params:
        recipe("link_patches"),
    log:
        "logs/link_patches/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("link_patches"),
    script:
        "../scripts/link_patches.py"


rule whiten:
    input:
        planned("whiten", STUDY.whiten),
    output:
        folder("results/data/{dataset}/prepared-{key}", PREPARED_FILES),
    params:
        recipe("whiten"),
    log:
        "logs/whiten/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    # The last bits depend on the number of threads, which only ICA is slow enough to need.
    threads: lambda w: 8 if STUDY.sources.origin(w.dataset)[1].whitening == "ica" else 1
    resources:
        **needs("whiten", gpu=True),
    script:
        "../scripts/whiten.py"
