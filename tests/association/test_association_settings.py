import pytest
from pydantic import ValidationError

from crosswire.settings.association import AssociationSettings


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"pairs": [[1, 2], [2, 3]]}, "digit 2 is used 2 times"),
        ({"pairs": [[1, 2], [3]]}, "one digit for each channel"),
        ({"pairs": [[1, 12]]}, "less than or equal to 9"),
        ({"digits": "fsdd"}, "fsdd holds audio"),
        ({"models": {"dla": {"top": {"epoch": 3}}}}, "models.dla.top.epoch"),
    ],
)
def test_wrong_settings_name_their_cause(section, message):
    with pytest.raises(ValidationError, match=message):
        AssociationSettings(**section)


def test_a_partial_entry_keeps_the_defaults_of_its_own_study():
    default = AssociationSettings().noise.models.dla
    changed = AssociationSettings(noise={"models": {"dla": {"top": {"epochs": "3"}}}})
    top = default.top.model_copy(update={"epochs": 3})
    assert changed.noise.models.dla == default.model_copy(update={"top": top})


def test_the_studies_that_test_have_more_repeats_unless_a_number_is_given():
    given = AssociationSettings(repeats=2, senses={"repeats": 7})
    found = [
        (each.unpaired.repeats, each.senses.repeats) for each in (AssociationSettings(), given)
    ]
    assert found == [(10, 20), (2, 7)] and given.senses.dla == AssociationSettings().senses.dla
