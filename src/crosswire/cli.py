"""The `crosswire` command."""

import argparse
import logging
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from crosswire.errors import InputError

# These commands take Snakemake's arguments, and one flag of their own.
_WORKFLOW = {"run": "--stream", "plan": "", "clean": "--yes"}
_AS_FOR_RUN = "Other arguments are Snakemake's, such as --configfile, --config, --profile and -d."


def main(argv: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        # Before argparse, which would claim some of Snakemake's options.
        if arguments and arguments[0] in _WORKFLOW:
            workflow_command(*arguments)
        elif (options := _parser().parse_args(arguments)).command == "init":
            init(options)
        else:
            recall(options.model, options.inputs, options.output, options.channel)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crosswire", description="Does learning one sense help a network with another?"
    )
    parser.add_argument("--version", action="version", version=f"crosswire {version('crosswire')}")
    commands = parser.add_subparsers(dest="command", required=True)

    start = commands.add_parser("init", help="start a study in a folder")
    start.add_argument("folder", type=Path, metavar="FOLDER")
    sources = "a folder, file, archive or catalogue name"
    start.add_argument("--source", metavar="A", help=f"what is learned first: {sources}")
    start.add_argument("--target", metavar="B", help="what it may help with")
    thesis = "or, for the thesis's study both ways: its"
    start.add_argument("--images", metavar="SOURCE", help=f"{thesis} photos (default: a sample)")
    start.add_argument("--audio", metavar="SOURCE", help=f"{thesis} speech (default: a sample)")

    commands.add_parser(
        "run", help="run the study in this folder; with --stream, show all that Snakemake prints"
    )
    planning = "say what a run would build and reuse, with its time, memory and disk"
    plan = commands.add_parser("plan", help=planning, description=planning, epilog=_AS_FOR_RUN)
    plan.add_argument("targets", nargs="*", metavar="TARGET", help="such as results/worth.csv")
    cleaning = "list the data and models that the current settings no longer use"
    clean = commands.add_parser("clean", help=cleaning, description=cleaning, epilog=_AS_FOR_RUN)
    clean.add_argument("--yes", action="store_true", help="delete them")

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


def workflow_command(name: str, *given: str) -> None:
    from crosswire.commands.arguments import for_snakemake, stream

    if name != "run" and {"-h", "--help"} & {*given}:
        _parser().parse_args([name, "--help"])
    flag = _WORKFLOW[name]
    arguments = for_snakemake([argument for argument in given if argument != flag])
    if name == "plan":
        from crosswire.commands.plan import Planning

        Planning(arguments).show()
    elif name == "clean":
        from crosswire.commands.clean import Cleaning

        Cleaning(arguments, delete=flag in given).show()
    elif flag in given:
        stream(arguments)
    else:
        from crosswire.commands.run import run

        run(arguments)


def recall(model: Path, cues: list[Path], output: Path | None, channels: list[str] | None) -> None:
    from crosswire.association.recall import recall_file

    logging.basicConfig(format="%(message)s")
    logging.getLogger("crosswire").setLevel(logging.INFO)
    print(recall_file(model, cues, output, channels))
