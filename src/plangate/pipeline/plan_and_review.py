"""Plans a stack and reviews the plan. Every command, tool and worker that does so comes through here."""

import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from plangate.core.plan import NO_PLAN, Gap, Plan
from plangate.core.review import Review
from plangate.core.settings import Settings
from plangate.engines.base import Approvable, LocalEngine, Planned, PlanOptions
from plangate.hcl.index import Index
from plangate.pipeline.extensions.in_use import InUse
from plangate.pipeline.extensions.readers import Readers
from plangate.pipeline.gather_input import review_input_for
from plangate.pipeline.held_findings import review_with
from plangate.pipeline.review_input import Extension, ReviewInput
from plangate.repo.tree import Folder, Tree
from plangate.stacks.neighbours import Neighbours
from plangate.vetting.base_commit import BaseCommit
from plangate.vetting.held import Held, after_prediction, stopping
from plangate.vetting.proposals import touched


class Terms(Struct, kw_only=True):
    """What a review depends on beside the plan."""

    settings: Settings
    rules: Path | Tree  # where the settings came from, and so where the policies are that they name
    neighbours: Neighbours | None = None  # shared by stacks that are planned side by side
    by_model: bool = False  # a model made the edit, so what code cannot read in it blocks
    trusted: Collection[str] = ()  # the files of that edit which are plangate's own
    baseline: bytes = b""  # an earlier plan's JSON, whose difference from this one is judged
    gaps: Sequence[Gap] = ()  # what the caller knows that the plan leaves out
    held: Sequence[Held] = ()
    cleared: str = ""  # a person's reason for letting the held source run
    offline: bool = False  # then held source that the plan never runs does not stop it
    asks_account: bool = False  # who uses what is destroyed, as for every plan that is to be applied
    extensions: Sequence[Extension] = ()


class Reviewed(Struct):
    """A plan with its review. Only the review is masked."""

    planned: Planned
    case: ReviewInput
    review: Review
    held: Sequence[Held] = ()  # what is still held, now that the plan is known

    @property
    def approvable(self) -> Approvable:
        assert self.planned.approvable, "this plan was made only to be reviewed"
        return self.planned.approvable

    def change(self, address: str) -> dict[str, Any] | None:
        """One planned change with its masked values, by its masked address."""
        secrets = self.planned.plan.secrets
        for change in self.planned.plan.changes:
            if secrets.scrub(change.address) == address:
                before, after = (secrets.mask(side, change.sensitive) for side in (change.before, change.after))
                return {"address": address, "action": change.action.value, "before": before, "after": after}
        return None


def plan_and_review(engine: LocalEngine, options: PlanOptions, terms: Terms) -> Reviewed:
    """Plan a stack and review the plan. The caller has vetted the source, and gives what was held in `terms`."""
    stack, held = engine.stack, list(terms.held)
    neighbours = terms.neighbours or Neighbours(stack, terms.settings)
    neighbours.insist_on_own_state(stack)
    if not terms.cleared and (stops := stopping(held, sealed=terms.offline)):
        nothing = Planned(plan=Plan(secrets=engine.learn_secrets(), gaps=list(terms.gaps)), json=NO_PLAN)
        case = ReviewInput(plan=nothing.plan, json=NO_PLAN, settings=terms.settings.review)
        return Reviewed(nothing, case, review_with(case, stops, ""), stops)
    if options.to_apply or terms.asks_account:
        options = replace(options, use_seconds=terms.settings.review.use_seconds)
    with ThreadPoolExecutor(1) as side:
        checkout = side.submit(lambda: neighbours.checkout)
        planned = engine.plan(options)
    if planned.altered_providers is not None:
        held = _still_held(held, planned.plan, planned.altered_providers)
    planned.plan.gaps += terms.gaps
    case = review_input_for(
        planned.plan, planned.json, terms.rules, terms.settings, source=planned.source, base=planned.base
    )
    case.baseline = terms.baseline
    if terms.by_model and planned.source:
        before = planned.base or planned.source.over(Folder(Path(os.devnull)))
        case.model_wrote = frozenset(touched(before, planned.source, skipping=terms.trusted))
    if readers := neighbours.readers(stack, planned.plan, planned.source):
        case.extensions.append(Readers(readers))
    if planned.uses:
        case.extensions.append(InUse(planned.uses))
    case.extensions += terms.extensions
    review = replace(review_with(case, held, terms.cleared), checkout=checkout.result())
    for finding in (*review.findings, *review.existing, *review.waived):
        finding.file, finding.line = planned.places.get(finding.address, (finding.file, finding.line))
    return Reviewed(planned, case, review, held)


def compared_with(engine: LocalEngine, base_commit: BaseCommit | None) -> Callable[[Index], Index | None]:
    """The `base` of a plan that is compared with a commit."""
    return lambda now: engine.index_of(base_commit.tree(now)) if base_commit else None


def _still_held(held: list[Held], prediction: Plan, altered_providers: set[str]) -> list[Held]:
    """What a prediction shows to make no difference becomes a note among its gaps."""
    altered = altered_providers | {change.block for change in prediction.changes if change.does_something}
    held, notes = after_prediction(held, altered)
    reported = {found.address for found in held} & altered_providers
    prediction.gaps = [gap for gap in prediction.gaps if gap.address not in reported] + notes
    return held
