"""Courses and blocks of seeds as parts of paths, and back."""

from crosswire.transfer.plan import Course, Segment

_CONTINUED = "continued"
_NAME = r"[\w-]+"
_SEGMENT = rf"{_NAME}\.\d+(?:\.{_CONTINUED})?"

CONSTRAINTS = {
    "dataset": _NAME,
    "course": rf"{_SEGMENT}(?:/{_SEGMENT})*",
    "seeds": r"\d+-\d+",
    "seed": r"\d+",
    "key": "[0-9a-f]{12}",
    "schedule": "interleaved|layerwise",
    "curriculum": r"[\w+-]+",
    "tested_on": rf"{_NAME}(?:/{_NAME})*",
    "download": r"[\w.-]+/[\w.-]+",
}


def format_course(course: Course) -> str:
    """One folder a segment, as in `audio.83/images.83`, so that shared work is a shared folder."""
    return "/".join(
        f"{segment.dataset}.{segment.epochs}" + f".{_CONTINUED}" * segment.continues
        for segment in course
    )


def parse_course(text: str) -> Course:
    segments = (segment.split(".") for segment in text.split("/"))
    return tuple(Segment(name, int(epochs), bool(more)) for name, epochs, *more in segments)


def format_seeds(seeds: range) -> str:
    return f"{seeds[0]}-{seeds[-1]}"


def parse_seeds(text: str) -> range:
    first, last = text.split("-")
    return range(int(first), int(last) + 1)
