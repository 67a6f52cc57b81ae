"""The user's cache, where programs, schemas and the sandbox live."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder(*parts: str) -> Path:
    """A folder in the cache, made on first use and private to the user."""
    default = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    top = Path(os.environ.get("PLANGATE_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or default) / "plangate")
    top.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = top.absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Wait for a lock that the system releases if this process dies."""
    with file.open("a") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
