"""A stack's files as a model may read and edit them. The edits stay in memory, and go to the engine as a proposal."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence

from plangate.core.address import is_among
from plangate.core.errors import Refused
from plangate.engines.base import Engine, Files, Planned
from plangate.hcl.index import Index
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.syntax.edits import append_block
from plangate.hcl.syntax.grammar import BOM
from plangate.repo.dockerfiles import dockerfiles_in, is_dockerfile
from plangate.repo.tree import Folder, join
from plangate.secrets.masking import Masked
from plangate.vetting import proposals
from plangate.vetting.held import Held
from plangate.vetting.write_checks import loads

MAX_FILE_BYTES = 1 << 20


class Editor(ABC):
    """Reads and edits one kind of stack. Names are relative to its folder, and every result is masked."""

    def __init__(self, engine: Engine[object]) -> None:
        self.engine, self.stack, self.secrets = engine, engine.stack, engine.learn_secrets()
        self.start: Files = {}  # what plangate itself writes before the first edit
        self.files: Files = {}  # all that has been written
        self.found: Files = {}  # each of those as it was in the user's folder
        self.proposal: Files = {}  # those that the stack uses
        self.trusted: set[str] = set()  # a catalog module's own files
        self.removed: set[str] = set()  # what was removed on purpose
        self.moved: set[str] = set()  # the paths that files were moved to
        self.only_dockerfiles = False
        # Asks a person to clear held source, and shows them this text. None means that nobody is there.
        self.ask_to_clear: Callable[[Sequence[Held], str], bool | None] = lambda held, source: None
        self._elsewhere: Files = {}  # the whole proposal, where it takes in other stacks
        self.original = self.index = self._index_with({})

    def begin(self) -> None:
        """Get ready for the first edit."""
        self._adopt(self.start)
        self.original = self.index
        if self._is_worth_warming():
            self.engine.warm_up()

    def names(self) -> list[str]:
        return proposals.file_names(self.index, [*self.files, *self._other_paths(), *self._dockerfiles()])

    def documents(self) -> list[str]:
        """The names of the READMEs and CI files, which are only read."""
        return []

    def read(self, name: str) -> str:
        """The file's text, with a placeholder for each secret."""
        path = self._readable(name)
        if (content := self.index.tree.read(path)) is None:
            raise Refused("No such file", f"There is no {name}.", f"The files are: {', '.join(self.names()[:50])}.")
        return self._shown(name, path, content)

    def write(self, files: Mapping[str, str | None], *, removing: Collection[str] = (), trusted: bool = False) -> None:
        """Write all of the files or none. None deletes a file.

        `removing` are the blocks that may go. `trusted` is for a catalog module's files, which are copied as they are.
        """
        new = dict(self._written(name, text, trusted=trusted) for name, text in files.items())
        if not trusted:  # this write may call a module that was written through another stack
            called = self._loaded_from_elsewhere(new).items()
            new = {path: content for path, content in called if not loads(self.index, path)} | new
        self._insist_on_allowed(new, removing, trusted=trusted)
        if trusted:
            self.trusted |= {path for path in new if join(path, "..") != self.stack.path}
        else:
            self.trusted -= new.keys()
        self._adopt({**self.files, **new})

    def moving(self, name: str, to: str) -> dict[str, str | None]:
        """The write that moves a file. So a move can do nothing that reading and writing could not."""
        text, path, tree = self.read(name), self.path_of(name), self.index.tree
        if tree.exists(self.path_of(to)):
            raise Refused("That file exists", f"The move would replace {to}.", "Use another name.")
        is_whole = text.encode() == (tree.read(path) or b"").removeprefix(BOM).replace(b"\r\n", b"\n")
        if not is_whole or os.access(self.stack.root / path, os.X_OK):
            why = "is executable" if is_whole else "holds something that is hidden from you"
            raise Refused("That file is not moved", f"{name} {why}.", "Leave it, and say that a person has to move it.")
        return {name: None, to: text}

    def discard(self) -> None:
        self.trusted, self.removed, self.moved, self._elsewhere = set(), set(), set(), {}
        self._adopt(self.start)

    def share(self, edits: Files, removed: Collection[Block], trusted: Collection[str]) -> bool:
        """Vet and take those of other stacks' edits that this one loads. Returns whether any was new to it.

        `removed` are the blocks that went on purpose there, and `trusted` a catalog module's files.
        """
        self._elsewhere = edits
        if not (new := self._loaded_from_elsewhere({})):
            return False
        places = {(block.file, block.address) for block in removed}
        removing = {address for address, block in self.original.blocks() if (block.file, block.address) in places}
        self._insist_on_allowed(new, removing, trusted=False)
        self.removed |= removing
        self.trusted = (self.trusted - new.keys()) | (new.keys() & set(trusted))
        self._adopt({**self.files, **new})
        return True

    def appended(self, text: str, more: str) -> str:
        return append_block(text, more)

    def read_again(self) -> None:
        """Take in any modules that the engine has fetched."""
        self.index = self._index_with(self.files)

    def propose_again(self) -> None:
        """Hand the edits to the engine before a plan. Refuses if the person has edited the same files meanwhile."""
        real = Folder(self.stack.root)
        if changed := [path for path, content in self.found.items() if real.read(path) != content]:
            raise Refused("A file was edited meanwhile", f"{changed[0]} changed on disk.", "Make the request again.")
        self._adopt(self.files)
        if lost := sorted(self.moved - self.proposal.keys()):
            detail = f"Nothing in the stack loads or names {posixpath.relpath(lost[0], self.stack.path)}."
            raise Refused("A moved file would be lost", detail, "Point the source at it, or move it back.")

    def unused_note(self) -> str:
        unused = sorted(self.files.keys() - self.proposal.keys() - self.start.keys())
        return f"Nothing in the stack uses {', '.join(unused)}, so it is left out." if unused else ""

    def take_up(self, files: Files, *, removing: Collection[str]) -> None:
        """Vet and take an earlier run's edits byte for byte. They hold their secrets, which a write may not."""
        for path in files:
            if self.original.tree.follow(path) != (path, []):
                raise Refused("That path is not a plain file", f"{path} leads through a link, or outside.")
        self._insist_on_allowed(files, removing, trusted=False)
        self._adopt({**self.files, **files})

    def removes(self, address: str) -> bool:
        """Whether the object's deletion comes from a removal, and so is no slip."""
        return is_among(address, self.removed)

    def to_confirm(self, deleted: Collection[str]) -> Collection[str]:
        """The names by which a person confirms the deletion of these addresses."""
        return self.removed

    def base(self, now: Index) -> Index:
        """The source that a plan of the proposal is compared with."""
        return self.original

    def roots(self) -> list[tuple[Index, Index]]:
        """The root modules for the linters, each with and without the proposal."""
        return []

    def facts(self) -> dict[str, str]:
        """What the model's opening prompt says of the stack."""
        return {
            "place": "a sandbox: AWS is emulated, and nothing is real" if self.stack.sandbox else "real infrastructure"
        }

    @abstractmethod
    def path_of(self, name: str) -> str:
        """The path from the repository's root. It refuses a name that a model may not read."""

    @abstractmethod
    def diff(self) -> Masked: ...

    @abstractmethod
    def untouched(self, planned: Planned, requested: Collection[str]) -> list[str]:
        """The addresses that the plan changes though the proposal does not account for it.

        `requested` are the deletions that the person has confirmed.
        """

    @abstractmethod
    def _shown(self, name: str, path: str, content: bytes) -> str: ...

    @abstractmethod
    def _written(self, name: str, text: str | None, *, trusted: bool) -> tuple[str, bytes | None]:
        """The path and the content, with the secrets back in place. It refuses a file that is not written."""

    @abstractmethod
    def _insist_on_allowed(self, new: Files, removing: Collection[str], *, trusted: bool) -> None:
        """Vet the stack as it would be with the new files."""

    @abstractmethod
    def _used(self) -> set[str]:
        """The written files that the stack loads or names."""

    def _readable(self, name: str) -> str:
        return self.path_of(name)

    def _loaded_from_elsewhere(self, writing: Files) -> Files:
        """The edits of other stacks that this one lacks, and would load once these files are written."""
        new = {path: content for path, content in self._elsewhere.items() if (path, content) not in self.files.items()}
        both = (self.index, self._index_with({**self.files, **new, **writing})) if new else ()
        return {path: new[path] for path in new if path in self.files or any(loads(index, path) for index in both)}

    def _other_paths(self) -> Collection[str]:
        """The stack's files beside its Terraform source."""
        return ()

    def _index_with(self, files: Files) -> Index:
        return self.engine.index_of(Folder(self.stack.root, files))

    def _is_worth_warming(self) -> bool:
        """Whether to start the providers early. A request about a Dockerfile needs no program or account."""
        return bool(self.original.root.files and not self.start) or not self._dockerfiles()

    def _dockerfiles(self) -> list[str]:
        return dockerfiles_in(self.index.tree, self.stack.path)

    def _adopt(self, files: Files) -> None:
        real = Folder(self.stack.root)
        self.found = {path: self.found[path] if path in self.found else real.read(path) for path in files}
        self.files, self.index = dict(files), self._index_with(files)
        # A file that the stack neither loads nor names has not been vetted, so it goes nowhere.
        used = self._used() | {path for path, content in files.items() if content is None}
        edited = {path for path, content in files.items() if content != self.start.get(path, self.found[path])}
        self.only_dockerfiles = bool(edited) and all(map(is_dockerfile, edited)) and used.isdisjoint(edited)
        used = edited if self.only_dockerfiles else used | set(filter(is_dockerfile, files))
        self.proposal = {path: files[path] for path in used}
        self.engine.propose(self.proposal)
