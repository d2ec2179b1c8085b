"""The `crosswire` command."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from crosswire import catalogue
from crosswire.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package; a checkout has it at the top.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]

_STUDY_CONFIG = """\
# This study's settings, which lie over the quick study's. crosswire's config/README.md has every
# key. To lay them over a preset instead, run with: --configfile config/full.yaml config/config.yaml

datasets:
  images:
    source: {images}
  audio:
    source: {audio}

# transfer:
#   seeds: 20
#   epochs_per_layer: 166
"""


def main(argv: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        # Before argparse, which would claim some of Snakemake's options, such as --help.
        if arguments[:1] == ["run"]:
            run(arguments[1:])
        options = _parser().parse_args(arguments)
        if options.command == "init":
            init(options.folder, options.images, options.audio)
        else:
            recall(options.model, options.input, options.output, options.channel)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crosswire", description="Does learning one sense help a network with another?"
    )
    commands = parser.add_subparsers(dest="command", required=True)

    start = commands.add_parser("init", help="start a study in a folder")
    start.add_argument("folder", type=Path, metavar="FOLDER")
    sources = "a folder, file, archive, URL or catalogue name (default: %(default)s)"
    start.add_argument("--images", default="sample-photos", metavar="SOURCE", help=sources)
    start.add_argument("--audio", default="sample-speech", metavar="SOURCE", help=sources)

    commands.add_parser("run", help="run the workflow in this folder, with Snakemake's arguments")

    cue = commands.add_parser("recall", help="write what a trained memory recalls from an input")
    cue.add_argument("model", type=Path, metavar="MODEL", help="a memory's .npz file")
    cue.add_argument("input", type=Path, metavar="INPUT", help="a picture or a recording")
    cue.add_argument("-o", "--output", type=Path, metavar="FILE", help="a .png, or .wav for speech")
    cue.add_argument("--channel", metavar="NAME", help="the channel that INPUT belongs to")
    return parser


def init(folder: Path, images: str, audio: str) -> None:
    config = folder.expanduser() / "config" / "config.yaml"
    if config.exists():
        raise InputError(f"{config} exists already; edit it, or choose another folder")
    text = _STUDY_CONFIG.format(
        images=_spelt("--images", images, folder), audio=_spelt("--audio", audio, folder)
    )
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(text, encoding="utf-8")
    print(f"Wrote {config}. In {folder}, run: crosswire run results/table1.csv")


def _spelt(option: str, source: str, study: Path) -> str:
    """A source as the config should hold it: quoted, and valid from the study's own folder."""
    if not catalogue.downloads(source):
        path = Path(source).expanduser().resolve()
        if not path.exists():
            raise InputError(f"{option}: {source} does not exist, and is no URL or catalogue name")
        if study.expanduser().resolve().is_relative_to(path):
            raise InputError(f"{option}: the study would lie inside {source}; put it elsewhere")
        source = str(path)
    return json.dumps(source, ensure_ascii=False)


def run(arguments: Sequence[str]) -> None:
    """Become Snakemake, so that signals and the exit status are its own."""
    from crosswire.settings.layers import check_arguments
    from crosswire.settings.loading import read_config

    parser = argparse.ArgumentParser(prog="crosswire run", add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    study = parser.parse_known_args(arguments)[0].directory
    arguments = [_found(argument, study) for argument in arguments]
    for path in check_arguments(arguments):
        read_config(path)
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(HOME / "Snakefile")]
    os.execv(sys.executable, [*command, *arguments])


def _found(argument: str, study: Path) -> str:
    """Let `config/thesis.yaml` and `profiles/gpu` mean the study's own, or else ours."""
    option, equals, path = argument.rpartition("=")
    if (option and not option.startswith("--")) or not path.startswith(("config/", "profiles/")):
        return argument
    places = (folder / path for folder in (study, Path(), HOME))
    return f"{option}{equals}{next(filter(Path.exists, places), path)}"


def recall(model: Path, cue: Path, output: Path | None, channel: str | None) -> None:
    from crosswire.association.recall import recall_file

    logging.basicConfig(format="%(message)s")
    logging.getLogger("crosswire").setLevel(logging.INFO)
    print(recall_file(model, cue, output, channel))
