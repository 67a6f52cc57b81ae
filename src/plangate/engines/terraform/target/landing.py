"""Finds out where a plan lands, while the plan is being made and again just before its apply."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import Executor, Future

import msgspec
from msgspec import Struct

from plangate.core.errors import Refused
from plangate.core.plan import Action, Plan
from plangate.core.stack import Target
from plangate.engines.terraform.planfile.read import read_plan
from plangate.engines.terraform.program import arguments as passed
from plangate.engines.terraform.program import state_owner
from plangate.engines.terraform.program.timeouts import state_lock
from plangate.engines.terraform.state.raw import RawState
from plangate.engines.terraform.state.unsaved import insist_latest_saved
from plangate.engines.terraform.target import (
    aws_accounts,
    aws_identity,
    destinations,
    excerpt,
    providers,
    resolve,
    state_location,
)
from plangate.engines.terraform.target.aws_identity import AwsIdentity
from plangate.engines.terraform.target.providers import ProviderBlock, ProviderInstance
from plangate.engines.terraform.target.tool_files import Facts, Machine, fingerprint
from plangate.engines.terraform.workspace import file_writers, hcp
from plangate.engines.terraform.workspace.known_secrets import known_secrets
from plangate.engines.terraform.workspace.workspace import Workspace
from plangate.secrets.masking import Secrets

QUESTION = "question.json"  # the other files that are kept with it are the excerpt


class TargetQuery(Struct, kw_only=True):
    """What is kept with a plan, so that its apply asks what the plan asked."""

    salt: str = msgspec.field(default_factory=lambda: os.urandom(16).hex())
    portable: bool = False  # whether the apply has credentials and tools' files of its own
    in_state: list[str] = []  # providers
    settled: list[ProviderInstance] = []  # those that the source alone decides; the excerpt computes the others
    answered: list[str] = []  # the AWS configurations that gave their account
    by_resources: dict[str, Facts] = {}
    hidden: list[tuple[str, str]] = []  # the label and name of each fact whose value is sensitive
    credentials: dict[str, str] = {}  # by label, their fingerprint, where they stand in for a portable plan's account
    written: list[str] = []  # the files that a sandbox's apply writes or removes


class _Found(Struct):
    configured: list[ProviderInstance] = []
    identities: dict[str, AwsIdentity] = {}


class Landing:
    """The target of one plan. Make it before the stack is set up, `start` it before the plan, and `finish` it after."""

    def __init__(self, workspace: Workspace, arguments: Sequence[str], answers: aws_identity.Answers) -> None:
        self.workspace = workspace
        self.arguments = arguments
        self.answers = answers
        # In a workflow, as in the service, one job plans and another applies.
        self._question = TargetQuery(portable=workspace.stack.portable or os.environ.get("GITHUB_ACTIONS") == "true")
        self._configurations: list[ProviderBlock] = []
        resolve.insist_on_backend(workspace)

    def start(self, state: RawState, side: Executor, *, to_apply: bool) -> None:
        workspace, stack, index = self.workspace, self.workspace.stack, self.workspace.index
        self.state, self._hcp = state, hcp.insist_on_local_execution(workspace)
        self._to_apply = to_apply
        if not stack.sandbox:
            insist_latest_saved(stack, state_lock(workspace.data, stack, workspace.commands.env))
        state_owner.insist_on_choice(stack, workspace.data.path, index, state)
        if not stack.sandbox and (to_apply or stack.account):
            self._question.in_state = sorted(state.providers)
            self._configurations = _configurations(workspace, self._question)
        self._settle()
        aws = [one for one in self._configurations if one.type == "aws"]
        self._first = aws[0].label if aws else ""
        # AWS takes long to answer, so it is asked beside the plan wherever the plan is not needed for the question.
        self._early = [one for one in aws if not providers.needs_the_plan(index, one)]
        self._asking: Future[_Found] = side.submit(self._find, self._early, b"")
        if self.answers.shared:
            self._asking.result()
        self._insisted = len(self._early) == len(aws)
        if self._insisted and stack.account:
            self._insist_on_account(self._asking.result())

    def finish(self, plan: Plan, plan_json: bytes) -> tuple[Target, dict[str, bytes]]:
        """The target, and the files with which `again` asks the same question."""
        workspace, question, early = self.workspace, self._question, self._asking.result()
        late = self._find([one for one in self._configurations if one not in self._early], plan_json)
        found = _Found([*early.configured, *late.configured], early.identities | late.identities)
        self._found = found
        if not self._insisted and workspace.stack.account:
            self._insist_on_account(found)
        if self._to_apply:
            _insist_on_known_files(found.configured, plan)
        question.answered = sorted(found.identities)
        question.by_resources = destinations.chosen_by_resources(plan)
        if workspace.sandbox:
            question.written = file_writers.written_by(plan)
            file_writers.shield(workspace.scratch, workspace.cwd, question.written)
        if facts := _facts(workspace, question, found, self._hcp):
            question.hidden = _sensitive(facts, plan.secrets, known_secrets(workspace.index, self.arguments))
        if question.portable:
            question.credentials = _credentials(found, facts)
        where = _target(workspace, question, found, facts, resolve.hints(plan_json), plan.regions)
        computed = _unsettled(self._configurations, question)
        files = excerpt.files_for(workspace, computed, plan_json) if computed else {}
        return where, files | {QUESTION: msgspec.json.encode(question)}

    def aws_configurations(self, plan_json: bytes) -> list[tuple[ProviderInstance, AwsIdentity | None]]:
        """Each with its account, after `finish`. A plan that is only reviewed has not looked them up until now."""
        if not self._configurations:
            self._question.in_state = sorted(self.state.providers)
            self._configurations = [one for one in _configurations(self.workspace, self._question) if one.type == "aws"]
            self._settle()
            self._found = self._find(self._configurations, plan_json)
        return [(one, self._found.identities.get(one.label)) for one in self._found.configured if one.type == "aws"]

    def _settle(self) -> None:
        index, given = self.workspace.index, self._given()
        self._question.settled = [
            found for one in self._configurations if (found := providers.from_source(index, one, given))
        ]

    def _given(self) -> list[str] | None:
        """The variables whose values the source and its var files do not show. None if that could be any."""
        workspace = self.workspace
        more_files = set(passed.values(self.arguments, "var-file")) - set(workspace.stack.var_files)
        if more_files or any(word.startswith("-var") for word in workspace.commands.planning):
            return None
        names = [name.removeprefix("TF_VAR_") for name in workspace.commands.env if name.startswith("TF_VAR_")]
        return [*names, *(value.partition("=")[0] for value in passed.values(self.arguments, "var"))]

    def _find(self, configurations: list[ProviderBlock], plan_json: bytes) -> _Found:
        workspace, labels = self.workspace, {one.label for one in configurations}
        configured = [one for one in self._question.settled if one.label in labels]
        if computed := _unsettled(configurations, self._question):
            files = excerpt.files_for(workspace, computed, plan_json)
            configured += excerpt.evaluate(workspace, computed, files, self.arguments)
        aws = [one for one in configured if one.type == "aws"]
        insist_on = self._first if workspace.stack.account else ""
        machine = _machine(workspace, self._question)
        return _Found(configured, aws_accounts.identify(aws, machine, self._ask, insist_on=insist_on))

    def _ask(self, configured: Sequence[ProviderInstance]) -> list[AwsIdentity]:
        files = aws_identity.files_for(configured)

        def ask() -> list[AwsIdentity]:
            self.workspace.warm(commands=1 if self.answers.shared else 2)
            return aws_identity.ask(self.workspace, files)

        return self.answers.get(aws_identity.question(self.workspace, files), ask)

    def _insist_on_account(self, found: _Found) -> None:
        workspace = self.workspace
        if self._first:
            own = [one for label, one in found.identities.items() if label.partition("[")[0] == self._first]
            resolve.insist_on_account(workspace.stack, own)
            if not _unanswered(found):
                resolve.insist_on_state(workspace, self.state, list(found.identities.values()))
        elif not workspace.sandbox and workspace.data.backend()[0] == "s3":
            resolve.insist_on_account(workspace.stack, aws_identity.backend_identity(workspace))


def again(
    workspace: Workspace, files: dict[str, bytes], regions: list[str], arguments: Sequence[str], plan_json: bytes
) -> Target:
    """The target as it is now. `files` came from `Landing.finish`, and `arguments` give the variables again."""
    hcp_address = hcp.insist_on_local_execution(workspace)
    if QUESTION not in files:
        if workspace.sandbox:
            file_writers.shield(workspace.scratch, workspace.cwd, file_writers.written_by(read_plan(plan_json)))
        return resolve.as_first_stored(workspace, aws_identity.ask(workspace, files) if files else [], regions)
    question = msgspec.json.decode(files[QUESTION], type=TargetQuery)
    file_writers.shield(workspace.scratch, workspace.cwd, question.written)
    found = _Found(list(question.settled))
    if not workspace.sandbox and (computed := _unsettled(_configurations(workspace, question), question)):
        found.configured += excerpt.evaluate(workspace, computed, files, arguments)
    if asked := [one for one in found.configured if one.label in question.answered]:
        identities = aws_identity.ask(workspace, aws_identity.files_for(asked))
        found.identities = dict(zip((one.label for one in asked), identities, strict=True))
    facts = _facts(workspace, question, found, hcp_address)
    _insist_on_credentials(question, found, facts)
    return _target(workspace, question, found, facts, [], regions)


def _credentials(found: _Found, facts: dict[str, Facts]) -> dict[str, str]:
    return {
        one.label: facts[one.label].get(destinations.CREDENTIALS, "") for one in found.configured if one.type != "aws"
    }


def _insist_on_credentials(question: TargetQuery, found: _Found, facts: dict[str, Facts]) -> None:
    """Refuse other credentials than the plan's. The gate would too, but could not say how to allow them."""
    now = _credentials(found, facts)
    for one in found.configured:
        if question.credentials.get(one.label) not in (None, now.get(one.label)):
            raise Refused(
                "The target is not the one that was planned",
                f"Only its credentials say which account provider {one.label} works in, and they are not the plan's.",
                "Nothing was applied. Give the plan and the apply the same credentials. If they differ on purpose, set "
                f"{destinations.account_variable(one.type)} beside each to the name of its account. Then plan again.",
            )


