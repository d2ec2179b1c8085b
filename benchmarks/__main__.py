"""Every CPU benchmark in turn, on generated data. Each module takes real data when run alone."""

import subprocess
import sys

for name in ("training", "pipeline", "patches", "whitening"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
