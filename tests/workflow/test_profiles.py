import logging
import re
import time

import pytest

from crosswire.pipeline.events import Events
from crosswire.pipeline.resources import Estimates
from crosswire.pipeline.sources import Sources
from crosswire.pipeline.threads import share_of
from crosswire.pipeline.wildcards import CONSTRAINTS, format_course, parse_course
from crosswire.settings.loading import read_config, resolve
from crosswire.transfer.plan import course_of


def test_the_gpu_profile_stacks_seeds_and_asks_for_gpus_beside_other_settings(tmp_path, study_in):
    arguments = ["results/table1.csv", "-n", "--profile", "profiles/gpu"]
    arguments += ["--configfile", "config/thesis.yaml", "--config", "transfer={seeds: 40}"]
    printed = study_in(tmp_path).run(*arguments)
    requests = re.findall(r"^rule train:\n(?: .*\n)*? +resources: (.*)", printed, re.MULTILINE)
    assert len(requests) == 6 * 2
    assert all("gpu=1" in request and "device=cuda" in request for request in requests)


def test_the_gpu_profile_survives_other_resources(study):
    study.configure(transfer={"seeds": 2})
    config = study / "config/config.yaml"
    config.write_text(config.read_text().replace("device: cpu", ""))
    options = ["--profile", "profiles/gpu", "--resources", "mem_mb=64000"]
    printed = study.run("results/table1.csv", "-n", *options)
    assert "device=cuda" in printed and "seeds0-1" in printed


def test_every_job_has_a_time_and_a_retry_asks_for_more(study):
    def requests(*options):
        printed = study.run("results/report.html", "-n", *options)
        jobs = re.findall(r"^(?:local)?rule (\w+):\n(?: .*\n)*? +resources: (.*)", printed, re.M)
        asked = ((rule, dict(re.findall(r"(runtime|mem_mb)=(\d+)", text))) for rule, text in jobs)
        return sorted((rule, int(each["runtime"]), int(each["mem_mb"])) for rule, each in asked)

    first, second = requests(), requests("--attempt", 2)
    assert {"table1", "figure7", "page", "train"} <= {rule for rule, *_ in first}
    assert second == [(rule, 2 * minutes, 2 * megabytes) for rule, minutes, megabytes in first]


def test_the_gpu_profile_stacks_repeats(study):
    study.configure(association={"repeats": 3})
    target = "results/association/noise/scores.csv"
    assert study.plan(target)["association_study"] == 3
    assert study.plan(target, "--profile", "profiles/gpu")["association_study"] == 1


def test_a_config_overrides_the_gpu_profile(study):
    study.configure(transfer={"seeds": 4, "seeds_per_job": 2})
    assert study.plan("results/table1.csv", "--profile", "profiles/gpu")["train"] == 4 * 2


@pytest.mark.parametrize(
    ("cores", "jobs", "seeds", "threads"),
    [(2, 4, 5, 1), (8, 4, 5, 2), (8, 2, 5, 3), (10, 2, 5, 5), (2, 1, 1, 2), (None, 40, 20, 5)],
)
def test_spare_cores_go_to_the_seeds_of_a_job(cores, jobs, seeds, threads):
    assert share_of(cores, jobs, seeds) == threads


def test_requests_follow_the_settings(checkout):
    def request(patches, epochs):
        layer = {"datasets": {"images": {"patches": patches}}}
        settings = resolve([read_config(checkout / "config/config.yaml"), layer])
        return Estimates(Sources(settings, {})).training(course_of("images", epochs), 1)

    small, longer, larger = request(10**5, 100), request(10**5, 1000), request(10**6, 100)
    assert longer.minutes("cpu") > small.minutes("cpu") and longer.megabytes == small.megabytes
    assert larger.megabytes > 4 * 1024 > small.megabytes  # a million rows of float32


@pytest.mark.parametrize(
    "curriculum", ["images", "rest+a-1+rest", "ü_2+continued+ü_2", "a+b" + "+c" * 20]
)
def test_a_course_survives_its_path(curriculum):
    course = course_of(curriculum, 70, same_size=lambda *names: False)
    assert re.fullmatch(CONSTRAINTS["course"], format_course(course))
    assert parse_course(format_course(course)) == course


def test_time_left_counts_work_from_the_first_training_job(monkeypatch):
    lines = []
    handler = Events(lines.append)
    events = [
        (100, {"event": "run_info", "stats": {"patches": 1, "train": 4}}),
        (100, {"event": "job_info", "rule_name": "patches", "jobid": 1}),
        (500, {"event": "job_finished", "job_id": 1}),
        (500, {"event": "job_info", "rule_name": "train", "jobid": 7}),
        (560, {"event": "job_finished", "job_id": 7}),
    ]
    for now, event in events:
        monkeypatch.setattr(time, "monotonic", lambda now=now: now)
        handler.emit(logging.makeLogRecord(event))
    assert lines == ["All training: 25%, about 0:03:00 left"]


def test_a_mirrors_warning_is_not_taken_for_the_failure(tmp_path):
    log = tmp_path / "download.log"
    log.write_text(
        "2026-01-01 10:00:00 WARNING crosswire: Download of a failed: 404 Client Error: Gone\n"
        "2026-01-01 10:00:09 ERROR crosswire: Error: No space left on device.\n"
    )
    handler = Events(print)
    handler.emit(logging.makeLogRecord({"event": "job_error", "log": [str(log)]}))
    assert handler.failures == {"Error: No space left on device.": str(log)}
