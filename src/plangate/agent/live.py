"""A stack whose files another agent edits. The tools read it as they read a draft, and nothing here writes to it."""

from collections.abc import Sequence
from typing import Any

from plangate.changes.diagnostic import Diagnostic
from plangate.changes.errors import Refused
from plangate.changes.person import Nobody
from plangate.changes.plan import State
from plangate.changes.review import Review
from plangate.changes.run import RunReport
from plangate.changes.stack import Stack
from plangate.engines.terraform.engine import Engine, Planned
from plangate.engines.terraform.kept import Kept
from plangate.pipeline.draft import Draft
from plangate.pipeline.judging import Case, case_for
from plangate.pipeline.neighbours import Neighbours
from plangate.pipeline.proposals import touched
from plangate.pipeline.review_folder import planted_by
from plangate.pipeline.saving import save_plan
from plangate.pipeline.stacks import insist_on_source
from plangate.pipeline.trust import Trust
from plangate.pipeline.vetting import vetted
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.source.held import ASK, Held
from plangate.source.index import Index
from plangate.source.literals import secret_literals

BY_AN_AGENT = "A coding agent made this plan through `plangate mcp`."
CLEARING = "If it is meant, a person can read it and commit it to git, or run `plangate plan` themselves."


def insist_on_none(held: Sequence[Held]) -> None:
    if held:
        lines = (f"{each.file}:{each.line}: {each.reason} {each.remedy.removesuffix(ASK)}".strip() for each in held)
        raise Refused("Source is held, so nothing ran it", "\n".join(lines), f"Correct it. {CLEARING}")


class Live(Draft):
    """It serves one call. Whatever runs a program goes through `engine`, which vets the source first."""

    def __init__(self, stack: Stack, workspace: Kept, trust: Trust) -> None:
        super().__init__(stack, trust.settings, Run(stack.home, ""), Nobody())  # only `save` makes a run
        self._trust, self._workspace = trust, workspace
        self._files, self.only_dockerfiles = {}, False  # nothing is proposed
        workspace.renew(self._admit)
        self.index = workspace.index
        trust.confine(stack.root, self.index)
        self.original = trust.before(self.index)
        self._engine = Engine(workspace)
        self.secrets = self._engine.learn_secrets()
        self.secrets.add(secret_literals(self.original))
        self._vetted = False

    def engine(self) -> Engine:
        if not self._vetted:
            insist_on_source(self.stack)
            insist_on_none(planted_by(self._trust.past, self.stack) if self._trust.past else [])
            insist_on_none(vetted(self._engine, self._trust.cleared(self.index), {}, self.settings.allow))
            self.index = self._admit(self._workspace.index_with({}))
            self._vetted = True
        return self._engine

    def _admit(self, index: Index) -> Index:
        """The agent may go on editing while a call runs, and what Terraform gets must be what was vetted."""
        if _source(index) != _source(self.index):
            raise Refused("The source was edited during the call", "", "Finish the edit, then call again.")
        return index

    def validate(self) -> list[Diagnostic]:
        return self.engine().validate()

    def state(self) -> State:
        return self.engine().state()

    def schema(self, kind: str, type: str) -> dict[str, Any] | None:
        return self.engine().schema(kind, type)

    def type_names(self, kind: str) -> list[str]:
        return self.engine().type_names(kind)

    def review(self) -> Review:
        return self._judged(to_apply=False)[1].review()

    def save(self) -> RunReport:
        """The plan becomes a run that waits for a person."""
        planned, case = self._judged(to_apply=True)
        run, stock = Run.create(self.stack.home, "plan", stack=self.stack), self._engine.commands.stock_reasons
        with run.working():
            review, notes = case.review(), [BY_AN_AGENT]
            save_plan(
                run, self.stack, self.settings, planned, case, review, stock_reasons=stock, teardown=False, notes=notes
            )
        return report(run)

    def _judged(self, *, to_apply: bool) -> tuple[Planned, Case]:
        engine, neighbours = self.engine(), Neighbours(self.stack, self.settings)
        neighbours.insist_on_own_state(self.stack)
        # An agent plans often, and must not hold up anyone's apply. The gate refuses a plan whose state has moved.
        planned = engine.plan(["-lock=false"] * to_apply, final=to_apply, to_apply=to_apply)
        source = self._workspace.index
        self._admit(self._workspace.index_with({}))
        base = self._trust.before(source) if self.original.missing else self.original
        case = case_for(
            planned.plan,
            planned.json,
            self._trust.rules,
            self.settings,
            source=source,
            base=base,
            model_wrote=frozenset(touched(base, source)),
        )
        case.readers = neighbours.readers(self.stack, planned.plan, source)
        return planned, case


def _source(index: Index) -> dict[str, bytes]:
    own = [file for module in index.distinct() if not module.remote for file in module.files]
    return {file.name: file.content for file in (*own, *index.values)}
