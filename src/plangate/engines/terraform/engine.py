"""The engine of a Terraform or OpenTofu root."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from plangate.core.diagnostic import Diagnostic, Failed
from plangate.core.errors import PlangateError
from plangate.core.kind import Kind
from plangate.core.plan import State
from plangate.core.settings import Allow
from plangate.engines.base import Files, Planned, PlanOptions
from plangate.engines.terraform.program.commands import diagnostics
from plangate.engines.terraform.runner import Runner
from plangate.engines.terraform.vetting import vetted
from plangate.engines.terraform.workspace.seal import unsealed_changes
from plangate.hcl.index import Index
from plangate.hcl.module_manual import Part, manual
from plangate.hcl.modules import FORMATTED, SUFFIXES
from plangate.hcl.syntax.edits import with_line_ends_of
from plangate.repo.tree import Folder, Tree
from plangate.secrets.masking import Secrets
from plangate.toolchain import process
from plangate.vetting.held import Held


class TerraformEngine:
    """An `Engine` over a `Runner`. The methods are described there."""

    def __init__(self, runner: Runner, allow: Allow) -> None:
        self.runner, self.workspace, self.allow = runner, runner.workspace, allow
        self.stack, self.arguments = self.workspace.stack, runner.given
        self._has_read_state = self.stack.kind is Kind.TERRAFORM and not self.index.root.files  # a new stack has none

    @property
    def index(self) -> Index:
        return self.workspace.index

    def index_of(self, tree: Tree) -> Index:
        return self.workspace.index_of(tree)

    def learn_secrets(self) -> Secrets:
        return self.runner.learn_secrets()

    def learn_secrets_in(self, path: str) -> None:
        """A file that is not source may hold a saved output, which only the state marks."""
        if not (path.endswith(SUFFIXES) or self._has_read_state):
            with suppress(PlangateError):
                self.state()

    def warm_up(self) -> None:
        self.runner.warm_up()

    def vet(
        self, before: Tree | None, files: Files, *, with_state: bool = True, cleared: Collection[Held] = ()
    ) -> list[Held]:
        before = before or Folder(Path(os.devnull))
        held = vetted(self.runner, before, files, self.allow, with_state=with_state, cleared=cleared)
        self.workspace.insist_unedited()
        return held

    def vet_own(self, before: Tree | None) -> list[Held]:
        return []

    def formatted(self, name: str, text: str, like: bytes) -> bytes:
        return formatted(self.runner, name, text, like)

    def propose(self, files: Files) -> None:
        with self.runner.turn():
            self.workspace.propose(files)

    def validate(self) -> list[Diagnostic]:
        return self.runner.validate()

    def plan(self, options: PlanOptions) -> Planned:
        extra = ["-destroy"] if options.destroy else []
        extra += ["-lock=false"] if options.to_apply and not options.lock else []
        planned = self.runner.plan(extra, final=options.final, to_apply=options.to_apply)
        self.workspace.insist_unedited()
        planned.base = options.base(self.index)
        if self.stack.sandbox and not options.to_apply:
            planned.plan.gaps += unsealed_changes(planned.base, self.index, self.workspace.sealed.left_out)
        if options.use_seconds and any(change.destroys for change in planned.plan.changes):
            from plangate.engines.terraform.use.survey import uses_in

            planned.uses = uses_in(self.runner, planned.plan, planned.json, options.use_seconds)
        return planned

    def state(self) -> State:
        self._has_read_state = True
        return self.runner.state()

    def schema(self, kind: str, type: str) -> dict[str, Any] | None:
        return self.runner.schema(kind, type)

    def module_manual(self, address: str, part: Part) -> str:
        if self.index.missing:
            with self.runner.turn():
                self.workspace.fetch_modules()
        return self.learn_secrets().scrub(manual(self.index, address, part))

    def type_names(self, kind: str) -> list[str]:
        return self.runner.type_names(kind)


def formatted(runner: Runner, name: str, text: str, like: bytes) -> bytes:
    """The text in the canonical layout, with the line ends and byte-order mark of the file that it replaces."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    if name.endswith(FORMATTED):
        command = [runner.workspace.program.path, "fmt", "-no-color", "-"]
        done = process.run(command, env=runner.commands.env, stdin=(text.rstrip("\n") + "\n").encode())
        if done.code:
            message = diagnostics(done)[0].summary.replace("<stdin>", name)
            line = re.search(r" line (\d+)", message)
            found = Diagnostic(severity="error", summary=message, file=name, line=int(line[1]) if line else 0)
            raise Failed(
                "The file is not valid HCL", runner.masked([found]), "Nothing was written. Correct the syntax."
            )
        text = done.out.decode()
    return with_line_ends_of(like, text)
