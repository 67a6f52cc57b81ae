"""A private copy of the repository in which to plan.

It starts as links to the user's files. Whatever planning may write, or must see unchanged, is made a real copy, so a
large repository costs no more than the stack's own source.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from plangate.changes.stack import HOME

PRIVATE = (".git", ".terraform", ".terragrunt-cache", HOME)


def is_state(name: str) -> bool:
    return ".tfstate" in name


class Scratch:
    """Paths are relative to the repository's root."""

    def __init__(self, root: Path) -> None:
        self.origin = root
        self.top = Path(tempfile.mkdtemp(prefix="plangate-")).resolve()
        self.root = self.top / "copy" / (root.name or "root")  # source often names things after its folder
        self.root.parent.mkdir()
        self.root.symlink_to(root)
        self._placed: dict[str, tuple[int, int]] = {}
        self._taken: dict[str, tuple[int, int]] = {}  # the originals' stamps

    def close(self) -> None:
        shutil.rmtree(self.top, ignore_errors=True)

    def own(self, folder: str) -> Path:
        """Make the folder, and those above it, real: new files in it no longer land in the user's."""
        here = self.root
        for part in ("", *PurePosixPath(folder).parts):
            here /= part
            if here.is_symlink():
                original = here.readlink()
                here.unlink()
                here.mkdir()
                for entry in original.iterdir():
                    if entry.name not in PRIVATE:
                        (here / entry.name).symlink_to(entry)
            here.mkdir(exist_ok=True)
        return here

    def renew(self, folder: str) -> None:
        """Start again from the user's files. The folder is our own, and stays the same for providers running in it."""
        here, original = self.root, self.origin
        for kept in (*PurePosixPath(folder).parts, ".terraform"):
            for entry in (each for each in list(here.iterdir()) if each.name != kept):
                if entry.is_symlink() or not entry.is_dir():
                    entry.unlink()
                else:
                    shutil.rmtree(entry)
            for entry in original.iterdir():
                if entry.name not in (kept, *PRIVATE):
                    (here / entry.name).symlink_to(entry)
            here, original = here / kept, original / kept
        self._placed, self._taken = {}, {}

    def put(self, path: str, content: bytes | None) -> None:
        file = self._clear(path)
        if content is not None:
            file.write_bytes(content)
            if (self.origin / path).is_file():
                shutil.copymode(self.origin / path, file)
            self._placed[path] = _stamp(file)

    def link(self, path: str, target: Path) -> None:
        self._clear(path).symlink_to(target)

    def take(self, path: str) -> None:
        """Copy a file, or a whole folder. State stays linked, so that its lock is the real one."""
        original = self.origin / path
        if original.name in PRIVATE or is_state(original.name):
            return
        if original.is_dir():
            for name in {entry.name for folder in (original, self.own(path)) for entry in folder.iterdir()}:
                if not ((original / name).is_symlink() and (original / name).is_dir()):
                    self.take(str(PurePosixPath(path, name)))
        elif original.is_file():
            if self._taken.get(path) != _stamp(original):
                self._placed[path] = _stamp(Path(shutil.copy2(original, self._clear(path))))
                self._taken[path] = _stamp(original)
        elif path in self._taken or not (self.root / path).exists():
            self._clear(path)

    def made(self) -> Iterator[str]:
        """The files that something other than this class has written."""
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in PRIVATE]
            for name in names:
                file = Path(folder, name)
                path = file.relative_to(self.root).as_posix()
                if not file.is_symlink() and not is_state(path) and self._placed.get(path) != _stamp(file):
                    yield path

    def _clear(self, path: str) -> Path:
        file = self.own(str(PurePosixPath(path).parent)) / PurePosixPath(path).name
        file.unlink(missing_ok=True)
        self._placed.pop(path, None)
        self._taken.pop(path, None)
        return file


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
