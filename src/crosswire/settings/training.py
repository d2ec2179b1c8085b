"""How a network is built and trained. The defaults are the thesis's."""

from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from crosswire.settings.base import AnyCase, Count, NoFlag, OneOrMany, Positive, Section, Share

GREEDY: Final = ("interleaved", "layerwise")
JOINT: Final = "joint"
SCHEDULES: Final = (*GREEDY, JOINT)
MAX_WIDTH = 16_384
MAX_LAYERS = 16
DEFAULT_RATE = 0.001


def plug_ins(package: str) -> list[str]:
    """The names of the files in learners/ or metrics/."""
    return sorted(path.stem for path in (Path(__file__).parents[1] / package).glob("[a-z]*.py"))


def plug_in(package: str) -> AfterValidator:
    def known(name: str) -> str:
        if name not in plug_ins(package):
            raise ValueError(f"should be one of {', '.join(plug_ins(package))}")
        return name

    return AfterValidator(known)


def _in_order(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(values), key=SCHEDULES.index))


def _file_and_class(module: str) -> str:
    file, _, name = (part.strip() for part in module.rpartition(":"))
    if not (file.endswith(".py") and name.isidentifier()):
        raise ValueError("should name a file and a class in it, as in model.py:Net")
    return f"{file}:{name}"


Schedule = Annotated[Literal["interleaved", "layerwise", "joint"], AnyCase]
OptimiserName = Annotated[Literal["sgd", "momentum", "adam"], AnyCase]
Init = Annotated[Literal["uniform", "paired"], AnyCase]
Width = Annotated[Count, Field(le=MAX_WIDTH)]
Widths = Annotated[tuple[Width, ...], Field(min_length=1, max_length=MAX_LAYERS), OneOrMany]
Whole = Annotated[int, Field(ge=0), NoFlag]
Factor = Annotated[float, Field(ge=0, le=1), NoFlag]


def by_other_keys() -> Any:
    """A field whose default a validator works out."""
    return Field(default=None, validate_default=True)


class TrainingSettings(Section):
    """Exactly what a trained model depends on, beside its data, its seed and its epochs."""

    module: Annotated[str, AfterValidator(_file_and_class)] | None = None
    learner: Annotated[str, AnyCase, plug_in("learners")] = by_other_keys()
    schedules: Annotated[
        tuple[Schedule, ...], Field(min_length=1), OneOrMany, AfterValidator(_in_order)
    ] = GREEDY

    hidden: Widths = (256, 64, 16)
    layer: Annotated[Literal["autoencoder", "rbm"], AnyCase] = "autoencoder"
    activation: Annotated[Literal["sigmoid", "relu", "gelu"], AnyCase] = "sigmoid"
    linear_code: bool = by_other_keys()
    output: Annotated[Literal["auto", "sigmoid", "linear"], AnyCase] = "auto"
    tied: bool = False
    init: Init = "uniform"
    init_gain: Positive = by_other_keys()

    loss: Annotated[Literal["squared", "cross_entropy"], AnyCase] = "squared"
    corruption: Annotated[tuple[Share, ...], OneOrMany] = by_other_keys()
    scale_unmasked: bool = True

    optimiser: OptimiserName = "sgd"
    batch_size: Count = 16
    learning_rate: Annotated[tuple[Positive, ...], OneOrMany] = (DEFAULT_RATE,)
    momentum: Share = 0.9
    weight_decay: Annotated[float, Field(ge=0), NoFlag] = 0.0
    warmup_steps: Annotated[Whole, Field(le=10**7)] = 0
    falling_rate: bool = False
    reshuffle: bool = False

    fine_tune_epochs: Whole = 0
    fine_tune_optimiser: OptimiserName | None = None
    fine_tune_rate: Positive | None = None
    shrink: Factor = 1.0
    perturb: Factor = 0.0

    @field_validator("learner", "linear_code", "init_gain", "corruption", mode="before")
    @classmethod
    def _default_by_other_keys(cls, value: Any, info: ValidationInfo) -> Any:
        sigmoid, rbm = info.data.get("activation") == "sigmoid", info.data.get("layer") == "rbm"
        defaults = {
            "learner": "module" if info.data.get("module") else "stack",
            "linear_code": not sigmoid,
            "init_gain": 0.25 if rbm else 4 if sigmoid else 1,
            "corruption": 0 if rbm else 0.3,
        }
        return defaults[str(info.field_name)] if value is None else value

    @field_validator("learning_rate", "corruption")
    @classmethod
    def _one_or_one_a_layer(
        cls, values: tuple[float, ...], info: ValidationInfo
    ) -> tuple[float, ...]:
        hidden, schedules = info.data.get("hidden"), info.data.get("schedules", ())
        if hidden and len(values) not in (1, len(hidden)):
            raise ValueError(
                f"should be one value, or one for each of the {len(hidden)} layers in `hidden`"
            )
        if info.field_name == "corruption" and JOINT in schedules:
            return values
        if len(set(values)) > 1 and schedules == (JOINT,):
            raise ValueError("should be one value, since `joint` trains all the layers at once")
        # One spelling for equal settings, so that they get one key.
        return values[:1] if len(set(values)) == 1 else values

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.loss == "cross_entropy" and self.output == "linear":
            raise ValueError("`loss: cross_entropy` needs a sigmoid output, not `output: linear`")
        if (self.learner == "module") != bool(self.module):
            raise ValueError("`module: model.py:Net` and `learner: module` go together")
        if self.learner != "stack" and self.schedules != (JOINT,):
            raise ValueError(f"a {self.learner} learns as a whole, so it needs `schedules: joint`")
        if self.module and self.loss != "squared":
            raise ValueError("a module is trained on `loss: squared`")
        if self.layer == "rbm" and (self.activation != "sigmoid" or any(self.corruption)):
            raise ValueError("`layer: rbm` needs `activation: sigmoid` and `corruption: 0`")
        if self.init == "paired" and self.activation == "sigmoid":
            raise ValueError("`init: paired` needs `activation: gelu` or `relu`")
        if self.schedules == (JOINT,) and (self.layer == "rbm" or self.fine_tune_epochs):
            key = "layer: rbm" if self.layer == "rbm" else "fine_tune_epochs"
            raise ValueError(f"`{key}` needs the schedule interleaved or layerwise")
        return self

    @property
    def learning_rates(self) -> tuple[float, ...]:
        rates = self.learning_rate
        return rates * len(self.hidden) if len(rates) == 1 else rates

    def corruptions(self, schedule: str) -> tuple[float, ...]:
        """Each layer's. Under `joint`, a single value is for the network's input alone."""
        first, *upper = self.corruption
        return (first, *(upper or [0 if schedule == JOINT else first] * (len(self.hidden) - 1)))

    @property
    def fine_tuning(self) -> tuple[str, float]:
        """The optimiser and the rate."""
        optimiser = self.fine_tune_optimiser or self.optimiser
        usual = self.learning_rate[0] if optimiser == self.optimiser else DEFAULT_RATE
        return optimiser, self.fine_tune_rate or usual

    @property
    def phases_can_be_cut(self) -> bool:
        """Whether a phase's first half is a phase of its own, which leaves nothing but weights."""
        steady = not (self.falling_rate or self.warmup_steps or self.fine_tune_epochs)
        return steady and self.optimiser == "sgd"
