"""Device arrays: NumPy's arithmetic, with no implicit way to or from the host."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from . import cuda

CUBLAS = (np.matmul, np.dot, np.einsum)


class ndarray(NDArrayOperatorsMixin):
    def __init__(self, values):
        self.values = np.asarray(values)

    def get(self):
        cuda.refuse_in_capture("a transfer to the host")
        return self.values.copy()

    @property
    def data(self):
        return SimpleNamespace(ptr=self.values.ctypes.data)

    def __getattr__(self, name):
        if name in ("shape", "strides", "dtype", "ndim", "size", "nbytes"):
            return getattr(self.values, name)
        if name in ("T", "mT"):
            return ndarray(getattr(self.values, name))
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(call, getattr(np.ndarray, name), self)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("a device array does not turn into a NumPy array implicitly")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return call(ufunc if method == "__call__" else getattr(ufunc, method), *inputs, **options)

    def __array_function__(self, function, types, arguments, options):
        return call(function, *arguments, **options)

    def __getitem__(self, index):
        return call(np.ndarray.__getitem__, self, index)

    def __setitem__(self, index, value):
        cuda.enqueue(partial(self.values.__setitem__, *_unwrap((index, value))))

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __bool__(self):
        return bool(self.get())

    def __float__(self):
        return float(self.get())


def _unwrap(argument):
    if isinstance(argument, np.ndarray):
        raise TypeError("a NumPy array is no operand on the device")
    if isinstance(argument, tuple | list):
        return type(argument)(map(_unwrap, argument))
    return argument.values if isinstance(argument, ndarray) else argument


def call(function, /, *arguments, **options):
    """A NumPy function on the device."""
    if function in CUBLAS:
        cuda.refuse_in_capture("cuBLAS")
    unwrapped = {name: _unwrap(value) for name, value in options.items()}
    # A GPU reports no overflow.
    compute = np.errstate(all="ignore")(partial(function, *_unwrap(arguments), **unwrapped))
    if "out" in options:
        cuda.enqueue(compute)
        return options["out"][0]
    result = compute()
    if isinstance(result, tuple):
        return tuple(map(ndarray, result))
    result = ndarray(result)
    if cuda.capturing is not None and result.values.flags.writeable:
        cuda.enqueue(lambda: np.copyto(result.values, compute()))
    return result


def asarray(values, dtype=None, order=None):
    if isinstance(values, ndarray):
        return call(np.asarray, values, dtype, order)
    cuda.refuse_in_capture("a transfer from the host")
    return ndarray(np.array(values, dtype, order=order or "K"))


def empty(shape, dtype=float):
    """Full of NaN, so that a value which was never written shows."""
    return ndarray(np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 0, dtype))
