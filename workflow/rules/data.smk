# From sources to the rows that the networks see.

SPLIT_FILES = ["train.npy", "test.npy", "valid.npy"]
PATCH_FILES = [
    *SPLIT_FILES,
    "train.csv",
    "test.csv",
    "valid.csv",
    "sources.csv",
    "layout.json",
    "example.npz",
]
# A folder as an output, with the files in it that other jobs read.
folder = lambda path, files: [directory(path), *(f"{path}/{name}" for name in files)]


rule download:
    input:
        planned("download", STUDY.download),
    output:
        "resources/{download}",
    log:
        "logs/download/{download}.log",
    localrule: True  # a cluster's nodes may have no network
    conda:
        ENVIRONMENT
    resources:
        **needs("download"),
    params:
        recipe("download"),
    script:
        "../scripts/download.py"


rule patches:
    input:
        planned("patches", STUDY.patches, final=True),
    output:
        folder("results/data/{dataset}/patches-{key}", PATCH_FILES),
    log:
        "logs/patches/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    threads: threads_of("patches")
    resources:
        **needs("patches"),
    params:
        recipe("patches"),
    script:
        "../scripts/patches.py"


rule screen:
    input:
        planned("screen", STUDY.screen, final=True),
    output:
        folder("results/data/{dataset}/screened-{key}", PATCH_FILES),
    log:
        "logs/screen/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("screen"),
    params:
        recipe("screen"),
    script:
        "../scripts/screen.py"


rule derive:
    input:
        planned("derive", STUDY.derive, final=True),
    output:
        folder("results/data/{dataset}/derived-{key}", PATCH_FILES),
    log:
        "logs/derive/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("derive"),
    params:
        recipe("derive"),
    script:
        "../scripts/derive.py"


rule resize:
    input:
        planned("resize", STUDY.resize, final=True),
    output:
        folder("results/data/{dataset}/resized-{key}", PATCH_FILES),
    log:
        "logs/resize/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    resources:
        **needs("resize"),
    params:
        recipe("resize"),
    script:
        "../scripts/resize.py"


rule link_patches:
    input:
        planned("link_patches", lambda name: Plan({}, {"patches": STUDY.unwhitened(name)})),
    output:
        multiext("results/data/{dataset}/", *PATCH_FILES[:-1]),
    log:
        "logs/link_patches/{dataset}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        **needs("link_patches"),
    params:
        recipe("link_patches"),
    script:
        "../scripts/link_patches.py"


rule whiten:
    input:
        planned("whiten", STUDY.whiten, final=True),
    output:
        folder(
            "results/data/{dataset}/prepared-{key}", [*SPLIT_FILES, "layout.json", "whitener.npz"]
        ),
    log:
        "logs/whiten/{dataset}.{key}.log",
    conda:
        ENVIRONMENT
    # The last bits depend on the number of threads, which only ICA is slow enough to need.
    threads: lambda w: 8 if STUDY.sources.origin(w.dataset).whitening == "ica" else 1
    resources:
        **needs("whiten", gpu=True),
    params:
        recipe("whiten"),
    script:
        "../scripts/whiten.py"
