"""The settings, and the functions through which every rule gets its share of them."""

import os
import sys
import time
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from crosswire.catalogue import CATALOGUE, downloads
from crosswire.errors import InputError
from crosswire.pipeline import liveness, session
from crosswire.pipeline.job import failures
from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.resources import Estimates
from crosswire.pipeline.study import Study
from crosswire.pipeline.wildcards import CONSTRAINTS, parse_course, parse_seeds
from crosswire.settings.datasets import origin

STARTED = time.time() - 1
# Where a path of ours ends up when another workflow uses this one as a module.
locate = workflow.modifier.path_modifier.replace_prefix


def profile_defaults():
    """What a profile says of the hardware. See profiles/gpu."""
    given = {name: resource.value for name, resource in workflow.global_resources.items()}
    return {
        "device": "cuda" if given.get("cuda") else "auto",
        "transfer": {"seeds_per_job": given.get("seeds_per_job", 1)},
    }


def config_layers():
    """What the settings are made of, each laid over those before it."""
    yield Path(workflow.source_path("../../config/config.yaml"))
    yield profile_defaults()
    if not workflow.modifier.is_main_snakefile():
        yield config
        return
    if (own := Path("config/config.yaml")).exists():
        yield own
    yield from workflow.config_settings.configfiles
    yield workflow.config_settings.config


def load_study():
    variable = session.variable_for(locate("results"))
    if workflow.is_main_process:
        settings, sources = session.begin(config_layers(), variable)
        liveness.announce_run()
    else:
        settings, sources = session.rejoin(variable)
        os.environ.pop(liveness.VARIABLE, None)  # the cluster ends its own jobs
    workflow.register_envvars(variable)
    return Study(settings, sources, script_path)


@cache
def script_path(name):
    return Path(workflow.source_path(f"../scripts/{name}.py"))


def plainly(function):
    """Let a wrong setting end the run with its message alone."""

    def guarded(*args):
        try:
            return function(*args)
        except InputError as error:
            sys.exit(f"Error: {error}")

    return guarded


def current_recipe(name, script, settings, inputs):
    recipe = Recipe(name, script_path(script), settings, inputs)
    recipe.make_current(Path(locate(recipe.path)))
    return recipe.path


def keyed(name, settings=None, script=None, **inputs):
    """The inputs of a rule whose outputs have fixed names: those given, and its recipe."""
    return {
        **inputs,
        "recipe": lambda _: current_recipe(name, script or name, settings, inputs),
    }


def keyed_by(plan):
    """Like `keyed`, for a function from wildcards to the recipe's name, script, settings, inputs."""

    def find(wildcards):
        name, script, settings, inputs = plainly(plan)(wildcards)
        return {**inputs, "recipe": current_recipe(name, script, settings, inputs)}

    return unpack(find)


def inputs_of(plan, costly=False):
    """The inputs of a rule with a key in its output. `plan` gives the Step for its wildcards.

    The key covers the content of the inputs, so their times never redo a costly job.
    """

    def find(wildcards):
        step = plainly(plan)(wildcards)
        if step.recipe.key != wildcards.key:
            sys.exit(f"Error: the settings or the code no longer give the key {wildcards.key}")
        step.recipe.store(Path(locate(step.recipe.path)))
        inputs = {name: ancient(paths) if costly else paths for name, paths in step.inputs.items()}
        return {**inputs, "recipe": ancient(step.recipe.path)}

    return unpack(find)


def needs(megabytes=2000, minutes=30, gpu=False):
    """A rule's resources. Megabytes and minutes may be functions of the wildcards."""
    device = SETTINGS.device if gpu else "cpu"
    # Only `cuda` asks a cluster for a GPU, since the submitting node cannot settle `auto`.
    request = {"gpu": 1} if device == "cuda" else {}
    return {"mem_mb": megabytes, "runtime": minutes, "device": device, **request}


def estimated(estimate, gpu=False):
    return needs(lambda w: estimate(w)["mem_mb"], lambda w: estimate(w)["runtime"], gpu)


def plan_links(wildcards):
    inputs = {"patches": STUDY.patches(wildcards.dataset)}
    return f"link_patches/{wildcards.dataset}", "link_patches", {}, inputs


def plan_run(wildcards):
    seed, transfer = int(wildcards.seed), SETTINGS.transfer
    SETTINGS.check_curriculum("target", wildcards.curriculum)
    if seed >= transfer.seeds:
        raise InputError(f"transfer.seeds: is {transfer.seeds}, too few for seed {seed}")
    if wildcards.schedule not in transfer.schedules:
        raise InputError(f"transfer.schedules: does not list {wildcards.schedule}")
    block = STUDY.models(wildcards.curriculum)[seed // transfer.seeds_per_job]
    name = f"export_run/{wildcards.schedule}/{wildcards.curriculum}/{seed}"
    return name, "export_run", {}, {"block": block}


def manifest():
    """What results/study.json tells a notebook: where the current data and models are."""
    within = lambda path: path.removeprefix("results/")
    datasets = {
        name: {
            "settings": STUDY.datasets[name].model_dump(exclude={"source"}),
            "patches": within(STUDY.patches(name)),
            "prepared": within(STUDY.prepared(name)),
        }
        for name in STUDY.compared
    }
    curricula = SETTINGS.transfer.curricula
    return {
        "datasets": datasets,
        "models": {name: list(map(within, STUDY.models(name))) for name in curricula},
        "seeds_per_job": SETTINGS.transfer.seeds_per_job,
    }


def download_inputs(wildcards):
    named = [getattr(dataset, "source", "") for dataset in SETTINGS.datasets.values()]
    named += [SETTINGS.association.digits, SETTINGS.association.speech.recordings, *CATALOGUE]
    source = next((name for name in named if wildcards.download in downloads(name)), None)
    if source is None:
        sys.exit(f"Error: no source in the config or the catalogue has {wildcards.download}")
    recipe = Recipe("download", script_path("download"), {"source": source})
    recipe.store(Path(locate(recipe.path)))
    return {"recipe": ancient(recipe.path)}


STUDY = plainly(load_study)()
SETTINGS = STUDY.settings
ESTIMATES = Estimates(SETTINGS)
ENVIRONMENT = f"../../envs/{'cuda' if SETTINGS.device == 'cuda' else 'cpu'}.yaml"
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    session.lend_package()


wildcard_constraints:
    **CONSTRAINTS,
