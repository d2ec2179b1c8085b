"""Recipes: the files from which jobs take their settings, named after all a result depends on.

A costly result has its recipe's key in its own path. A result with a fixed name, such as a table,
relies on its recipe being newer than it whenever it was made from another one. Neither needs the
records in .snakemake/.
"""

import json
import os
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from crosswire.pipeline.fingerprint import code_of, digest, fingerprint
from crosswire.pipeline.job import LAST_USED


class Recipe:
    """The settings, inputs and code of a job, or of several that differ only in wildcards."""

    def __init__(
        self, name: str, script: Path, settings: Any, inputs: Any = None, **unkeyed: str
    ) -> None:
        """`unkeyed` settings reach the job but cannot change its result, like a folder's place."""
        self.content: dict[str, Any] = {
            "settings": to_jsonable_python(settings or {}),
            "inputs": to_jsonable_python(inputs),
            "script": fingerprint(script),
            "code": code_of(script),
        }
        self.key = digest(self.content)
        self.content["settings"] |= unkeyed
        self.path = f"results/recipes/{name}/{self.key}.json"

    def store(self, path: Path) -> None:
        if not path.exists() or json.loads(path.read_bytes()) != self.content:
            write_json(path, self.content)

    def make_current(self, path: Path) -> None:
        """Store the recipe so that it is newer than anything that another one has made."""
        self.store(path)
        last_used = path.with_name(LAST_USED)
        if not last_used.exists() or last_used.read_text() != self.key:
            path.touch()


def write_json(path: Path, content: Any) -> None:
    # Not storage.atomic, which would bring NumPy into every start of Snakemake.
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(json.dumps(content, indent=1), encoding="utf-8")
    partial.replace(path)
