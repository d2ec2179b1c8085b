"""How far a run has come: a bar on a terminal, and an occasional line anywhere else."""

import threading
import time
from collections.abc import Mapping

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from crosswire.commands.screen import Screen, duration
from crosswire.progress import SECONDS_BETWEEN_LINES

_TRUST = 0.1  # the estimate counts as much as this share of the run, once measured
_UNFINISHED = 0.95  # the most of its work that a running job is credited with


class Forecast:
    """Weighs jobs by their estimated seconds, and corrects the estimate by the pace so far."""

    def __init__(self, seconds: Mapping[int, float], expected: float, now: float) -> None:
        self.seconds, self.total, self.expected = seconds, sum(seconds.values()), expected
        self.started, self.finished = now, 0
        self._running: dict[int, float] = {}
        self._done, self._taken, self._share = 0.0, 0.0, 0.0

    def start(self, job: int, now: float) -> None:
        self._running[job] = now

    def finish(self, job: int, now: float) -> None:
        self._taken += now - self._running.pop(job, now)
        self._done += self.seconds[job]
        self.finished += 1

    def share(self, now: float) -> float:
        """Of all the work. It never falls."""
        prior = _TRUST * self.total
        speed = (self._done + prior) / (self._taken + prior)
        begun = sum(
            min(speed * (now - since), _UNFINISHED * self.seconds[job])
            for job, since in list(self._running.items())
        )
        self._share = max(self._share, (self._done + begun) / self.total)
        return self._share

    def left(self, now: float) -> float:
        share = self.share(now)
        return (1 - share) * (now - self.started + _TRUST * self.expected) / (share + _TRUST)


class Meter:
    def __init__(self, screen: Screen) -> None:
        self.screen, self._closed = screen, threading.Event()
        self.forecast: Forecast | None = None
        self.note = "Checking the data and what is built already"  # shown in place of the bar
        self._live = Live(
            console=screen.out,
            get_renderable=self._bar,
            refresh_per_second=2,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        if screen.out.is_interactive:
            self._live.start(refresh=True)
        else:
            threading.Thread(target=self._write_lines, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._live.stop()

    def _words(self) -> str:
        if self.note or not self.forecast:
            return self.note
        forecast, now = self.forecast, time.monotonic()
        jobs = f"{forecast.finished:,} of {len(forecast.seconds):,} jobs"
        return f"{forecast.share(now):4.0%}  {jobs}, about {duration(forecast.left(now))} left"

    def _bar(self) -> Table | str:
        if self.note or not self.forecast:
            return self.note
        row = Table.grid(padding=(0, 1))
        share = self.forecast.share(time.monotonic())
        row.add_row(ProgressBar(1, share, width=min(30, self.screen.out.width // 3)), self._words())
        return row

    def _write_lines(self) -> None:
        """Ever more rarely, so that a run of a day leaves some fifty lines."""
        pause: float = SECONDS_BETWEEN_LINES
        while not self._closed.wait(pause):
            self.screen.say(self._words())
            pause *= 1.15
