"""`crosswire plan`: what a run would build and reuse, and what that would take."""

import shutil
from collections import Counter
from collections.abc import Iterator

from snakemake.settings.enums import Quietness

from crosswire.commands.screen import Screen, counted, duration, size
from crosswire.commands.session import Session
from crosswire.commands.work import Work
from crosswire.pipeline import timing
from crosswire.pipeline.resources import machine_memory


class Planning(Session):
    def on_plan(self) -> None:
        if not hasattr(self, "work"):  # a dry run sums itself up twice
            self.work = Work(self.loaded, self.options.executor)
            self.outlook = self.work.outlook()

    def show(self) -> None:
        self.options.quiet = {Quietness.RULES, Quietness.PROGRESS}  # so it stops at the summary
        self.look(dryrun=True)
        screen, work = Screen(), self.work
        screen.say(work.heading() + "\n")
        screen.table(["step", "to build", "to reuse", "time on a core", "disk"], self._rows())
        screen.say()
        if not work.to_build:
            screen.say(f"Nothing to be done. All {counted(len(work.reused), 'job')} are current.")
            return
        loading = work.machine.seconds(timing.Effort(seconds=timing.LOADING))
        disk = sum(task.recipe.plan.request.disk for task in work.to_build.values())
        screen.say(
            f"A run would build {counted(len(work.to_build), 'job')} and reuse "
            f"{len(work.reused):,}. On this machine it would take about:\n"
            f"  time    {duration(loading + self.outlook.seconds)}\n"
            f"  memory  {size(self.outlook.memory)} of {size(machine_memory())}\n"
            f"  disk    {size(disk)} of {size(shutil.disk_usage(self.folder).free)} free"
        )
        for caveat in self._caveats():
            screen.say(caveat)

    def _rows(self) -> list[list[object]]:
        built, reused = self.work.to_build.values(), Counter(t.job.name for t in self.work.reused)
        rows: list[list[object]] = []
        for rule in self.loaded.patterns:
            if tasks := [task for task in built if task.job.name == rule]:
                seconds = duration(sum(task.seconds for task in tasks))
                disk = size(sum(task.recipe.plan.request.disk for task in tasks))
                costs = ["", ""] if rule == "download" else [seconds, disk]
                rows.append([rule, len(tasks), reused[rule], *costs])
            elif reused[rule]:
                rows.append([rule, 0, reused[rule], "", ""])
        return rows

    def _caveats(self) -> Iterator[str]:
        tasks, settings = self.work.to_build.values(), self.loaded.study.settings
        if any(task.job.name == "download" for task in tasks):
            yield "Downloads come on top of that, and their data are taken to be of a usual size."
        if self.work.on_cluster:
            yield "A cluster's time depends on its queue and its nodes."
        if self.work.gpus:
            yield "The GPU is not measured, but taken to be as fast as an H200."
        if settings.transfer.module or settings.worth.module:
            yield "A module's work is not known, so the time is rough."
