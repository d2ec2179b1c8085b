"""From a command's arguments to Snakemake's."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from crosswire.settings.layers import check_arguments
from crosswire.settings.loading import read_config

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
HOME = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]

# With any of these options, what Snakemake prints is what the user came for.
_ASKING = (
    "archive cleanup_metadata cleanup_shadow conda_cleanup_envs conda_create_envs_only "
    "container_cleanup_images containerize d3dag dag debug debug_dag delete_all_output "
    "delete_temp_output detailed_summary dryrun filegraph generate_unit_tests immediate_submit "
    "lint list_changes list_conda_envs list_input_changes list_params_changes list_rules "
    "list_target_rules list_untracked logger print_compilation printshellcmds report reporter "
    "rulegraph show_failed_logs summary touch unlock verbose"
)


def for_snakemake(arguments: Sequence[str]) -> list[str]:
    parser = argparse.ArgumentParser(prog="crosswire", add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    study = parser.parse_known_args(arguments)[0].directory
    arguments = [_found(argument, study) for argument in arguments]
    for path in check_arguments(arguments):
        read_config(path)
    return ["--snakefile", str(HOME / "Snakefile"), *arguments]


def asking(options: argparse.Namespace) -> list[str]:
    """Those of the options given that ask Snakemake for something other than results."""
    return [name for name in _ASKING.split() if getattr(options, name)]


def stream(arguments: Sequence[str]) -> None:
    """Become Snakemake, so that the output, the signals and the exit status are its own."""
    from snakemake.cli import main

    sys.argv[1:] = arguments  # where the workflow looks for arguments that would be lost
    main()


def _found(argument: str, study: Path) -> str:
    """Let `config/thesis.yaml` and `profiles/gpu` mean the study's own, or else ours."""
    option, equals, path = argument.rpartition("=")
    if (option and not option.startswith("--")) or not path.startswith(("config/", "profiles/")):
        return argument
    places = (folder / path for folder in (study, Path(), HOME))
    return f"{option}{equals}{next(filter(Path.exists, places), path)}"
