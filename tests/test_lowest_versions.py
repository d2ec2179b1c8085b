"""The lower bounds of the dependencies: that they are stated everywhere, and that they are true."""

import os
import subprocess
import sys
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

# Between them these use every dependency: decoders, kernels, estimators, statistics and the page.
SUITE = [
    "tests/association",
    "tests/compute/test_primitives.py",
    "tests/data",
    "tests/report",
    "tests/settings",
    "tests/transfer",
    "tests/workflow/test_end_to_end.py",
    "tests/workflow/test_run_command.py",
]


def lower_bounds(requirements):
    """Each name's `>=` version, or None."""
    return {
        requirement.name: next(
            (clause.version for clause in requirement.specifier if clause.operator == ">="), None
        )
        for requirement in map(Requirement, requirements)
    }


@pytest.fixture
def project(checkout):
    return tomllib.loads((checkout / "pyproject.toml").read_text())["project"]


def test_every_dependency_has_a_lower_bound(project):
    assert not [name for name, bound in lower_bounds(project["dependencies"]).items() if not bound]


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_the_conda_environments_have_the_same_bounds(project, checkout, name):
    environment = yaml.safe_load((checkout / f"envs/{name}.yaml").read_text())
    _python, *conda, wheels = environment["dependencies"]
    listed = lower_bounds(entry.replace("-base", "") for entry in [*conda, *wheels["pip"]])
    expected = lower_bounds(project["dependencies"])
    for outside in ("snakemake", "psutil", "rich"):  # these start and follow the jobs
        del expected[outside]
    assert listed == expected | ({"cupy": "14"} if name == "cuda" else {})


@pytest.mark.slow
@pytest.mark.skipif(sys.version_info >= (3, 13), reason="the oldest releases have no such wheels")
def test_the_suite_passes_with_the_lowest_allowed_versions(project, checkout, tmp_path):
    lowest = [f"{name}=={bound}" for name, bound in lower_bounds(project["dependencies"]).items()]
    python = tmp_path / "venv/bin/python"
    # Numba's cache is kept apart from the checkout's, which another version of Numba wrote.
    environment = os.environ | {"PYTHONPATH": "", "NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    tools = ["hypothesis", "playwright", "pypdf", "pytest", "pytest-xdist"]
    tools.append("snakemake-executor-plugin-cluster-generic")
    for command in (
        [sys.executable, "-m", "venv", tmp_path / "venv"],
        [python, "-m", "pip", "install", "--quiet", "--editable", ".", *lowest, *tools],
        [python, "-m", "pytest", "--quiet", "--basetemp", tmp_path / "suite", *SUITE],
    ):
        subprocess.run(command, cwd=checkout, env=environment, check=True)
