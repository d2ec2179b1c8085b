# The settings, and the three helpers through which a rule gets its recipe.

import os
import re
import sys
from functools import cache
from pathlib import Path

from crosswire.errors import InputError
from crosswire.pipeline import run
from crosswire.pipeline.events import Events
from crosswire.pipeline.results import Results
from crosswire.pipeline.study import Study
from crosswire.pipeline.wildcards import CONSTRAINTS
from crosswire.settings.layers import check_arguments, study_layers
from crosswire.settings.loading import read_config, resolve

PLANS = {}  # by rule: a function from its wildcards to its recipe
EVENTS = Events(show=logger.info)
VARIABLE = next(run.VARIABLES)
SUBMITTING = workflow.is_main_process  # as opposed to a cluster job, which loads the workflow again


wildcard_constraints:
    **CONSTRAINTS,


scattergather:
    gpu_block=0,  # see profiles/gpu


def plainly(function, *arguments):
    """Call `function`, and let a wrong setting end the run with its message alone."""
    try:
        return function(*arguments)
    except InputError as error:
        sys.exit(f"Error: {error}")


def config_layers():
    """What the settings are made of, each laid over those before it."""
    if workflow.storage_settings.default_storage_provider:
        raise InputError("--default-storage-provider: crosswire needs a shared file system instead")
    defaults = Path(workflow.source_path("../../config/config.yaml"))
    yield read_config(defaults)
    if block := len(scatter.gpu_block("{scatteritem}")):
        yield {"device": "cuda", "transfer": {"seeds_per_job": block}}
        yield {"association": {"repeats_per_job": block}}
    if workflow.modifier.is_main_snakefile():
        check_arguments(sys.argv[1:])
        yield from study_layers(defaults, workflow.config_settings.configfiles)
        yield workflow.config_settings.config
    else:
        yield config


@cache
def script_path(name):
    return Path(workflow.source_path(f"../scripts/{name}.py"))


if SUBMITTING:
    os.environ[VARIABLE] = plainly(lambda: run.begin(resolve(config_layers())))
    logger.addHandler(EVENTS)
RUN = os.environ[VARIABLE]
STUDY = Study(run.sources(RUN), script_path)
SETTINGS = STUDY.settings
ENVIRONMENT = "../../envs/cuda.yaml" if SETTINGS.device == "cuda" else "../../envs/cpu.yaml"


envvars:
    VARIABLE,


@cache
def results():
    """Found from a rule, since another workflow may put a prefix before every path of ours."""
    found = Results(Path(rules.download.output[0]).parents[1])
    if SUBMITTING:
        found.date_before(Path(RUN))
    return found


def outputs_of(rule, values):
    patterns = getattr(rules, rule).output
    wildcards = dict(zip(re.findall(r"{(\w+)}", patterns[0]), values))
    return [str(pattern).format(**wildcards) for pattern in patterns]


@cache
def recipe_of(rule, *values):
    return PLANS[rule](*values)


def recipe_for(rule, wildcards):
    return plainly(recipe_of, rule, *(value for name, value in wildcards.items() if name != "key"))


def planned(rule, plan):
    """A rule's inputs. `plan` takes its wildcards in order, without the key, and gives the recipe."""
    PLANS[rule] = plan

    def inputs(wildcards):
        recipe, outputs = recipe_for(rule, wildcards), outputs_of(rule, wildcards)
        if wildcards.get("key", recipe.key) != recipe.key:
            sys.exit(f"Error: the settings and the code no longer give the key {wildcards.key}")
        on_cluster = workflow.non_local_exec_or_dryrun and workflow.resource_settings.nodes
        if SUBMITTING and not on_cluster and not os.path.exists(outputs[-1]):
            plainly(recipe.request.require_room, rule)
        paths = {
            name: ancient(given) if recipe.costly and results().is_newer(given, outputs) else given
            for name, given in recipe.paths.items()
        }
        outdated = plainly(results().is_outdated, recipe, outputs)
        return paths | {"outdated": local(RUN) if outdated else []}

    return unpack(inputs)


def recipe(rule):
    """A rule's parameter, for `running`. Taking `output` keeps it out of Snakemake's own triggers."""
    rest = lambda: (str(results().root), SUBMITTING and RUN)
    return lambda wildcards, output: (recipe_for(rule, wildcards).for_job(), *rest())


def needs(rule, gpu=False):
    """A rule's resources."""
    device = SETTINGS.device if gpu else "cpu"
    request = lambda wildcards, attempt: recipe_for(rule, wildcards).request.for_cluster(attempt)
    # Only `cuda` asks a cluster for a GPU, since the submitting node cannot settle `auto`.
    return ({"gpu": 1} if device == "cuda" else {}) | {
        "device": device,
        "mem_mb": lambda wildcards, attempt: request(wildcards, attempt)["mem_mb"],
        "runtime": lambda wildcards, attempt: request(wildcards, attempt)["runtime"],
    }


def fixed_jobs():
    """The name, recipe and outputs of each job that has made a result with a fixed name."""
    for rule in PLANS:
        has_wildcards = "{" in getattr(rules, rule).output[0]
        for values in filter(None, results().noted(rule)) if has_wildcards else [()]:
            try:
                found = recipe_of(rule, *values)
            except InputError:
                found = None
            yield found.name if found else "/".join([rule, *values]), found, outputs_of(rule, values)


onstart:
    plainly(run.lock_folder)
    results().clear_leftovers()
    if earlier := results().set_aside(fixed_jobs()):
        logger.warning(f"Moved the results of other settings, data or code to {earlier}")


onerror:
    for message, path in EVENTS.failures.items():
        logger.error(f"{message}\n  (from {path})")
