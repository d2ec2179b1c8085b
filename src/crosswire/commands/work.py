"""The jobs of a run, with what each is expected to take."""

import heapq
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.utils import available_cpu_count

from crosswire.commands.screen import counted
from crosswire.pipeline import timing
from crosswire.pipeline.gpus import usable_gpus
from crosswire.pipeline.loaded import Loaded
from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.wildcards import parse_seeds


class Task(NamedTuple):
    job: Any  # Snakemake's
    recipe: Recipe
    seconds: float


class Outlook(NamedTuple):
    seconds: float
    memory: float  # bytes, at the most


class Work:
    def __init__(self, loaded: Loaded, executor: str) -> None:
        self.workflow, self.dag = loaded.workflow, loaded.workflow.dag
        self.on_cluster = executor not in ("local", "dryrun", "touch")
        device = loaded.study.settings.device
        found = [] if device == "cpu" or self.on_cluster else usable_gpus()
        self.gpus = len(found) or int(device == "cuda")
        self.cores: int = self.workflow.resource_settings.cores or available_cpu_count()
        self.machine = timing.this_machine(min(self.cores, available_cpu_count()))
        self.to_build: dict[int, Task] = {}  # by Snakemake's number
        self.reused: list[Task] = []
        for job in self.dag.jobs:
            if job.rule.name in loaded.patterns:
                recipe = loaded.recipe(job.rule.name, job.wildcards)
                if self.dag.needrun(job):
                    task = Task(job, recipe, self._seconds(job, recipe))
                    self.to_build[self.dag.jobid(job)] = task
                else:
                    self.reused.append(Task(job, recipe, 0))

    def heading(self) -> str:
        """One line about the data and the device."""
        tasks = [*self.to_build.values(), *self.reused]
        sources = {task.recipe.plan.unkeyed.get("source") for task in tasks}
        names = sorted({Path(source).name or source for source in sources if source})
        data = f"Data: {', '.join(names)}. " if names else ""
        if self.on_cluster:
            return f"{data}Device: a cluster's {'GPUs' if self.gpus else 'CPUs'}."
        cores = counted(self.cores, "CPU core")
        return f"{data}Device: {counted(self.gpus, 'GPU') + ' and ' if self.gpus else ''}{cores}."

    def targets(self) -> list[Any]:
        """The jobs that were asked for. A rule without outputs stands for those of its inputs."""
        asked = sorted(self.dag.targetjobs, key=str)
        jobs = (each for job in asked for each in ([job] if job.output else self.before(job)))
        return [job for job in dict.fromkeys(jobs) if job in self.dag.jobs]  # unless omitted

    def before(self, job: Any) -> list[Any]:
        return list(self.dag.dependencies[job])

    def outlook(self) -> Outlook:
        """Play the run through: a job starts once its inputs, its cores and its GPU are free."""
        tasks, number = self.to_build, self.dag.jobid
        before = {n: tasks.keys() & map(number, self.before(t.job)) for n, t in tasks.items()}
        order, cores, gpus = TopologicalSorter(before), self.cores, self.gpus
        order.prepare()
        now = memory = peak = 0.0
        ready: list[int] = []
        running: list[tuple[float, int]] = []
        while order.is_active():
            ready += order.get_ready()
            for place in reversed(range(len(ready))):
                if cores <= 0:
                    break
                task = tasks[ready[place]]
                fits = task.job.threads <= cores and self._takes_gpu(task.job) <= gpus
                if fits or not running:
                    cores, gpus = cores - task.job.threads, gpus - self._takes_gpu(task.job)
                    memory += _memory(task)
                    heapq.heappush(running, (now + task.seconds, ready.pop(place)))
            peak, (now, ended) = max(peak, memory), heapq.heappop(running)
            task = tasks[ended]
            cores, gpus = cores + task.job.threads, gpus + self._takes_gpu(task.job)
            memory -= _memory(task)
            order.done(ended)
        # More jobs at once than the machine has cores only share them.
        busy = sum(task.seconds for task in tasks.values()) / available_cpu_count()
        return Outlook(max(now, busy), peak + timing.PROCESS_BYTES)

    def _takes_gpu(self, job: Any) -> bool:
        return bool(self.gpus and job.resources.device != "cpu")

    def _seconds(self, job: Any, recipe: Recipe) -> float:
        files, figures = recipe.code.files, sum(path.endswith(".png") for path in recipe.outputs)
        starting = sum(
            seconds
            for package, seconds in timing.STARTING.items()
            if any(file.startswith(package) for file in ["", *files])
        )
        fixed = timing.Effort(seconds=timing.SCHEDULING + starting + timing.FIGURE * figures)
        machine = self.machine.with_gpu() if self._takes_gpu(job) else self.machine
        work = machine.seconds(recipe.plan.request.whole_effort()) * _share_to_do(job)
        return self.machine.seconds(fixed) + float(work / job.threads**timing.THREADING)


def _share_to_do(job: Any) -> float:
    """Some of a block's seeds may be trained already, in a block of another size."""
    if not (done := job.input.get("done")):
        return 1
    wanted = set(parse_seeds(job.wildcards.seeds))
    held = (parse_seeds(Path(path).name.removeprefix("seeds").partition(".")[0]) for path in done)
    return len(wanted.difference(*held)) / len(wanted)


def _memory(task: Task) -> float:
    return timing.PROCESS_BYTES + sum(task.recipe.plan.request.memory.values())
