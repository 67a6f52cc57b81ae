"""Reviews a plan file."""

import gc
import sys
from pathlib import Path

from plangate.changes.errors import InputError
from plangate.changes.review import Review
from plangate.changes.settings import find_root, load_settings
from plangate.engines.terraform.document import read_limited
from plangate.engines.terraform.planjson import read_plan
from plangate.pipeline.judging import review_plan


def review_file(path: str, baseline: str | None = None) -> Review:
    gc.disable()  # a plan is one large tree with no cycles, and collecting would only walk it again and again
    repository, content = find_root(Path.cwd()), _read(path)
    plan = read_plan(content)
    if baseline:
        from plangate.engines.terraform.baseline import compare

        plan = compare(read_plan(_read(baseline)), plan)
    return review_plan(plan, content, repository, load_settings(repository))


def _read(path: str) -> bytes:
    if path == "-":
        return read_limited(sys.stdin.buffer)
    try:
        with Path(path).open("rb") as file:
            return read_limited(file)
    except OSError as error:
        raise InputError("The plan cannot be opened", f"{path}: {error.strerror}.", "Check the path.") from None
