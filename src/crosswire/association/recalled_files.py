"""Pictures and sounds marked as recall's own, so that it can replace those and no others."""

import hashlib
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from crosswire.data.spoken import RATE

_ZOOM = 8


def write_picture(file: IO[bytes], shades: NDArray[np.floating]) -> None:
    """An enlarged PNG of values from 0 to 1."""
    pixels = np.rint(255 * shades.clip(0, 1)).astype(np.uint8).repeat(_ZOOM, 0).repeat(_ZOOM, 1)
    notes = PngInfo()
    notes.add_text("Comment", _mark(pixels.tobytes()))
    Image.fromarray(pixels).save(file, "PNG", pnginfo=notes)


def write_sound(file: IO[bytes], samples: NDArray[np.floating]) -> None:
    """A WAV of samples from -1 to 1."""
    integers = np.rint(np.iinfo(np.int16).max * samples).astype(np.int16)
    with soundfile.SoundFile(file, "w", RATE, channels=1, format="WAV") as sound:
        sound.comment = _mark(integers.tobytes())
        sound.write(integers)


def is_recalled(path: Path) -> bool:
    """Whether this module wrote `path`, and nobody has edited it since."""
    if path.is_symlink() or not path.is_file():
        return False
    try:
        if path.suffix.lower() == ".wav":
            with soundfile.SoundFile(path) as sound:
                comment, content = sound.comment, sound.read(dtype="int16").tobytes()
        else:
            with Image.open(path, formats=["PNG"]) as image:
                comment, content = image.info.get("Comment"), image.tobytes()
    except Exception:  # decoders raise many types for damaged files
        return False
    return bool(comment == _mark(content))


def _mark(content: bytes) -> str:
    # Editors keep a file's comment, so the mark depends on the content too.
    return f"crosswire recall {hashlib.sha256(content).hexdigest()[:16]}"