def _insist_on_known_files(configured: list[ProviderInstance], plan: Plan) -> None:
    """A file whose name only the apply knows cannot be read now, so nothing could hold the apply to one place."""
    at_work = {change.provider.rpartition("/")[2] for change in plan.changes if change.action is not Action.NO_OP}
    for one in configured:
        if one.type in at_work and (setting := destinations.unknown_file(one)):
            raise Refused(
                "Where this plan lands is not known",
                f"The {setting} of provider {one.label} is known only during the apply, and chooses where it works.",
                "Give it a value that the plan knows, or first apply what it comes from:\n"
                "plangate plan -- -target=ADDRESS",
            )


def _configurations(workspace: Workspace, question: TargetQuery) -> list[ProviderBlock]:
    found = providers.configurations(workspace.index, question.in_state)
    return [one for one in found if destinations.has_destination(one.type)]


def _unsettled(configurations: list[ProviderBlock], question: TargetQuery) -> list[ProviderBlock]:
    labels = {one.label for one in question.settled}
    return [one for one in configurations if one.label not in labels]


def _unanswered(found: _Found) -> bool:
    return any(one.type == "aws" and one.label not in found.identities for one in found.configured)


def _machine(workspace: Workspace, question: TargetQuery) -> Machine:
    folder = workspace.cwd if workspace.unit else workspace.stack.folder  # only the copy has what Terragrunt adds
    return Machine(workspace.commands.env, folder, question.portable)


