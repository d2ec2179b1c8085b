import shutil

import pytest


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, study_in):
    """A tiny study that has built Table 1, and what it printed. Tests must not change it."""
    study = study_in(tmp_path_factory.mktemp("first")).start()
    return study, study.run("results/table1.csv", "--cores", 2)


@pytest.fixture
def built(first_run, tmp_path, study_in):
    """A copy of the first run to change."""
    return study_in(shutil.copytree(first_run[0].path, tmp_path / "built", symlinks=True))


@pytest.fixture
def copy_of_project(checkout, tmp_path):
    """The project as just installed elsewhere: the same code in new files."""
    home = tmp_path / "project"
    for name in ("src", "workflow", "config", "profiles", "envs"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(checkout / name, home / name, ignore=skipped, copy_function=shutil.copy)
    for name in ("Snakefile", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(checkout / name, home / name)
    return home


@pytest.fixture
def before_training(tmp_path, checkout):
    """Run some code in each of a study's training jobs, before its script."""

    def install(study, code):
        folder = tmp_path / "hook"
        folder.mkdir(exist_ok=True)
        (folder / "hook.py").write_text(code)
        (folder / "sitecustomize.py").write_text(
            "import sys\nif sys.orig_argv[-1].endswith('.train.py'):\n    import hook\n"
        )
        study.environment["PYTHONPATH"] = f"{folder}:{checkout / 'src'}"

    return install
