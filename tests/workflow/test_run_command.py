"""What `crosswire run` and `crosswire plan` show, and how a run stops."""

import os
import pty
import re
import signal
import subprocess
import termios
import time
from contextlib import suppress

import psutil
import pytest

from crosswire.commands.meter import Forecast

TABLE = "results/table1.csv"


@pytest.fixture
def quiet(built):
    built.stream = False
    return built


def words(text):
    return " ".join(text.split())


def test_a_terminal_gets_the_data_a_bar_the_answer_and_the_place(quiet):
    quiet.configure(transfer={"metric": "top_layer"})
    reading, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    with subprocess.Popen([*quiet.command, TABLE], cwd=quiet.path, env=environment, **ends) as run:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how a terminal says that the other end is closed
            while part := os.read(reading, 4096):
                shown += part
    os.close(reading)
    assert run.returncode == 0
    lines = [line.rpartition("\x1b[2K")[2] for line in shown.decode().split("\n")]
    text = re.sub(r"\x1b\[[\d;?]*\w", "", "\n".join(lines))
    assert sum(1 + len(line.strip()) // 81 for line in text.split("\n")) < 40
    assert text.startswith("Data: audio.npy, images.npy. Device: ")
    assert re.search(r"\d+%  0 of 1 jobs, about \d+ s left", shown.decode())
    assert words((quiet / "results/verdicts/table1.txt").read_text()) in words(text)
    assert text.count("Moved the results") == 1 and f"See {TABLE}" in text
    (log,) = (quiet / "logs/runs").iterdir()
    assert "rule table1:" in log.read_text() and "rule table1:" not in text


def test_the_answer_is_shown_when_nothing_is_to_do_and_from_another_folder(quiet, study_in):
    outside = study_in(quiet.path.parent)
    outside.stream = False
    printed = outside.run(TABLE, "-d", "built")
    assert (quiet / "results/verdicts/table1.txt").read_text().strip() in printed
    assert f"Nothing to be done. See built/{TABLE}" in printed and "\x1b" not in printed


def test_questions_to_snakemake_get_its_own_answers(quiet):
    assert "digraph snakemake_dag" in quiet.run(TABLE, "--rulegraph")
    assert "This was a dry-run" in quiet.run(TABLE, "-nf")


@pytest.mark.parametrize(
    ("arguments", "message", "log"),
    [
        (["--config", "transfer={learning_rate: 1e9}"], "learning_rate", "logs/train/"),
        (["--config", "transfer={sedes: 1}"], "unknown key; did you mean seeds", "logs/runs/"),
        (["results/nothing.csv"], "No rule to produce results/nothing.csv", "logs/runs/"),
    ],
)
def test_a_failure_is_its_message_and_its_log(quiet, arguments, message, log):
    printed = quiet.run("--cores", 1, TABLE, *arguments, succeeds=False)
    error, path = printed[printed.index("Error: ") :].split("Log: ")
    assert message in error and path.startswith(log) and "Traceback" not in printed
    assert message in (quiet / path.strip()).read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_and_its_jobs(quiet, before_training, number):
    target = "results/runs/layerwise/rest+images/seed0.npz"
    quiet.configure(transfer={"learning_rate": 0.02})
    before_training(quiet, "import time\nopen('training', 'w')\ntime.sleep(600)\n")
    with quiet.launch(target) as run:
        while not (quiet / "training").exists():
            assert run.poll() is None
            time.sleep(0.05)
        jobs = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(number)
        printed = run.communicate(timeout=60)[0]
    assert run.returncode == 128 + number
    assert printed.endswith("go on from here.\n") and "Error" not in printed
    for job in jobs:
        with suppress(psutil.NoSuchProcess):
            assert job.status() == psutil.STATUS_ZOMBIE
    if number == signal.SIGTERM:
        before_training(quiet, "")
        assert f"See {target}" in quiet.run(target)


def test_a_clusters_job_is_cancelled_with_the_run(quiet):
    quiet.configure(transfer={"metric": "top_layer"})
    cluster = [TABLE, "--executor", "cluster-generic", "--jobs", 1, "--cluster-generic-submit-cmd"]
    (quiet / "cancel").write_text('#!/bin/sh\nsleep 1.5; echo "$@" > cancelled\n')
    (quiet / "cancel").chmod(0o755)
    with quiet.launch(*cluster, "echo 17 #", "--cluster-generic-cancel-cmd", "./cancel") as run:
        while not any("Submitted" in log.read_text() for log in quiet.path.glob("logs/runs/*")):
            assert run.poll() is None
            time.sleep(0.05)
        time.sleep(0.2)  # Snakemake says so before it notes the job
        run.terminate()
    assert (quiet / "cancelled").read_text() == "17\n"


def test_progress_weighs_jobs_and_learns_the_pace():
    forecast = Forecast({1: 1.0, 2: 1.0, 3: 48.0, 4: 50.0}, expected=100, now=0)
    assert forecast.left(0) == pytest.approx(100)
    for job, start, end in [(1, 0, 2), (2, 2, 4), (3, 4, 100)]:  # all at half the expected speed
        forecast.start(job, start)
        forecast.finish(job, end)
    assert forecast.share(100) == pytest.approx(0.5)
    assert 85 < forecast.left(100) <= 100
    forecast.start(4, 100)
    assert 0.5 < forecast.share(150) < forecast.share(1000) < 1


def test_plan_agrees_with_a_dry_run_and_changes_no_result(built):
    built.configure(transfer={"seeds": 2, "metric": "top_layer"})
    stamps = lambda: {p: p.lstat().st_mtime_ns for p in (built / "results").rglob("*")}  # noqa: E731
    before, jobs = stamps(), built.plan()
    built.command[-1] = "plan"
    printed = built.run(TABLE)
    rows = {
        rule: (int(a), int(b)) for rule, a, b in re.findall(r"(?m)^(\w+) +(\d+) +(\d+)", printed)
    }
    assert {rule: build for rule, (build, _) in rows.items() if build} == jobs
    assert rows["train"][0] == rows["train"][1] and rows["patches"] == (0, 2)
    assert re.search(r"time +\d+ s\n +memory +[\d.]+ [MG]B of .*\n +disk +[\d.]+ [kM]B", printed)
    assert stamps() == before
