"""A small card, and graphs that replay operations without the Python between them."""

from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace

CARD = {"name": b"emulated", "multiProcessorCount": 6, "sharedMemPerBlockOptin": 232_448}

runtime = SimpleNamespace(getDeviceProperties=lambda index: CARD)
using_allocator = nullcontext
capturing = None


class Device:
    id = 0


class MemoryPool:
    malloc = None


class Graph(list):
    def launch(self):
        for operation in self:
            operation()


class Stream(AbstractContextManager):
    def __init__(self, non_blocking):
        pass

    def __exit__(self, *error):
        pass

    def begin_capture(self):
        global capturing
        capturing = Graph()

    def end_capture(self):
        global capturing
        graph, capturing = capturing, None
        return graph


def enqueue(operation):
    if capturing is None:
        operation()
    else:
        capturing.append(operation)


def refuse_in_capture(what):
    if capturing is not None:
        raise RuntimeError(f"{what} cannot be captured in a graph")
