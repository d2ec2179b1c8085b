"""`crosswire run`: the data and the device, a progress bar, the answer, and where the files are."""

import logging
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crosswire.commands.arguments import asking, stream
from crosswire.commands.meter import Forecast, Meter
from crosswire.commands.screen import Screen, counted, duration
from crosswire.commands.session import Session
from crosswire.commands.stopping import Stopping
from crosswire.commands.work import Task, Work
from crosswire.pipeline.events import logged

_SUMMARY = "results/verdicts/summary.txt"  # it stands for every other verdict
_MOST_WARNINGS_A_JOB, _MOST_FILES = 3, 4


class Run(Session):
    work: Work

    def __init__(self, arguments: Sequence[str]) -> None:
        super().__init__(arguments)
        self.started, self.screen, self.failed = time.monotonic(), Screen(), False
        self.log = self.folder / "logs/runs" / time.strftime("%Y-%m-%d_%H.%M.%S.log")
        self._shown: set[str] = set()

    def follow(self) -> int:
        """Returns the exit status."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.meter, succeeded = Meter(self.screen), False
        self.stopping = Stopping(self._say_stopped)
        with suppress(KeyboardInterrupt), self.log.open("a", errors="backslashreplace") as log:
            succeeded = self.execute(log)
        if self.stopping.signal:
            self.stopping.end()
        self.meter.close()
        if succeeded:
            self._answer()
        elif not self.failed:
            self.screen.warn(f"Error: {self.cause()}\nLog: {self.log}")
        return 0 if succeeded else 1

    def on_plan(self) -> None:
        self.work = work = Work(self.loaded, self.options.executor)
        self.stopping.on_cluster = work.on_cluster
        self.stopping.listen()  # Snakemake has just taken SIGTERM for itself
        self.screen.say(work.heading())
        if seconds := {number: task.seconds for number, task in work.to_build.items()}:
            self.meter.forecast = Forecast(seconds, work.outlook().seconds, time.monotonic())
        self.meter.note = ""

    def on_event(self, record: logging.LogRecord) -> None:
        forecast, now = self.meter.forecast, time.monotonic()
        match record.__dict__:
            case _ if self.stopping.signal:
                pass
            case {"levelno": logging.WARNING}:
                self._once(record.getMessage())
            case {"event": "job_info", "jobid": job} if forecast and job in forecast.seconds:
                forecast.start(job, now)
            case {"event": "job_finished", "job_id": job} if forecast and job in forecast.seconds:
                forecast.finish(job, now)
                self._pass_on_warnings(self.work.to_build[job])
            case {"event": "job_error", "jobid": job} if forecast and job in forecast.seconds:
                self._report_failure(self.work.to_build[job])

    def _pass_on_warnings(self, task: Task) -> None:
        log = task.job.log[0]
        warnings, about = logged(log, "WARNING"), next(iter(task.job.wildcards), task.job.name)
        for warning in warnings[:_MOST_WARNINGS_A_JOB]:
            self._once(f"{about}: {warning}")
        if more := warnings[_MOST_WARNINGS_A_JOB:]:
            self._once(f"{about}: {counted(len(more), 'more warning')} in {self.folder / log}")

    def _report_failure(self, task: Task) -> None:
        job, log = task.job, self.folder / task.job.log[0]
        if not (errors := logged(job.log[0], "ERROR")):
            message = f"Error: a {job.name} job ended without a message. It may have lacked memory."
            log = self.log
        elif not (message := errors[-1]).startswith("Error: "):  # a traceback
            message = f"Error: a {job.name} job failed unexpectedly: {message.splitlines()[-1]}"
        if job.attempt <= job.restart_times:
            self._once(f"A {job.name} job failed, and will be tried again.")
            return
        self.failed = True
        self._once(message, f"\nLog: {log}")
        if not self.options.keep_going:
            self.meter.note = "Letting the running jobs finish, so that their work is kept"

    def _once(self, message: str, detail: str = "") -> None:
        if message not in self._shown:
            self._shown.add(message)
            self.screen.warn(message + detail)

    def _answer(self) -> None:
        targets = self.work.targets()
        answers = [path for job in targets for path in _answers_of(job)]
        for path in [_SUMMARY] if _SUMMARY in answers else answers:
            with suppress(FileNotFoundError):  # Snakemake misses only the file that was asked for
                self.screen.say("\n" + (self.folder / path).read_text(encoding="utf-8").strip())
        took, built = duration(time.monotonic() - self.started), len(self.work.to_build)
        done = f"Ran {counted(built, 'job')} in {took}." if built else "Nothing to be done."
        self.screen.line(f"\n{done} {self._places(targets)}")

    def _places(self, targets: list[Any]) -> str:
        named = self.work.dag.targetfiles
        asked = [path for job in targets for path in job.output if path in named]
        files = asked or [job.output[0] for job in targets]
        if len(files) > _MOST_FILES or not files:
            return f"The files are in {self.folder / 'results'}/."
        return f"See {', '.join(str(self.folder / path) for path in files)}"

    def _say_stopped(self) -> None:
        self.meter.close()
        self.screen.warn("Stopped. Run the same command again to go on from here.")


def _answers_of(job: Any) -> list[str]:
    """A job's verdicts, or else its table in Markdown."""
    verdicts = [p for p in map(str, job.output) if "/verdicts/" in p or p.endswith("/verdict.txt")]
    return verdicts or [path for path in map(str, job.output) if path.endswith(".md")]


def run(arguments: Sequence[str]) -> None:
    session = Run(arguments)
    if asking(session.options):
        stream(arguments)
    sys.exit(session.follow())
