"""The primitives as CUDA kernels, compiled through CuPy."""
