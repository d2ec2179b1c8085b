# Keys already cover settings, sources and code, and ignore a reinstall.
rerun-triggers: mtime
rerun-incomplete: true
# A run locks its folder itself, with a lock that `kill -9` does not leave behind.
nolock: true
# The default scheduler starts a solver whenever a job ends.
scheduler: greedy
cores: all
