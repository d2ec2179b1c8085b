"""PyTorch: batched over seeds, gradients by hand and applied in place, TF32 and CUDA graphs."""

from itertools import pairwise
from math import gcd
from typing import Any

import torch

from benchmarks.peers import CORRUPTION, DECAY, DEEP_DECAY, MOMENTUM, RATE

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.set_grad_enabled(False)
torch.backends.cuda.matmul.allow_tf32 = True


def array(values: Any) -> Any:
    return torch.as_tensor(values, device=DEVICE)


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def _weights(*shape: int) -> Any:
    return 0.01 * torch.randn(shape, device=DEVICE)


class _Model:
    graph = None

    def step(self, batch: Any) -> None:
        raise NotImplementedError

    def steps(self, data: Any, order: Any) -> None:
        owners = torch.arange(len(data), device=DEVICE)[:, None]
        for rows in order.unbind(1):
            self.step(data[owners, rows])

    def train(self, data: Any, order: Any) -> None:
        """On a GPU, every call must pass the same `data`."""
        if DEVICE == "cpu":
            return self.steps(data, order)
        parts = order.split(gcd(order.shape[1], 50), dim=1)
        if self.graph is None:
            self.rows, self.graph = parts[0].clone(), torch.cuda.CUDAGraph()
            self.steps(data, self.rows)
            with torch.cuda.graph(self.graph):
                self.steps(data, self.rows)
        for rows in parts:
            self.rows.copy_(rows)
            self.graph.replay()


class Autoencoder(_Model):
    def __init__(self, seeds: int, inputs: int, hidden: int, linear: bool, tied: bool) -> None:
        self.encoder = _weights(seeds, inputs, hidden)
        self.decoder = self.encoder if tied else _weights(seeds, inputs, hidden)
        self.above, self.below = _weights(seeds, 1, hidden), _weights(seeds, 1, inputs)
        self.linear = linear

    def step(self, clean: Any) -> None:
        noisy = clean * torch.empty_like(clean).bernoulli_(1 - CORRUPTION)
        code = torch.baddbmm(self.above, noisy, self.encoder).sigmoid_()
        output = torch.baddbmm(self.below, code, self.decoder.mT)
        through_sigmoid = torch.ops.aten.sigmoid_backward
        if self.linear:
            delta = output.sub_(clean)
        else:
            delta = through_sigmoid(output.sigmoid_() - clean, output)
        code_delta = through_sigmoid(delta @ self.decoder, code)
        step = -2 * RATE / clean.shape[1]
        self.decoder.baddbmm_(delta.mT, code, alpha=step)
        self.encoder.baddbmm_(noisy.mT, code_delta, alpha=step)
        self.below.add_(delta.sum(1, keepdim=True), alpha=step)
        self.above.add_(code_delta.sum(1, keepdim=True), alpha=step)

    def encode(self, data: Any) -> Any:
        data = data.expand(len(self.encoder), -1, -1)
        return torch.baddbmm(self.above, data, self.encoder, alpha=1 - CORRUPTION).sigmoid_()


class Deep(_Model):
    """Gradients by autograd, and PyTorch's fused AdamW."""

    def __init__(self, seeds: int, widths: list[int]) -> None:
        shapes = list(pairwise([*widths, *widths[-2::-1]]))
        self.weights = [_weights(seeds, *shape).requires_grad_() for shape in shapes]
        self.biases = [_weights(seeds, 1, shape[1]).requires_grad_() for shape in shapes]
        groups = [{"params": self.weights}, {"params": self.biases, "weight_decay": 0}]
        self.optimiser = torch.optim.AdamW(
            groups, RATE, weight_decay=DEEP_DECAY, fused=True, capturable=DEVICE == "cuda"
        )

    @torch.enable_grad()
    def step(self, clean: Any) -> None:
        signal = clean * torch.empty_like(clean).bernoulli_(1 - CORRUPTION)
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            signal = torch.baddbmm(bias, signal, weights)
            if depth % (len(self.weights) // 2):
                signal = torch.nn.functional.gelu(signal, approximate="tanh")
        loss = torch.nn.functional.mse_loss(signal, clean, reduction="sum") / clean.shape[1]
        loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()


class RBM(_Model):
    def __init__(self, seeds: int, visible: int, hidden: int) -> None:
        shapes = [(visible, hidden), (1, visible), (1, hidden)]
        self.values = [_weights(seeds, *shape) for shape in shapes]
        self.velocities = [torch.zeros_like(value) for value in self.values]

    def step(self, seen: Any) -> None:
        weights, below, above = self.values
        positive = torch.baddbmm(above, seen, weights).sigmoid_()
        fantasy = torch.baddbmm(below, torch.bernoulli(positive), weights.mT).sigmoid_()
        negative = torch.baddbmm(above, fantasy, weights).sigmoid_()
        visible, hidden = torch.cat([seen, fantasy], 1), torch.cat([positive, -negative], 1)
        step = RATE / seen.shape[1]
        self.velocities[0].baddbmm_(visible.mT, hidden, beta=MOMENTUM, alpha=step)
        self.velocities[0].add_(weights, alpha=-RATE * DECAY)
        for velocity, change in zip(self.velocities[1:], (seen - fantasy, hidden), strict=True):
            velocity.mul_(MOMENTUM).add_(change.sum(1, keepdim=True), alpha=step)
        torch._foreach_add_(self.values, self.velocities)
