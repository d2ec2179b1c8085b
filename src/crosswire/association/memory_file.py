"""A trained memory as one file, with all that is needed to give it a cue."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

from numpy.typing import NDArray

from crosswire import storage
from crosswire.association.judge import Classifier
from crosswire.association.norms import Norms
from crosswire.association.pairing import Pairing
from crosswire.association.senses import Sense
from crosswire.compute.backend import Array, Backend
from crosswire.errors import InputError
from crosswire.models.loop import prefixed, under
from crosswire.models.memory import Channel, Memory
from crosswire.models.network import Network
from crosswire.models.rbm import RBM
from crosswire.settings.base import Section

_KIND = "associative memory"


@dataclass
class StoredMemory:
    """One repeat's memory. Where its channels sense alike, `router` tells whose a cue is."""

    memory: Memory
    senses: list[Sense]
    router: Classifier | None = None
    norms: Norms | None = None  # files of format 1 have none
    datasets: Mapping[str, Any] = field(default_factory=dict)  # by channel, the patch settings

    @classmethod
    def load(cls, path: Path, backend: Backend) -> Self:
        try:
            arrays, header = storage.load(path, _KIND)
        except (OSError, ValueError, TypeError, EOFError, BadZipFile) as error:
            found = path.exists()
            raise InputError(
                f"{path} {'is not a memory that this can open' if found else 'does not exist'}; "
                "try results/association/digits/dla_tuned.npz"
            ) from error

        def rbm(name: str, gaussian: bool = False) -> RBM:
            weights, *biases = (backend.array(arrays[f"{name}/{part}"]) for part in RBM.VALUES)
            return RBM(backend, weights, biases[0], biases[1], gaussian)

        senses = [
            Sense(name, kind, tuple(shape), *more) for name, kind, shape, *more in header["senses"]
        ]
        channels = [
            Channel(
                [rbm(f"{name}/rbm/{depth}", gaussian) for depth, gaussian in enumerate(layers)],
                backend.array(arrays[f"{name}/centre"]),
                backend.array(arrays[f"{name}/spread"]),
            )
            for name, layers in header["gaussian"].items()
        ]
        paths, matchers = (
            [
                Network.from_arrays(backend, arrays, name)
                for name in names
                if f"{name}/0/bias" in arrays
            ]
            for names in (
                [f"{sense.name}/{part}" for sense in senses] for part in ("path", "matcher")
            )
        )
        steps = header["top_steps"], header["channel_steps"]
        routed, norms = "router/0/bias" in arrays, under("norms", arrays)
        return cls(
            Memory(channels, rbm("top"), paths, *steps, matchers),
            senses,
            Classifier.from_arrays(backend, arrays, "router") if routed else None,
            Norms(**norms) if norms else None,
            header.get("datasets", {}),
        )

    def save(self, path: Path, notes: Mapping[str, Any]) -> None:
        """The first repeat's memory. `notes` say how it was made."""
        memory = self.memory
        header = {
            "senses": self.senses,
            "datasets": self.datasets,
            "gaussian": {
                sense.name: [rbm.gaussian for rbm in channel.rbms]
                for sense, channel in zip(self.senses, memory.channels, strict=True)
            },
            "top_steps": memory.top_steps,
            "channel_steps": memory.channel_steps,
        }
        arrays = _arrays(memory, self.senses) | (
            self.router.arrays("router") if self.router else {}
        )
        arrays |= prefixed("norms", self.norms._asdict()) if self.norms else {}
        storage.save(path, _KIND, arrays, header | dict(notes))


def save_memories(
    folder: Path,
    memories: Mapping[str, Memory],
    router: Classifier | None,
    pairing: Pairing,
    settings: Section,
    repeat: int,
) -> None:
    """Write the first of each memory's repeats, `repeat`, to NAME.npz; `settings.NAME` made it."""
    for name, memory in memories.items():
        notes = {"digits": pairing.digits.tolist(), "repeat": repeat}
        notes["training"] = getattr(settings, name).model_dump(mode="json")
        stored = StoredMemory(memory, pairing.senses, router, Norms.of(memory, pairing.valid))
        stored.save(folder / f"{name}.npz", notes)


def _arrays(memory: Memory, senses: list[Sense]) -> dict[str, NDArray[Any]]:
    rbms = {"top": memory.top}
    stacked: dict[str, Array] = {}
    paths: dict[str, NDArray[Any]] = {}
    for sense, channel, path in zip(senses, memory.channels, memory.paths, strict=True):
        rbms |= {f"{sense.name}/rbm/{depth}": rbm for depth, rbm in enumerate(channel.rbms)}
        stacked |= {f"{sense.name}/centre": channel.centre, f"{sense.name}/spread": channel.spread}
        paths |= path.arrays(f"{sense.name}/path")
    for sense, matcher in zip(senses, memory.matchers, strict=False):
        paths |= matcher.arrays(f"{sense.name}/matcher")
    for name, rbm in rbms.items():
        stacked |= {f"{name}/{part}": value for part, value in rbm.values().items()}
    return {name: memory.top.backend.host(array[:1]) for name, array in stacked.items()} | paths
