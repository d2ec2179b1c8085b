"""The primitives compiled with Numba."""
