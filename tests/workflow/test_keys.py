"""A key holds the code that can change a result's numbers, and no other."""

import json
import re
import subprocess
import sys
from functools import cache

import pytest

from crosswire.pipeline import fingerprint

COSTLY = [
    *("patches", "screen", "derive", "whiten", "train"),
    *("association_read", "association_judges", "association_study"),
    *("worth_groups", "worth_starts", "worth_search", "memory"),
]
STACK = "crosswire.learners.stack.LEARNER"
PRINT_DIGESTS = """
import json, pathlib, sys
from crosswire.pipeline.fingerprint import code_of
folder = pathlib.Path("../workflow/scripts")
from crosswire.settings.training import plug_ins
stack, metrics = "crosswire.learners.stack.LEARNER", plug_ins("metrics")
chosen = {"train": [stack], "score": [stack, *(f"crosswire.metrics.{m}.errors" for m in metrics)]}
codes = {name: code_of(folder / f"{name}.py", *chosen.get(name, [])) for name in sys.argv[1:]}
print(json.dumps({name: code.digest for name, code in codes.items()}))
"""
TRACE = """
import atexit, sys, threading
called = set()
def note(frame, event, _):
    called.add(frame.f_code)
def write():
    with open("called", "a") as file:
        for code in list(called):
            print(sys.orig_argv[-1].split(".")[-2], code.co_qualname, code.co_filename, file=file)
if "/scripts/" in sys.orig_argv[-1]:
    sys.settrace(note), threading.settrace(note), atexit.register(write)
"""


@cache
def digests(project):
    command = [sys.executable, "-c", PRINT_DIGESTS, *COSTLY, "score"]
    return json.loads(subprocess.check_output(command, cwd=project / "src"))


@pytest.fixture
def rekeyed(checkout, copy_of_project):
    """The scripts whose keys change when some text of the package is replaced."""

    def after(*edits):
        for name, old, new in edits:
            path = copy_of_project / "src/crosswire" / name
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new, 1))
        return {name for name, _ in digests(copy_of_project).items() - digests(checkout).items()}

    return after


def test_words_a_catalogue_entry_and_a_new_learner_change_no_key(rekeyed):
    assert not rekeyed(
        ("models/trainer.py", "The loss of", "Sadly, the loss of"),
        ("transfer/training.py", "Lower transfer", "Please lower transfer"),
        ("compute/__init__.py", "Computing on", "Working on"),
        ("compute/cuda/layers.cu", "//", "// A comment. "),
        ("catalogue.py", "press.liacs.nl", "example.org"),
        ("catalogue.py", "CATALOGUE = {", 'CATALOGUE = {"more": Entry("images", {}),'),
        ("models/autoencoder.py", "class Autoencoder:", "class Sparse: ...\nclass Autoencoder:"),
        ("settings/training.py", "    tied: bool", "    sparsity: float = 0\n    tied: bool"),
    )


def test_an_edited_metric_only_scores_again(rekeyed):
    assert rekeyed(("metrics/top_layer.py", "depth - 1", "depth - 2")) == {"score"}


@pytest.mark.parametrize(
    ("edit", "script"),
    [
        (
            ("settings/training.py", "batch_size: Count = 16", "batch_size: Count = 15"),
            "train",
        ),
        (("models/network.py", "= outputs - targets", "= targets - outputs"), "train"),
        (("learners/stack.py", "np.sqrt(6 /", "np.sqrt(5 /"), "train"),
        (("compute/adam.py", "0.999", "0.99"), "train"),
        (("compute/cpu/jit.py", '"arcp"', '"afn"'), "train"),
        (("compute/cuda/product.cuh", "const float* data", "const double* data"), "train"),
        (("data/splits.py", "0x5EED", "0x5EEE"), "patches"),
        (("data/whitening.py", "1e-5", "1e-4"), "whiten"),
    ],
)
def test_an_edit_that_can_change_numbers_changes_the_key(rekeyed, edit, script):
    assert script in rekeyed(edit)


@pytest.mark.parametrize("script", COSTLY)
def test_no_message_is_part_of_a_costly_key(checkout, script):
    parts = fingerprint.code_of(checkout / f"workflow/scripts/{script}.py", STACK).parts
    places = [(path, name) for path, name in parts if path.suffix == ".py"]
    tokens = [token for place in places for token in fingerprint._part(*place).tokens]
    assert not [token for token in tokens if re.search(r"^'.*(\w+ ){3}\w", token)]


def test_all_the_code_that_a_job_runs_is_in_its_key(study, checkout, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(TRACE)
    study.environment["PYTHONPATH"] = f"{tmp_path}:{checkout / 'src'}"
    study.run("results/runs/layerwise/rest+images_matched_noise/seed0.npz")
    # These only check the settings, or surround the job.
    apart = re.compile(
        r"/(settings|pipeline)/|/(progress|catalogue|digest|formats|errors|storage).py"
    )
    missed, seen = set(), set()
    for line in (study / "called").read_text().splitlines():
        script, function, file = line.split(" ", 2)
        function = function.partition(".<")[0]
        if (
            file.startswith(str(fingerprint.PACKAGE))
            and not apart.search(file)
            and "<" not in function
        ):
            parts = fingerprint.code_of(checkout / f"workflow/scripts/{script}.py", STACK).parts
            names = {name for path, name in parts if str(path) == file}
            members = fingerprint._definitions(fingerprint.PACKAGE / file)
            part = function if function in members else function.partition(".")[0]
            seen.add(script)
            if part not in names and not (part[0].isupper() and part == function):  # a class's body
                missed.add((script, file, function))
    assert {"patches", "derive", "whiten", "train"} <= seen and not missed
