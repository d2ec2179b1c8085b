"""The commands of docs/tutorial.md, as they are written, on two tiny folders."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

# Stands for the reader's edit of the config, so that the study takes seconds.
SMALL = {
    "datasets": {name: {"patches": 200, "size": 4} for name in ("photos", "speech")},
    "worth": {
        "hidden": [8, 4],
        "repeats": 2,
        "repeats_per_job": 15,
        "source_updates": 10,
        "search": {"updates": 4},
    },
    "report": {"studies": ["worth"]},
}


def test_the_tutorials_commands_lead_from_two_folders_to_an_answer(checkout, study_in, tmp_path):
    random, study = np.random.default_rng(0), study_in(tmp_path / "my-study")
    for folder in ("photos", "speech"):
        (tmp_path / folder).mkdir()
    for name in "abcdef":
        picture = Image.fromarray(random.integers(256, size=(8, 8), dtype="u1"))
        picture.resize((128, 128)).save(tmp_path / f"photos/{name}.jpg")
        soundfile.write(tmp_path / f"speech/{name}.wav", random.normal(0, 0.1, 48_000), 24_000)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    manual = (checkout / "docs/tutorial.md").read_text(encoding="utf-8")
    start, *others = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)

    def typed(commands, folder):
        # Only `~` is to move: caches stay where they are.
        script = ["bash", "-ec", commands.replace("~/", f"{tmp_path}/")]
        environment = os.environ | {"PATH": path}
        done = subprocess.run(script, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "The target, speech: audio; 6 file(s)" in typed(start, tmp_path)
    study.configure(**SMALL)
    printed = typed("".join(others), study.path)
    for part in ("A run would build", "Answer: With 30 training examples of speech", "PCA"):
        assert part in printed
    page = (study / "results/report.html").read_text(encoding="utf-8")
    assert "Each of the 15 repeats" in page
    assert "Does learning photos first help a network with speech?" in page
    assert 'id="transfer"' not in page
