import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import yaml
from snakemake.utils import update_config

from tests import forked

CROSSWIRE = [sys.executable, "-m", "crosswire"]
TINY = {
    "device": "cpu",
    "datasets": {
        name: {"kind": "array", "source": f"{name}.npy", "whitening": "zca"}
        for name in ("images", "audio")
    },
    "transfer": {
        "seeds": 1,
        "curricula": ["images", "audio+images"],
        "hidden": [8, 4],
        "epochs_per_layer": 2,
        "learning_rate": 0.01,
    },
}


def pytest_collection_modifyitems(items):
    """Files that run the workflow are slow, so they go first and the workers end together."""
    slow = {item.path for item in items if "study_in" in item.fixturenames}
    items.sort(key=lambda item: item.path not in slow)


class StudyFolder:
    """A folder in which tests run the workflow as a user would."""

    def __init__(self, path):
        self.path = path
        self.command = [*CROSSWIRE, "run"]
        self.environment = {}
        self.forked = True  # see tests/forked.py
        self.stream = True  # Snakemake's own output, which most tests read

    def __truediv__(self, name):
        return self.path / name

    def start(self):
        """Give the study two tiny arrays and the config for them."""
        for seed, name in enumerate(TINY["datasets"]):
            generator = np.random.default_rng(seed)
            rows = generator.random((200, 3)) @ generator.random((3, 16)) / 3
            np.save(self / f"{name}.npy", rows.astype(np.float32))
        self.configure(**TINY)
        return self

    def configure(self, **changes):
        path = self / "config/config.yaml"
        path.parent.mkdir(exist_ok=True)
        config = yaml.safe_load(path.read_text()) if path.exists() else {}
        update_config(config, changes)
        path.write_text(yaml.safe_dump(config))

    def _command(self, arguments):
        flags = ["--stream"] if self.stream and self.command[-1] == "run" else []
        return [*self.command, *flags, *map(str, arguments)]

    def launch(self, *arguments):
        return subprocess.Popen(
            self._command(arguments),
            cwd=self.path,
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, succeeds=True):
        """What the run printed."""
        command = self._command(arguments)
        if self.forked and command[:3] == CROSSWIRE and not self.environment:
            status, printed = forked.crosswire(self.path, command[3:])
        else:
            process = self.launch(*arguments)
            printed, status = process.communicate()[0], process.returncode
        assert (status == 0) == succeeds, printed
        return printed

    def plan(self, *arguments):
        """The number of jobs of each rule that a dry run lists."""
        printed = self.run(*arguments or ["results/table1.csv"], "--dry-run")
        return Counter(re.findall(r"^(?:local)?rule (\w+):$", printed, flags=re.MULTILINE))


@pytest.fixture(scope="session")
def study_in():
    return StudyFolder


@pytest.fixture
def study(tmp_path):
    """A tiny study that has not run yet."""
    (tmp_path / "study").mkdir()
    return StudyFolder(tmp_path / "study").start()


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parents[1]
