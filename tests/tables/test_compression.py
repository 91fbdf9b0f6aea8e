"""Every valid file is read whole, and trailing bytes that are not zero are an error."""

import bz2
import gzip
import lzma
import struct

import pytest
from oracle import correlated, frame, write

try:
    from compression import zstd
except ImportError:
    from backports import zstd

TEXT = frame(correlated(40, 3)).to_csv(index=False).encode()
HALVES = (TEXT[: TEXT.index(b"\n", 999) + 1], TEXT[TEXT.index(b"\n", 999) + 1 :])
PACKERS = {"gzip": gzip.compress, "bzip2": bz2.compress, "xz": lzma.compress, "zstd": zstd.compress}


def long_window(data):
    stream = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 30})
    return stream.compress(data) + stream.flush()


def as_pzstd(data):
    return struct.pack("<III", 0x184D2A50, 4, len(zstd.compress(data))) + zstd.compress(data)


@pytest.mark.parametrize("pack", [*PACKERS.values(), long_window, as_pzstd])
def test_streams_padding_and_empty_members(pca, pack):
    data = pack(b"") + pack(HALVES[0]) + bytes(8) + pack(b"") + pack(HALVES[1]) + bytes(512)
    assert pca.json(f"explain {write('a.csv', data)}")["rows"] == 40


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
@pytest.mark.parametrize("fault", ["garbage", "one byte", "damaged start", "cut"])
def test_what_follows_a_stream_is_never_dropped(pca, pack, fault):
    second = pack(HALVES[1])
    tail = {
        "garbage": b"1,2,3\n" * 9,
        "one byte": bytes(9) + b"x",
        "damaged start": b"?" + second[1:],
        "cut": second[:-3],
    }
    pca.fails(f"explain {write('a.csv', pack(HALVES[0]) + tail[fault])}", "cannot read a.csv")
