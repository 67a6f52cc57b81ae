"""Keeps a run's unapplied edits, and lays them into the draft of the follow-up."""

import hashlib
import posixpath
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from plangate.agent.catalog.entry import MODULES
from plangate.core.errors import PlangateError
from plangate.core.reports.run import Status
from plangate.core.stack import Stack
from plangate.pipeline.draft import Draft
from plangate.repo.tree import Folder, join
from plangate.runs import artifacts
from plangate.runs.artifacts import Payload, Saved
from plangate.runs.conversation import insist_on_format, origin_of
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.views.phrases import some

DRAFT = "draft.json"  # holds secrets, as the source does
DRAFT_FORMAT = 1


class Edits(Struct, kw_only=True):
    """Paths are relative to the stack's root."""

    version: int = DRAFT_FORMAT
    files: dict[str, bytes | None] = {}  # None deletes
    found: dict[str, str] = {}  # the hash of each as it was in the user's folder, if it was there
    removed: list[str] = []  # the blocks that were taken out on purpose
    moved: list[str] = []  # the paths that files were moved to
    others: dict[str, "Edits"] = {}  # those in other stacks, by label
    folder: str = ""  # of such a stack, which may not exist yet


class Carried(Struct, frozen=True):
    names: Sequence[str] = ()  # the files that the draft now holds
    lost: str = ""  # what was left behind, and why
    diffs: str = ""  # of the other stacks, each masked by its own


def keep(draft: Draft) -> None:
    others = {other.stack.label: _of_draft(other) for other in (draft.others.edited if draft.others else [])}
    draft.run.store(DRAFT, replace(_of_draft(draft), others=others))


def _of_draft(draft: Draft) -> Edits:
    editor = draft.editor
    files = {path: text for path, text in editor.files.items() if text != editor.start.get(path, editor.found[path])}
    found = {path: digest for path in files if (digest := _hash(editor.found[path]))}
    return Edits(
        files=files, found=found, removed=sorted(editor.removed), moved=sorted(editor.moved), folder=draft.stack.path
    )


def unapplied(earlier: Sequence[Run], stack: Stack) -> Edits:
    """The edits as the conversation left them, seen from `stack`. A run that had no draft yet is passed over."""
    for run in map(origin_of, reversed(earlier)):
        result = report(run)
        if result.status is Status.APPLIED and not result.related:
            break
        if edits := run.load_if_any(DRAFT, Edits):
            insist_on_format(edits.version, DRAFT_FORMAT)
            applied = {related.stack for related in result.related if related.status is Status.APPLIED}
            moved = stack.label in edits.others or any(related.stack == stack.label for related in result.related)
            each = {result.stack: replace(edits, others={}), **edits.others}
            left = {label: more for label, more in each.items() if more.files and label not in applied}
            return replace(left.pop(stack.label if moved else result.stack, Edits()), others=left)
        if result.status is Status.APPLIED:
            break
        if saved := run.load_if_any(artifacts.SAVED, Saved):
            return _of_saved_plan(saved, run.load(artifacts.PAYLOAD, Payload))
    return Edits()


def carry(edits: Edits, draft: Draft) -> Carried:
    """Write the edits again, vetted as any write is. None is laid over a file that the person has changed since."""
    own = _carry(edits, draft)
    names, lost, diffs = list(own.names), [own.lost], []
    for label, more in edits.others.items():
        assert draft.others
        draft.others.gather()
        try:
            if not any(stack.path == more.folder for stack in (draft.stack, *draft.others.stacks)):
                draft.others.start(more.folder)
            other = draft.others.draft_of(draft.others.named(label))
        except PlangateError as error:
            lost.append(f"The earlier edits in {label} were left behind. {error.summary}.")
            continue
        carried = _carry(more, other)
        names += draft.named({join(other.stack.path, name): "" for name in carried.names})
        lost.append(other.secrets.scrub(carried.lost))
        if carried.names:
            diffs.append(other.editor.diff())
    if draft.others:
        draft.others.gather()
    return Carried(sorted(set(names)), " ".join(filter(None, lost)), "".join(diffs))


def _carry(edits: Edits, draft: Draft) -> Carried:
    real = Folder(draft.stack.root)
    pending = {path: content for path, content in edits.files.items() if real.read(path) != content}
    stale = sorted(path for path in pending if _hash(real.read(path)) != edits.found.get(path))
    lost = f"The earlier edit of {some(stale)} was left behind, since it has changed on disk." if stale else ""
    files = {path: content for path, content in pending.items() if path not in stale}
    if not files:
        return Carried(lost=lost)
    catalog = {file.read_bytes() for file in MODULES.glob("*/*.tf")}
    copied = {path for path in files if files[path] in catalog and posixpath.dirname(path) != draft.stack.path}
    own = {path: files[path] for path in files if path not in copied}
    try:
        if copied:
            draft.editor.write(draft.named({path: _text(files[path]) for path in copied}), trusted=True)
        draft.editor.take_up(own, removing=edits.removed)
    except PlangateError as error:
        draft.discard()
        return Carried(lost=f"The earlier edits were left behind. {error.summary}: {error.detail}")
    draft.editor.removed.update(address for address in edits.removed if not draft.index.find(address))
    draft.editor.moved.update(files.keys() & edits.moved)
    return Carried(sorted(draft.named(dict.fromkeys(own))), lost)


def _of_saved_plan(saved: Saved, payload: Payload) -> Edits:
    """The edits of a run that kept no draft. Its diff tells them from the files that planning made."""
    lines = set(saved.diff.splitlines())
    files = {
        path: content
        for path, content in payload.files.items()
        if lines & {f"+++ b/{path}", f"--- a/{path}", f"Copied unchanged from the catalog: {posixpath.dirname(path)}/"}
    }
    return Edits(files=files, found=saved.watched.hashes, removed=saved.requested)


def _text(content: bytes | None) -> str | None:
    return None if content is None else content.decode()


def _hash(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()
