"""The user's own PyTorch module: `Net(shape)`, with `encode(x)` and `decode(code)`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, prod
from typing import Any

import numpy as np
import torch

from crosswire.compute.backend import Array, Backend
from crosswire.compute.randomness import address_keys
from crosswire.errors import InputError
from crosswire.models.learner import BUFFER, OPTIMISER, Design, Epoch, Learner, chunks
from crosswire.models.loop import State, prefixed, under
from crosswire.models.network import softmax
from crosswire.models.user_code import blamed, load_class

_ROWS_CODED_AT_ONCE = 256  # a convolution's activations are far larger than its input
_ROWS_MASKED_AT_ONCE = 4096
_CLASSIFIER = "crosswire_classifier"  # a layer that is added to the module


class Module(Learner):
    """A module and an optimiser for each seed. Rows and masks come from the back end."""

    def __init__(self, backend: Backend, design: Design) -> None:
        super().__init__(backend, design)
        self.name = str(self.settings.module)
        on_gpu = backend.name == "cuda" and torch.cuda.is_available()
        self.device = torch.device("cuda" if on_gpu else "cpu")
        kind, corruption = load_class(self.name), design.corruptions[0]
        self.scale = np.float32(1 - corruption if self.settings.scale_unmasked else 1)
        self.nets = [self._build(kind, seed) for seed in design.seeds]
        self.optimisers = [self._optimiser(net) for net in self.nets]
        self.steps = np.zeros(len(self.nets), np.int64)

    def train(self, epoch: Epoch) -> Array:
        keys, totals = self.backend.row_keys(epoch.keys, epoch.order.shape[1]), []
        rates = np.full(len(self.nets), epoch.turn.rate).tolist()
        for index, (net, optimiser) in enumerate(zip(self.nets, self.optimisers, strict=True)):
            total = torch.zeros((), dtype=torch.float64, device=self.device)
            with self._seeded(self.design.seeds[index], "epoch", epoch.turn.epoch):
                net.train()
                for masked, wanted in self._batches(epoch, keys, index):
                    self.steps[index] += 1
                    warmth = min(1, int(self.steps[index]) / max(1, self.settings.warmup_steps))
                    for group in optimiser.param_groups:
                        group["lr"] = warmth * rates[index]
                    loss = self._loss(net, masked, wanted)
                    optimiser.zero_grad()
                    (loss / len(masked)).backward()
                    optimiser.step()
                    total += loss.detach()
            totals.append(total.item())
        return self.backend.array(totals, np.float64)

    def encode(self, inputs: Array) -> Array:
        return self._apply("encode", inputs * self.scale, self.design.shape)

    def encode_masked(self, inputs: Array, rows: slice) -> Array:
        masked = self.backend.mask(inputs, self.scoring_keys(0, rows), self.design.corruptions[0])
        return self._apply("encode", masked, self.design.shape)

    def decode(self, code: Array) -> Array:
        return self._apply("decode", code, self.code_shape)

    def probabilities(self, inputs: Array) -> Array:
        sums = self._apply(_CLASSIFIER, self.encode(inputs), (prod(self.code_shape),))
        return softmax(self.backend, sums)

    def state(self) -> State:
        states = []
        for net, optimiser in zip(self.nets, self.optimisers, strict=True):
            learned = {
                n for n, p in net.named_parameters(remove_duplicate=False) if p.requires_grad
            }
            state = {
                f"{'module' if name in learned else BUFFER}.{name}": tensor
                for name, tensor in net.state_dict().items()
            }
            for number, moments in optimiser.state_dict()["state"].items():
                state |= prefixed(f"{OPTIMISER}.{number}", moments)
            states.append(state)
        # A parameter that has had no gradient yet has no moments, which zeros stand for.
        names = {name: tensor for state in states for name, tensor in state.items()}
        return {f"{OPTIMISER}_steps": self.steps.copy()} | {
            name: np.array([s.get(name, torch.zeros_like(like)).numpy(force=True) for s in states])
            for name, like in names.items()
        }

    def restore(self, state: State) -> None:
        state = {
            n: a if isinstance(a, np.ndarray) else self.backend.host(a) for n, a in state.items()
        }
        self.steps[...] = state.get(f"{OPTIMISER}_steps", self.steps)
        for index, (net, optimiser) in enumerate(zip(self.nets, self.optimisers, strict=True)):
            own = {name: torch.tensor(values[index]) for name, values in state.items()}
            net.load_state_dict(net.state_dict() | under("module", own) | under(BUFFER, own))
            moments: dict[int, dict[str, torch.Tensor]] = {}
            for name, tensor in under(OPTIMISER, own).items():
                number, _, moment = name.partition(".")
                moments.setdefault(int(number), {})[moment] = tensor
            if moments:
                optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})

    def _build(self, kind: Any, seed: int) -> Any:
        """A new module, tried on two samples, which also gives lazy layers their shapes."""
        with self._seeded(seed, "module", *self.design.draw), torch.no_grad():
            net = kind(self.design.shape)
            if not isinstance(net, torch.nn.Module):
                raise InputError(f"module: {self.name} should extend torch.nn.Module")
            for method in ("encode", "decode"):
                if not hasattr(net, method):
                    raise InputError(f"module: {self.name} has no method {method}")
            samples, tried = torch.zeros(2, *self.design.shape), net.eval()
            code = tried.encode(samples)
            if not (isinstance(code, torch.Tensor) and code.shape[:1] == (2,)):
                raise InputError(
                    f"module: {self.name}'s encode should give one tensor, batch first"
                )
            shape = tuple(tried.decode(code).shape)
            if shape != samples.shape:
                raise InputError(
                    f"module: {self.name}'s decode gives the shape {shape} for inputs of "
                    f"{tuple(samples.shape)}; they should be equal"
                )
            self.code_shape = tuple(code.shape[1:])
            if self.design.classes:
                head = torch.nn.Linear(prod(self.code_shape), self.design.classes)
                net.add_module(_CLASSIFIER, head)
            return net.to(self.device)

    def _loss(self, net: Any, masked: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
        if not self.design.classes:
            return (net.decode(net.encode(masked)) - wanted).square().sum()
        sums = getattr(net, _CLASSIFIER)(net.encode(masked).flatten(1))
        return torch.nn.functional.cross_entropy(sums, wanted, reduction="sum")

    def _optimiser(self, net: torch.nn.Module) -> torch.optim.Optimizer:
        settings, learned = self.settings, [p for p in net.parameters() if p.requires_grad]
        if not learned:
            raise InputError(f"module: {self.name} has no parameters to train")
        groups = [
            {"params": [p for p in learned if p.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [p for p in learned if p.ndim <= 1], "weight_decay": 0},
        ]
        if settings.optimiser == "adam":
            return torch.optim.AdamW(groups, fused=True)
        return torch.optim.SGD(groups, momentum=settings.momentum * (settings.optimiser != "sgd"))

    def _batches(self, epoch: Epoch, keys: Array, index: int) -> Iterator[tuple[Any, Any]]:
        """One seed's masked batches, and what is wanted of each."""
        backend, size = self.backend, self.settings.batch_size
        for part in chunks(epoch.order.shape[1], size * ceil(_ROWS_MASKED_AT_ONCE / size)):
            place = np.s_[index : index + 1, part]
            clean = backend.take(epoch.examples.rows, epoch.order[place])
            masked = backend.mask(clean, keys[place], self.design.corruptions[0])
            wanted = self._tensor(clean[0], self.design.shape)
            if classes := self.design.classes:
                labels = backend.take(epoch.examples.labels, epoch.order[place])
                wanted = self._tensor(labels[0], (classes,))
            given = self._tensor(masked[0], self.design.shape)
            yield from zip(given.split(size), wanted.split(size), strict=True)

    def _apply(self, method: str, signals: Array, shape: tuple[int, ...]) -> Array:
        results = []
        for index, net in enumerate(self.nets):
            with self._seeded(self.design.seeds[index], method), torch.no_grad():
                parts = self._tensor(signals[index % len(signals)], shape).split(
                    _ROWS_CODED_AT_ONCE
                )
                result = torch.cat([getattr(net.eval(), method)(part) for part in parts])
            results.append(result.reshape(len(result), -1).numpy(force=True))
        return self.backend.array(results)

    def _tensor(self, rows: Array, shape: tuple[int, ...]) -> torch.Tensor:
        return torch.from_numpy(self.backend.host(rows)).reshape(-1, *shape).to(self.device)

    @contextmanager
    def _seeded(self, seed: int, *address: int | str) -> Iterator[None]:
        """Run the user's code so that it draws, and adds, the same way every time."""
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        gpus = [torch.cuda.current_device()] if self.device.type == "cuda" else []
        if gpus:
            torch.use_deterministic_algorithms(True, warn_only=True)
        with torch.random.fork_rng(gpus), blamed(self.name):
            torch.manual_seed(int(address_keys([seed], *address)[0]))
            yield


LEARNER = Module
