"""The user's cache, where programs, schemas and the sandbox live."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def cache_root() -> Path:
    """Where the cache is, whether or not it has been made."""
    default = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(os.environ.get("PLANGATE_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or default) / "plangate")


def cache_folder(*parts: str) -> Path:
    """A folder in the cache, made on first use and private to the user."""
    top = cache_root()
    top.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = top.absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def open_lock(file: Path) -> IO[str]:
    """Open a file that only serves to be locked. On NFS a shared lock needs one that can also be read."""
    if file.is_dir():
        file.rmdir()
    return file.open("a+")


@contextmanager
def locked(file: Path, subject: str = "") -> Iterator[None]:
    """Wait for a lock that the system releases if this process dies. `subject` says what its holder is doing."""
    with open_lock(file) as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            from plangate.toolchain.notices import if_slow  # its threads would slow the start of every review

            with if_slow(f"Waiting for another plangate command, which is {subject or f'holding {file}'}."):
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield
