# The settings, and the helpers through which a rule gets its recipe.

import os
import re
import sys
import time
from functools import cache
from itertools import chain
from pathlib import Path

from crosswire.errors import InputError
from crosswire.pipeline import results, run
from crosswire.pipeline.events import Events
from crosswire.pipeline.recipes import Plan, Recipe
from crosswire.pipeline.study import Study
from crosswire.pipeline.wildcards import CONSTRAINTS
from crosswire.settings.layers import check_arguments, study_layers
from crosswire.settings.loading import read_config
from crosswire.storage import clear_partials

PLANS = {}  # by rule: a function from the values of its wildcards, without the key, to its Plan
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
        yield {study: {"repeats_per_job": block} for study in ("association", "worth")}
    if workflow.modifier.is_main_snakefile():
        check_arguments(sys.argv[1:])
        yield from study_layers(defaults, workflow.config_settings.configfiles)
        yield workflow.config_settings.config
    else:
        yield config


@cache
def root_and_patterns(rule):
    """A rule's outputs, apart from the prefix that another workflow may put before them."""
    patterns = list(map(str, getattr(rules, rule).output))
    prefix = re.match(r"(.*/|)(?:results|resources)/", patterns[0])[1]
    return Path(prefix), [pattern.removeprefix(prefix) for pattern in patterns]


@cache
def job(rule, *values, variant=None):
    """`variant` numbers a point of a sweep, for the plans of a study that has them."""
    plan, script = PLANS[rule], lambda name: Path(workflow.source_path(f"../scripts/{name}.py"))
    if variant is not None and hasattr(study := getattr(plan, "__self__", None), "varied"):
        plan = getattr(study.varied(variant), plan.__name__)
    return Recipe(rule, values, plan(*values), root_and_patterns(rule)[1], script)


def job_for(rule, wildcards):
    values = [value for name, value in wildcards.items() if name != "key"]
    return job_with_key(rule, wildcards.get("key"), *values)


@cache
def job_with_key(rule, key, *values):
    """Of the study itself, or else of the point of a sweep that gives the key."""
    own = plainly(job, rule, *values)
    varied = (job(rule, *values, variant=n) for n in range(len(STUDY.sources.variants)))
    return next((each for each in chain([own], varied) if key in (None, each.key)), own)


def planned(rule, plan, final=False):
    """A rule's inputs. A `final` result is too costly to redo for the date of an input."""
    PLANS[rule] = plan

    def inputs(wildcards):
        recipe, root = job_for(rule, wildcards), root_and_patterns(rule)[0]
        if wildcards.get("key", recipe.key) != recipe.key:
            sys.exit(f"Error: the settings and the code no longer give the key {wildcards.key}")
        made, done = (root / recipe.outputs[-1]).exists(), {}
        if recipe.plan.done:
            done = {"done": [] if made else ancient(recipe.plan.done(root))}
        if not SUBMITTING:
            return recipe.inputs | done
        if cores() and not made:
            plainly(recipe.plan.request.require_room, rule)
        results.date_before(Path(RUN), root)
        newer = results.newer_inputs(recipe, root) if final else ()
        given = {name: ancient(p) if name in newer else p for name, p in recipe.inputs.items()}
        outdated = plainly(results.is_outdated, recipe, root)
        return given | done | {"run": local(RUN) if outdated else []}

    return unpack(inputs)


def recipe(rule):
    """A rule's parameter. Taking `output` keeps it out of Snakemake's own triggers."""
    place = lambda: (str(root_and_patterns(rule)[0]), SUBMITTING and RUN)
    return lambda wildcards, output: (job_for(rule, wildcards).for_job(), *place())


def needs(rule, gpu=False):
    """A rule's resources. A job may fail for want of memory or time, so each attempt gets more."""
    device, request = SETTINGS.device if gpu else "cpu", lambda w: job_for(rule, w).plan.request
    root = lambda: root_and_patterns(rule)[0]
    # Only `cuda` asks a cluster for a GPU, since the submitting node cannot settle `auto`.
    return ({"gpu": 1} if device == "cuda" else {}) | {
        "device": device,
        "mem_mb": lambda w, attempt: attempt * request(w).megabytes,
        "runtime": lambda w, attempt: attempt * request(w).minutes(device, root()),
    }


def cores():
    """None if jobs go to a cluster, which is not yet known while the rules are read."""
    submits = workflow.non_local_exec_or_dryrun and workflow.resource_settings.nodes
    return None if submits or not SUBMITTING else workflow.resource_settings.cores or 1


def threads_of(rule):
    return lambda wildcards: job_for(rule, wildcards).plan.threads


if SUBMITTING:
    os.environ[VARIABLE] = plainly(lambda: run.begin(list(config_layers())))
    logger.addHandler(EVENTS)
RUN = os.environ[VARIABLE]
STUDY = Study(run.sources(RUN), job, cores)
SETTINGS = STUDY.settings
ENVIRONMENT = "../../envs/cuda.yaml" if SETTINGS.device == "cuda" else "../../envs/cpu.yaml"


envvars:
    VARIABLE,


onstart:
    plainly(run.lock_folder)
    # Under Snakemake's default limit on the rate of jobs, each that ends starts a timer that ticks
    # for the rest of the run. That costs CPU time, and a local run needs no limit.
    limit = workflow.scheduler.job_rate_limiter
    if workflow.local_exec and limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
    folder = root_and_patterns("train")[0] / "results"
    clear_partials(folder)
    earlier = folder / "earlier" / time.strftime("%Y-%m-%d_%H.%M.%S")
    for name in PLANS:
        results.set_aside(name, root_and_patterns(name)[1], job, earlier)
    if earlier.exists():
        logger.warning(f"Moved the results of other settings, data or code to {earlier}")


onerror:
    for message, path in EVENTS.failures.items():
        logger.error(f"{message}\n  (from {path})")
