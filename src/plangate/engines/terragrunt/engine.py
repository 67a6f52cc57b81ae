"""The engine of a Terragrunt unit: Terraform's, over the module that Terragrunt puts together."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from plangate.core.diagnostic import Diagnostic
from plangate.core.errors import InputError
from plangate.core.settings import Allow
from plangate.engines.base import Files, Planned, PlanOptions
from plangate.engines.terraform.engine import TerraformEngine
from plangate.engines.terraform.runner import Runner
from plangate.engines.terraform.vetting import known_values
from plangate.engines.terragrunt.constants import unused_inputs
from plangate.engines.terragrunt.vetting import vet_unit
from plangate.engines.terragrunt.workspace import UnitWorkspace
from plangate.repo.private_files import is_private_folder, is_state
from plangate.repo.tree import Folder, Tree
from plangate.repo.work_tree import changed_paths, stale_submodules
from plangate.vetting.base_commit import BaseCommit
from plangate.vetting.held import Held
from plangate.vetting.secrets import reworked_secrets

if TYPE_CHECKING:
    from plangate.engines.terragrunt.offline import OfflineUnit


class UnitEngine(TerraformEngine):
    workspace: UnitWorkspace

    def learn_secrets_in(self, path: str) -> None:
        """Learn a file's secrets. Only the assembled unit shows which values reach a sensitive variable."""
        if path.endswith(".hcl"):
            with self.runner.turn():
                self.workspace.assemble()
            self.learn_secrets()
        super().learn_secrets_in(path)

    def vet(
        self, before: Tree | None, files: Files, *, with_state: bool = True, cleared: Collection[Held] = ()
    ) -> list[Held]:
        workspace, proposal = self.workspace, self.workspace.proposed
        if files != proposal:
            self.propose(files)
        try:
            held, then = vet_unit(self.runner, before or Folder(Path(os.devnull)), self.allow)
            now = workspace.index
        finally:
            if files != proposal:
                self.propose(proposal)
        workspace.insist_unedited()
        if then is None:
            return held
        known = known_values(self.runner, now, with_state and not held)
        known = known._replace(marked_elsewhere=workspace.dependencies.sensitive_values)
        return sorted([*held, *reworked_secrets(then, now, known)])

    def validate(self) -> list[Diagnostic]:
        return [*super().validate(), *self._unused_inputs()]

    def plan(self, options: PlanOptions) -> Planned:
        planned = self._plan(options)
        planned.plan.warnings += self._unused_inputs()
        return planned

    def _plan(self, options: PlanOptions) -> Planned:
        return super().plan(options)

    def _unused_inputs(self) -> list[Diagnostic]:
        return self.runner.masked(unused_inputs(self.workspace.tree, self.stack.path, self.index))


class PredictingUnitEngine(UnitEngine):
    """Predicts a unit's plan with no account or state."""

    workspace: "OfflineUnit"

    def __init__(self, runner: Runner, allow: Allow, base_commit: BaseCommit | None) -> None:
        super().__init__(runner, allow)
        self._base_commit = base_commit

    def _plan(self, options: PlanOptions) -> Planned:
        from plangate.engines.terraform.offline.predict import predict

        # Only Terragrunt can tell all the files that a unit reads, so the whole repository is turned back.
        with self.runner.turn():
            earlier, made_up = self.workspace.compare_with(
                _turned_back(self._base_commit) if self._base_commit else None
            )
        return predict(self.runner, earlier, made_up)


def _turned_back(base_commit: BaseCommit) -> Files:
    now, changed = Folder(base_commit.root), changed_paths(base_commit.root, base_commit.start.sha)
    if stale := min(stale_submodules(base_commit.start), default=""):
        detail = f"The change moves the submodule {stale} to another commit than the one that is checked out."
        raise InputError("A submodule is out of date", detail, "git submodule update --init --recursive")
    files = (path for path in changed if not (is_private_folder(path) or now.is_folder(path) or is_state(path)))
    return {path: base_commit.start.read(path) for path in files}
