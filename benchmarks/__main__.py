"""Every CPU benchmark in turn. Each also runs alone, with the same options."""

import subprocess
import sys

from benchmarks.inputs import read_options

read_options(__doc__)
WORKFLOW = ("table1", "pipeline", "plan")
for name in (
    "training",
    "end_to_end",
    "rbm",
    *WORKFLOW,
    "worth",
    "patches",
    "signals",
    "whitening",
    "scaling",
):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]], check=True)
