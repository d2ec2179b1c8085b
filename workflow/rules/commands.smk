# Shows the finished workflow to `crosswire run`, `plan` or `clean`, if one of them started it.

from crosswire.pipeline.loaded import LISTENERS, Loaded

for listen in LISTENERS:
    patterns = {name: root_and_patterns(name)[1] for name in PLANS}
    listen(Loaded(workflow, RUN, STUDY, patterns, job_for))
