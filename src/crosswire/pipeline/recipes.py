"""A recipe: all that a job's result depends on, and the key that stands for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from crosswire.pipeline.fingerprint import PACKAGE, code_of, digest, digest_of
from crosswire.pipeline.resources import Request


@dataclass(eq=False)
class Recipe:
    name: str  # its folder under results/recipes/
    script: Path
    settings: Any = field(default_factory=dict)
    inputs: Mapping[str, Any] = field(default_factory=dict)  # paths or recipes, or lists of them
    pattern: str = ""  # the output, with {key}; none for a result with a fixed name
    contents: Sequence[str] = ()  # the files that others read, if the output is a folder
    request: Request = field(default_factory=Request)
    costly: bool = False  # whether the result is final, whatever the dates of its inputs
    unkeyed: Mapping[str, str] = field(default_factory=dict)  # such as a source's place
    is_right: Callable[[Path], bool] = bool  # checks an output whose path has no key after all

    @cached_property
    def key(self) -> str:
        return digest([to_jsonable_python(self.settings), self.paths, code_of(self.script).digest])

    @property
    def output(self) -> str:
        return self.pattern.format(key=self.key)

    @cached_property
    def paths(self) -> dict[str, Any]:
        """The inputs as Snakemake takes them. It sees a file gone from a folder only if named."""
        contents = []

        def path(item: Any) -> Any:
            if isinstance(item, Recipe):
                contents.extend(f"{item.output}/{name}" for name in item.contents)
                return item.output
            return list(map(path, item)) if isinstance(item, list) else item

        return {name: path(item) for name, item in self.inputs.items()} | {"contents": contents}

    def for_job(self) -> dict[str, Any]:
        files = {path for path, _ in code_of(self.script).parts} - {self.script}
        return {
            "name": self.name,
            "key": self.key,
            "fixed": not self.pattern,
            "settings": to_jsonable_python(self.settings) | dict(self.unkeyed),
            "inputs": self.paths,
            "code": {str(path.relative_to(PACKAGE)): digest_of(path) for path in sorted(files)},
        }
