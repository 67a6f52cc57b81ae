"""Keeps a run's unapplied edits, and lays them into the draft of the follow-up."""

import hashlib
import posixpath
from collections.abc import Sequence

from msgspec import Struct

from plangate.agent.catalog.entry import MODULES
from plangate.core.errors import PlangateError
from plangate.core.reports.run import Status
from plangate.pipeline.draft import Draft
from plangate.repo.tree import Folder
from plangate.runs import artifacts
from plangate.runs.artifacts import Payload, Saved
from plangate.runs.conversation import insist_on_format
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


class Carried(Struct, frozen=True):
    names: Sequence[str] = ()  # the files that the draft now holds
    lost: str = ""  # what was left behind, and why


def keep(draft: Draft) -> None:
    editor = draft.editor
    files = {path: text for path, text in editor.files.items() if text != editor.start.get(path, editor.found[path])}
    found = {path: digest for path in files if (digest := _hash(editor.found[path]))}
    draft.run.store(DRAFT, Edits(files=files, found=found, removed=sorted(editor.removed), moved=sorted(editor.moved)))


def unapplied(earlier: Sequence[Run]) -> Edits:
    """The edits as the conversation left them. A run that ended before it had a draft is passed over."""
    for run in reversed(earlier):
        if report(run).status is Status.APPLIED:
            break
        if edits := run.load_if_any(DRAFT, Edits):
            insist_on_format(edits.version, DRAFT_FORMAT)
            return edits
        if saved := run.load_if_any(artifacts.SAVED, Saved):
            return _of_saved_plan(saved, run.load(artifacts.PAYLOAD, Payload))
    return Edits()


def carry(edits: Edits, draft: Draft) -> Carried:
    """Write the edits again, vetted as any write is. None is laid over a file that the person has changed since."""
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
