# Recipes and keyed paths already cover settings, sources and code, and ignore a reinstall.
rerun-triggers: mtime
rerun-incomplete: true
# The default scheduler starts a solver whenever a job ends.
scheduler: greedy
cores: all
