"""One proposal over several stacks: the drafts of those beside the one that a request started in."""

import posixpath
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from plangate.core.errors import InputError, NotChecked, PlangateError, Refused
from plangate.core.review import Review
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.engines.base import Files
from plangate.engines.editor import Editor
from plangate.engines.kinds import layout_of
from plangate.repo.tree import Folder, is_within
from plangate.secrets.masking import Masked, Secrets
from plangate.stacks.declared import stacks_in
from plangate.stacks.dependencies import Links
from plangate.stacks.discovery import reached, root_folders, select
from plangate.stacks.new_stack import insist_on_new_state, local_state_note, new_stacks
from plangate.stacks.parallel import each_stack
from plangate.vetting.write_checks import loads
from plangate.views.phrases import clip, some

NOT_PROSE = re.compile(r"(?<!\S)(?![A-Z]?[a-z]+[,.:;?!]?(?!\S))\S{8}")  # a long word that is not a plain one


class StackDraft(Protocol):
    """What is needed here of one stack's `Draft`."""

    stack: Stack
    editor: Editor
    settings: Settings
    review: Review | None

    def outdate(self) -> None: ...

    def plan(self) -> Review: ...


D = TypeVar("D", bound=StackDraft)


class OtherStacks(Generic[D]):
    """Keeps every stack's draft on the same edits. Each stack vets an edit for itself before it takes it."""

    def __init__(self, first: D, open_draft: Callable[[Stack], D], *, side_by_side: bool = True) -> None:
        self.first = first
        self.planned: list[D] = []  # the other stacks that the edits reached at the last plan
        self.unplanned: dict[Stack, Masked] = {}  # those that gave no plan, and why
        self.seconds = 0.0  # how long that took
        self._open_draft = open_draft
        self._side_by_side = side_by_side
        self._drafts = {first.stack: first}
        self._edits: dict[str, bytes | None] = {}
        self._found: dict[str, bytes | None] = {}  # each edited file as it was on disk at its first edit
        self._trusted: set[str] = set()  # the edits that are still a catalog module's own files
        self._seen = dict[Stack, Files]()
        self._unusable: dict[Stack, PlangateError] = {}

    @cached_property
    def stacks(self) -> list[Stack]:
        """The repository's other stacks."""
        own, settings, found = self.first.stack, self.first.settings, []
        for folder in (own.home / path for path in root_folders(Folder(own.home), settings)):
            try:
                found += stacks_in(own.home, folder, settings, own.sandbox)
            except PlangateError as error:  # it matters only if an edit reaches it
                root = own.root if folder.is_relative_to(own.root) else folder
                found.append(stack := Stack(root=root, home=own.home, folder=folder, sandbox=own.sandbox))
                self._unusable[stack] = error
        return [stack for stack in found if stack.root == own.root and stack.key != own.key]

    @cached_property
    def links(self) -> Links:
        return Links([self.first.stack, *self.stacks])

    @property
    def are_possible(self) -> bool:
        """Whether the repository has other stacks, or room for one beside the first."""
        own = self.first.stack
        return bool(self.stacks) or (own.folder != own.root and (own.root / ".git").exists())

    def start(self, path: str) -> list[Stack]:
        """Add the stacks of a folder that does not exist yet."""
        own = self.first.stack
        if any(stack.path == path for stack in (own, *self.stacks)):
            raise Refused("That is a stack already", path, "Write its files.")
        started = new_stacks(own.home, path, self.first.settings, sandbox=own.sandbox)
        if started[0].root != own.root:
            raise Refused("A stack cannot start there", "This is not a git repository.", "Ask in the new folder.")
        self.stacks += started
        self.links = Links([own, *self.stacks])
        return started

    def insist_on_new_state(self, draft: D) -> None:
        """The check of stacks that share a state reads the disk, which does not have a new stack yet."""
        if not (layout_of(draft.stack).has_source or draft.stack.sandbox):
            drafted = {stack: layout_of(stack).state_location(d.editor.index) for stack, d in self._drafts.items()}
            insist_on_new_state(draft.stack, self.links.locations | drafted)

    def state_notes(self) -> list[str]:
        """For the model and the card: the new stacks whose state would not be where their siblings' is."""
        new = [d for d in (self.first, *self.planned) if not layout_of(d.stack).has_source and d.editor.index.types()]
        return [note for draft in new if (note := local_state_note(draft.stack, draft.editor.index, self.links))]

    def named(self, name: str) -> Stack:
        fitting = select([self.first.stack, *self.stacks], name)
        if len(fitting) > 1:
            raise InputError("Which stack is meant?", some([stack.label for stack in fitting]), "Give a whole name.")
        return fitting[0]

    def owner_of(self, path: str) -> Stack:
        """The stack through which a file is read and edited, since it knows which of the file's values are secret."""
        if loads(self.first.editor.index, path):
            return self.first.stack

        def claim(stack: Stack) -> tuple[bool, bool, int]:
            index = self._drafts[stack].editor.index if stack in self._drafts else self.links.indexes.get(stack)
            folders = [module.folder for module in index.distinct() if not module.remote] if index else []
            depth = len(stack.folder.parts) if is_within(path, stack.path) else 0
            return bool(index and loads(index, path)), (posixpath.dirname(path) or ".") in folders, depth

        roots = (stack for stack in self.stacks if layout_of(stack).is_root_module)
        return max([self.first.stack, *roots], key=claim)

    def draft_of(self, stack: Stack) -> D:
        """The stack's draft. Opening one runs none of its source."""
        if stack not in self._drafts:
            if stack in self._unusable:
                raise self._unusable[stack]
            if not (layout := layout_of(stack)).is_root_module:
                remedy = "Plan it once the edit is written."
                raise NotChecked("That stack cannot join the proposal", f"It is {layout.title}.", remedy)
            self._drafts[stack] = self._open_draft(stack)
        return self._drafts[stack]

    def gather(self) -> None:
        """Take in what has been written in any draft. A plan from before that is no longer the proposal's."""
        for stack, draft in self._drafts.items():
            seen, files = self._seen.get(stack, draft.editor.start), dict(draft.editor.files)
            if new := {path: content for path, content in files.items() if (path, content) not in seen.items()}:
                self._edits |= new
                self._found = {path: draft.editor.found[path] for path in new} | self._found
                self._trusted = (self._trusted - new.keys()) | (draft.editor.trusted & new.keys())
                self._seen[stack], self.first.review = files, None

    def catch_up(self, draft: D) -> None:
        """Give a draft the edits that were made through the others. It refuses those that its stack may not run."""
        editors = [other.editor for other in self._drafts.values()]
        gone = [block for editor in editors for block in map(editor.original.find, editor.removed) if block]
        if draft.editor.share(self._edits, gone, self._trusted):
            draft.outdate()
            self._seen[draft.stack] = dict(draft.editor.files)
        # The disk may have changed since an edit was made, and a draft that took it later must notice that too.
        draft.editor.found = {path: self._found.get(path, content) for path, content in draft.editor.found.items()}

    @property
    def edited(self) -> list[D]:
        """The other stacks' drafts that hold an edit."""
        return [draft for draft in self._drafts.values() if draft is not self.first and changed(draft.editor)]

    def discard(self) -> None:
        """Drop the edits of every other stack."""
        self._edits, self._seen, self.planned, self.unplanned = {}, {}, [], {}
        self._found, self._trusted = {}, set()
        for draft in (draft for draft in self._drafts.values() if draft is not self.first):
            draft.editor.discard()
            draft.outdate()

    def plan(self) -> None:
        """Plan each other stack that the edits reach. One that fails hides no other."""
        self.planned, self.unplanned, self.seconds = [], {}, 0.0
        real, used = Folder(self.first.stack.root), {stack: changed(d.editor) for stack, d in self._drafts.items()}
        edits = {path for path, content in self._edits.items() if content != real.read(path)}
        if not (paths := edits & set().union(*used.values())):
            return
        started = time.monotonic()
        edited = [stack for stack in self.stacks if paths & used.get(stack, set())]
        stacks = dict.fromkeys([*reached(self.stacks, paths, surely=True), *edited])
        for stack, result in self._plan_each(stacks):
            if isinstance(result, PlangateError):
                editor = self._drafts.get(stack, self.first).editor
                self.unplanned[stack] = clip(editor.secrets.scrub(str(result)), 2000)
            else:
                self.planned.append(result)
        self.seconds = time.monotonic() - started

    def _plan_each(self, stacks: Iterable[Stack]) -> Iterator[tuple[Stack, D | PlangateError]]:
        ready = []
        for stack in stacks:  # one at a time, since vetting may put a question to the person
            try:
                self._get_ready(stack)
                if self._side_by_side:
                    ready.append(stack)
                else:
                    yield stack, self._planned(stack)
            except PlangateError as error:
                yield stack, error
        yield from each_stack(ready, self._planned, self.first.settings.terraform.memory_mb, stock=lambda _: True)

    def _get_ready(self, stack: Stack) -> None:
        draft = self.draft_of(stack)
        self.catch_up(draft)
        if not changed(draft.editor):
            detail = "It may read an edited file, in a way that plangate cannot follow."
            raise NotChecked("The edit cannot be laid over this stack", detail, "Plan it once the edit is written.")
        self.insist_on_new_state(draft)

    def _planned(self, stack: Stack) -> D:
        if not (draft := self._drafts[stack]).review:
            draft.plan()
        return draft

    def insist_on_something_left(self) -> None:
        """Refuse a proposal whose every edit is lost with a stack that has no plan."""
        if self.unplanned and not any(changed(draft.editor) for draft in (self.first, *self.planned)):
            raise NotChecked("No edit could be planned", "\n".join(self.unplanned_notes()), "Mend that, and ask again.")

    def unplanned_notes(self) -> list[str]:
        """For the card: each stack that has no plan, and the edits that are lost with it."""
        notes, kept = [], {path for draft in (self.first, *self.planned) for path in changed(draft.editor)}
        for stack, reason in self.unplanned.items():
            note = f"Not planned: {stack.label}, which this edit reaches. Nothing has checked what it does there."
            with suppress(KeyError):  # its draft could not be opened
                if lost := sorted(changed(self._drafts[stack].editor) - kept):
                    note += f" The edit of {some(lost)} is left out."
            notes.append(f"{note} {' '.join(clip(reason, 500).split())}")
        return notes


def without_others_secrets(request: Masked, own: Stack, settings: Settings) -> Masked:
    """A request may be about any stack, so it may quote a secret of any. Plain prose is spared reading them all."""
    if not (layout_of(own).is_root_module and NOT_PROSE.search(request)):
        return request
    quoted = Secrets()
    for path in root_folders(Folder(own.home), settings):
        with suppress(PlangateError):  # a broken stack stops no request
            for stack in stacks_in(own.home, own.home / path, settings, own.sandbox):
                quoted.add(filter(NOT_PROSE.search, layout_of(stack).written_secrets().found_in(request)))
    return quoted.scrub(request)


def changed(editor: Editor) -> set[str]:
    """The files that an approval of this stack's run would change."""
    return {path for path, content in editor.proposal.items() if content != editor.found[path]}
