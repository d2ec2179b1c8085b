"""The error that users can act on."""


class InputError(ValueError):
    """A setting or a file cannot be used. The message names the cause and needs no traceback."""
