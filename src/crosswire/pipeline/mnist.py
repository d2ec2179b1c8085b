"""The plans of the checks on MNIST, laid out as the transfer study's are."""

from itertools import pairwise

from crosswire.errors import InputError
from crosswire.pipeline.recipes import Plan
from crosswire.pipeline.resources import Request
from crosswire.pipeline.study import Study
from crosswire.pipeline.timing import Effort, descent
from crosswire.settings.mnist import DigitModel

_IMAGES, _PIXELS = 70_000, 784
_STACK = ["crosswire.learners.stack.LEARNER"]


class Mnist:
    def __init__(self, study: Study) -> None:
        self.sources, self.job, self.settings = study.sources, study.job, study.settings.mnist
        self.threads = study.threads

    def train(self, task: str, name: str, seed: str) -> Plan:
        model = self._models(task)[name]
        weights = sum(a * b for a, b in pairwise((_PIXELS, *model.hidden)))
        memory = {f"mnist.{task}.{name}.hidden": 64.0 * weights + 4 * _IMAGES * sum(model.hidden)}
        visits = _IMAGES * (model.epochs + model.fine_tune_epochs)
        effort = descent("network", 2 * weights, visits, model.batch_size)
        training = model.model_dump(exclude={"epochs"}, exclude_defaults=True)
        settings = {"training": training | {"schedules": model.schedules}, "epochs": model.epochs}
        request = Request(memory, effort, 2500, 8 * weights)
        threads = self.threads(len(self._models(task)) * self.settings.seeds, module=model.module)
        return self._on_digits(Plan(settings, request=request, threads=threads))

    def table(self, task: str) -> Plan:
        names, seeds = list(self._models(task)), range(self.settings.seeds)
        models = [self.job("mnist_train", task, n, f"seed{seed}") for n in names for seed in seeds]
        request = Request({}, Effort(seconds=5 * len(models)), 3000)
        return self._on_digits(Plan({"models": names}, {"models": models}, request, chosen=_STACK))

    def _models(self, task: str) -> dict[str, DigitModel]:
        if not (models := getattr(self.settings, task)):
            raise InputError(f"mnist.{task}: is empty; add --configfile config/mnist-{task}.yaml")
        return dict(models)

    def _on_digits(self, plan: Plan) -> Plan:
        source = self.settings.source
        plan.settings["digest"] = self.sources.digest(source, "digits", "mnist.source")
        plan.inputs = {**plan.inputs, "downloads": self.sources.downloads(source)}
        plan.unkeyed = {"source": source}
        return plan
