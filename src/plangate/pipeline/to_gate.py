"""A draft's route on the person's own machine: it is planned here, saved as a run, and put to the person."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

from msgspec.structs import replace

from plangate.core.errors import Refused
from plangate.core.person import Person
from plangate.core.reports.check import CheckReport
from plangate.core.reports.run import RelatedRun, RunReport
from plangate.core.review import Review
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.engines.base import LocalEngine, PlanOptions
from plangate.engines.files import NOTHING_TO_APPLY, plan_of_files
from plangate.engines.kinds import layout_of, open_engine
from plangate.pipeline.background_checks import BackgroundChecks, unmet
from plangate.pipeline.draft import Draft
from plangate.pipeline.in_turn import ask_in_turn, in_order, notes_on_others
from plangate.pipeline.other_stacks import OtherStacks, changed
from plangate.pipeline.plan_and_review import Reviewed, Terms, plan_and_review
from plangate.pipeline.removals import NO_REMOVALS, Confirmed, confirm_removals, confirm_teardown, deleted
from plangate.pipeline.review_input import ReviewInput
from plangate.pipeline.save import ProposalSummary, save_plan
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.runs.unkept import UnsavedRun
from plangate.secrets.masking import NOTHING, own_words
from plangate.stacks.new_stack import siblings
from plangate.views.check import card_notes
from plangate.views.phrases import clip, some


@contextmanager
def open_draft(
    stack: Stack,
    settings: Settings,
    run: Run,
    person: Person,
    *,
    read_only: bool = False,
    confirmed: Confirmed = NO_REMOVALS,
    like_siblings: bool = False,
) -> Iterator[Draft]:
    """A draft that is ready for its first edit. The plans of a `read_only` one take no state lock.

    With `like_siblings`, a new stack that has some starts with no provider file, since the model can follow theirs.
    """
    with run.working(), open_engine(stack, settings) as engine, closing(ToGate(engine, settings, read_only)) as route:
        draft = Draft(engine, route, settings, run, person, confirmed)
        if (layout := layout_of(stack)).is_root_module:
            draft.others = OtherStacks(draft, partial(route.open_other, person=person))
        if not (like_siblings and draft.others and not layout.has_source and siblings(stack, draft.others.stacks)):
            draft.editor.begin()
        yield draft


class ToGate:
    """A `Route`. The methods are described there."""

    def __init__(self, engine: LocalEngine, settings: Settings, read_only: bool, *, is_first: bool = True) -> None:
        self._engine, self._settings, self._read_only = engine, settings, read_only
        self._checks = BackgroundChecks(engine.stack.root, settings)
        self._destroy = False
        self._is_first = is_first  # it is the stack that the request started in
        self._routes = {engine.stack: self}
        self._unsaved = UnsavedRun(engine.stack.home)  # stands in for the run of another stack until it is offered
        self._exits = ExitStack()

    def close(self) -> None:
        with self._exits:
            self._checks.close()

    def open_other(self, stack: Stack, person: Person) -> Draft:
        """Another stack's draft. It keeps no provider running, so many fit in memory, and has no run until offered."""
        settings = replace(self._settings, terraform=replace(self._settings.terraform, relay=False))
        engine = self._exits.enter_context(open_engine(stack, settings))
        route = self._exits.enter_context(closing(ToGate(engine, self._settings, self._read_only, is_first=False)))
        self._routes[stack] = route
        return Draft(engine, route, self._settings, route._unsaved, person)

    def admit(self, paths: list[str]) -> None:
        """The person approves each file."""

    def review(self, draft: Draft, *, destroy: bool) -> Review:
        self._destroy = destroy
        return self._plan(draft, final=not self._is_first)

    def start_checks(self, draft: Draft) -> Future[CheckReport]:
        editor = draft.editor
        files = {} if self._destroy else editor.proposal
        return self._checks.start(files, editor.roots() if files and not editor.only_dockerfiles else [])

    def change(self, address: str) -> dict[str, Any] | None:
        return self._latest.change(address)

    def untouched(self, draft: Draft) -> list[str]:
        planned = self._latest.planned
        return [] if self._destroy or planned.plan.is_empty else draft.editor.untouched(planned, draft.editor.removed)

    def submit(self, draft: Draft, model_summary: str, notes: Sequence[str]) -> RunReport:
        if not self._latest.approvable.is_final:
            draft.review = None
            draft.editor.propose_again()
            draft.review = self._plan(draft, final=True)
        notes = [*notes, *(draft.others.state_notes() if draft.others else ())]
        if draft.others and (draft.others.planned or draft.others.unplanned):
            draft.others.insist_on_something_left()
            ask_in_turn(self._save_each(draft.others, model_summary, notes))
        else:
            self._save(draft, self._proposal(draft, model_summary, notes))
            ask_in_turn([draft])
        return report(draft.run)

    def _save_each(self, others: OtherStacks[Draft], model_summary: str, notes: Sequence[str]) -> list[Draft]:
        """Save a run for each stack that was planned. Returns the drafts in the order of their approval."""
        first, routes = others.first, self._routes
        production = [d.stack for d in (first, *others.planned) if routes[d.stack]._latest.approvable.target.production]
        order, request = in_order(others, production), report(first.run).request
        with ExitStack() as working:
            for draft in others.planned:
                draft.run = Run.create(draft.stack.home, "ask", draft.secrets.scrub(request), stack=draft.stack)
                routes[draft.stack]._unsaved.replay(draft.run)
                working.enter_context(draft.run.working())
            related = [RelatedRun(draft.stack.label, draft.run.id, draft.stack in production) for draft in order]
            for draft in order:
                route, own = routes[draft.stack], notes if draft is first else [*draft.notes(), *others.state_notes()]
                if draft.editor.removed:
                    draft.person.tell(f"In {draft.stack.label}:")
                proposal = route._proposal(draft, model_summary, [*own, *notes_on_others(draft, order, others)])
                review = route._latest.review  # a blocked run can be approved, and then writes, even with an empty plan
                is_open = review.blocking or review.incomplete
                is_idle = draft is not first and route._latest.planned.plan.is_empty and not is_open
                if is_idle and changed(draft.editor) <= changed(first.editor):  # nothing is left for it to write
                    proposal = replace(proposal, diff=NOTHING)
                route._save(draft, replace(proposal, related=related if len(related) > 1 else []))
        return order

    def _save(self, draft: Draft, proposal: ProposalSummary) -> None:
        save_plan(draft.run, draft.stack, self._settings, self._latest, proposal)
        if draft.editor.only_dockerfiles:
            draft.run.finish(own_words(NOTHING_TO_APPLY))

    def _plan(self, draft: Draft, *, final: bool) -> Review:
        editor = draft.editor
        if editor.only_dockerfiles:
            if self._destroy:
                raise Refused("A teardown goes by itself", "A Dockerfile has been edited.", "Ask for each separately.")
            planned = plan_of_files(draft.stack, editor.found, editor.proposal, draft.secrets)
            case = ReviewInput(plan=planned.plan, json=planned.json, settings=self._settings.review)
            self._latest = Reviewed(planned, case, case.review())
            return self._latest.review
        options = PlanOptions(base=editor.base, destroy=self._destroy, to_apply=not self._read_only, final=final)
        terms = Terms(settings=self._settings, rules=draft.stack.home, by_model=True, trusted=editor.trusted)
        self._latest = plan_and_review(self._engine, options, terms)
        review = self._latest.review
        draft.run.record("planned", verdict=review.verdict, counts=review.counts)
        return review

    def _proposal(self, draft: Draft, model_summary: str, notes: Sequence[str]) -> ProposalSummary:
        """What the card says beside the plan. The person is asked here to confirm any removal."""
        editor, planned, review = draft.editor, self._latest.planned, self._latest.review
        checked, outside = self.start_checks(draft).result(), ""
        if self._destroy:
            removals = confirm_teardown(draft.person, review, self._latest.approvable.target.name, draft.confirmed)
        else:
            removed = editor.to_confirm(deleted(review))
            removals = confirm_removals(draft.person, review, removed, draft.confirmed, by_option=self._is_first)
            if others := [] if planned.plan.is_empty else editor.untouched(planned, removals.requested):
                outside = (
                    f"Outside the request: this plan also changes {some(others, 10)}, which the proposal did not touch."
                )
        callouts = [removals.note, outside, editor.unused_note(), *notes, *card_notes(checked)]
        only_ours = planned.plan.is_empty and editor.proposal.keys() == editor.start.keys()  # the provider file
        return ProposalSummary(
            diff=NOTHING if only_ours else editor.diff(),
            removals=removals,
            notes=callouts,
            model_summary=clip(draft.secrets.scrub(model_summary), 2000),
            never=unmet(checked),
        )
