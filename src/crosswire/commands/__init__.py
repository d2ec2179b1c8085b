"""`crosswire run`, `plan` and `clean`, which run Snakemake in their own process."""

import crosswire.pipeline  # noqa: F401  # first, since it makes the other imports faster
