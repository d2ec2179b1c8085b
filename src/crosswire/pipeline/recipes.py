"""A recipe is all that a job's result depends on, and its key stands for that.

A costly result has the key in its path. So changed settings can never be taken for the old ones,
and changing a value back costs nothing.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from crosswire.pipeline.fingerprint import code_of, digest
from crosswire.pipeline.resources import Request


@dataclass
class Plan:
    """What a rule's function makes of its wildcards."""

    settings: Any = field(default_factory=dict)
    inputs: Mapping[str, Any] = field(default_factory=dict)  # paths or recipes, or lists of them
    request: Request = field(default_factory=Request)
    unkeyed: Mapping[str, str] = field(default_factory=dict)  # settings such as a source's place
    name: str = ""  # its folder under results/recipes/, and its script, if not the rule's name
    script: str = ""
    chosen: Sequence[str] = ()  # code that the settings choose, such as a learner, by dotted name
    is_right: Callable[[Path], bool] | None = None  # for an output that can be checked by itself
    threads: int = 1
    # The results under a root folder that hold a part of this one. They leave its key alone.
    done: Callable[[Path], list[str]] | None = None


def outputs_of(patterns: Sequence[str], values: Sequence[str], key: str = "") -> list[str]:
    """`values` are those of the wildcards, in order. The key is always the last."""
    wildcards = dict(zip(re.findall(r"{(\w+)}", patterns[0]), [*values, key], strict=False))
    return [pattern.format(**wildcards) for pattern in patterns]


class Recipe:
    def __init__(
        self,
        rule: str,
        values: Sequence[str],
        plan: Plan,
        patterns: Sequence[str],
        script: Callable[[str], Path],
    ) -> None:
        self.plan, self.fixed = plan, "{key}" not in patterns[0] and not plan.is_right
        self.name = plan.name or "/".join([rule, *values] if self.fixed else [rule])
        self.code = code_of(script(plan.script or self.name.partition("/")[0]), *plan.chosen)
        self.settings = to_jsonable_python(plan.settings)
        made_by: list[Recipe] = []

        def path(item: Any) -> Any:
            if isinstance(item, Recipe):
                made_by.append(item)
                return item.outputs[0]
            return list(map(path, item)) if isinstance(item, list) else item

        self.inputs = {name: path(item) for name, item in plan.inputs.items()}
        self.made_by, keys = made_by, [recipe.key for recipe in made_by]
        self.key: str = digest([self.settings, self.inputs, keys, self.code.digest])
        self.outputs: list[str] = outputs_of(patterns, values, self.key)
        # Snakemake misses a file in an input folder only if that file is an input too.
        self.inputs["beside"] = [other for recipe in made_by for other in recipe.outputs[1:]]

    def for_job(self) -> dict[str, Any]:
        shared = {"name": self.name, "key": self.key, "fixed": self.fixed, "inputs": self.inputs}
        return shared | {"settings": self.settings | self.plan.unkeyed, "code": self.code.files}


def with_their_inputs(recipes: Iterable[Recipe]) -> set[Recipe]:
    """These recipes, and all that they are made from."""
    found, waiting = set[Recipe](), list(recipes)
    while waiting:
        if (recipe := waiting.pop()) not in found:
            found.add(recipe)
            waiting += recipe.made_by
    return found
