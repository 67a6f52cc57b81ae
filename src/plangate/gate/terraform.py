"""Terraform's and OpenTofu's answers to the gate."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import msgspec
from msgspec.structs import replace

from plangate.core.errors import PlangateError
from plangate.core.plan import Resource
from plangate.core.review import Review
from plangate.core.settings import Settings
from plangate.core.stack import HOME, Stack
from plangate.engines.kinds import workspace_of
from plangate.engines.terraform.apply import Applied, apply
from plangate.engines.terraform.planfile.read import read_plan
from plangate.engines.terraform.program.arguments import from_environment
from plangate.engines.terraform.program.timeouts import lock_timeout, state_lock
from plangate.engines.terraform.runner import Runner
from plangate.engines.terraform.state.unsaved import NOT_PERSISTED, Rescue, insist_latest_saved, insist_state_saved
from plangate.engines.terraform.target import landing
from plangate.engines.terraform.workspace.input_hashes import edited
from plangate.engines.terraform.workspace.workspace import Workspace
from plangate.gate.outcome import outcome_as_reported, outcome_of
from plangate.repo.tree import Folder
from plangate.review.warnings import grouped
from plangate.runs import artifacts, history
from plangate.runs.artifacts import ApplyOutcome, Payload, Saved
from plangate.runs.store import Run
from plangate.toolchain.locks import shared_lock, take_turn

SHOWN = ("id", "arn", "name", "url", "repository_url", "endpoint", "dns_name", "public_ip")


class TerraformApplier:
    def __init__(self, run: Run, stack: Stack, settings: Settings, saved: Saved, payload: Payload) -> None:
        self.run, self.stack, self.settings, self.saved, self.payload = run, stack, settings, saved, payload
        self.applied = Applied()
        self.rescue = Rescue(stack, run.repository / HOME, run.id)
        self.patience = lock_timeout(from_environment("apply", os.environ))
        self._turns = ExitStack()

    def open_workspace(self) -> Workspace:
        return workspace_of(self.stack, self.settings, refetch=False)

    def edited(self) -> list[str]:
        """A file that another run of the same proposal has written is just what this plan was made from."""
        real, planned = Folder(self.stack.root), self.payload.files if self.saved.related else {}
        differing = edited(self.stack.root, self.saved.watched)
        return [path for path in differing if path not in planned or real.read(path) != planned[path]]

    @contextmanager
    def turn(self) -> Iterator[None]:
        stack = self.stack
        # Taken before the workspace is opened, which must see what the apply before this one left in the folder.
        folder = shared_lock(stack.folder.resolve(), stack.workspace, self.saved.target.backend)
        with take_turn(folder, stack.label, self.patience):
            insist_state_saved(stack, self.run.repository)
            with self.open_workspace() as workspace:
                self.runner = Runner(workspace)
                self.runner.resume(self.payload.variables)
                with self.runner.turn(), self._turns:
                    workspace.propose(self.payload.files)
                    self.runner.learn_secrets().add(self.payload.secrets)
                    if b"(sensitive " in self.run.read(artifacts.REVIEW):  # a masked address is numbered by the plan
                        plan = read_plan(self.run.read(artifacts.PLAN_JSON), has_remote_marks=True)
                        self.runner.secrets.merge(plan.secrets)
                    yield

    def target(self) -> Iterator[Mapping[str, object]]:
        workspace = self.runner.workspace
        # First what needs no backend: a workspace that does not exist would otherwise fail with a vaguer message.
        program = workspace.program
        yield {"workspace": workspace.stack.workspace, "program": program.name, "version": program.version}
        workspace.prepare()
        plan_json = self.run.read(artifacts.PLAN_JSON)
        now = landing.again(workspace, self.payload.probe, self.payload.regions, self.runner.arguments, plan_json)
        yield msgspec.structs.asdict(now)

    def moved(self) -> tuple[str, str] | None:
        if not self.stack.sandbox:
            self._hold_state()
        then, now = self.saved.state, self.runner.workspace.raw_state().mark
        if now == then:
            return None
        detail = f"It was at serial {then.serial} when the plan was made, and is at {now.serial} now."
        detail = detail if now.lineage == then.lineage else "It is not the state that the plan was made from."
        return "The state has moved", f"{detail} Something else has applied since."

    def _hold_state(self) -> None:
        """Keep out applies under another stack name or in another checkout, and refuse if one left a state unsaved."""
        workspace = self.runner.workspace
        lock = state_lock(workspace.data, self.stack, workspace.commands.env)
        self._turns.enter_context(take_turn(lock, f"the state of {self.stack.label}", self.patience))
        insist_latest_saved(self.stack, lock)
        self.rescue.note_as_latest(lock)

    def apply(self, plan: bytes, tell: Callable[[str], None]) -> ApplyOutcome:
        rescue = self.rescue
        self.applied = apply(self.runner, plan, rescue, tell)
        failures = self.runner.masked(self.applied.errors)
        if rescue.kept and rescue.kept.parent != self.stack.folder:
            # Terraform's own directions would lead to where the state no longer is.
            failures = [replace(error, detail="") if error.summary == NOT_PERSISTED else error for error in failures]
        self.applied.errors, self.applied.warnings = failures, self.runner.masked(self.applied.warnings)
        # The errors wait for the new state, which may mark more of what they quote as secret.
        return ApplyOutcome(
            applied=not failures,
            interrupted=self.applied.interrupted,
            unsaved=rescue.message,
            unsaved_file=str(rescue.kept or ""),
        )

    def read_back(self, review: Review) -> ApplyOutcome:
        outcome = self._outcome(review)  # first, since the new state may mark more of what a warning quotes
        warnings = grouped(self.applied.warnings, self.runner.secrets, self.runner.workspace.index)
        return replace(outcome, warnings=warnings, interrupted=self.applied.interrupted)

    def _outcome(self, review: Review) -> ApplyOutcome:
        errors, secrets = list(map(str, self.applied.errors)), self.runner.secrets
        completed = set(map(secrets.scrub, self.applied.completed))
        deleted = set(map(secrets.scrub, self.applied.deleted))
        if self.rescue.message and errors:  # the backend's state says nothing of this apply
            outcome = outcome_as_reported(review, completed, deleted)
            outcome.error = secrets.scrub("\n".join(filter(None, [*errors, outcome.error])))
            return outcome
        try:
            # A new copy, because the apply may have made the state file or written the source.
            with self.open_workspace() as workspace:
                runner = Runner(workspace)
                runner.resume(self.payload.variables)
                runner.secrets = secrets
                state = runner.state().resources
                history.remember(self.run.repository, self.saved.target, workspace.raw_state().mark)
        except (OSError, PlangateError) as error:
            outcome = ApplyOutcome(applied=not errors)
            errors.append(f"The state could not be read back. {error}")
        else:
            existing = [
                Resource(
                    resource.address,
                    resource.type,
                    {name: resource.values[name] for name in SHOWN if resource.values.get(name)},
                )
                for resource in state
            ]
            outcome = outcome_of(review, not errors, existing, completed, deleted)
        outcome.error = secrets.scrub("\n".join(errors))  # the new state may mark more
        return outcome
