"""A draft's route in the service: the plan role plans it, and what the model offers becomes a commit."""

from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import msgspec

from plangate.core.errors import Refused
from plangate.core.person import Person
from plangate.core.reports.check import CheckReport
from plangate.core.reports.run import RunReport, Status
from plangate.core.review import Review
from plangate.core.settings import Settings
from plangate.engines.base import PlanOptions
from plangate.engines.terraform.program import lockfile
from plangate.jobs.agent import forbidden_paths
from plangate.jobs.agent.messages import Files
from plangate.jobs.agent.remote_engine import RemoteEngine
from plangate.pipeline.draft import Draft
from plangate.pipeline.removals import deleted
from plangate.repo.tree import join
from plangate.runs.unkept import UnsavedRun
from plangate.secrets.masking import environment_secrets
from plangate.vetting import proposals
from plangate.views.phrases import some


class Offer(msgspec.Struct):
    files: Files
    review: Review
    summary: str  # a model's words
    notes: list[str]


class ToPullRequest:
    """A `Route`. The methods are described there."""

    def __init__(self, engine: RemoteEngine, settings: Settings) -> None:
        self.offer: Offer | None = None
        self._engine, self._settings = engine, settings
        self._routes = {engine.stack: self}

    def open_other(self, engine: RemoteEngine, person: Person) -> Draft:
        """Another stack's draft, whose edits go into the same commit."""
        engine.connect()
        route = self._routes[engine.stack] = ToPullRequest(engine, self._settings)
        return Draft(engine, route, self._settings, UnsavedRun(engine.stack.home), person)

    def admit(self, paths: list[str]) -> None:
        forbidden_paths.insist_on_paths(self._engine.stack, self._settings, paths)

    def review(self, draft: Draft, *, destroy: bool) -> Review:
        """Have the plan role review the draft. Only source is merged, so a teardown empties the source."""
        if destroy and not self._engine.state().resources:
            remedy = "Use remove_resource for each thing that is to go."
            raise Refused("The stack is not torn down", "Its state is empty.", remedy)
        if destroy:
            going = [block.address for block in draft.index.root.blocks]
            draft.write(draft.named(proposals.emptied(draft.index)), removing=going)
        self._tried = self._engine.plan(PlanOptions())
        return self._tried.review

    def start_checks(self, draft: Draft) -> Future[CheckReport]:
        """The checks' result. The plan role runs them beside each plan, so they are done already."""
        done = Future[CheckReport]()
        done.set_result(self._tried.checks if draft.review else CheckReport(passed=True, scope="proposal", files=0))
        return done

    def change(self, address: str) -> dict[str, Any] | None:
        return self._engine.change(address)

    def untouched(self, draft: Draft) -> list[str]:
        return self._tried.untouched

    def submit(self, draft: Draft, model_summary: str, notes: Sequence[str]) -> RunReport:
        self.offer = offer = self._offer(draft, model_summary, notes)
        if others := draft.others:
            for other in others.planned:
                more = self._routes[other.stack]._offer(other, model_summary, other.notes())
                offer.files |= more.files
                offer.notes += [f"In {other.stack.label}: {other.secrets.scrub(note)}" for note in more.notes]
            if labels := [other.stack.label for other in others.planned]:
                offer.notes.insert(0, f"The edit also reaches {some(labels, 20)}. Each stack gets a plan of its own.")
            offer.notes = [*others.unplanned_notes(), *([*others.state_notes(), *offer.notes] if offer.files else [])]
        return RunReport(run="", kind="ask", status=Status.WAITING, created="", review=offer.review)

    def _offer(self, draft: Draft, model_summary: str, notes: Sequence[str]) -> Offer:
        editor, review = draft.editor, self._tried.review
        files = {path: content for path, content in editor.proposal.items() if content != editor.found[path]}
        for problem in self._tried.checks.failures:
            if problem.check == "secrets" and problem.file in files:
                raise forbidden_paths.secret_in(problem.file)
        forbidden_paths.insist_on_no_secret(environment_secrets(), editor.original.tree, files)
        if files and self._tried.lock:
            files[join(draft.stack.path, lockfile.FILE)] = self._tried.lock
        removals = f"This destroys {some(going)}. Check that each is meant to go." if (going := deleted(review)) else ""
        return Offer(files, review, model_summary, list(filter(None, [removals, *notes, editor.unused_note()])))
