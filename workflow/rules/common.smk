# The settings, and the functions through which the other files get their shares of them.

import os
import sys
import time
from functools import cache
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

from crosswire.errors import InputError
from crosswire.pipeline import liveness, session
from crosswire.pipeline.job import failures
from crosswire.pipeline.overall import TimeLeft
from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.resources import Estimates
from crosswire.pipeline.study import Study
from crosswire.pipeline.wildcards import CONSTRAINTS, parse_course, parse_seeds
from crosswire.settings.datasets import origin

STARTED = time.time()
# Where a path of ours ends up when another workflow uses this one as a module.
locate = workflow.modifier.path_modifier.replace_prefix


def plainly(function, *arguments):
    """Call `function`, and let a wrong setting end the run with its message alone."""
    try:
        return function(*arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")


def config_layers():
    """What the settings are made of, each laid over those before it."""
    yield Path(workflow.source_path("../../config/config.yaml"))
    hardware = {name: given.value for name, given in workflow.global_resources.items()}
    if hardware.get("cuda"):  # see profiles/gpu
        block = hardware.get("seeds_per_job", 1)
        yield {"device": "cuda", "transfer": {"seeds_per_job": block}}
        yield {"association": {"repeats_per_job": block}}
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
        os.environ.pop(liveness.VARIABLE, None)  # a cluster ends its own jobs
    workflow.register_envvars(variable)
    if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
        session.lend_package()
    return Study(settings, sources, script_path)


@cache
def script_path(name):
    return Path(workflow.source_path(f"../scripts/{name}.py"))


def current(recipe):
    """The path of `recipe`, which is from now on newer than whatever another one has made."""
    recipe.make_current(Path(locate(recipe.path)))
    return recipe.path


def keyed(name, settings=None, script=None, **inputs):
    """For outputs with fixed names, the inputs given and a recipe that covers them."""
    recipe = lambda _: current(Recipe(name, script_path(script or name), settings, inputs))
    return {**inputs, "recipe": recipe}


def keyed_by(plan):
    """Like `keyed`, where the recipe depends on the wildcards. `plan` gives their Step."""

    def find(wildcards):
        step = plainly(plan, wildcards)
        return {**step.inputs, "recipe": current(step.recipe)}

    return unpack(find)


@cache
def redoing():
    """Whether files that exist may be made again, which Snakemake cannot follow past `ancient`."""
    asked = workflow.dag_settings
    unfinished = any(Path(".snakemake/incomplete").glob("*"))
    return asked.forcerun or asked.forceall or asked.forcetargets or unfinished


def inputs_of(plan, costly=False):
    """For an output with a key in its path, the inputs of the Step that `plan` gives.

    The key covers the content of the inputs, so their times never redo a costly job.
    """

    def find(wildcards):
        step = plainly(plan, wildcards)
        if wildcards.get("key", step.recipe.key) != step.recipe.key:
            sys.exit(f"Error: the settings and the code no longer give the key {wildcards.key}")
        step.recipe.store(Path(locate(step.recipe.path)))
        inputs = step.inputs
        if costly and os.path.exists(locate(step.output)) and not redoing():
            inputs = {name: ancient(paths) for name, paths in inputs.items()}
        return {**inputs, "recipe": ancient(step.recipe.path)}

    return unpack(find)


def needs(megabytes=2000, minutes=30, gpu=False):
    """A job's resources. Megabytes and minutes may be functions of the wildcards."""
    device = SETTINGS.device if gpu else "cpu"
    # Only `cuda` asks a cluster for a GPU, since the submitting node cannot settle `auto`.
    request = {"gpu": 1} if device == "cuda" else {}
    return {"mem_mb": megabytes, "runtime": minutes, "device": device, **request}


def estimated(estimate, gpu=False):
    return needs(lambda w: estimate(w).megabytes, lambda w: estimate(w).minutes, gpu)


def segment_of(wildcards):
    return parse_course(wildcards.course), parse_seeds(wildcards.seeds)


def show_time_left():
    training = (job for job in workflow.dag.needrun_jobs() if job.rule.name == "train")
    work = {job.jobid: ESTIMATES.training_minutes(*segment_of(job.wildcards)) for job in training}
    logger.addHandler(TimeLeft(work, show=logger.info))


STUDY = plainly(load_study)
SETTINGS = STUDY.settings
ESTIMATES = Estimates(SETTINGS)
ENVIRONMENT = "../../envs/cuda.yaml" if SETTINGS.device == "cuda" else "../../envs/cpu.yaml"


wildcard_constraints:
    **CONSTRAINTS,
