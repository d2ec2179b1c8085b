import io

import av
import numpy as np
import pytest
import soundfile

from crosswire.data.audio import read_sound, sound_blocks
from crosswire.data.spectrogram import Spectrogram, as_patches
from crosswire.settings.datasets import AudioDataset

SPECTROGRAM = Spectrogram.of(AudioDataset(source="any"))


def frames_of(content):
    blocks = sound_blocks(io.BytesIO(content), SPECTROGRAM.rate, SPECTROGRAM.max_hz)
    return np.concatenate(list(SPECTROGRAM.pages(blocks, 1, 50)))


def levels(frames):
    """Long-term decibels in eight groups of bands."""
    return 10 * np.log10((10 ** (10.0 * frames)).reshape(-1, 8, 4).mean(axis=(0, 2)))


def by_ffmpeg(samples, rate, container, codec, **options):
    file = io.BytesIO()
    with av.open(file, "w", format=container, options=options) as target:
        stream = target.add_stream(codec, rate=rate, layout="mono", bit_rate=128_000)
        frame = av.AudioFrame.from_ndarray(np.float32(samples[None]), "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        target.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def piped_wav(make):
    wav = make.sound(make.voice())
    return wav[:4] + b"\xff" * 4 + wav[8:40] + b"\xff" * 4 + wav[44:]


def piped_flac(make):
    flac = make.sound(make.voice(), format="FLAC")
    return flac[:22] + bytes(20) + flac[42:]  # no length and no checksum


def mp3_without_length(make):
    mp3 = make.sound(make.voice(), format="MP3", bitrate_mode="VARIABLE", compression_level=0.4)
    return mp3[mp3.index(mp3[:2], mp3.index(b"LAME") + 36) :]


def sphere_without_coding(make):
    sphere = make.sound(make.voice(), format="NIST")  # TIMIT's headers leave this line out
    return sphere[:1024].replace(b"sample_coding -s3 pcm\n", b"").ljust(1024) + sphere[1024:]


SAVED = {
    "24-bit 48 kHz": lambda m: m.sound(m.voice(48000), 48000, subtype="PCM_24"),
    "96 kHz flac": lambda m: m.sound(m.voice(96000), 96000, "FLAC"),
    "22 kHz": lambda m: m.sound(m.voice(22050), 22050),
    "floats": lambda m: m.sound(m.voice(), subtype="FLOAT"),
    "8-bit": lambda m: m.sound(m.voice(), subtype="PCM_U8"),
    "aiff": lambda m: m.sound(m.voice(), format="AIFF"),
    "anti-phase": lambda m: m.sound(np.c_[m.voice(), -m.voice()]),
    "one live channel": lambda m: m.sound(np.c_[0 * m.voice(), np.sqrt(2) * m.voice()]),
    "offset": lambda m: m.sound(m.voice() + 0.2),
    "piped wav": piped_wav,
    "piped flac": piped_flac,
    "stereo mp3": lambda m: m.sound(np.c_[m.voice(), m.voice()], format="MP3"),
    "mp3 without length": mp3_without_length,
    "vorbis": lambda m: m.sound(m.voice(), format="OGG"),
    "opus": lambda m: m.sound(m.voice(48000), 48000, "OGG", "OPUS"),
    "m4a": lambda m: by_ffmpeg(m.voice(), 44100, "ipod", "aac"),
    "webm": lambda m: by_ffmpeg(m.voice(48000), 48000, "webm", "libopus"),
    "mov": lambda m: by_ffmpeg(m.voice(), 44100, "mov", "pcm_s24be"),
    "mkv": lambda m: by_ffmpeg(m.voice(), 44100, "matroska", "flac"),
    "wmv": lambda m: by_ffmpeg(m.voice(), 44100, "asf", "wmav2"),
    "flac in ogg": lambda m: by_ffmpeg(m.voice(), 44100, "ogg", "flac"),
    "sphere": lambda m: m.sound(m.voice(), format="NIST"),
    "big-endian sphere": lambda m: m.sound(m.voice(), format="NIST", endian="BIG"),
    "24-bit sphere": lambda m: m.sound(m.voice(), format="NIST", subtype="PCM_24"),
    "stereo mu-law sphere": lambda m: m.sound(
        np.c_[m.voice(), m.voice()], format="NIST", subtype="ULAW"
    ),
    "sphere without a coding": sphere_without_coding,
    "tagged flac": lambda m: b"ID3\3" + bytes(6) + m.sound(m.voice(), format="FLAC"),
}


@pytest.fixture(scope="module")
def reference(make):
    return frames_of(make.sound(make.voice()))


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_recording_reads_the_same_however_it_was_saved(make, reference, save):
    frames = frames_of(save(make))
    assert abs(len(frames) - len(reference)) <= 6
    assert np.abs(levels(frames) - levels(reference)).max() < 1


JOINED = {
    "mp3": lambda m: 2 * m.sound(m.voice(), format="MP3"),
    "tagged mp3": lambda m: 2 * by_ffmpeg(m.voice(), 44100, "mp3", "libmp3lame"),
    "mp3 of two forms": lambda m: (
        m.sound(m.voice(), format="MP3")
        + m.sound(np.c_[m.voice(48000), m.voice(48000)], 48000, "MP3")
    ),
    "ogg": lambda m: m.sound(m.voice(), format="OGG") + m.sound(m.voice(), format="OGG"),
}


@pytest.mark.parametrize("join", JOINED.values(), ids=JOINED)
def test_files_joined_end_to_end_are_read_whole(make, join):
    assert len(frames_of(join(make))) / 64 == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_streaming_gives_the_frames_of_the_whole_recording(make, subtype):
    content = make.sound(make.voice(24000, 7), 24000, "OGG", subtype)
    samples, _ = soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)
    assert np.array_equal(read_sound(io.BytesIO(content), 24000), samples)
    np.testing.assert_allclose(frames_of(content), SPECTROGRAM(samples), atol=1e-5)


def test_resampling_lets_no_high_tone_fold_into_the_bands(make):
    tone = 0.9 * np.sin(2 * np.pi * 15000 * np.arange(48000) / 48000)
    assert frames_of(make.sound(tone, 48000, subtype="FLOAT"))[5:-5].max() == 0


@pytest.mark.parametrize("band", [10, 20, 30])
def test_a_tone_shows_at_its_band_and_level(band):
    hertz = np.geomspace(50, 10_000, 32)[band]
    tone = np.float32(0.1 * np.sin(2 * np.pi * hertz * np.arange(24000) / 24000))
    picture = as_patches(SPECTROGRAM(tone[:, None])[None, :32]).reshape(32, 32)
    assert (picture.argmax(axis=0) == 31 - band).all()
    assert picture.max() == pytest.approx(0.8, abs=0.01)  # -20 dB


@pytest.mark.parametrize(
    "settings", [{}, {"max_hz": 7000}, {"max_hz": 3600}, {"size": 8}, {"size": 64, "seconds": 2}]
)
def test_no_band_copies_its_neighbours(settings):
    dataset = AudioDataset(source="any", **settings)
    spectrogram = Spectrogram.of(dataset)
    assert np.linalg.matrix_rank(spectrogram.filters) == dataset.size
    assert dataset.size * spectrogram.hop / spectrogram.rate == pytest.approx(dataset.seconds)
