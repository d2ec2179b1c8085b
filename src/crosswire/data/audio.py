"""Recordings as a stream of sample blocks, so that memory does not grow with their length.

Decoding is always in order, since seeking in MP3 and Vorbis returns wrong samples.
"""

import os
from collections.abc import Iterator
from itertools import chain, groupby
from typing import IO, Any, cast

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from crosswire.data.sources import Unusable
from crosswire.data.wav import WAV_MARKS, mended_wav, require_whole_aiff

Samples = NDArray[np.float32]  # (samples, channels), full scale at 1

_BLOCK = 1 << 16
_LOUDEST = 1000  # float recorders exceed 1, but integers saved as floats would saturate every band
_MOST_UPSAMPLING = 100  # a damaged header that says 1 Hz would turn a block into gigabytes
_UNCOMPRESSED = (b"riff", b"FORM", b".snd")  # Wave64, AIFF and AU
# FFmpeg also reads playlists, which would open other files and addresses.
_FFMPEG_FORMATS = "mp3,mov,matroska,aac,asf,ogg,flac,amr,caf,nistsphere"
_LONGEST_OGG_PAGE = 65_307


def sound_blocks(file: IO[bytes], rate: float, max_hz: float = 0) -> Iterator[Samples]:
    """Decode a seekable file and resample it to `rate`; refuse it if it stops below `max_hz`.

    Files joined end to end may change their number of channels from one block to the next.
    """
    parts = groupby(_decode(file), key=lambda block: (block[0], block[1].shape[1]))
    for (own_rate, channels), blocks in parts:
        if own_rate < 2 * max_hz:
            raise Unusable(f"holds nothing above {own_rate / 2:g} Hz; lower max_hz to use it")
        if rate > _MOST_UPSAMPLING * own_rate:
            raise Unusable(f"has a sample rate of only {own_rate} Hz")
        if own_rate == rate:
            yield from (samples for _, samples in blocks)
            continue
        stream = soxr.ResampleStream(own_rate, rate, channels)
        yield from (stream.resample_chunk(samples) for _, samples in blocks)
        yield stream.resample_chunk(np.empty((0, channels), np.float32), last=True)


def read_sound(file: IO[bytes], rate: float) -> Samples:
    """A whole, short recording at `rate`."""
    blocks = list(sound_blocks(file, rate))
    if len({block.shape[1] for block in blocks}) > 1:
        raise Unusable("changes its number of channels midway")
    return np.concatenate(blocks)


def for_soundfile(file: IO[bytes]) -> IO[bytes] | None:
    """`file` in the form in which soundfile reads it whole, or None if it is one for FFmpeg.

    The choice goes by a file's first bytes, because an MP3 may be called .wav.
    """
    origin = _after_tags(file)
    file.seek(origin)
    if file.read(4) in WAV_MARKS:
        suited: IO[bytes] | None = mended_wav(file, origin)
    else:
        suited = file if _suits_soundfile(file) else None
    (suited or file).seek(0)
    return suited


class _QuietSeeks:
    """A file whose impossible seeks return -1, as the decoders' C code expects.

    They make such seeks in damaged files, and print a traceback if Python raises.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError, OverflowError):
            return -1


def _decode(file: IO[bytes]) -> Iterator[tuple[int, Samples]]:
    if not file.seek(0, os.SEEK_END):
        raise Unusable("empty file")
    suited = for_soundfile(file)
    decoder = _by_soundfile if suited else _by_ffmpeg
    empty = True
    for rate, samples in decoder(cast(IO[bytes], _QuietSeeks(suited or file))):
        if not np.abs(samples).max() <= _LOUDEST:
            raise Unusable("holds NaN, or samples far outside -1 to 1")
        empty = False
        yield rate, samples
    if empty:
        raise Unusable("holds no samples")


def _after_tags(file: IO[bytes]) -> int:
    """Where the sound's own format begins: taggers put ID3 in front of any kind of file."""
    place = file.seek(0)
    while len(head := file.read(10)) == 10 and head.startswith(b"ID3"):
        size = sum(byte << 7 * power for power, byte in enumerate(reversed(head[6:])))
        footer = 10 if head[5] & 0x10 else 0
        place = file.seek(place + 10 + size + footer)
    return place


def _suits_soundfile(file: IO[bytes]) -> bool:
    """soundfile is the faster decoder, but stops early in many MP3s and fails on some streams."""
    file.seek(0)
    head = file.read(36)
    if head.startswith(b"fLaC"):
        return any(head[22:26])  # one written to a pipe states no length
    if head.startswith(b"FORM"):
        require_whole_aiff(file)
    if head.startswith(b"OggS") and head[28:].startswith((b"\x01vorbis", b"OpusHead")):
        # A radio rip chains many streams, each with its own serial number.
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_OGG_PAGE))
        tail, serial = file.read(), slice(14, 18)
        return tail[tail.rfind(b"OggS") :][serial] == head[serial]
    return head.startswith(_UNCOMPRESSED)


def _by_soundfile(file: IO[bytes]) -> Iterator[tuple[int, Samples]]:
    try:
        with soundfile.SoundFile(file) as sound:
            while len(samples := sound.read(_BLOCK, "float32", always_2d=True)):
                yield sound.samplerate, samples
    except soundfile.LibsndfileError as error:
        raise Unusable(f"cannot be decoded: {error.error_string}") from error


def _by_ffmpeg(file: IO[bytes]) -> Iterator[tuple[int, Samples]]:
    import av  # slow to load, and not needed for most sources

    def frames(container: Any) -> Iterator[av.AudioFrame]:
        good = bad = 0
        for packet in container.demux(audio=0):
            try:
                yield from packet.decode()
                good += 1
            except av.InvalidDataError:
                bad += 1  # such as the tags between joined MP3s
        if bad > 0.05 * good:
            raise Unusable(f"cannot be decoded: {bad} of {good + bad} packets are damaged")

    def joined(run: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame | None]:
        """Long frames, which are far cheaper to convert than a decoder's short ones."""
        queue = av.AudioFifo()
        for frame in run:
            frame.pts = None  # the queue would refuse the gap that a damaged packet leaves
            queue.write(frame)
            yield from queue.read_many(_BLOCK)
        yield queue.read()

    def form(frame: av.AudioFrame) -> tuple[int, int, str]:
        return frame.sample_rate, frame.layout.nb_channels, frame.format.name

    options = {"format_whitelist": _FFMPEG_FORMATS}
    try:
        with av.open(file, "r", container_options=options, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise Unusable("holds no sound track")
            for (rate, channels, _), run in groupby(frames(container), key=form):
                packer = av.AudioResampler("flt")
                for block in chain.from_iterable(map(packer.resample, joined(run))):
                    yield rate, np.asarray(block.to_ndarray(), np.float32).reshape(-1, channels)
    except av.FFmpegError as error:
        raise Unusable(f"cannot be decoded: {error.strerror}") from error
