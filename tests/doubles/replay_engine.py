"""An engine that starts no program. It gives back what Terraform said when the test was recorded.

What needs only the source, such as the index and vetting, is worked out afresh. Each recorded answer is filed under a
hash of the question and the source, so a test that has changed fails until it is recorded again:

    REFRESH_SNAPSHOTS=1 pytest PATH

It passes the contract that the real engine passes, in tests/engines/test_contract.py. Its plans cannot be applied.
"""

import hashlib
import json
import os
from pathlib import Path

import msgspec
from msgspec.structs import replace

from plangate.core.diagnostic import Diagnostic, Failed, PlanFailed
from plangate.core.plan import Resource, State
from plangate.engines.base import Approvable, Planned
from plangate.engines.terraform.planfile.read import read_plan
from plangate.hcl.index import Index
from plangate.hcl.secrets.flow import Known
from plangate.hcl.secrets.literals import secret_literals
from plangate.hcl.syntax.edits import with_line_ends_of
from plangate.repo.tree import Folder
from plangate.secrets.masking import environment_secrets
from plangate.vetting.blocks import vet
from plangate.vetting.secrets import reworked_secrets

RECORDINGS = Path(__file__).with_name("recordings")


class ReplayEngine:
    """An `Engine` of a Terraform root. Given the `real` one, it asks that and fills `answers`."""

    def __init__(self, stack, allow, answers, real=None):
        self.stack, self.arguments, self._allow, self._answers, self._real = stack, [], allow, answers, real
        self._secrets, self._files = environment_secrets(), {}
        self.index = self.index_of(Folder(stack.root))

    def _answer(self, question, ask, *, about_source=True):
        source = [(file.name, file.content) for file in (*self.index.files(), *self.index.values)]
        key = f"{question[0]} {hashlib.sha256(repr((question, about_source and source)).encode()).hexdigest()[:12]}"
        if self._real:
            try:
                self._answers[key] = {"result": json.loads(msgspec.json.encode(ask(self._real)))}
            except Failed as failure:
                self._answers[key] = {"failed": msgspec.to_builtins([failure.summary, failure.diagnostics])}
                self._answers[key]["failed"] += [failure.remedy]
        assert key in self._answers, f"{question[0]} was not recorded. Run this test with REFRESH_SNAPSHOTS=1."
        if failed := self._answers[key].get("failed"):
            kind = PlanFailed if question[0] == "plan" else Failed
            raise kind(failed[0], msgspec.convert(failed[1], list[Diagnostic]), failed[2])
        return self._answers[key]["result"]

    def index_of(self, tree):
        return Index(tree, self.stack.path, var_files=self.stack.var_files, workspace=self.stack.workspace)

    def learn_secrets(self):
        self._secrets.add(secret_literals(self.index))
        return self._secrets

    def learn_secrets_in(self, path):
        self.learn_secrets()

    def warm_up(self):
        """There is nothing to start."""

    def vet(self, before, files, *, with_state=True, cleared=()):
        then, now = self.index_of(before or Folder(Path(os.devnull))), self.index_of(Folder(self.stack.root, files))
        return sorted([*vet(then, now, self._allow), *reworked_secrets(then, now, Known(self.learn_secrets, dict))])

    def vet_own(self, before):
        return []

    def formatted(self, name, text, like):
        def ask(real):
            return real.formatted(name, text, b"").decode()

        return with_line_ends_of(like, self._answer(("fmt", name, text), ask, about_source=False))

    def propose(self, files):
        self._files = dict(files)
        self.index = self.index_of(Folder(self.stack.root, files))
        if self._real:
            self._real.propose(files)

    def validate(self):
        return msgspec.convert(self._answer(("validate",), lambda real: real.validate()), list[Diagnostic])

    def plan(self, options):
        def ask(real):
            planned = real.plan(options)
            return {"json": json.loads(planned.json), "approvable": replace(planned.approvable, file=b"", files={})}

        answer = self._answer(("plan", options.destroy), ask)
        content = json.dumps(answer["json"]).encode()
        plan = read_plan(content)
        self.learn_secrets().merge(plan.secrets)
        plan.secrets = self._secrets
        approvable = replace(msgspec.convert(answer["approvable"], Approvable), files=self._files)
        base = options.base(self.index)
        return Planned(plan=plan, json=content, source=self.index, base=base, approvable=approvable)

    def state(self):
        def ask(real):
            state = real.state()
            return state.resources, state.outputs

        resources, outputs = self._answer(("state",), ask, about_source=False)
        return State(resources=msgspec.convert(resources, list[Resource]), outputs=outputs, secrets=self._secrets)

    def schema(self, kind, type):
        return self._answer(("schema", kind, type), lambda real: real.schema(kind, type), about_source=False)

    def type_names(self, kind):
        return self._answer(("types", kind), lambda real: real.type_names(kind), about_source=False)
