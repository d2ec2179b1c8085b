"""Courses and blocks of seeds as parts of paths, and back."""

import re

from crosswire.settings.training import SCHEDULES
from crosswire.transfer.plan import Course, Stage

_NAME = r"[\w-]+"
_STAGE = rf"({_NAME})\.(\d+)(\.continued)?(?:@({_NAME}))?(?:~\d+)?"
_NUMBERED_FROM = 16  # Snakemake takes a path that ends in 20 like parts for an endless recursion

CONSTRAINTS = {
    "dataset": _NAME,
    **dict.fromkeys(["target", "start", "like"], r"[\w.-]+"),
    "course": r"{0}(?:/{0})*".format(rf"{_NAME}\.\d[\w.@~-]*"),
    "seeds": r"\d+-\d+",
    "seed": r"seed\d+",
    "key": "[0-9a-f]{12}",
    "schedule": "|".join(SCHEDULES),
    "curriculum": r"[\w+-]+",
    "tested_on": rf"{_NAME}(?:/{_NAME})*",
    "download": r"[\w.-]+/[\w.-]+",
}


def format_course(course: Course) -> str:
    """One folder a stage, as in `audio.83/images.83`, so that shared work is a shared folder."""
    return "/".join(
        f"{name}.{epochs}{'.continued' * continues}{f'@{pace}' * bool(pace)}"
        + f"~{number}" * (number >= _NUMBERED_FROM)
        for number, (name, epochs, continues, pace) in enumerate(course, start=1)
    )


def parse_course(text: str) -> Course:
    stages = re.findall(_STAGE, text)
    return tuple(Stage(name, int(n), bool(more), pace) for name, n, more, pace in stages)


def format_seeds(seeds: range) -> str:
    return f"{seeds[0]}-{seeds[-1]}"


def parse_seeds(text: str) -> range:
    first, last = text.split("-")
    return range(int(first), int(last) + 1)
