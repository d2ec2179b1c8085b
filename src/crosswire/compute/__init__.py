"""The few array primitives that the models are written in, for CPU and for CUDA."""

import logging
from functools import cache

from crosswire.compute.backend import Backend
from crosswire.errors import InputError

logger = logging.getLogger(__name__)


@cache
def select(device: str = "auto") -> Backend:
    """The back end for `auto`, `cpu` or `cuda`. A GPU is checked against the CPU before use."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f"device: expected auto, cpu or cuda, not {device!r}")
    backend = _cpu() if device == "cpu" else _gpu(required=device == "cuda")
    logger.info("Computing on %s", backend.description)
    return backend


def _cpu() -> Backend:
    from crosswire.compute.cpu.backend import CpuBackend

    return CpuBackend()


def _gpu(required: bool) -> Backend:
    from crosswire.compute.cuda.backend import CudaBackend
    from crosswire.compute.cuda.device import Device

    try:
        backend = CudaBackend(Device())
    # CuPy reports a missing driver, card or toolkit library with many kinds of exception.
    except Exception as error:
        if required:
            raise InputError(
                f"device: cuda needs CuPy and a working NVIDIA GPU ({error}). In crosswire's "
                "checkout, `pip install '.[cuda12]'` if the card's compute capability is below 7.5 "
                "(a V100 or older, whatever its driver) or nvidia-smi shows CUDA 12, and otherwise "
                "`pip install '.[cuda13]'`. Uninstall the other's CuPy first. Or set device: cpu."
            ) from error
        logger.info("No usable GPU (%s)", error)
        return _cpu()

    from crosswire.compute.agreement import require_agreement

    require_agreement(backend, _cpu())
    return backend
