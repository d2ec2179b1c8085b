"""The time left for a whole run's training. Each job reports only on itself."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from crosswire.progress import SECONDS_BETWEEN_LINES


class TimeLeft(logging.Handler):
    """Follows Snakemake's log. `work` is the cost, in any unit, of each training job by its id."""

    def __init__(self, work: Mapping[int, float], show: Callable[[str], None]) -> None:
        super().__init__()
        self.waiting, self.total, self.show = dict(work), sum(work.values()), show
        self.started = self.shown = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        now, event = time.monotonic(), getattr(record, "event", None)
        if event == "job_started" and not self.started:
            if not self.waiting.keys().isdisjoint(record.__dict__["jobs"]):
                self.started = self.shown = now
        elif event == "job_finished" and self.waiting.pop(record.__dict__["job_id"], None):
            done = 1 - sum(self.waiting.values()) / self.total
            if self.waiting and now - self.shown >= SECONDS_BETWEEN_LINES:
                self.shown = now
                left = timedelta(seconds=round((now - self.started) * (1 / done - 1)))
                self.show(f"All training: {done:.0%}, about {left} left")
