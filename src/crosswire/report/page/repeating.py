"""The fewest settings that give the page's studies again, as a command."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from crosswire import catalogue
from crosswire.errors import InputError
from crosswire.models.user_code import file_and_class
from crosswire.settings.loading import resolve
from crosswire.settings.report import ReportSettings
from crosswire.settings.study import Settings

PRIVATE = "PRIVATE"
_SECTIONS = {
    "worth": ["worth"],
    "transfer": ["transfer", "controls"],
    "association": ["association"],
}
_NOT_ON_THE_PAGE = {"sweep", "speech", "senses", "memories"}
_URL = re.compile(r"([A-Za-z][\w+.-]*://)(?:[^/]*@)?([^?#]*).*", re.DOTALL)


def command(settings: Settings, defaults: Mapping[str, Any]) -> str:
    """For a shell. It stops at a config folder that exists, and so overwrites nothing."""
    config = _public(differences(settings, defaults), settings.report)
    if not config:
        return "crosswire run"
    text = yaml.safe_dump(
        config, default_flow_style=None, sort_keys=False, allow_unicode=True, width=math.inf
    )
    return f"mkdir config && cat > config/config.yaml <<'END' && crosswire run\n{text}END"


def differences(settings: Settings, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Some defaults follow from other keys, so each key is tried: is the study the same without?"""
    config, wanted = settings.model_dump(mode="json"), _what_matters(settings)

    def is_the_same() -> bool:
        try:
            return _what_matters(resolve([defaults, config])) == wanted
        except InputError:
            return False

    def prune(keys: dict[str, Any]) -> None:
        # From the last, so that the sections let go of the data sets before those are tried.
        for key in reversed(list(keys)):
            before = dict(keys)
            del keys[key]
            if not is_the_same():
                keys.clear()
                keys.update(before)
                if isinstance(keys[key], dict):
                    prune(keys[key])

    # A key that was needed only beside another can go once that one has.
    for _ in range(2):
        prune(config)
    return config


def _what_matters(settings: Settings) -> list[Any]:
    studies = settings.reported_studies()
    sections = ["report", *(name for study in studies for name in _SECTIONS[study])]
    return [
        [getattr(settings, name).model_dump(exclude=_NOT_ON_THE_PAGE) for name in sections],
        {name: settings.all_datasets[name] for name in settings.reported_datasets()},
        settings.worth_pairs() if "worth" in studies else [],
    ]


def public_source(source: str, report: ReportSettings) -> str:
    """A path as it is found from any folder, or a URL without its password and query."""
    if source in catalogue.CATALOGUE:
        return source
    if not report.show_data:
        return PRIVATE
    url = _URL.fullmatch(source)
    return url[1] + url[2] if url else str(Path(source).expanduser().absolute())


def _public(config: Mapping[str, Any], report: ReportSettings) -> dict[str, Any]:
    def shown(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _public(value, report)
        if isinstance(value, str) and key in ("source", "table", "digits", "recordings"):
            return public_source(value, report)
        if isinstance(value, str) and key == "module":
            file, name = file_and_class(value)
            return f"{file.absolute() if report.show_data else file.name}:{name}"
        return PRIVATE if key == "names" and not report.show_data else value

    return {key: shown(key, value) for key, value in config.items()}
