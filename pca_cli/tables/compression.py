"""Compressed text. Each of these formats allows one stream after another, so blocks are compressed side by side."""

import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

PIECE = 1 << 20


@dataclass(frozen=True, eq=False)
class Codec:
    """Both functions are given the library, which loads on use."""

    signature: bytes
    library: str
    decompressor: Callable[[Any], Any]
    compress: Callable[[Any, memoryview], bytes]


CODECS = {
    ".gz": Codec(
        rb"\x1f\x8b",
        "isal.igzip_lib",
        lambda isal: isal.IgzipDecompressor(isal.DECOMP_GZIP),
        lambda isal, data: isal.compress(data, flag=isal.COMP_GZIP),
    ),
    ".bz2": Codec(
        rb"BZh\d(1AY|\x17rE8P\x90)", "bz2", lambda bz2: bz2.BZ2Decompressor(), lambda bz2, data: bz2.compress(data)
    ),
    ".xz": Codec(
        rb"\xfd7zXZ", "lzma", lambda xz: xz.LZMADecompressor(xz.FORMAT_XZ), lambda xz, data: xz.compress(data, preset=1)
    ),
    ".zst": Codec(
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # a frame, or a skippable one as pzstd begins with
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
        lambda zstd: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31}),
        lambda zstd, data: zstd.compress(data, 1),
    ),
}


def recognised(head: bytes) -> str | None:
    return next((suffix for suffix, codec in CODECS.items() if re.match(codec.signature, head)), None)


def compressed(data: memoryview, suffix: str) -> bytes:
    return CODECS[suffix].compress(import_module(CODECS[suffix].library), data)


def decompressed(pull: Callable[[int], bytes | None], suffix: str) -> Iterator[bytes | None]:
    """Every stream in turn, with None wherever `pull` is idle. Only zeros may lie between and after them.

    The libraries' own file readers drop whatever they cannot read after the first stream, without a word.
    """
    stream: Any = None
    codec, data = CODECS[suffix], b""
    while True:
        if stream is None:
            data = data.lstrip(b"\0")
        if not data and (stream is None or stream.needs_input):
            if (more := pull(PIECE // 4)) == b"":
                break
            if more is None:
                yield None
            data = more or b""
            continue
        stream = stream or codec.decompressor(import_module(codec.library))
        try:
            text, data = stream.decompress(data, PIECE), b""
        except Exception as error:  # each library has its own
            raise OSError(f"the compressed data is damaged or followed by other bytes ({error})") from error
        if stream.eof:
            stream, data = None, stream.unused_data
        if text:
            yield text
    if stream is not None:
        raise OSError("the compressed data is cut short or followed by other bytes")
