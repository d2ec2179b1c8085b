"""From config files as people type them to settings, or to one message that names the key."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple, get_args

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crosswire.errors import InputError, naming
from crosswire.settings.base import Section
from crosswire.settings.merging import overlay
from crosswire.settings.study import Settings
from crosswire.settings.training import JOINT, TrainingSettings

_NEAR = 0.75  # the share of their letters that a key and a suggestion have in common
_KINDS = ("images", "audio", "signals", "array", "derived")
# A decimal comma, or a comma between thousands in a number that a list of ours could hold.
_ONE_NUMBER = re.compile(r"\d+,0\d+|(?:\d|1[0-6]),\d{3}")


class _TextLoader(yaml.SafeLoader):
    """Leaves values as text for the settings to read: YAML takes 010 for 8 and `no` for false."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                problem = f"{key.value!r} is given twice, and the first would be lost"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)

    def construct_sequence(self, node: yaml.SequenceNode, deep: bool = False) -> Any:
        for first, second in pairwise(node.value):
            joined = f"{first.value},{second.value}"
            if second.start_mark.index == first.end_mark.index + 1 and _ONE_NUMBER.fullmatch(
                joined
            ):
                problem = (
                    f"{joined} could be one number or two. Write one without a comma, as in 1024 "
                    "or 0.004, and two with a space after the comma"
                )
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=first.start_mark)
        return super().construct_sequence(node, deep)


def parse_config(text: str | IO[str], origin: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        raise InputError(f"cannot read {origin}: {error}") from None


def read_config(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            config = parse_config(file, f"the config file {path}")
    except UnicodeDecodeError:
        raise InputError(f"the config file {path} is not UTF-8; save it as that") from None
    except OSError as error:
        raise InputError(f"cannot read the config file {path}: {error}") from None
    if not isinstance(config, dict | None):
        raise InputError(f"{path} should hold lines of the form `key: value`")
    return config or {}


def resolve(layers: Iterable[Mapping[str, Any]]) -> Settings:
    """The settings that result from laying each config over those before it."""
    config: dict[str, Any] = {name: {} for name in Settings.model_fields if name != "device"}
    for layer in layers:
        below, above = config["transfer"], layer.get("transfer")
        if isinstance(below, Mapping) and isinstance(above, Mapping):
            config["transfer"] = _inherited(below, above)
        config = overlay(config, layer)
    try:
        return Settings.model_validate(config)
    except ValidationError as error:
        raise InputError("\n".join(_explain(error.errors()))) from None


class Variant(NamedTuple):
    """The settings at one point of a section's sweep."""

    section: str
    settings: Settings


def variants(layers: Sequence[Mapping[str, Any]]) -> Iterator[Variant]:
    """A point's settings are those that its values would give if they were typed in by hand."""
    settings = resolve(layers)
    for section in ("transfer", "worth"):
        for point in getattr(settings, section).sweep_points():
            with naming(f"{section}.sweep"):
                yield Variant(section, resolve([*layers, {section: point}]))


def _inherited(below: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    """The training keys that last under `above`. Rates suit one way of training, and no other."""
    kept = dict(below)
    own_learner = above.get("module") or _word(above.get("learner") or "stack") != "stack"
    if (own_learner or _word(above.get("schedules")) == JOINT) and _word(
        below.get("schedules")
    ) != JOINT:
        # Plain SGD hardly reaches through a whole network.
        kept |= {"schedules": JOINT, "optimiser": "adam"}
    if _method(below) == _method({**kept, **above}):
        return kept
    return {key: value for key, value in kept.items() if key not in ("learning_rate", "init_gain")}


def _method(keys: Mapping[str, Any]) -> list[object]:
    fields = TrainingSettings.model_fields
    chosen = [_word(keys.get(k, fields[k].default)) for k in ("layer", "activation", "optimiser")]
    return [*chosen, _word(keys.get("schedules")) == JOINT]


def _word(value: Any) -> str:
    """A choice, or a list of one, as the settings will read it."""
    return str(value[0] if isinstance(value, list) and len(value) == 1 else value).strip().lower()


def _explain(errors: list[ErrorDetails]) -> list[str]:
    """One line for each key that is wrong."""
    lines: dict[str, str] = {}
    for error in errors:
        path = [part for part in error["loc"] if isinstance(part, str) and part != "[key]"]
        if path[:1] == ["datasets"] and path[2:3] and path[2] in _KINDS:
            del path[2]  # pydantic names the member of the union here
        if error["type"].startswith("union_tag"):
            path.append("kind")
        key = ".".join(path)
        lines.setdefault(key, f"{key}: {_problem(error)}" if key else _problem(error))
    return list(lines.values())


def _problem(error: ErrorDetails) -> str:
    value = error["input"]
    match error["type"]:
        case "extra_forbidden" | "invalid_key":
            return "unknown key" + _suggestion(*map(str, error["loc"]))
        case "missing":
            return "is missing"
        case "union_tag_not_found" | "union_tag_invalid":
            return f"should be one of {', '.join(_KINDS)}"
        case "model_type" | "model_attributes_type" | "dict_type":
            problem = "should hold keys, each on an indented line as `key: value`"
        case "too_short":
            return f"should list at least {error['ctx']['min_length']}"
        case _:
            problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(value, Mapping):
        return problem
    shown = f"{value:g}" if isinstance(value, float) else repr(value)
    return f"{problem} (found {'nothing' if value is None else shown})"


def _suggestion(*path: str) -> str:
    """A near key of the section that `path` ends in, or else a hint that the key is misplaced."""
    key, own = path[-1].lower(), _keys_under(path[:-1])
    longer = [name for name in own if name.startswith(f"{key}_")]
    near = get_close_matches(key, own, n=1, cutoff=_NEAR) or longer
    if len(near) == 1:
        return f"; did you mean {near[0]}?"
    if key in _keys_anywhere(Settings):
        return " here; check its indentation, and the `kind` of a data set"
    return ""


def _keys_under(path: Sequence[str]) -> list[str]:
    sections: list[type[Section]] = [Settings]
    for part in path:  # a key, a data set's kind, or a name of the user's
        if len(sections) > 1:
            kinds = {each: get_args(each.model_fields["kind"].annotation) for each in sections}
            sections = [each for each in sections if part in kinds[each]] or sections
        elif part in sections[0].model_fields:
            sections = _sections_in(sections[0].model_fields[part].annotation) or sections
    return sorted({key for section in sections for key in section.model_fields})


def _keys_anywhere(section: type[Section]) -> set[str]:
    fields = section.model_fields
    inner = (each for field in fields.values() for each in _sections_in(field.annotation))
    return set(fields).union(*map(_keys_anywhere, inner))


def _sections_in(annotation: Any) -> list[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        return [annotation]
    return [section for part in get_args(annotation) for section in _sections_in(part)]
