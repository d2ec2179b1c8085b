"""What every section of the settings shares."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    """A group of settings. Unknown keys, NaN and infinity are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _number(value: Any) -> Any:
    # A flag would otherwise pass for 1 or 0, and a whole number could not be written as 1e5.
    if isinstance(value, bool):
        raise ValueError("should be a number")
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("should be a number, written like 20000, 0.001 or 1e-3") from None


# Annotations: `Annotated[Literal["zca", "pca"], AnyCase]` also takes `ZCA`, and
# `Annotated[tuple[int, ...], OneOrMany]` also takes a bare value.
AnyCase = BeforeValidator(_lower)
OneOrMany = BeforeValidator(_listed)
NoFlag = BeforeValidator(_number)

Count = Annotated[int, Field(ge=1), NoFlag]
Positive = Annotated[float, Field(gt=0), NoFlag]
Share = Annotated[float, Field(ge=0, lt=1), NoFlag]
