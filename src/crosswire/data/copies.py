"""Marks by which copies are found: a key for a row or a recording, a fingerprint for a picture."""

from collections.abc import Iterable
from typing import IO, Any

import mmh3
import numpy as np
from numpy.typing import NDArray

from crosswire.data.pictures import picture_groups
from crosswire.data.rows import Rows

Keys = NDArray[np.uint64]
Marks = NDArray[Any]  # keys, or rows of fingerprints

_LOSSLESS = (b"RIFF", b"RIFX", b"RF64", b"BW64", b"riff", b"FORM", b".snd", b"caff", b"fLaC")


def row_keys(chunks: Iterable[Rows]) -> Keys:
    """A hash of each row's values."""
    keys = []
    for chunk in chunks:
        values = np.ascontiguousarray(chunk + np.float32(0), "<f4")  # adding 0 turns -0 into 0
        rows = values.view(f"V{4 * values.shape[1]}").ravel().tolist()
        digests = b"".join(map(mmh3.mmh3_x64_128_digest, rows))
        keys.append(np.frombuffer(digests, "<u8")[::2].copy())
    return np.concatenate(keys)


def recording_key(digest: str, file: IO[bytes]) -> np.uint64:
    """A hash of a lossless recording's samples, or else of its bytes. Leaves `file` rewound."""
    import soundfile

    from crosswire.data.audio import for_soundfile

    lossless = file.read(4) in _LOSSLESS
    file.seek(0)
    if lossless:
        try:
            with soundfile.SoundFile(for_soundfile(file) or file) as sound:
                samples = mmh3.mmh3_x64_128(f"{sound.samplerate} {sound.channels}".encode())
                while len(block := sound.read(1 << 16, "float32")):
                    samples.update(block.tobytes())
            digest = samples.digest().hex()
        except soundfile.LibsndfileError:
            pass  # FFmpeg may still read it
        file.seek(0)
    return np.uint64(int(digest[:16], 16))


def shared_labels(first: Marks, second: Marks) -> tuple[NDArray[Any], NDArray[Any]]:
    """A number for each mark on either side. Copies get the same number."""
    if first.ndim == 1:
        return first, second
    groups = picture_groups(np.concatenate([first, second]))
    return groups[: len(first)], groups[len(first) :]
