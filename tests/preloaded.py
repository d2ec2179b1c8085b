"""What the process that tests/forked.py forks has done beforehand."""

import importlib
import importlib.util

from snakemake.cli import get_argument_parser
from threadpoolctl import threadpool_limits

from crosswire.commands.arguments import HOME
from crosswire.pipeline.fingerprint import code_of

OURS = "commands.clean commands.plan commands.run pipeline.worth learners.stack compute.cpu.backend"
THEIRS = "matplotlib.figure numba.np.arrayobj pandas sklearn statsmodels.stats.multitest"

for name in [*(f"crosswire.{each}" for each in OURS.split()), *THEIRS.split()]:
    importlib.import_module(name)
if importlib.util.find_spec("torch"):
    importlib.import_module("torch._dynamo")  # PyTorch's optimisers load it
    importlib.import_module("torch").set_num_threads(1)
threadpool_limits(1)  # as Snakemake would have set it for a job
get_argument_parser()  # imports the plug-ins
for script in (HOME / "workflow/scripts").glob("*.py"):
    code_of(script, "crosswire.learners.stack.LEARNER")
