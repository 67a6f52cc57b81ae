"""Reviews a plan with the built-in rules, and with the extensions that add to them."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from plangate.core.cost import Cost
from plangate.core.plan import Gap, Plan
from plangate.core.review import RawFinding, Review
from plangate.core.settings import ReviewSettings
from plangate.review.run import review_plan
from plangate.review.warnings import warnings_of

if TYPE_CHECKING:
    from plangate.hcl.index import Index


class Extension:
    """Adds to a review: the team's policies, other stacks' needs, a model's reading. It overrides what it needs."""

    def examine(self, case: "ReviewInput") -> Sequence[RawFinding | Gap]:
        """What it finds in the real values. Its findings are then masked, placed and waived as a rule's are."""
        return ()

    def amend(self, review: Review, case: "ReviewInput") -> Review:
        """The review once the rules have made it. What it adds must be masked, and it may clear nothing."""
        return review

    def to_store(self) -> dict[str, object]:
        """The fields of a run's `Evidence` from which it can be made again."""
        return {}


class ReviewInput(Struct, kw_only=True):
    """Everything that a verdict rests on. A run stores it, so that the verdict can be reached again."""

    plan: Plan
    json: bytes
    settings: ReviewSettings
    extensions: list[Extension] = []
    baseline: bytes = b""  # an earlier plan's JSON
    source: "Index | None" = None
    base: "Index | None" = None
    model_wrote: frozenset[str] = frozenset()
    today: date = field(default_factory=date.today)
    cost: Cost | None = None  # as it was estimated earlier, since prices change

    def judged_plan(self) -> Plan:
        if not self.baseline:
            return self.plan
        from plangate.engines.terraform.planfile.baseline import compare
        from plangate.engines.terraform.planfile.read import read_plan

        return compare(read_plan(self.baseline), self.plan)

    def review(self) -> Review:
        case = replace(self, plan=self.judged_plan(), baseline=b"")
        found = [item for extension in self.extensions for item in extension.examine(case)]
        gaps = [*case.plan.gaps, *(item for item in found if isinstance(item, Gap))]
        if self.source or self.base:
            from plangate.hcl import unread

            gaps = list(dict.fromkeys([*gaps, *unread.gaps(self.source, self.base)]))
        plan, extra = replace(case.plan, gaps=gaps), [item for item in found if isinstance(item, RawFinding)]
        review = review_plan(
            plan,
            self.settings,
            source=self.source,
            base=self.base,
            model_wrote=self.model_wrote,
            extra=extra,
            today=self.today,
            cost=self.cost,
        )
        review.warnings = warnings_of(plan, self.source)
        for extension in self.extensions:
            review = extension.amend(review, case)
        return review
