"""Watches the files that a plan may have read though its source does not name them.

Git says which files differ from a commit, so only those are hashed. Committing one later changes nothing.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from plangate.core.errors import PlangateError
from plangate.core.stack import Unnamed
from plangate.engines.terraform.program import lockfile
from plangate.engines.terraform.workspace.private_copy import PRIVATE
from plangate.hcl import roots
from plangate.repo.compare import WorkTree, matching
from plangate.repo.private_files import is_state
from plangate.repo.tree import Commit, Folder, is_within, join
from plangate.repo.work_tree import UNTRACKED

_CACHES = (".pytest_cache", ".mypy_cache", ".ruff_cache")
_NOISY_NAMES = frozenset({*roots.NOT_SEARCHED, *PRIVATE, ".idea", ".vscode", ".DS_Store", *_CACHES})
_NOISY_ENDINGS = (".log", ".swp", "~")


def watch_unnamed(root: Path, read: Collection[str], listed: Collection[str]) -> Unnamed | None:
    """Watch the files that match the patterns of an `Indirect`."""
    if not (read or listed):
        return None
    commit = None
    with suppress(PlangateError):  # there is no repository, or nothing is committed yet
        commit = Commit(root, "HEAD") if (root / ".git").exists() else None
    hashes = _hashes(root, commit, _differing(root, commit, [*read, *listed]))
    return Unnamed(sorted(read), sorted(listed), commit.sha if commit else "", hashes)


def widened(root: Path, then: Unnamed | None, read: Collection[str], listed: Collection[str]) -> Unnamed | None:
    """The same watch with more patterns. Files watched already keep their hashes."""
    if not (then and (read or listed)):
        return then or watch_unnamed(root, read, listed)
    commit = Commit(root, then.commit) if then.commit else None
    more = _differing(root, commit, [*read, *listed])
    more -= set(matching(root, more, [*then.read, *then.listed]))
    hashes = _hashes(root, commit, more) | then.hashes
    return Unnamed(sorted({*then.read, *read}), sorted({*then.listed, *listed}), then.commit, hashes)


def with_git_ignored(root: Path, folder: str, then: Unnamed, whole: Collection[str]) -> Unnamed:
    """The same watch with the files that git ignores. It is for after the plan, whose own builds write such files.

    They count in the folders that are taken `whole`. A pattern that fits any folder counts only in the stack's, since
    elsewhere they are other people's builds.
    """
    if not then.commit:
        return then  # with no git, every file is watched already
    patterns = sorted(
        {*map(everything_in, whole)}
        | {everything_in(folder)[:-1] + glob if glob[0] == "*" else glob for glob in (*then.read, *then.listed)}
    )
    commit = Commit(root, then.commit)
    hashes = _hashes(root, commit, _git_ignored(commit, patterns)) | then.hashes
    return replace(then, hashes=hashes, git_ignored=patterns)


def everything_in(folder: str) -> str:
    return join(folder.replace("[", "?"), "*")


def edited_unnamed(root: Path, then: Unnamed, ignored: Collection[str]) -> set[str]:
    """A file that was not there at the plan cannot have been read, so a new one counts only if it may be listed."""
    commit = Commit(root, then.commit) if then.commit else None
    others = _differing(root, commit, [*then.read, *then.listed])
    others = (others | _git_ignored(commit, then.git_ignored) if commit else others) - then.hashes.keys()
    changed = {path for path in others if commit and commit.exists(path)}
    added = (path for path in others - changed if not (_is_noise(path) or _is_output(root / path)))
    changed.update(matching(root, added, then.listed))
    changed.update(path for path, digest in then.hashes.items() if digest and digest != _hash(root / path))
    return {path for path in changed if not any(is_within(path, place) for place in ignored)}


def _differing(root: Path, commit: Commit | None, patterns: list[str]) -> set[str]:
    """The matching files that differ from the commit, less what the apply of another stack writes."""
    if commit:
        paths = WorkTree(commit).differing()
    else:
        paths = {join(folder, name) for folder, names in roots.folders(Folder(root)) for name in names}
    return _counted(root, paths, patterns)


def _git_ignored(commit: Commit, patterns: list[str]) -> set[str]:
    """The matching files that git ignores, less installed packages and what editors and logs keep rewriting."""
    if not patterns:
        return set()
    tree, paths = Folder(commit.root), set[str]()
    starts = {re.split(r"[*?]", pattern)[0] for pattern in patterns}
    for row in os.fsdecode(commit.git(*UNTRACKED, "--ignored", "--directory")).split("\0"):
        may_match = any(row.startswith(start) or start.startswith(row) for start in starts)
        if may_match and (top := row.rstrip("/")) and not _is_noise(top):
            with suppress(PlangateError):  # what cannot be listed, no command can read either
                paths.update(tree.walk(top, _is_noise) if row.endswith("/") else [top])
    files = (path for path in paths if not (_is_noise(path) or tree.is_folder(path)))
    return _counted(commit.root, files, patterns)


def _is_noise(path: str) -> bool:
    return not _NOISY_NAMES.isdisjoint(path.split("/")) or path.endswith(_NOISY_ENDINGS)


def _counted(root: Path, paths: Iterable[str], patterns: list[str]) -> set[str]:
    own = (path for path in paths if set(path.split("/")).isdisjoint(PRIVATE))
    return set(matching(root, (path for path in own if not (is_state(path) or path.endswith(lockfile.FILE))), patterns))


def _hashes(root: Path, commit: Commit | None, paths: set[str]) -> dict[str, str]:
    return {
        path: ""
        if (path.endswith(_NOISY_ENDINGS) or _is_output(root / path)) and not (commit and commit.exists(path))
        else _hash(root / path)
        for path in paths
    }


def _is_output(file: Path) -> bool:
    """Whether it takes this command's own output, as after `> plan.txt` or `| tee plan.txt`."""
    with suppress(OSError):
        status = file.stat()
        return not status.st_size or any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2))
    return False


def _hash(file: Path) -> str:
    with suppress(OSError):  # what cannot be read, the plan could not read either
        if file.is_file():
            with file.open("rb", buffering=0) as content:
                return hashlib.file_digest(content, "sha256").hexdigest()
    return "none"