def _facts(workspace: Workspace, question: TargetQuery, found: _Found, hcp_address: str) -> dict[str, Facts]:
    """Where each configuration works, by label."""
    machine, facts = _machine(workspace, question), {"HCP": {"workspace": hcp_address}} if hcp_address else {}
    if not workspace.sandbox and (server := state_location.server(*workspace.data.backend(), machine, question.salt)):
        facts["state at"] = server
    alone = sum(one.type == "aws" for one in found.configured) == 1
    for one in sorted(found.configured, key=lambda one: one.label):
        if one.type != "aws":
            own = destinations.facts_of(one, machine, question.salt)
            chosen = question.by_resources.get(one.type, {})
            facts[one.label] = own | {name: value for name, value in chosen.items() if value not in ("", *own.values())}
            continue
        own = aws_accounts.facts_of(one, found.identities.get(one.label), machine, question.salt)
        if not (alone and found.identities and own.keys() <= {"account", "region"}):  # the target says that much
            facts[one.label] = own
    return facts


def _sensitive(facts: dict[str, Facts], *known: Secrets) -> list[tuple[str, str]]:
    """The facts that hold a secret, or that were cut from one, as a host is from a connection string."""
    values = [value for secrets in known for value in secrets.values()]

    def is_sensitive(name: str, text: str) -> bool:
        is_cut = re.search("host|server|url|address", name) and any(text in value for value in values)
        return bool(is_cut) or any(secrets.scrub(text) != text for secrets in known)

    named = ((label, name, value) for label, own in facts.items() for name, value in own.items())
    return [(label, name) for label, name, value in named if is_sensitive(name, destinations.shown(value, ""))]


def _target(
    workspace: Workspace,
    question: TargetQuery,
    found: _Found,
    facts: dict[str, Facts],
    hints: list[str],
    regions: list[str],
) -> Target:
    def shown(label: str, name: str, value: str) -> str:
        text = destinations.shown(value, question.salt)
        hidden = (label, name) in question.hidden
        return f"{name} (sensitive, fingerprint {fingerprint(question.salt, text)})" if hidden else f"{name} {text}"

    lines = [
        f"{label}: {', '.join(shown(label, *fact) for fact in own.items()) or 'nothing names where it works'}"
        for label, own in facts.items()
    ]
    if workspace.sandbox and (question.written or file_writers.writes_files(workspace.index)):
        lines.append(f"files: {file_writers.NOTE}")
    names = [destinations.shown(value, "") for own in facts.values() for value in own.values()]
    identities = list(found.identities.values())
    unasked = _unanswered(found) if found.configured else "aws" in resolve.provider_types(workspace)
    return resolve.resolve(workspace, identities, [*hints, *names], regions, lines, unasked=unasked)
