"""How one config lies over another, or over a section's defaults."""

from collections.abc import Mapping
from typing import Any

from crosswire.settings.base import Section

_PER_LAYER = ("learning_rate", "corruption")


def overlay(below: Any, above: Any) -> Any:
    """Mappings merge, and anything else is replaced."""
    if isinstance(below, Section) and isinstance(above, Mapping):
        below = dict(below)
    if isinstance(below, Mapping | Section) and above is None:
        return below  # a heading with nothing under it
    if not isinstance(above, Mapping):
        return above
    if not isinstance(below, Mapping) or _kind(above) not in (None, _kind(below)):
        below = {}
    merged = {**below, **{key: overlay(below.get(key), value) for key, value in above.items()}}
    if isinstance(above.get("sweep"), Mapping):
        merged["sweep"] = above["sweep"]  # the keys of two sweeps would multiply
    if "hidden" in above:
        depth = len(above["hidden"]) if isinstance(above["hidden"], list) else 1
        for key in _PER_LAYER:
            # Values inherited from another depth are cut, or their last is repeated.
            if key not in above and isinstance(values := below.get(key), list):
                merged[key] = (values + values[-1:] * depth)[:depth]
    return merged


def _kind(entry: Mapping[str, Any]) -> str | None:
    kind = entry.get("kind")
    return kind.strip().lower() if isinstance(kind, str) else None
