import io
import struct

import numpy as np
import pytest
import soundfile

from crosswire.data.audio import for_soundfile, read_sound
from crosswire.data.sources import Unusable

ID3 = b"ID3\3\0\0\0\0\x40\0" + b"\1" * 8192


def samples_of(content):
    return read_sound(io.BytesIO(content), 44100)


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def stating(wav, size, outer=None):
    start = wav.index(b"data") + 8
    pack = struct.Struct(">I" if wav.startswith(b"RIFX") else "<I").pack
    outer = min(start - 8 + size, 2**32 - 1) if outer is None else outer
    return wav[:4] + pack(outer) + wav[8 : start - 4] + pack(size) + wav[start:]


FAULTS = {
    "no sizes": lambda wav: stating(wav, 0),
    "no sizes at all": lambda wav: stating(wav, 0, 0),
    "old sizes": lambda wav: stating(wav, 24_000),
    "tagged": lambda wav: ID3 + wav,
    "tagged twice and unfinished": lambda wav: 2 * ID3 + stating(wav, 0),
}
FORMS = {
    "16 bits": {},
    "24 bits": {"format": "WAVEX", "subtype": "PCM_24"},
    "floats": {"subtype": "FLOAT"},
    "big-endian": {"endian": "BIG"},
    "adpcm": {"subtype": "IMA_ADPCM"},
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_faulty_header_changes_no_sample(make, fault, form):
    wav = make.sound(np.c_[make.voice(), make.voice(seed=1)], **form)
    assert np.array_equal(samples_of(fault(wav)), samples_of(wav))


def test_reading_past_the_stated_size_is_logged(make, caplog):
    with caplog.at_level("DEBUG", "crosswire"):
        samples_of(stating(make.sound(make.voice()), 24_000))
    assert "176400 bytes of sound, though its header states 24000" in caplog.text


@pytest.mark.parametrize("mark", [b"RF64", b"BW64"])
@pytest.mark.parametrize("finished", [True, False])
def test_sizes_of_64_bits(make, mark, finished):
    wav = make.sound(make.voice(), format="RF64")
    sizes = wav[20:44] if finished else bytes(24)
    assert np.array_equal(samples_of(mark + wav[4:20] + sizes + wav[44:]), samples_of(wav))


TAILS = {
    "chunks": chunk(b"LIST", b"x" * 9001) + chunk(b"id3 ", ID3),
    "a chunk and an old tag": chunk(b"iXML", b"x" * 9000) + b"TAG".ljust(128),
    "id3": ID3,
    "ape": b"APETAGEX" + b"x" * 9000,
    "zeros": bytes(50_000),
    "stray bytes": b"\xfe" * 700,
}


@pytest.mark.parametrize("tail", TAILS.values(), ids=TAILS)
@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("length", [9000, 9001])
def test_what_follows_the_samples_is_not_sound(make, tail, counted, length):
    wav = make.sound(make.voice()[:length], subtype="PCM_24")
    longer = stating(wav, 3 * length, len(wav) - 8 + counted * len(tail)) + tail
    assert np.array_equal(samples_of(longer), samples_of(wav))


@pytest.mark.parametrize(
    ("stated", "tail"),
    [(40_000, b""), (40_000, TAILS["chunks"]), (2**32 - 1, b""), (2**31, b""), (0, b"")],
    ids=["wrapped", "wrapped before chunks", "all ones", "2 GiB", "zero"],
)
def test_a_wav_past_4_gib_reaches_its_last_sample(make, tmp_path, stated, tail):
    wav, size = make.sound(make.voice()), 2**32 + 40_000
    sound = wav[44:]
    with (tmp_path / "night.wav").open("w+b") as file:  # sparse, so it takes no room
        file.write(stating(wav, stated, (36 + stated + len(tail)) % 2**32))
        file.seek(44 + size - len(sound))
        file.write(sound + tail)
        with soundfile.SoundFile(for_soundfile(file)) as opened:
            assert opened.frames == size // 2
            opened.seek(-len(sound) // 2, io.SEEK_END)
            assert opened.read(dtype="int16").tobytes() == sound


def short_aiff(make):
    aiff = make.sound(make.voice(), format="AIFF")
    at = aiff.index(b"SSND") + 4
    pack = struct.Struct(">I").pack
    return aiff[:4] + pack(at + 8996) + aiff[8:at] + pack(9000) + aiff[at + 4 :]


REFUSED = {
    "joined": lambda m: 2 * m.sound(m.voice()),
    "contradict": lambda m: stating(m.sound(m.voice()), 24_000, 176_436),
    "longer than its header": short_aiff,
    "cannot be decoded": lambda m: m.sound(m.voice())[:30],
}


@pytest.mark.parametrize("reason", REFUSED)
def test_a_file_whose_end_is_in_doubt_is_refused(make, reason):
    with pytest.raises(Unusable, match=reason):
        samples_of(REFUSED[reason](make))
