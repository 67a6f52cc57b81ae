"""Where a checkout stands: its commit, what is not committed, and how far the main branch has moved on."""

from contextlib import suppress
from pathlib import Path

from plangate.core.errors import PlangateError
from plangate.core.review import Checkout
from plangate.repo.compare import WorkTree
from plangate.repo.private_files import is_private_folder, is_state
from plangate.repo.tree import Commit
from plangate.repo.work_tree import MAIN_BRANCHES

_WRITTEN_BY_INIT = ".terraform.lock.hcl"


def checkout_of(root: Path) -> Checkout | None:
    """None outside a repository, and before its first commit."""
    with suppress(PlangateError):
        if not (root / ".git").exists():
            return None
        head = Commit(root, "HEAD")
        listing = "--format=%(HEAD) %(refname) %(objectname) %(symref)"
        rows = [
            row.split(" ")
            for row in head.git("for-each-ref", listing, "refs/heads", *MAIN_BRANCHES)
            .decode(errors="replace")
            .splitlines()
        ]
        branch = next((row[1].removeprefix("refs/heads/") for row in rows if row[0] == "*"), "")
        tips = {row[-3]: (row[-1] or row[-3], row[-2]) for row in rows}
        main, tip = next((tips[ref] for ref in MAIN_BRANCHES if ref in tips), ("", head.sha))
        behind = 0 if tip == head.sha else int(head.git("rev-list", "--count", f"{head.sha}..{tip}"))
        uncommitted = [path for path in WorkTree(head).differing() if head.exists(path) or not _is_made_by_tools(path)]
        return Checkout(head.sha, branch, len(uncommitted), behind, main.split("/", 2)[-1])
    return None


def _is_made_by_tools(path: str) -> bool:
    return is_state(path) or path.endswith(_WRITTEN_BY_INIT) or is_private_folder(path)
