"""results/study.json: where `load_run` or a notebook finds a study's data and models."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from crosswire.pipeline.recipes import Recipe
from crosswire.pipeline.wildcards import parse_course
from crosswire.transfer import controls

if TYPE_CHECKING:
    from crosswire.pipeline.study import Study


def manifest(study: "Study") -> dict[str, Any]:
    """Paths start from results/. Those of the controls exist once a table has needed them."""
    curricula, others = study.transfer.curricula, _controls(study)
    own = _places(study, [*study.compared, *study.resized(curricula)], curricula)
    names = (stage.dataset for each in others for stage in parse_course(study.course(each)))
    block = study.transfer.seeds_per_job
    return own | {"controls": _places(study, names, others), "seeds_per_job": block}


def _controls(study: "Study") -> list[str]:
    """Every curriculum that some table trains, beyond those that Table 1 lists."""
    listed, settings = study.transfer.curricula, study.settings.controls
    whitening = {name: study.sources.origin(name).whitening for name in study.settings.all_datasets}
    effects = controls.effects(listed, settings.surrogates, whitening)
    cells = controls.matrix_cells(controls.datasets_of([*listed, *settings.matrix]), whitening)
    phases = [each for name in [*listed, *settings.curricula] for each in controls.phases_of(name)]
    found = [
        *map(controls.without_sources, controls.compared(listed)),
        *controls.trained([*effects, *cells]),
        *(name for phase in phases for name in (phase.so_far, phase.fresh)),
    ]
    return [name for name in dict.fromkeys(found) if name not in listed]


def _places(study: "Study", names: Iterable[str], curricula: Iterable[str]) -> dict[str, Any]:
    datasets = {
        name: {
            "settings": study.settings.all_datasets[name],
            "patches": _within(study.unwhitened(name)),
            "prepared": _within(study.job("whiten", name)),
        }
        for name in names
    }
    models = {name: list(map(_within, study.models(study.course(name)))) for name in curricula}
    return {"datasets": datasets, "models": models}


def _within(recipe: Recipe) -> str:
    return recipe.outputs[0].removeprefix("results/")
