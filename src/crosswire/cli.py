"""The `crosswire` command."""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from crosswire.errors import InputError

_PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package; a checkout has it at the top.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]


def main(argv: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        # Before argparse, which would claim some of Snakemake's options, such as --help.
        if arguments[:1] == ["run"]:
            run(arguments[1:])
        options = _parser().parse_args(arguments)
        if options.command == "init":
            init(options)
        else:
            recall(options.model, options.inputs, options.output, options.channel)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crosswire", description="Does learning one sense help a network with another?"
    )
    commands = parser.add_subparsers(dest="command", required=True)

    start = commands.add_parser("init", help="start a study in a folder")
    start.add_argument("folder", type=Path, metavar="FOLDER")
    sources = "a folder, file, archive or catalogue name"
    start.add_argument("--source", metavar="A", help=f"what is learned first: {sources}")
    start.add_argument("--target", metavar="B", help="what it may help with")
    thesis = "or, for the thesis's study both ways: its"
    start.add_argument("--images", metavar="SOURCE", help=f"{thesis} photos (default: a sample)")
    start.add_argument("--audio", metavar="SOURCE", help=f"{thesis} speech (default: a sample)")

    commands.add_parser("run", help="run the workflow in this folder, with Snakemake's arguments")

    cue = commands.add_parser("recall", help="write what a trained memory recalls from some cues")
    cue.add_argument("model", type=Path, metavar="MODEL", help="a memory's .npz file")
    cues = (
        "a picture, a recording, or a .npy with NaN where it is hidden; one for each cued channel"
    )
    cue.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=cues)
    outputs = "a .png, a .npz for the values, or a .wav for a spoken digit"
    cue.add_argument("-o", "--output", type=Path, metavar="FILE", help=outputs)
    cue.add_argument("--channel", action="append", metavar="NAME", help="each INPUT's, in order")
    return parser


def init(options: argparse.Namespace) -> None:
    from crosswire.starting import start_pair, start_thesis

    pair, thesis = (options.source, options.target), (options.images, options.audio)
    if not any(pair):
        start_thesis(options.folder, thesis[0] or "sample-photos", thesis[1] or "sample-speech")
    elif all(pair) and not any(thesis):
        start_pair(options.folder, *pair)
    else:
        raise InputError("give both --source and --target, and then neither --images nor --audio")


def run(arguments: Sequence[str]) -> None:
    """Become Snakemake, so that signals and the exit status are its own."""
    from crosswire.settings.layers import check_arguments
    from crosswire.settings.loading import read_config

    parser = argparse.ArgumentParser(prog="crosswire run", add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    study = parser.parse_known_args(arguments)[0].directory
    arguments = [_found(argument, study) for argument in arguments if argument != "--stream"]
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


def recall(model: Path, cues: list[Path], output: Path | None, channels: list[str] | None) -> None:
    from crosswire.association.recall import recall_file

    logging.basicConfig(format="%(message)s")
    logging.getLogger("crosswire").setLevel(logging.INFO)
    print(recall_file(model, cues, output, channels))
