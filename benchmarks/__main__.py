"""Every CPU benchmark in turn. Each also runs alone, with the same options."""

import subprocess
import sys

from benchmarks.inputs import read_options

read_options(__doc__)
for name in ("training", "pipeline", "plan", "worth", "patches", "signals", "whitening", "scaling"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]], check=True)
