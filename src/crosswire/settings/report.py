"""Settings of the control experiments and of the figures."""

from typing import Annotated, Final, Literal

from pydantic import Field

from crosswire.catalogue import CATALOGUE
from crosswire.settings.base import AnyCase, Count, OneOrMany, Section
from crosswire.settings.datasets import Transform
from crosswire.settings.transfer import Curricula

Surrogate = Annotated[Transform, AnyCase]
StudyName = Annotated[Literal["worth", "transfer", "association"], AnyCase]
STUDIES: Final = ("worth", "transfer", "association")  # in the page's order


class ControlSettings(Section):
    """The `controls` section: models that explain Table 1 and are trained for other tables."""

    # Stand-ins for each switch's source. The first divides statistics from content.
    surrogates: Annotated[tuple[Surrogate, ...], OneOrMany] = ("phase_scrambled",)
    # Data sets that the transfer matrix holds beside those of Table 1.
    matrix: Annotated[tuple[str, ...], OneOrMany] = ()
    # Curricula that are followed from phase to phase beside those of Table 1.
    curricula: Curricula = ()


class ReportSettings(Section):
    """The `report` section. Changing it retrains nothing."""

    studies: Annotated[tuple[StudyName, ...], Field(min_length=1), OneOrMany] = STUDIES
    show_data: bool = False
    seed: Annotated[int, Field(ge=0)] = 0  # whose features are drawn
    features: Annotated[Count, Field(le=1024)] = 256  # the most units drawn for a layer

    def may_show(self, source: str) -> bool:
        """Whether the page may show a source's pictures and the names of its files."""
        return self.show_data or source in CATALOGUE
