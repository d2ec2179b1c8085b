import pytest
from pydantic import TypeAdapter, ValidationError

from crosswire.errors import InputError
from crosswire.settings.datasets import Dataset, origin

parse = TypeAdapter(Dataset).validate_python


def test_values_are_taken_as_people_type_them():
    typed = parse({"kind": "Images", "source": "~/x", "patches": "1e5", "whitening": "ZCA"})
    assert typed == parse({"kind": "images", "source": "~/x"})
    assert parse({"kind": "array", "source": "x", "whitening": None}).whitening == "none"


def test_the_sample_speechs_band_limit_stays_with_it():
    def max_hz(source, **more):
        return parse({"kind": "audio", "source": source, **more}).max_hz

    assert (max_hz("sample-speech"), max_hz("~/talks")) == (7000, 10_000)
    assert max_hz("sample-speech", max_hz=4000) == 4000


def test_patches_and_whitening_have_separate_slices():
    plain = {"kind": "images", "source": "here"}
    moved, smaller = (
        parse(plain | {"source": "there", "whitening": "pca"}),
        parse(plain | {"size": 8}),
    )
    assert moved.patch_settings() == parse(plain).patch_settings() != smaller.patch_settings()
    assert smaller.whitening_settings() == parse(plain).whitening_settings()
    assert moved.whitening_settings()["method"] == "pca"


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"patches": 10**9}, "patches"),
        ({"patches": 2}, "patches"),
        ({"regulariser": 0}, "regulariser"),
        ({"crop": 100}, "crop"),
        ({"min_hz": 9000}, "twice min_hz"),
        ({"source": "sample-photos"}, "holds images, not audio"),
    ],
)
def test_a_wrong_value_is_named(values, reason):
    with pytest.raises(ValidationError, match=reason):
        parse({"kind": "audio", "source": "x"} | values)


def test_derived_sets_lead_back_to_a_source():
    links = {"once": "photos", "twice": "once", "loop": "loop", "lost": "typo"}
    datasets = {
        name: parse({"kind": "derived", "of": of, "transform": "matched_noise"})
        for name, of in links.items()
    } | {"photos": parse({"kind": "images", "source": "x"})}
    assert origin(datasets, "twice") is datasets["photos"]
    for name in ("loop", "lost"):
        with pytest.raises(InputError, match=f"datasets.{name}.of"):
            origin(datasets, name)
