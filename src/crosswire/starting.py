"""`crosswire init`: a new study's config, from a look at its two sources."""

import json
import re
from pathlib import Path
from typing import Any

from crosswire import catalogue
from crosswire.errors import InputError, naming
from crosswire.pipeline.gpus import usable_gpus
from crosswire.settings.transfer import REST

_HEADING = (
    "# These lie over the quick study's settings. crosswire's config/README.md has every key.\n"
)
_REPORT = """\
report:
  studies: [worth, transfer] # add `association` for the memory of digits
"""
_ON_A_GPU = """\
  seeds_per_job: 20 # it takes many networks at once to fill this machine's GPU
worth:
  repeats_per_job: 20
"""
_USUAL_SAMPLES, _USUAL_EPOCHS = 10_000, 20
_FEWEST_VISITS, _MOST_EPOCHS = 100_000, 2000
_THESIS = """\
# To lay them over a preset instead, run with: --configfile config/full.yaml config/config.yaml

datasets:
  images:
    source: {images}
  audio:
    source: {audio}

transfer:
  # seeds: 20
  # epochs_per_layer: 166
"""


def start_thesis(folder: Path, images: str, audio: str) -> None:
    """The thesis's study, on other photos and speech."""
    config = _free_config(folder)
    images, audio = _located("--images", images, folder), _located("--audio", audio, folder)
    _write(config, _THESIS.format(images=_spelt(images), audio=_spelt(audio)))
    print(f"Wrote {config}. In {folder}, run: crosswire run")


def start_pair(folder: Path, source: str, target: str) -> None:
    """A study of what `source` does for `target`."""
    config, lines, names = _free_config(folder), ["datasets:"], list[str]()
    for role, given in (("source", source), ("target", target)):
        place = _located(f"--{role}", given, folder)
        with naming(f"--{role}"):
            keys, facts, samples = _looked_at(place)
        stem = re.sub(r"[^\w-]+", "_", Path(place).name.partition(".")[0]).strip("_-")[:20]
        names.append(stem if stem and stem not in (*names, REST) else role * (1 + (role in names)))
        found = f"The {role}, {names[-1]}: {keys['kind']}; {'; '.join(facts)}."
        settings = {"kind": keys["kind"], "source": place} | keys
        entries = ", ".join(f"{key}: {_spelt(value)}" for key, value in settings.items())
        lines += [f"  # {' '.join(found.split())}", f"  {_spelt(names[-1])}: {{{entries}}}"]
        print(found)
    curricula = ", ".join(map(_spelt, (names[1], "+".join(names))))
    lines += ["transfer:", f"  curricula: [{curricula}] # the target alone, and after the source"]
    if (epochs := min(_FEWEST_VISITS // samples, _MOST_EPOCHS)) > _USUAL_EPOCHS:
        lines.append(f"  epochs_per_layer: {epochs} # so small a target needs many")
    _write(config, "\n".join(lines) + "\n")
    print(f"Wrote {config}; check its labels and groups. In {folder}, run: crosswire run")


def _looked_at(place: str) -> tuple[dict[str, Any], list[str], int]:
    from crosswire.data.survey import survey

    if entry := catalogue.CATALOGUE.get(place):
        kind = "array" if entry.holds == "digits" else entry.holds
        return {"kind": kind, "patches": _USUAL_SAMPLES}, ["to be downloaded"], _USUAL_SAMPLES
    if catalogue.downloads(place):
        raise InputError("the kind of a URL cannot be seen from here; download it first")
    return survey([Path(place)])


def _free_config(folder: Path) -> Path:
    config = folder.expanduser() / "config" / "config.yaml"
    if config.exists():
        raise InputError(f"{config} exists already; edit it, or choose another folder")
    return config


def _write(config: Path, text: str) -> None:
    """`text` ends within its `transfer` section."""
    if usable_gpus():
        text += _ON_A_GPU
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(_HEADING + text + _REPORT, encoding="utf-8")


def _located(option: str, source: str, study: Path) -> str:
    """A source as it is found from the study's own folder."""
    if catalogue.downloads(source):
        return source
    path = Path(source).expanduser().resolve()
    if not path.exists():
        raise InputError(f"{option}: {source} does not exist, and is no URL or catalogue name")
    if study.expanduser().resolve().is_relative_to(path):
        raise InputError(f"{option}: the study would lie inside {source}; put it elsewhere")
    return str(path)


def _spelt(value: object) -> str:
    """As YAML, with quotes only where they may be needed."""
    simple = isinstance(value, str) and re.fullmatch(r"(?!null$)[a-z][\w+-]*", value)
    return str(value) if simple else json.dumps(value, ensure_ascii=False)
