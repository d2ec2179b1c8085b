"""Progress and time left as log lines, which suit a shared terminal and a log file alike."""

import logging
import time
from datetime import timedelta

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 15


class Progress:
    """Counts work toward `total`, in any unit. Work that ends quickly logs nothing."""

    def __init__(self, label: str, total: float) -> None:
        self.label, self.total, self.done = label, total, 0.0
        self.started = self.logged = time.monotonic()

    def advance(self, work: float = 1) -> None:
        self.done += work
        now = time.monotonic()
        if now - self.logged >= SECONDS_BETWEEN_LINES and self.done:
            self.logged = now
            left = timedelta(seconds=round((now - self.started) * (self.total / self.done - 1)))
            logger.info("%s: %.0f%%, %s left", self.label, 100 * self.done / self.total, left)
