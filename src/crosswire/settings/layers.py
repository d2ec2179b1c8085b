"""Which configs a run is made of. Any that it would otherwise pass over is refused by name."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from crosswire.errors import InputError
from crosswire.settings.loading import parse_config, read_config
from crosswire.settings.study import Settings

OWN = Path("config/config.yaml")


def study_layers(defaults: Path, named: Sequence[Path]) -> Iterator[Mapping[str, Any]]:
    """The study's own config, and then the files `named` on the command line."""
    own = read_config(OWN) if OWN.exists() else {}
    for path in sorted([*Path().glob("[cC]onfig.*"), *OWN.parent.glob("[cC]onfig.*")]):
        misplaced = path.name.lower().endswith((".yaml", ".yml", ".yaml.txt", ".json"))
        used = any(other.exists() and path.samefile(other) for other in [OWN, *named])
        if misplaced and not used and read_config(path).keys() & Settings.model_fields.keys():
            raise InputError(
                f"{path} would be ignored, since a study's settings are read from {OWN}. Move "
                "them there, or name the file after --configfile."
            )
    yield own
    for path in named:
        # Snakemake finds the file before it enters --directory, and so may find crosswire's own.
        yield own if own and path.read_bytes() == defaults.read_bytes() else read_config(path)


def check_arguments(arguments: Sequence[str]) -> list[Path]:
    """Refuse what Snakemake would drop, misread or stop at with a traceback. Returns the files."""
    parser = argparse.ArgumentParser(prog="snakemake", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="append", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="append", default=[])
    options, _ = parser.parse_known_args(arguments)
    for option, uses in vars(options).items():
        if len(uses) > 1:
            raise InputError(
                f"--{option} is given {len(uses)} times, and Snakemake keeps only the last. Give "
                f"it once: --{option} {' '.join(repr(value) for use in uses for value in use)}"
            )
    for entry in (entry for use in options.config for entry in use):
        key, equals, value = entry.partition("=")
        if not (equals and key.isidentifier()):
            raise InputError(
                f"--config {entry}: write a setting as 'transfer={{seeds: 3}}', "
                "and name targets before --config"
            )
        parse_config(value, f"--config {key}")
    return [Path(name) for use in options.configfile for name in use]
