"""Plans or reviews many stacks at once. Each stays a run of its own; only the report is shared."""

from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from plangate.commands.plan import plan
from plangate.commands.review.folder import review_folder
from plangate.commands.review.unreviewed import unread_notes
from plangate.core.cost import total
from plangate.core.errors import Expired, InputError, NotChecked, PlangateError
from plangate.core.plan import Action, Counts
from plangate.core.reports.many import ManyReport, StackGroup, StackResult, StackStatus
from plangate.core.reports.run import RunReport, Status
from plangate.core.review import Review, Verdict, without_own_values
from plangate.core.settings import Settings, find_root
from plangate.core.stack import Stack
from plangate.engines.kinds import layout_of
from plangate.engines.recognition import has_source, removal_notes
from plangate.engines.terraform.program.arguments import allowed
from plangate.engines.terraform.target.resolve import looks_like_production
from plangate.pipeline.check.upgrades import version_changes
from plangate.pipeline.snapshot import RunRequest
from plangate.repo.tree import is_within
from plangate.repo.work_tree import changed_paths, main_branch, start_of
from plangate.stacks.declared import answers_to, existing, settings_at, settings_of
from plangate.stacks.dependencies import stale_readers
from plangate.stacks.discovery import all_stacks, reached, select, with_declared
from plangate.stacks.environments import lagging
from plangate.stacks.neighbours import Neighbours
from plangate.stacks.parallel import each_stack, logins
from plangate.stacks.undeclared import NOT_LOOKED_AT, edited_folders, left_out_note, undeclared_folders
from plangate.vetting.base_commit import BaseCommit, last_commit

NO_CHANGES = "no-changes"
Tell = Callable[[str], None]


class ManyStacks:
    """The stacks in a folder, or that use it as a module. With a `base`, only those that the change reaches."""

    def __init__(
        self,
        folder: Path,
        base: str | None,
        name: str,
        sandbox: bool,
        settings: Settings | None,
        portable: bool = False,
    ) -> None:
        folder = existing(folder)
        self.home, self.to_apply = find_root(folder), False
        self.settings = settings or settings_of(self.home)
        self.everything = [
            replace(stack, portable=portable) for stack in _everything(self.home, self.settings, sandbox)
        ]
        self.start = start_of(self.home, base) if base else None
        self.changed = changed_paths(self.home, base) if base else set()
        self.reached = reached(self.everything, self.changed) if base else self.everything
        self.path = folder.relative_to(self.home).as_posix()
        self.scope = select([stack for stack in self.everything if _concerns(stack, folder)], name)
        self.is_named = bool(name)
        self.judged_apart: list[str] = []  # removed folders, which the caller has a person accept
        self.edits_since = ""  # what tells an edit when there is no base; empty for the main branch
        self.stacks = [stack for stack in self.scope if stack in self.reached]
        self.removed = list(removal_notes(self.start, self.changed, self.path)) if self.start else []
        if not self.scope and not self.removed and not portable:
            detail = f"No root module is in {folder}, or calls it."
            raise InputError("There is no stack here", detail, "`plangate stacks` lists the repository's stacks.")

    def _is_stock(self, stack: Stack) -> bool:
        return not self.settings.terraform.relay or (self.to_apply and looks_like_production(stack))

    def _skipped_kubernetes(self) -> list[str]:
        """The edited folders of Kubernetes source that no stack reads."""
        start, changed = self.start, self.changed
        if not start and last_commit(self.home):
            base = self.edits_since or main_branch(self.home)
            start, changed = start_of(self.home, base), changed_paths(self.home, base)
        edited = edited_folders(self.home, self.path, self.everything, changed, start, self.settings)
        return [folder for folder in edited if folder not in self.judged_apart]

    def _left_out(self, skipped: list[str]) -> list[str]:
        """Notes on the other source that no stack reads."""
        notes = unread_notes(self.home, self.reached, [path for path in self.changed if is_within(path, self.path)])
        folders = [] if self.start else undeclared_folders(self.home, self.path, self.everything)
        untouched = [folder for folder in folders if folder not in skipped]
        return [*notes, left_out_note(untouched)] if untouched else notes

    def run(self, work: Callable[[Stack, Neighbours], StackResult], tell: Tell, destroying: bool) -> ManyReport:
        report = ManyReport(verdict=Verdict.SAFE_TO_SHIP, not_reached=len(self.scope) - len(self.stacks))
        skipped = [] if self.is_named else self._skipped_kubernetes()
        report.notes, report.destroying = self.removed + ([] if self.is_named else self._left_out(skipped)), destroying
        not_checked = [
            StackResult(stack=folder, folder=folder, result=StackStatus.NOT_CHECKED, error=NOT_LOOKED_AT)
            for folder in skipped
        ]
        if not self.stacks:
            _summarise(report, not_checked)
            return report
        neighbours = Neighbours(self.stacks[0], self.settings, self.everything)
        links = neighbours.links
        links.all  # noqa: B018  # once, before the threads all want it

        def one(stack: Stack) -> StackResult:
            result = work(stack, neighbours)
            tell(f"{stack.label}: {result.result}")
            return result

        tell(f"Planning {len(self.stacks)} of {len(self.scope)} stacks")
        outcomes = each_stack(self.stacks, one, self.settings.terraform.memory_mb, self._is_stock)
        results = {
            stack: _failed(stack, result) if isinstance(result, PlangateError) else result for stack, result in outcomes
        }
        _summarise(report, [*results.values(), *not_checked])
        report.logins = logins(outcome for _, outcome in outcomes)
        changing = [stack for stack, result in results.items() if result.review and _does_something(result.review)]
        steps, circle = links.order(changing)
        report.order = (steps[::-1] if destroying else steps) if len(steps) > 1 else []
        report.notes += circle
        reviews = {stack: result.review for stack, result in results.items()}
        report.notes += () if destroying else stale_readers(links.all, reviews)
        if self.start:
            report.versions = version_changes(self.stacks, self.start)
            judged = {
                stack: result.review for stack, result in results.items() if result.review and _is_whole(result.review)
            }
            report.notes += lagging(self.everything, {stack: judged.get(stack) for stack in self.reached})
        report.notes = list(dict.fromkeys(report.notes))
        return report


