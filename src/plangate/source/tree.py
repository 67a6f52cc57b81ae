"""A repository's files: on disk, on disk with changes laid over them, or in a commit."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from plangate.changes.errors import InputError, ProgramError

MAX_LINKS = 40
_LINK, _SUBMODULE = "120000", "160000"


def join(folder: str, *names: str) -> str:
    """A normal path. The repository's root is `.`."""
    return posixpath.normpath(posixpath.join(folder, *names))


def is_outside(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(folder + "/")


class Tree(ABC):
    """Paths are POSIX strings relative to the repository's root. Reading follows links, as Terraform does."""

    @abstractmethod
    def read(self, path: str) -> bytes | None:
        """None unless the path is a file."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """The files and folders directly inside, sorted."""

    @abstractmethod
    def link(self, path: str) -> str | None:
        """Where the path points, if it is a symbolic link."""

    @abstractmethod
    def is_folder(self, path: str) -> bool: ...

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    def is_link(self, path: str) -> bool:
        return self.link(path) is not None

    def follow(self, path: str) -> tuple[str | None, list[str]]:
        """Where the system would end up, or None for outside the repository, and the links on the way."""
        here, pending, links = ".", path.split("/")[::-1], list[str]()
        if path.startswith("/"):
            return None, links
        while pending:
            step = join(here, pending.pop())
            if is_outside(step):
                return None, links
            if (target := self.link(step)) is None:
                here = step
                continue
            links.append(step)
            if target.startswith("/") or len(links) > MAX_LINKS:
                return None, links
            pending += target.split("/")[::-1]
        return here, links

    def walk(self, folder: str, skip: Callable[[str], bool] | None = None) -> Iterator[str]:
        """Everything below a folder. Links and skipped folders are listed, not entered."""
        pending = [folder]
        while pending:
            parent = pending.pop()
            for name in self.names(parent):
                yield (path := join(parent, name))
                if not self.is_link(path) and self.is_folder(path) and not (skip and skip(path)):
                    pending.append(path)


def _listing(paths: Iterator[str]) -> dict[str, set[str]]:
    names = defaultdict(set)
    for path in paths:
        while path not in (".", "/"):
            folder, name = posixpath.split(path)
            names[path := folder or "."].add(name)
    return dict(names)


class Folder(Tree):
    """The files on disk. In the overlay, bytes replace or add a file and None removes it."""

    def __init__(self, root: Path, overlay: Mapping[str, bytes | None] | None = None) -> None:
        self.root = root
        self.overlay = {join(path): content for path, content in (overlay or {}).items()}
        self._added = _listing(path for path, content in self.overlay.items() if content is not None)

    def _name(self, path: str) -> str:
        """Over thousands of files, making a `Path` of each costs more than reading it."""
        return path if path.startswith("/") else f"{self.root}/{path}"

    def read(self, path: str) -> bytes | None:
        path = join(path)
        if self.overlay and path not in self.overlay:
            path = self.follow(path)[0] or path
        if path in self.overlay:
            return self.overlay[path]
        try:
            if not os.path.isfile(name := self._name(path)):  # noqa: PTH113
                return None
            with open(name, "rb", buffering=0) as file:  # noqa: PTH123
                return file.readall()
        except OSError as error:
            raise InputError("A file cannot be read", f"{path}: {error.strerror}", "Check its permissions.") from None

    def names(self, folder: str) -> list[str]:
        try:
            names = set(os.listdir(self._name(folder)))  # noqa: PTH208
        except (OSError, ValueError):
            names = set()
        if self.overlay:
            names = {name for name in names if join(folder, name) not in self.overlay}
        return sorted(names | self._added.get(join(folder), set()))

    def link(self, path: str) -> str | None:
        try:
            return None if path in self.overlay else os.readlink(self.root / path)  # noqa: PTH115
        except (OSError, ValueError):
            return None

    # Unlike pathlib's, these answer False for a name that is too long or holds a null.
    def is_folder(self, path: str) -> bool:
        return join(path) in self._added or os.path.isdir(self._name(path))  # noqa: PTH112

    def exists(self, path: str) -> bool:
        path = join(path)
        if path in self.overlay:
            return self.overlay[path] is not None
        return path in self._added or os.path.lexists(self.root / path)


class Layered(Tree):
    """Any tree, with files laid over it. None removes one."""

    def __init__(self, below: Tree, files: Mapping[str, bytes | None]) -> None:
        self._below = below
        self._above = Folder(Path(os.devnull), files)

    def read(self, path: str) -> bytes | None:
        return (self._above if join(path) in self._above.overlay else self._below).read(path)

    def names(self, folder: str) -> list[str]:
        below = (name for name in self._below.names(folder) if join(folder, name) not in self._above.overlay)
        return sorted({*below, *self._above.names(folder)})

    def link(self, path: str) -> str | None:
        return None if path in self._above.overlay else self._below.link(path)

    def is_folder(self, path: str) -> bool:
        return self._above.is_folder(path) or self._below.is_folder(path)

    def exists(self, path: str) -> bool:
        return self._above.exists(path) or (join(path) not in self._above.overlay and self._below.exists(path))


def git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    import subprocess

    command = ["git", "--no-replace-objects", "-C", str(root), *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise ProgramError("git is missing", "git is not on the path.", "Install git.") from None
    if done.returncode:
        raise ProgramError("git failed", done.stderr.decode(errors="replace").strip(), "Check the repository.")
    return done.stdout


class Commit(Tree):
    """The files as git has them, untouched by the work tree's attributes, filters and hooks."""

    def __init__(self, root: Path, ref: str) -> None:
        self.root = root
        try:
            self.sha = self.git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
        except ProgramError as error:
            remedy = "Name a branch, tag or commit. In a shallow clone, fetch it first."
            raise InputError("The base commit was not found", f"{ref}: {error.detail}", remedy) from None
        self._blobs: dict[str, bytes] = {}

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return git(self.root, *arguments, stdin=stdin)

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str]]:
        """Each file's mode and object."""
        rows = (row.split("\t", 1) for row in os.fsdecode(self.git("ls-tree", "-rz", self.sha)).split("\0") if row)
        entries = {path: (about[:6], about.split()[2]) for about, path in rows if not about.startswith(_SUBMODULE)}
        return {path: entry for path, entry in entries.items() if not {"..", ".git"} & set(path.lower().split("/"))}

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        return _listing(iter(self._entries))

    def _fetch(self, paths: list[str]) -> list[bytes]:
        objects = [self._entries[path][1] for path in paths]
        if wanted := sorted(set(objects) - self._blobs.keys()):
            output, at = self.git("cat-file", "--batch", stdin="\n".join(wanted).encode() + b"\n"), 0
            for name in wanted:
                start = output.index(b"\n", at) + 1
                size = output[at:start].split()[-1]
                if not size.isdigit():
                    raise ProgramError("git failed", f"The object {name} is missing.", "Fetch the base commit.")
                self._blobs[name], at = output[start : start + int(size)], start + int(size) + 1
        return [self._blobs[name] for name in objects]

    def read(self, path: str) -> bytes | None:
        real = self.follow(path)[0]
        if real is None or real not in self._entries:
            return None
        if self._entries[real][1] in self._blobs:
            return self._blobs[self._entries[real][1]]
        # A module's files are read together, and one process for all of them costs no more than one for each.
        folder, suffix = posixpath.dirname(real) or ".", posixpath.splitext(real)[1]
        alike = (join(folder, name) for name in self._folders[folder] if suffix == ".tf" and name.endswith(suffix))
        return self._fetch([real, *(each for each in alike if each in self._entries)])[0]

    def names(self, folder: str) -> list[str]:
        return sorted(self._folders.get(self.follow(folder)[0] or "", ()))

    def link(self, path: str) -> str | None:
        return os.fsdecode(self._fetch([path])[0]) if self._entries.get(path, ("",))[0] == _LINK else None

    def is_folder(self, path: str) -> bool:
        return self.follow(path)[0] in self._folders

    def exists(self, path: str) -> bool:
        return join(path) in self._entries or self.follow(path)[0] in self._entries or self.is_folder(path)
