"""What the process that tests/forked.py forks has done beforehand."""

from snakemake.cli import get_argument_parser

from crosswire.commands import arguments, clean, plan, run  # noqa: F401
from crosswire.pipeline import association, mnist, worth  # noqa: F401
from crosswire.pipeline.fingerprint import code_of

get_argument_parser()  # imports the plug-ins
for script in (arguments.HOME / "workflow/scripts").glob("*.py"):
    code_of(script, "crosswire.learners.stack.LEARNER")