def plan_many(
    folder: Path, base: str | None, arguments: Sequence[str], tell: Tell, *, name: str = "", sandbox: bool = False
) -> ManyReport:
    """Plan the stacks that the change reaches, or with no base every stack."""
    arguments, sweep = allowed(arguments), ManyStacks(folder, base, name, sandbox, None)
    sweep.to_apply = True

    def work(stack: Stack, neighbours: Neighbours) -> StackResult:
        return of_run(stack, plan(stack, sweep.settings, arguments, neighbours))

    return sweep.run(work, tell, destroying="-destroy" in arguments)


def review_many(folder: Path, request: RunRequest, tell: Tell) -> ManyReport | None:
    """Review each stack that the change reaches. None if the folder and the request name just one."""
    home, sealed = find_root(existing(folder)), request.sandbox or request.offline
    base_commit = BaseCommit(home, request.base)
    settings, arguments = settings_at(base_commit.tip), allowed(request.arguments)
    if _is_one(folder.resolve(), _everything(home, settings, sealed), request):
        return None
    sweep = ManyStacks(folder, base_commit.tip.sha, request.stack, sealed, settings)

    def work(stack: Stack, neighbours: Neighbours) -> StackResult:
        own = replace(request, stack=stack.name, base=base_commit.tip.sha)
        return of_review(stack, review_folder(stack.folder, own, neighbours=neighbours))

    return sweep.run(work, tell, destroying="-destroy" in arguments)


def in_apply_order(report: ManyReport) -> list[StackResult]:
    rank = {name: number for number, step in enumerate(report.order) for name in step}
    return sorted(report.stacks, key=lambda stack: (rank.get(stack.stack, len(rank)), stack.stack))


def is_unchanged(review: Review | None) -> bool:
    """Whether it proves that nothing changes. A `moved` block only renames an object in the state."""
    if review is None or not _is_whole(review) or review.outputs or review.invocations:
        return False
    return all(change.action is Action.NO_OP and not change.imported for change in review.changes)


def expect_no_changes(report: ManyReport) -> None:
    report.expected = NO_CHANGES
    report.unexpected = [stack.stack for stack in report.stacks if not is_unchanged(stack.review)]
    report.verdict = Verdict.CHANGE_BLOCKED if report.unexpected else report.verdict


