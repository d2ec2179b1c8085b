"""Every setting that a user gives is honoured, or refused by name before any job."""

import sys

import pytest

TABLE = "results/table1.csv"
STORAGE_PLUGIN = """
from snakemake_interface_storage_plugins import storage_object, storage_provider

class StorageProvider(storage_provider.StorageProviderBase): ...
class StorageObject(storage_object.StorageObjectRead, storage_object.StorageObjectWrite): ...
StorageProvider.__abstractmethods__ = frozenset()
"""


@pytest.fixture(params=["crosswire", "snakemake"])
def either(request, study, checkout):
    if request.param == "snakemake":
        study.command = [sys.executable, "-m", "snakemake", "--snakefile", checkout / "Snakefile"]
    return study


def refusal(study, *arguments):
    printed = study.run(TABLE, *arguments, succeeds=False)
    assert "Traceback" not in printed and not (study / "results").exists()
    return printed[printed.index("Error: ") :]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--configfile", "a.yaml", "--configfile=a.yaml"], "--configfile is given 2 times"),
        (["--config", "device=cpu", "-C", "transfer={seeds: 2}"], "--config is given 2 times"),
        (["--config", "transfer={hidden: [1,024, 64]}"], "1,024 could be one number or two"),
    ],
)
def test_what_snakemake_would_drop_or_misread_is_refused(either, arguments, message):
    (either / "a.yaml").write_text("transfer: {seeds: 2}")
    assert message in refusal(either, "-n", *arguments)


@pytest.mark.parametrize("name", ["config/config.yml", "config.yaml"])
def test_a_config_in_another_place_is_refused_unless_it_is_named(study, name):
    (study / "config/config.yaml").rename(study / name)
    assert f"{name} would be ignored" in refusal(study, "-n")
    assert "download" not in study.plan(TABLE, "--configfile", name)


def test_another_tools_config_is_left_alone(study):
    (study / "config.yaml").write_text("theme: dark")
    assert study.plan()["train"] == 4


def test_a_studys_config_is_found_from_another_folder(either, checkout, tmp_path):
    folder = either.path
    either.path = checkout if "snakemake" in either.command else tmp_path
    planned = either.plan(TABLE, "-d", folder, "--configfile", "config/config.yaml")
    assert planned["train"] == 4 and "download" not in planned


def test_remote_storage_is_refused(study, tmp_path, checkout):
    plugin = tmp_path / "snakemake_storage_plugin_far"
    plugin.mkdir()
    (plugin / "__init__.py").write_text(STORAGE_PLUGIN)
    study.environment["PYTHONPATH"] = f"{tmp_path}:{checkout / 'src'}"
    assert "--default-storage-provider" in refusal(study, "-n", "--default-storage-provider", "far")


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (
            "datasets={images: {patches: 1e7, size: 128}, audio: {size: 128}}",
            "datasets.images.patches",
        ),
        (f"transfer={{hidden: {[16384] * 16}, seeds: 99, seeds_per_job: 99}}", "transfer.hidden"),
    ],
)
def test_a_job_too_large_for_this_machine_is_refused_unless_it_goes_to_a_cluster(
    tmp_path, study_in, settings, key
):
    study = study_in(tmp_path)
    assert refusal(study, "-n", "--config", settings).startswith(f"Error: {key}")
    cluster = ["--executor", "cluster-generic", "--cluster-generic-submit-cmd", "false", "-j", 9]
    assert study.plan(TABLE, *cluster, "--config", settings)["train"]
