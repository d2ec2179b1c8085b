"""The same training as an expert would write it in JAX and PyTorch, and crosswire's behind the
same interface.

Each module has `array`, `wait`, and three classes for stacked seeds with the method
`train(data, order)`: `Autoencoder`, which also has `encode(data)`, `RBM`, and `Deep`, a whole
GELU autoencoder under Adam. `data` is (seeds or 1, samples, units), and `order` is
(seeds, steps, batch).
"""

CORRUPTION, RATE, MOMENTUM, DECAY = 0.3, 0.001, 0.9, 2e-4
DEEP_DECAY = 0.1