def _everything(home: Path, settings: Settings, sandbox: bool) -> list[Stack]:
    declared = with_declared(all_stacks(home, settings, sandbox), home, settings, sandbox)
    return [stack for stack in declared if layout_of(stack).has_source]


def _is_one(folder: Path, everything: list[Stack], request: RunRequest) -> bool:
    """A module that no stack calls is reviewed on its own, and so is any module offline."""
    concerned = [stack for stack in everything if _concerns(stack, folder)]
    if request.stack:
        here = [stack for stack in concerned if stack.folder == folder]
        return sum(answers_to(stack, request.stack) for stack in here or concerned) <= 1
    if request.offline and has_source(folder) and not any(stack.folder.is_relative_to(folder) for stack in concerned):
        return True
    return [stack.folder for stack in concerned] in ([], [folder])


def _concerns(stack: Stack, folder: Path) -> bool:
    if stack.folder.is_relative_to(folder):
        return True
    try:
        return any(
            (stack.root / module.folder).is_relative_to(folder) for module in layout_of(stack).index().distinct()
        )
    except PlangateError:
        return False


def _entry(stack: Stack, result: StackStatus) -> StackResult:
    folder = stack.folder.relative_to(stack.home).as_posix()
    return StackResult(stack=stack.label, folder=folder, result=result, production=looks_like_production(stack))


def _failed(stack: Stack, error: PlangateError) -> StackResult:
    """The result for a stack that failed. A login is left out, since the report gives each once."""
    said = error.summary if isinstance(error, Expired) else str(error)
    return replace(
        _entry(stack, StackStatus.NOT_CHECKED if isinstance(error, NotChecked) else StackStatus.FAILED), error=said
    )


def of_review(stack: Stack, review: Review) -> StackResult:
    passed = StackStatus.CHANGES if _does_something(review) else StackStatus.UNCHANGED
    result = passed if review.verdict is Verdict.SAFE_TO_SHIP else StackStatus.BLOCKED
    return replace(_entry(stack, result), review=review, run=review.run)


def of_run(stack: Stack, run: RunReport) -> StackResult:
    entry = of_review(stack, run.review) if run.review else _entry(stack, StackStatus.FAILED)
    return replace(
        entry,
        result=StackStatus.BLOCKED if run.status is Status.BLOCKED else entry.result,
        production=run.target.production if run.target else entry.production,
        run=run.run,
        status=run.status,
        digest=run.digest,
        error=run.error,
        notes=run.notes,
        next_step=run.next_step,
    )


def _does_something(review: Review) -> bool:
    return any(astuple(review.counts)) or bool(review.outputs or review.invocations)


def _is_whole(review: Review) -> bool:
    return not review.incomplete


def _summarise(report: ManyReport, results: list[StackResult]) -> None:
    report.stacks = sorted(results, key=_gravity)
    if any(result.result not in (StackStatus.CHANGES, StackStatus.UNCHANGED) for result in results):
        report.verdict = Verdict.CHANGE_BLOCKED
    report.counts = Counts(
        *map(sum, zip(*(astuple(result.review.counts) for result in results if result.review), strict=True))
    )
    report.cost = total(result.review.cost for result in results if result.review)
    groups: dict[bytes, StackGroup] = {}
    for stack in report.stacks:
        groups.setdefault(_signature(stack), StackGroup(stack.result, [])).stacks.append(stack.stack)
    report.groups = list(groups.values())


def _gravity(result: StackResult) -> tuple[int, int, int, bool, str]:
    findings, counts = (result.review.findings, result.review.counts) if result.review else ([], Counts())
    worst = min((finding.severity.rank for finding in findings), default=9)
    destroyed = counts.delete + counts.replace
    return list(StackStatus).index(result.result), worst, -destroyed, not result.production, result.stack


def _signature(result: StackResult) -> bytes:
    """A key that is equal for stacks whose reports are the same, so that one can speak for its group."""
    review = replace(result.review, run="") if result.review else None
    if review and result.result is StackStatus.UNCHANGED:
        review = Review(verdict=review.verdict, findings=review.findings, warnings=review.warnings)
    elif review:
        review = replace(without_own_values(review), covered=[])
    return msgspec.json.encode([result.result, result.error, result.notes, review])
