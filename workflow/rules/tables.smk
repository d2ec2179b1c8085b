"""Table 1, and the tables that explain it."""

from crosswire.transfer import controls

CURRICULA = SETTINGS.transfer.curricula
METRIC = SETTINGS.transfer.metric


rule table1:
    input:
        **keyed(
            "table1",
            {"metric": METRIC, "curricula": CURRICULA, "datasets": STUDY.compared},
            scores="results/scores.csv",
            baselines="results/baselines.csv",
            patches=[STUDY.patches(name) for name in STUDY.compared],
        ),
    output:
        table="results/table1.csv",
        markdown="results/table1.md",
        latex="results/table1.tex",
        verdict="results/verdicts/table1.txt",
    log:
        "logs/table1.log",
    conda:
        ENVIRONMENT
    script:
        "../scripts/table1.py"


onsuccess:
    if any(job.rule.name == "table1" for job in workflow.dag.jobs):
        print("\n" + Path(rules.table1.output.markdown).read_text(encoding="utf-8"))
