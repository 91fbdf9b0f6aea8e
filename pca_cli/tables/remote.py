"""Objects at fsspec addresses: finding them, and reading one version of each."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self
from urllib.parse import quote

from pca_cli.core.errors import PcaError
from pca_cli.tables.formats import is_web, shown

SHORTEST, LONGEST = 1 << 18, 32 << 20  # of the ranges that are read ahead
PATIENCE, SLOWEST = 30, 100_000  # a request has so many seconds, and one more for each so many bytes

_LIBRARIES = {"s3": "s3fs", "gs": "gcsfs", "az": "adlfs", "abfs": "adlfs", "http": "fsspec aiohttp"}
_MARKS = ("generation", "ETag", "etag", "blob_id", "sha", "mtime", "modify", "created")  # of a version, best first


@dataclass(frozen=True, eq=False)
class Remote:
    """An object as it was when first seen."""

    address: str = field(repr=False)
    size: int
    mark: Any

    @classmethod
    def of(cls, address: str) -> Self:
        with failing(address):
            facts = _info(address)
        return cls(address, facts["size"] or 0, next((facts[key] for key in _MARKS if facts.get(key)), None))

    def is_current(self) -> bool:
        now = self.of(self.address)
        return (now.size, now.mark) == (self.size, self.mark)

    def check(self) -> None:
        if not self.is_current():
            raise PcaError(f"{shown(self.address)} changed while it was being read.", "Run it again.")

    def has_ranges(self) -> bool:
        """Whether it can be read in pieces that are known to belong together."""
        if not is_web(self.address):
            return True
        with failing(self.address), suppress(ValueError):  # which is how fsspec says that the range was ignored
            store, path = located(self.address)
            if self.mark and self.size > 1:
                with store.open(path, size=self.size, cache_type="none") as file:
                    file.seek(1)
                    return bool(file.read(1))
        return False

    def read(self, start: int, stop: int) -> bytes:
        """The version is looked at afterwards, because not every store can make a request depend on it."""
        if (length := min(stop, self.size) - start) <= 0:
            return b""
        with failing(self.address):
            store, path = located(self.address)
            try:
                data = store.cat_file(path, start=start, end=start + length, **_deadline(store, length))
            except Exception:
                self.check()  # a shorter object has no such range
                raise
            self.check()
            if len(data) != length:
                raise OSError(f"the server sent {len(data):,} bytes where {length:,} were asked for")
        return data

    def once(self) -> Callable[[int], bytes]:
        """What reads on in the answer to a single request."""
        with failing(self.address):
            store, path = located(self.address)
            return failing(self.address)(store.open(path, block_size=0).read)


class RemoteFile(io.RawIOBase):
    """A seekable file that can be pickled. It reads ahead as far as byte `horizon`, the more the longer it goes on."""

    def __init__(self, remote: Remote, horizon: int, top: bytes = b"") -> None:
        self._remote, self._horizon, self._at, self._start, self._held = remote, horizon, 0, 0, top

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteFile, (self._remote, self._horizon)

    def close(self) -> None:
        self._held = b""
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = offset + (0, self._at, self._remote.size)[whence]
        return self._at

    def read(self, size: int | None = -1) -> bytes:
        stop = self._remote.size if size is None or size < 0 else min(self._at + size, self._remote.size)
        goes_on = 0 <= self._at - self._start <= len(self._held)
        data = self._held[self._at - self._start : max(stop - self._start, 0)] if goes_on else b""
        if (start := self._at + len(data)) < stop:
            ahead = min(max(4 * len(self._held) * goes_on, SHORTEST), LONGEST)
            self._start, self._held = start, self._remote.read(start, max(stop, min(start + ahead, self._horizon)))
            data += self._held[: stop - start]
        self._at += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(view := memoryview(buffer).cast("B")))
        view[: len(data)] = data
        return len(data)


@lru_cache(4)
def top_of(remote: Remote) -> bytes:
    """Opening a table looks at its first rows several times."""
    return remote.read(0, SHORTEST)


def names_below(address: str) -> list[str] | None:
    """The objects below a folder, relative to it. None if it is not known to be one."""
    with failing(address):
        store, path = located(address)
        with suppress(FileNotFoundError, PermissionError):  # opening it will say so, and a batch can go on
            if is_web(address) or _info(address)["type"] != "directory":
                return None
            return [name.removeprefix(path).lstrip("/") for name in store.find(path)]
    return None


def joined(address: str, name: str) -> str:
    """The name goes before any query."""
    folder, query = re.split(r"(?=\?[\w-]+=|$)", address, maxsplit=1)
    return f"{folder.removesuffix('/')}/{name}{query}"


def located(address: str) -> tuple[Any, str]:
    """The file system and the path in it. fsspec keeps each file system, with its connections."""
    with failing(address, "open"):
        try:
            from fsspec.core import url_to_fs

            if not is_web(address):
                return url_to_fs(address)
            # Encoding it again would break a signature.
            return url_to_fs(quote(address, "%/:?#[]@!$&'()*+,;="), encoded=True, get_client=_web_client)
        except ImportError as error:
            missing = (getattr(error.__cause__ or error, "name", None) or "fsspec").partition(".")[0]
            library = _LIBRARIES.get("http" if is_web(address) else address.partition(":")[0], missing)
            raise PcaError(f"{shown(address)} needs another library.", f"Run: pip install {library}") from None


@contextmanager
def failing(address: str, verb: str = "read") -> Iterator[None]:
    """Each store's library has errors of its own. They may quote the address, so they are not chained."""
    try:
        yield
    except (PcaError, MemoryError):
        raise
    except Exception as error:
        raise PcaError(f"cannot {verb} {shown(address)}: {_reason(error, address).rstrip('.')}.") from None


def _reason(error: BaseException, address: str) -> str:
    if is_web(address) and isinstance(error, FileNotFoundError):
        error = error.__cause__ or error  # fsspec reports any failure so
    if isinstance(status := getattr(error, "status", None), int):
        return f"the server answered with status {status}"
    plain = {
        FileNotFoundError: "there is no such object, folder or bucket",
        PermissionError: "access is refused",
        TimeoutError: "the server did not answer in time",
        NotImplementedError: "this kind of address does not allow it",
    }
    text = next((text for kind, text in plain.items() if isinstance(error, kind)), getattr(error, "strerror", None))
    if not text and shown(address) == address:  # else its own words could hold any part of the secret
        text = str(error).partition("\n")[0]
    return re.sub(r"\w+://\S+", lambda found: shown(found[0]), text or type(error).__name__)


def _info(address: str) -> dict[str, Any]:
    store, path = located(address)
    store.invalidate_cache()  # or an earlier listing would answer
    return store.info(path, **_deadline(store, 0))


def _deadline(store: Any, size: int) -> dict[str, float]:
    """The retries of s3fs and botocore multiply, to half an hour on a server that has frozen."""
    return {"timeout": PATIENCE + size / SLOWEST} if store.async_impl else {}


async def _web_client(**options: Any) -> Any:
    """By default aiohttp ends any download after five minutes, and holds only 100 open."""
    import aiohttp

    defaults: dict[str, Any] = {
        "timeout": aiohttp.ClientTimeout(sock_connect=PATIENCE, sock_read=PATIENCE),
        "connector": aiohttp.TCPConnector(limit=0),
        "headers": {"Accept-Encoding": "identity"},  # so that ranges count the object's own bytes
        "trust_env": True,
    }
    return aiohttp.ClientSession(**defaults | options)
