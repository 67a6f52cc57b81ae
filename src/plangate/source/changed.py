"""What git knows of the work tree: its files, and those that a change touched."""

import os
from contextlib import suppress
from pathlib import Path

from plangate.changes.errors import InputError, PlangateError
from plangate.source.tree import Commit

MAIN_BRANCHES = (
    *("refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master"),
    *("refs/heads/main", "refs/heads/master"),
)
UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


def start_of(root: Path, base: str | None) -> Commit:
    """Where the change left its base, or with none the last commit."""
    if not (root / ".git").exists():
        detail = f"{root} is not in a git repository."
        raise InputError("Finding what changed needs git", detail, "Run it in a checkout, or name one stack.")
    return fork_point(Commit(root, base or "HEAD"))


def fork_point(tip: Commit) -> Commit:
    with suppress(PlangateError):  # a shallow clone may hold no common ancestor
        return Commit(tip.root, tip.git("merge-base", tip.sha, "HEAD").decode().strip())
    return tip


def main_branch(root: Path) -> str:
    """What a change is usually measured from. With no such branch, it is the last commit."""
    listed = start_of(root, None).git("for-each-ref", "--format=%(refname)", *MAIN_BRANCHES).decode().split()
    return next((ref for ref in MAIN_BRANCHES if ref in listed), "HEAD")


def changed_paths(root: Path, base: str | None) -> set[str]:
    """Added, edited and deleted, whether committed or not. A renamed file counts under both names."""
    start = start_of(root, base)
    edited = start.git("diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", start.sha, "--")
    return {os.fsdecode(path).rstrip("/") for path in (edited + start.git(*UNTRACKED)).split(b"\0") if path}
