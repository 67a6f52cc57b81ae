"""A proposal in the making. It lives in memory and in the engine's private copy, and never in the user's files."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Protocol, final

from plangate.core.diagnostic import Diagnostic
from plangate.core.errors import Refused
from plangate.core.person import Person
from plangate.core.reports.check import CheckReport
from plangate.core.reports.run import RunReport
from plangate.core.review import Review
from plangate.core.settings import Settings
from plangate.engines.base import Engine
from plangate.engines.kinds import editor_of
from plangate.hcl.index import Index
from plangate.pipeline.clearance import Clearance
from plangate.pipeline.other_stacks import OtherStacks
from plangate.pipeline.removals import NO_REMOVALS, Confirmed
from plangate.pipeline.unloaded_values import unloaded_note
from plangate.runs.store import Run
from plangate.vetting import proposals


class Route(Protocol):
    """The way that a draft takes once it is written: to the gate, or into a pull request."""

    def admit(self, paths: list[str]) -> None:
        """Refuse the paths that may not be written on this way."""

    def review(self, draft: "Draft", *, destroy: bool) -> Review: ...

    def start_checks(self, draft: "Draft") -> Future[CheckReport]:
        """Start the linters and scanners on the proposal as it is now, unless they have seen it."""

    def change(self, address: str) -> dict[str, Any] | None:
        """One change of the latest plan, with its masked values."""

    def untouched(self, draft: "Draft") -> list[str]:
        """The addresses that the latest plan changes though the proposal does not account for it."""

    def submit(self, draft: "Draft", model_summary: str, notes: Sequence[str]) -> RunReport:
        """Hand over the planned proposal. `notes` are written by code."""


@final
class Draft:
    """What a model's tools work on. Every result is masked."""

    def __init__(
        self,
        engine: Engine[object],
        route: Route,
        settings: Settings,
        run: Run,
        person: Person,
        confirmed: Confirmed = NO_REMOVALS,
    ) -> None:
        self.engine, self.settings, self.run, self.person, self.confirmed = engine, settings, run, person, confirmed
        self.stack, self.editor = engine.stack, editor_of(engine)
        self.secrets = self.editor.secrets
        self.catalog_root = self.stack.root  # where the team's ready-made modules are described
        self.review: Review | None = None  # of the source as it is now
        self.clearance = Clearance(person, run, self.secrets)
        self.editor.ask_to_clear = self.clearance.ask
        self.others: OtherStacks[Draft] | None = None  # where the proposal may take in other stacks
        self._route = route
        self._validated: list[Diagnostic] | None = None

    @property
    def index(self) -> Index:
        return self.editor.index

    def write(
        self, files: Mapping[str, str | None], *, removing: Collection[str] = (), trusted: bool = False
    ) -> list[Diagnostic]:
        """Write as the editor does, and validate the result."""
        self._route.admit([self.editor.path_of(name) for name in files])
        self.editor.write(files, removing=removing, trusted=trusted)
        self.review = self._validated = None
        return [] if self.editor.only_dockerfiles else self.validate()

    def remove(self, address: str) -> list[Diagnostic]:
        """Take one resource or module call out of the source."""
        diagnostics = self.write(self.named(proposals.without(self.index, address)), removing=[address])
        self.editor.removed.add(address)
        return diagnostics

    def move(self, name: str, to: str) -> list[Diagnostic]:
        """Give a file another name or folder."""
        diagnostics = self.write(self.editor.moving(name, to))
        self.editor.moved.add(self.editor.path_of(to))
        return diagnostics

    def discard(self) -> None:
        """Drop every edit."""
        if self.others:
            self.others.discard()
        self.editor.discard()
        self.outdate()

    def outdate(self) -> None:
        """Forget the plan and the validation, since the source has changed."""
        self.review = self._validated = None

    def named(self, by_path: Mapping[str, str | None]) -> dict[str, str | None]:
        """The same files, by their names in the stack's folder."""
        return {posixpath.relpath(path, self.stack.path): text for path, text in by_path.items()}

    def validate(self) -> list[Diagnostic]:
        if self._validated is None:
            self._validated = self.engine.validate()
            self.editor.read_again()
            valid = all(diagnostic.severity != "error" for diagnostic in self._validated)
            self.run.record("validated", valid=valid, edited=len(self.editor.files) > len(self.editor.start))
        return self._validated

    def plan(self, *, destroy: bool = False) -> Review:
        self.review = self._validated = None
        if self.others:
            self.others.gather()
            self.others.catch_up(self)
            self.others.insist_on_new_state(self)
        self.editor.propose_again()
        review = self._route.review(self, destroy=destroy)
        if self.others:
            self.others.gather()  # a teardown in a pull request is an edit
            self.others.plan()
        self.review = review
        return self.review

    def start_checks(self) -> Future[CheckReport]:
        return self._route.start_checks(self)

    def change(self, address: str) -> dict[str, Any] | None:
        return self._route.change(address) if self.review else None

    def untouched(self) -> list[str]:
        """What the plan would change even without the edits. With no edits, nothing is set apart."""
        return self._route.untouched(self) if self.review and self.editor.proposal != self.editor.start else []

    def submit(self, model_summary: str, notes: Sequence[str] = ()) -> RunReport:
        if not self.review:
            raise Refused("There is no plan to approve", "The source has not been planned as it is now.", "Plan first.")
        return self._route.submit(self, model_summary, [*notes, *self.notes()])

    def notes(self) -> list[str]:
        """What the card says of this stack's source: what was cleared, and the var files that are not loaded."""
        return [*self.clearance.notes, *filter(None, [unloaded_note(self.editor, self.settings)])]
