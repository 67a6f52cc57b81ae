"""Keeps with a run all that its verdict rests on, and gives it back without looking at the repository."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from plangate.core.plan import Gap
from plangate.core.reports.many import Reader
from plangate.core.settings import ReviewSettings
from plangate.core.stack import Stack
from plangate.core.use import Use
from plangate.engines.stored_plans import read_stored_plan
from plangate.engines.terraform.program import arguments as passed
from plangate.hcl.files.paths import inputs
from plangate.hcl.index import Index
from plangate.hcl.modules import SUFFIXES, manifest_key
from plangate.hcl.secrets import ephemeral
from plangate.hcl.secrets.literals import secret_literals
from plangate.pipeline.extensions.in_use import InUse
from plangate.pipeline.extensions.readers import Readers
from plangate.pipeline.review_input import Extension, ReviewInput
from plangate.repo.tree import Folder, join
from plangate.runs import artifacts
from plangate.runs.store import Run
from plangate.toolchain.temporary import temporary_folder
from plangate.vetting.blocks import readable
from plangate.vetting.held import Held
from plangate.vetting.proposals import masked_diff

MAX_NAMED_BYTES = 1 << 20  # rules read policies and templates, not archives


class RunRequest(Struct, kw_only=True):
    """How the run was asked for, so that it can be made again after a fix."""

    folder: str = "."  # relative to the repository
    stack: str = ""
    sandbox: bool = False
    arguments: list[str] = []
    base: str = ""
    offline: bool = False
    model_review: bool = False
    clear_held: str = ""  # a person's reason


def request_for(stack: Stack, arguments: Sequence[str]) -> RunRequest:
    folder = stack.folder.relative_to(stack.home).as_posix()
    return RunRequest(folder=folder, stack=stack.name, sandbox=stack.sandbox, arguments=list(arguments))


class Snapshot(Struct):
    """What an index was made of."""

    folder: str
    program: str
    var_files: tuple[str, ...]
    files: dict[str, bytes]
    installed: dict[str, dict[str, bytes]]  # the source of each downloaded module

    def index(self, scratch: Path) -> Index:
        places = {key: scratch / str(number) for number, key in enumerate(self.installed)}
        for key, place in places.items():
            place.mkdir(parents=True)
            for name, content in self.installed[key].items():
                (place / Path(name).name).write_bytes(content)
        return Index(Folder(Path(os.devnull), self.files), self.folder, self.program, places, self.var_files)


class StoredInput(Struct, kw_only=True):
    """What a run stores beside the plan's JSON to make its `ReviewInput` again. It holds secrets."""

    request: RunRequest
    settings: ReviewSettings
    baseline: bytes
    source: Snapshot | None
    base: Snapshot | None
    model_wrote: list[str]
    today: date
    # What the engine knew, and the plan's JSON does not say.
    gaps: list[Gap]
    predicted: bool
    targeted: bool
    secrets: list[str]
    held: list[Held]
    # What its extensions were made from.
    policies: dict[str, bytes | None] = {}
    readers: list[Reader] = []
    uses: list[Use] = []
    has_remote_marks: bool = False  # whether `secrets` has those among other states' outputs


def keep(run: Run, case: ReviewInput, request: RunRequest, held: Sequence[Held] = ()) -> None:
    """Store a review's input with its run. Call this before storing the review."""
    var_files = passed.values(request.arguments, "var-file")
    secrets = ephemeral.storable(case.plan.secrets, case.source, request.arguments)
    if case.source:
        request = replace(request, arguments=ephemeral.without_assignments(case.source, request.arguments))
    evidence = StoredInput(
        request=request,
        settings=case.settings,
        baseline=case.baseline,
        source=_snapshot(case.source, var_files) if case.source else None,
        base=_snapshot(case.base, var_files) if case.base else None,
        model_wrote=sorted(case.model_wrote),
        today=case.today,
        gaps=case.plan.gaps,
        predicted=case.plan.predicted,
        targeted=case.plan.targeted,
        secrets=sorted(secrets),
        held=list(held),
        has_remote_marks=True,
    )
    for extension in case.extensions:
        evidence = replace(evidence, **extension.to_store())
    run.save(artifacts.PLAN_JSON, case.json)
    run.store(artifacts.EVIDENCE, evidence)


@contextmanager
def reopened(run: Run) -> Iterator[tuple[ReviewInput, StoredInput]]:
    evidence, content = run.load(artifacts.EVIDENCE, StoredInput), run.read(artifacts.PLAN_JSON)
    plan = read_stored_plan(content, has_remote_marks=evidence.has_remote_marks)
    plan.gaps, plan.predicted, plan.targeted = evidence.gaps, evidence.predicted, evidence.targeted
    plan.secrets.add(evidence.secrets)
    with temporary_folder() as scratch:
        case = ReviewInput(
            plan=plan,
            json=content,
            settings=evidence.settings,
            extensions=list(_extensions(evidence)),
            baseline=evidence.baseline,
            source=evidence.source.index(scratch / "source") if evidence.source else None,
            base=evidence.base.index(scratch / "base") if evidence.base else None,
            model_wrote=frozenset(evidence.model_wrote),
            today=evidence.today,
        )
        yield case, evidence


def _extensions(evidence: StoredInput) -> Iterator[Extension]:
    if evidence.policies:
        from plangate.pipeline.extensions.rego import Policies

        yield Policies(evidence.policies)
    if evidence.readers:
        yield Readers(evidence.readers)
    if evidence.uses:
        yield InUse(evidence.uses)


def _snapshot(index: Index, passed_var_files: Sequence[str]) -> Snapshot:
    named = [*filter(readable, inputs(index).read), *(join(index.folder, name) for name in passed_var_files)]
    contents = ((path, index.tree.read(path)) for path in named if not path.endswith(".zip"))
    files = {path: content for path, content in contents if content is not None and len(content) <= MAX_NAMED_BYTES}
    files |= {file.name: file.content for file in (*index.files(), *index.values)}
    var_files = {*(file.name for file in index.values), *(join(index.folder, name) for name in passed_var_files)}
    files |= {path: ephemeral.without_values(index, path, files[path]) for path in var_files & files.keys()}
    installed = {
        manifest_key(address): {file.name: file.content for file in module.files}
        for address, module in index.modules.items()
        if module.remote
    }
    return Snapshot(index.folder, index.program, index.var_files, files, installed)


def edited_source(run: Run) -> str:
    """A masked diff from the base, or from the last commit. Var files are left out, as any value may be a secret."""
    kept = run.load(artifacts.EVIDENCE, StoredInput)
    if not (kept.base and kept.source):
        return ""
    before, after = ({k: v for k, v in side.files.items() if k.endswith(SUFFIXES)} for side in (kept.base, kept.source))
    if before == after:
        return ""
    with reopened(run) as (case, _):
        for index in filter(None, (case.base, case.source)):
            case.plan.secrets.add(secret_literals(index))
    return masked_diff(before, after, case.plan.secrets)
