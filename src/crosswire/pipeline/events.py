"""What Snakemake's log tells of a run as a whole. Each job reports only on itself."""

import logging
import re
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from crosswire.progress import SECONDS_BETWEEN_LINES

LOG_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"
_ENTRY = re.compile(r"^[\d-]+ [\d:]+ ([A-Z]+) (\S+): ", re.MULTILINE)


def logged(log: str, level: str) -> list[str]:
    """crosswire's own messages of one level in a job's log, if the job came to write one."""
    text = Path(log).read_text(encoding="utf-8") if Path(log).is_file() else ""
    _, *parts = _ENTRY.split(text)
    entries = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return [said.strip() for at, by, said in entries if at == level and by.startswith("crosswire")]


class Events(logging.Handler):
    """Shows the time left for all training, and keeps the job counts and the jobs' refusals."""

    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self.show, self.started, self.shown, self.trained = show, 0.0, 0.0, 0
        self.counts: dict[str, int] = {}
        self.training: set[int] = set()
        self.failures: dict[str, str] = {}  # each distinct message, and a log that holds it

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        match record.__dict__:
            case {"event": "run_info", "stats": counts}:
                self.counts = counts
            case {"event": "job_info", "rule_name": "train", "jobid": job}:
                self.training.add(job)
                self.started, self.shown = self.started or now, self.shown or now
            case {"event": "job_finished", "job_id": job} if job in self.training:
                self.trained += 1
                done = self.trained / self.counts["train"]
                if done < 1 and now - self.shown >= SECONDS_BETWEEN_LINES:
                    self.shown = now
                    left = timedelta(seconds=round((now - self.started) * (1 / done - 1)))
                    self.show(f"All training: {done:.0%}, about {left} left")
            case {"event": "job_error", "log": [log, *_]}:
                refusals = (each for each in logged(log, "ERROR") if each.startswith("Error: "))
                self.failures |= dict.fromkeys(refusals, log)
