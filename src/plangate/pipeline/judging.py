"""Reviews a plan with everything that the repository adds to the rules."""

from pathlib import Path
from typing import TYPE_CHECKING

from plangate.changes.plan import Plan
from plangate.changes.review import Review
from plangate.changes.settings import Settings
from plangate.review.judge import judge

if TYPE_CHECKING:
    from plangate.source.index import Index


def review_plan(
    plan: Plan,
    plan_json: bytes,
    repository: Path,
    settings: Settings,
    *,
    source: "Index | None" = None,
    base: "Index | None" = None,
    model_wrote: frozenset[str] = frozenset(),
) -> Review:
    return judge(plan, settings.review, source=source, base=base, model_wrote=model_wrote)
