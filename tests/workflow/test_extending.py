"""The worked examples of docs/architecture.md, added to a copy of the project."""

import re

from crosswire import tidy


def test_a_learner_and_a_metric_are_one_file_each(built, copy_of_project, checkout):
    manual = (checkout / "docs/architecture.md").read_text()
    examples = re.findall(r"```python\n# (src/\S+)\n(.*?)```", manual, re.DOTALL)
    assert len(examples) == 2
    for path, code in examples:
        (copy_of_project / path).write_text(code)
    built.environment["PYTHONPATH"] = str(copy_of_project / "src")
    # Numba would compile the kernels again for files in another place.
    kernels = f"compute.__path__[0] = '{checkout}/src/crosswire/compute'"
    hook = copy_of_project / "src/sitecustomize.py"
    hook.write_text(f"from crosswire import compute\n{kernels}")
    planned = built.plan()
    assert planned["score"] and not planned["train"]

    keys = {"learner": "oja", "metric": "absolute", "epochs_per_layer": 20, "hidden": [3]}
    built.configure(transfer=keys)
    built.run("results/table1.csv", "--cores", 2)
    (row,) = tidy.read_csv(built / "results/table1.csv")
    assert (row["metric"], row["learned"]) == ("absolute", "True")
