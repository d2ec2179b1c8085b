import numpy as np
import pytest

from crosswire import compute
from crosswire.models.learner import Design, create
from crosswire.settings.training import TrainingSettings


@pytest.fixture
def cpu():
    return compute.select("cpu")


@pytest.fixture
def rows():
    generator = np.random.default_rng(0)
    return np.float32(generator.random((43, 3)) @ generator.random((3, 12)) / 3)


@pytest.fixture
def build(cpu):
    def build(seeds=(0,), classes=0, shape=(12,), **keys):
        settings = TrainingSettings(**{"hidden": [7, 4], "batch_size": 5, **keys})
        output = "linear" if settings.output == "auto" else settings.output
        return create(cpu, Design(settings, settings.schedules[0], seeds, shape, output, classes))

    return build
