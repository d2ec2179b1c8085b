"""`crosswire run`, `plan` and `clean`, which run Snakemake in their own process."""
