"""A private copy of the repository in which to plan.

It starts as links to the user's files. Whatever planning may write, or must see unchanged, is made a real copy, so a
large repository costs no more than the stack's own source. The copy lies at the repository's whole path below a mirror
of the machine's root, so the folders above it have their names, and `..` leads where it really does.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from plangate.core.stack import HOME
from plangate.hcl.files.paths import inputs
from plangate.hcl.index import Index
from plangate.repo.private_files import is_state
from plangate.repo.tree import is_outside
from plangate.toolchain.temporary import PREFIX, temporary_folder

NOT_LINKED = (".terraform", ".terragrunt-cache", HOME)
PRIVATE = (".git", *NOT_LINKED)  # never copied or hashed


class PrivateCopy:
    """A copy of the repository, made of links where it can be. Paths are relative to the repository's root."""

    def __init__(self, root: Path) -> None:
        self.origin = root
        self._exits = ExitStack()
        self.top = self._exits.enter_context(temporary_folder())
        self.mirror = self.top / "copy"  # stands for the machine's root
        self.root = self.mirror.joinpath(*root.parts[1:])
        self.root.parent.mkdir(parents=True, exist_ok=True)
        self.root.symlink_to(root)
        self._surrounded = False
        self._placed: dict[str, tuple[int, int]] = {}
        self._taken: dict[str, tuple[int, int]] = {}  # the originals' stamps

    def close(self) -> None:
        self._exits.close()

    def surround(self) -> None:
        """Link whatever lies beside the repository, and beside each folder above it."""
        if not self._surrounded:
            self._surrounded = True
            for real, copy in zip(self.origin.parents, self.root.parents, strict=False):
                with suppress(PermissionError):  # Terraform could not list it either
                    for name in {*os.listdir(real)} - {*os.listdir(copy), *NOT_LINKED}:  # noqa: PTH208
                        if not name.startswith(PREFIX) or real != self.top.parent.parent:
                            (copy / name).symlink_to(real / name)

    def by_another_path(self, folder: Path, *, above_repository: bool) -> Path:
        """The same folder of the copy, by a path with another start. What differs there depends on the copy's place.

        With `above_repository`, only the repository's own name is kept.
        """
        kept = self.root if above_repository else self.mirror
        link = self.top / "by" / "another" / "path" / (kept.name if above_repository else "root")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(kept)
        return link / folder.relative_to(kept)

    @contextmanager
    def moved(self) -> Iterator[None]:
        """Move the copy to another, deeper path for the length of the block."""
        mirror, root = self.mirror, self.root
        (self.top / "moved").mkdir(exist_ok=True)
        self.mirror = mirror.rename(self.top / "moved" / "elsewhere")
        self.root = self.mirror / root.relative_to(mirror)
        try:
            yield
        finally:
            self.mirror, self.root = self.mirror.rename(mirror), root

    def real(self, text: str) -> str:
        """The text with each path in the copy turned into the user's."""
        return text.replace(f"{self.mirror}/", "/")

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
                    if entry.name not in NOT_LINKED:
                        (here / entry.name).symlink_to(entry)
            here.mkdir(exist_ok=True)
        return here

    def renew(self, folder: str) -> None:
        """Start again from the user's files. The folder is our own, and stays the same for providers running in it."""
        here, original = self.root, self.origin
        for kept in (*PurePosixPath(folder).parts, ".terraform"):
            for entry in (path for path in list(here.iterdir()) if path.name != kept):
                if entry.is_symlink() or not entry.is_dir():
                    entry.unlink()
                else:
                    shutil.rmtree(entry)
            for entry in original.iterdir():
                if entry.name not in (kept, *NOT_LINKED):
                    (here / entry.name).symlink_to(entry)
            here, original = here / kept, original / kept
        self._placed, self._taken, self._surrounded = {}, {}, False

    def put(self, path: str, content: bytes | None) -> None:
        file = self._clear(path)
        if content is not None:
            file.write_bytes(content)
            if (self.origin / path).is_file():
                shutil.copymode(self.origin / path, file)
            self._placed[path] = _stamp(file)

    def link(self, path: str, target: Path) -> None:
        self._clear(path).symlink_to(target)

    def link_states(self, folder: str) -> None:
        """Link the folder's state files, since an apply may have made its first one."""
        for state in (self.origin / folder).glob("*.tfstate*"):
            if not os.path.lexists(self.own(folder) / state.name):
                (self.own(folder) / state.name).symlink_to(state)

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

    def take_inputs(self, index: Index, proposed: Collection[str]) -> dict[str, bytes | None]:
        """Copy what the source reads and writes. Returns the files that are links to proposed ones, as proposed."""
        named, tree = inputs(index), index.tree
        for path in (*named.read, *named.written, *([] if named.certain else [index.folder])):
            if not is_outside(path):
                self.take(path)
        read = (path for top in named.read for path in (top, *tree.walk(top))) if proposed else ()
        return {path: tree.read(path) for path in read if tree.follow(path)[0] in proposed}

    def made(self) -> Iterator[str]:
        """The files that something other than this class has written."""
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in PRIVATE]
            for name in names:
                file = Path(folder, name)
                path = file.relative_to(self.root).as_posix()
                if not file.is_symlink() and not is_state(path) and self._placed.get(path) != _stamp(file):
                    yield path

    def deleted(self) -> list[str]:
        """The files that something other than this class has removed."""
        return [path for path in self._placed if not os.path.lexists(self.root / path)]

    def _clear(self, path: str) -> Path:
        file = self.own(str(PurePosixPath(path).parent)) / PurePosixPath(path).name
        file.unlink(missing_ok=True)
        self._placed.pop(path, None)
        self._taken.pop(path, None)
        return file


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns
