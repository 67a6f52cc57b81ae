"""The code role's engine. Whatever needs a provider, a credential or the state is a question to the plan role."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from plangate.core.diagnostic import Diagnostic
from plangate.core.plan import State
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.engines.base import PlanOptions
from plangate.engines.terraform.workspace.known_secrets import known_secrets
from plangate.hcl.index import Index
from plangate.hcl.module_manual import Part
from plangate.hcl.modules import SUFFIXES
from plangate.jobs.agent import forbidden_paths, messages
from plangate.jobs.agent.messages import (
    Envelope,
    Files,
    Overtaken,
    Planner,
    PlanRoleAnswer,
    PlanRoleQuestion,
    StackAtHead,
    Tried,
)
from plangate.repo.tree import Folder, Tree, join
from plangate.secrets.masking import Secrets, environment_secrets
from plangate.vetting.held import Held
from plangate.vetting.proposals import file_names


class Unanswered(Exception):
    """Carries trouble with the plan queue past the loop, which would hand it to the model as a tool's error."""


class PlanRoleClient:
    """Sends the questions about one stack of one pull request to the plan role."""

    def __init__(self, planner: Planner, envelope: Envelope, place: StackAtHead) -> None:
        self._planner, self._envelope, self._place = planner, envelope, place

    def ask(self, asked: messages.Asked, kind: Any, files: Files | None = None) -> Any:
        question = self._envelope.seal(PlanRoleQuestion(self._place, files or {}, asked))
        try:
            answer = self._envelope.open(self._planner(question), PlanRoleAnswer, question)
        except Exception as error:
            raise Unanswered from error
        if answer.overtaken:
            raise Overtaken(answer.overtaken)
        if answer.fault:
            raise answer.fault.error()
        return msgspec.convert(answer.result, kind)


class RemoteEngine:
    """An `Engine` whose programs run in the plan role. The methods are described there."""

    def __init__(self, stack: Stack, settings: Settings, line: PlanRoleClient) -> None:
        self.stack, self.arguments = stack, list[str]()
        self._settings, self._line = settings, line
        self._secrets = environment_secrets()
        self._program = "tofu"  # which loads every kind of source
        self._looked: set[str] = set()
        self._vetted: tuple[Files, list[Diagnostic]] | None = None
        self._state: State | None = None
        self.propose({})

    def connect(self) -> None:
        """Learn the secrets in what a tool can show without reading a file: the source, its values and the catalog."""
        paths = [
            *(join(self.stack.path, name) for name in file_names(self.index, ())),
            *(file.name for file in self.index.values),
        ]
        catalog = (path for folder in self._settings.agent.catalog for path in self.index.tree.walk(join(folder)))
        self._look([*paths, *(path for path in catalog if path.endswith((*SUFFIXES, ".md")))], first=True)
        self.propose({})

    def _look(self, paths: list[str], *, first: bool = False) -> None:
        looked: messages.Looked = self._line.ask(messages.Look(paths, first), messages.Looked)
        self._program = looked.program
        self._secrets.add(looked.secrets)
        self._looked.update(paths)

    def index_of(self, tree: Tree) -> Index:
        return Index(tree, self.stack.path, self._program, var_files=self.stack.var_files)

    def learn_secrets(self) -> Secrets:
        self._secrets.merge(known_secrets(self.index))
        return self._secrets

    def learn_secrets_in(self, path: str) -> None:
        if path not in self._looked:
            self._look([path])

    def warm_up(self) -> None:
        """The first question did."""

    def vet(
        self,
        before: Tree | None,
        files: Mapping[str, bytes | None],
        *,
        with_state: bool = True,
        cleared: Collection[Held] = (),
    ) -> list[Held]:
        """The plan role vets before it validates, and refuses what it holds. So one question does for both."""
        forbidden_paths.insist_on_backends(Folder(self.stack.root), files)
        self._vetted = dict(files), self._line.ask(messages.AskValidate(), list[Diagnostic], dict(files))
        return []

    def vet_own(self, before: Tree | None) -> list[Held]:
        return []

    def formatted(self, name: str, text: str, like: bytes) -> bytes:
        content: bytes = self._line.ask(messages.AskFormat(name, text, b"".join(like.partition(b"\n")[:2])), bytes)
        return content

    def propose(self, files: Mapping[str, bytes | None]) -> None:
        """Each question carries the proposal."""
        self._files, self.index = dict(files), self.index_of(Folder(self.stack.root, files))

    def validate(self) -> list[Diagnostic]:
        if not self._vetted or self._vetted[0] != self._files:
            self.vet(None, self._files)
        assert self._vetted
        return self._vetted[1]

    def plan(self, options: PlanOptions) -> Tried:
        """The plan role chooses the options, and only the masked review leaves it."""
        tried: Tried = self._line.ask(messages.AskPlan(), Tried, self._files)
        return tried

    def change(self, address: str) -> dict[str, Any] | None:
        found: dict[str, Any] | None = self._line.ask(messages.AskDetail(address), Any, self._files)
        return found

    def state(self) -> State:
        if self._state is None:
            listed: messages.Listed = self._line.ask(messages.Existing(), messages.Listed)
            self._state = State(listed.resources, listed.outputs, self._secrets)
        return self._state

    def schema(self, kind: str, type: str) -> dict[str, Any] | None:
        found: dict[str, Any] | None = self._line.ask(messages.AskSchema(kind, type), Any, self._files)
        return found

    def module_manual(self, address: str, part: Part) -> str:
        return str(self._line.ask(messages.AskManual(address, part), str, self._files))

    def type_names(self, kind: str) -> list[str]:
        return list(self._line.ask(messages.TypeNames(kind), list[str], self._files))
