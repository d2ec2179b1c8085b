"""What the workflow's rules and scripts share. Nothing here imports Snakemake."""

import atexit
import gc

# Looking for garbage among the libraries' imports, and again at exit, is a quarter of a short job.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
