"""The workflow outside its checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
import yaml

import crosswire

TABLE = "results/table1.csv"


def call(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


def build_wheel(project, folder):
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=project)
    (wheel,) = folder.glob("*.whl")
    return wheel


def test_the_wheel_carries_the_whole_workflow(built, copy_of_project, tmp_path):
    with zipfile.ZipFile(build_wheel(copy_of_project, tmp_path / "dist")) as wheel:
        wheel.extractall(tmp_path / "site")
    expected = built.plan("results/report.html")
    built.environment["PYTHONPATH"] = str(tmp_path / "site")
    assert built.plan("results/report.html") == expected
    built.configure(transfer={"metric": "top_layer"})
    printed = built.run(TABLE)
    assert "site/crosswire/bundle/Snakefile" in printed and "1 of 1 steps" in printed


def test_another_workflow_uses_this_one_as_a_module(study, first_run, checkout):
    settings = yaml.safe_load((study / "config/config.yaml").read_text())
    (study / "config/config.yaml").write_text(yaml.safe_dump({"theirs": 1, "senses": settings}))
    (study / "Snakefile").write_text(
        'configfile: "config/config.yaml"\n'
        "module senses:\n"
        f'    snakefile: "{checkout}/workflow/Snakefile"\n'
        '    config: config["senses"]\n'
        '    prefix: "senses"\n'
        "use rule * from senses as senses_*\n"
        "onstart:\n"
        "    senses.onstart()\n"
    )
    study.command = [sys.executable, "-m", "snakemake"]
    study.run(f"senses/{TABLE}", "--cores", 2)
    assert (study / "senses" / TABLE).read_text() == (first_run[0] / TABLE).read_text()
    assert not (study / "results").exists()
    assert study.plan(f"senses/{TABLE}") == {}

    study.configure(senses={"transfer": {"curricula": ["images"]}})
    study.run("senses/results/scores.csv", "--cores", 2)
    assert not (study / "senses" / TABLE).exists()


def test_a_folder_with_braces_in_its_name(built, tmp_path, study_in):
    study = study_in(built.path.rename(tmp_path / "study {2026}"))
    study.configure(transfer={"metric": "top_layer"})
    study.run(TABLE)
    assert "top_layer" in (study / TABLE).read_text()


def test_a_job_in_another_python_imports_this_copy(built, tmp_path):
    """As in a conda environment, from which Snakemake removes PYTHONPATH."""
    built.configure(transfer={"metric": "top_layer"})
    built.run(TABLE, "--skip-script-cleanup")
    (script,) = (built / ".snakemake/scripts").glob("*.table1.py")
    preamble = script.read_text().partition("preamble end")[0].partition("import pickle")[0]
    found = subprocess.check_output(
        [sys.executable, "-I", "-S", "-c", f"{preamble}import crosswire; print(crosswire.__file__)"]
    )
    assert found.decode().strip() == crosswire.__file__


def test_init_keeps_an_existing_config(study):
    before = (study / "config/config.yaml").read_text()
    study.command[-1] = "init"
    assert "exists already" in study.run(".", succeeds=False)
    assert "--audio" in study.run("new", "--audio", "absent", succeeds=False)
    assert (study / "config/config.yaml").read_text() == before
    assert not (study / "new").exists()


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installation_runs_a_study(origin, copy_of_project, checkout, tmp_path, study_in):
    if origin == "wheel":
        requirement = build_wheel(copy_of_project, tmp_path / "dist")
    else:
        author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], [*author, "commit", "-m", "Everything"]):
            call("git", *step, cwd=copy_of_project)
        requirement = f"git+{copy_of_project.as_uri()}"
    environment = os.environ | {"PYTHONPATH": ""}
    call(sys.executable, "-m", "venv", tmp_path / "venv")
    pins = ["--constraint", checkout / "constraints.txt"]
    call(tmp_path / "venv/bin/pip", "install", "--quiet", *pins, requirement, env=environment)
    shutil.rmtree(copy_of_project)

    command = tmp_path / "venv/bin/crosswire"
    call(command, "init", tmp_path / "study", env=environment)
    study = study_in(tmp_path / "study")
    study.command, study.environment = [command, "run"], environment
    study.configure(
        datasets={"images": {"patches": 500}, "audio": {"patches": 500}},
        transfer={"seeds": 2, "seeds_per_job": 2, "epochs_per_layer": 2},
    )
    assert "Hypothesis 1" in study.run(TABLE, "--cores", 2)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda")
def test_jobs_run_in_the_conda_environment(study, first_run):
    study.forked = False
    assert "Activating conda environment" in study.run(TABLE, "--cores", 2, "--sdm", "conda")

    def errors(folder):
        lines = (folder / "results/scores.csv").read_text().splitlines()[1:]
        return [float(line.rpartition(",")[2]) for line in lines]

    # Another build of BLAS rounds differently.
    assert errors(study) == pytest.approx(errors(first_run[0]), rel=1e-3)
