"""`plangate drift`: plans each stack without a lock, and keeps nothing of the plan but a masked report."""

import copy
import shlex
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import islice
from os.path import relpath
from pathlib import Path

from msgspec.structs import replace

from plangate.core.address import dotted
from plangate.core.cost import Cost
from plangate.core.errors import Expired, PlangateError, ProgramError
from plangate.core.plan import Action, AttributePath, Change, Configured, Plan
from plangate.core.reports.drift import DELETED, Drift, Drifted, DriftReport, StackDrift, Unapplied
from plangate.core.review import Finding, Outcome
from plangate.core.settings import Acknowledged, Settings, find_root
from plangate.core.stack import Stack
from plangate.engines.base import LocalEngine
from plangate.engines.kinds import layout_of, open_engine, terraform_of
from plangate.engines.terraform.planfile.drift import DriftedValue, Outside, Schema
from plangate.engines.terraform.planfile.read import read_plan
from plangate.hcl.index import Index
from plangate.hcl.modules import split
from plangate.hcl.values.origins import origin
from plangate.review.diffs.edits import edits_at
from plangate.review.diffs.rotation import learn_rotated
from plangate.review.hazards.kinds import Kinds
from plangate.review.run import review_plan
from plangate.review.values import at, listed, matches
from plangate.review.warnings import warnings_of
from plangate.runs import artifacts
from plangate.runs.store import Run
from plangate.secrets.masking import own_words
from plangate.stacks.declared import existing, settings_of
from plangate.stacks.discovery import all_stacks, with_declared
from plangate.stacks.parallel import each_stack, logins
from plangate.stacks.undeclared import undeclared_folders

MOST_RUNS = 5  # one would do, but a targeted apply brings only a part of the state up to date


def drift(stacks: Iterable[Stack], settings: Settings) -> DriftReport:
    results = each_stack(stacks, lambda stack: _planned(stack, settings), settings.terraform.memory_mb)
    untold = logins(result for _, result in results)

    def said(error: PlangateError) -> str:
        """An error's text, with each login given only once."""
        if isinstance(error, Expired) and error.remedy not in untold:
            return error.summary
        untold[:] = [remedy for remedy in untold if remedy != error.remedy]
        return str(error)

    return DriftReport(
        stacks=[
            StackDrift(stack=stack.label, folder=stack.path, error=said(result))
            if isinstance(result, PlangateError)
            else result
            for stack, result in results
        ]
    )


def not_covered(folder: Path) -> list[str]:
    """The Kubernetes stacks in a folder, declared or not, in which drift is not looked for."""
    folder = existing(folder)
    home = find_root(folder)
    settings = settings_of(home)
    stacks = with_declared(all_stacks(home, settings), home, settings)
    inside = (stack for stack in stacks if stack.folder.is_relative_to(folder))
    declared = [stack.label for stack in inside if not layout_of(stack).runs_terraform]
    return declared + undeclared_folders(home, folder.relative_to(home).as_posix(), stacks)


def _planned(stack: Stack, settings: Settings) -> StackDrift:
    layout_of(stack).insist_on_source()
    with open_engine(stack, settings) as engine:
        return drift_of(engine, settings)


def drift_of(engine: LocalEngine, settings: Settings) -> StackDrift:
    runner = terraform_of(engine)

    @cache
    def schema(kind: str) -> Schema | None:
        try:
            return runner.schema("resource", kind)
        except ProgramError:
            return None

    plan, workspace = runner.plan(to_apply=False).plan, runner.workspace
    outside = Outside(plan, workspace.index, schema, lambda: applied_changes(workspace.stack))
    return report_on(workspace.stack, outside, settings, date.today())


def report_on(stack: Stack, outside: Outside, settings: Settings, today: date) -> StackDrift:
    plan, scrub = outside.plan, outside.plan.secrets.scrub
    learn_rotated([*plan.changes, *plan.drift], plan.secrets)
    if plan.errored or plan.deferred or any(gap.blocks for gap in plan.gaps):
        reasons = [f"{gap.address} {gap.reason}".strip() for gap in plan.gaps if gap.blocks]
        detail = scrub("\n".join([*reasons, *(f"{address} is deferred." for address in plan.deferred)]))
        raise PlangateError("The plan is incomplete", detail, "Run `plangate plan` on this stack to see why.")
    report = StackDrift(stack=stack.label, folder=stack.path, warnings=warnings_of(plan, outside.index))
    report.not_checked = [scrub(f"{gap.address}: {gap.reason}".removeprefix(": ")) for gap in plan.gaps]
    for change, paths in outside.unapplied():
        report.unapplied.append(Unapplied(scrub(change.address), change.action, [scrub(dotted(p)) for p in paths]))
    acknowledgements = [
        acknowledgement
        for acknowledgement in settings.drift.acknowledged
        if matches(acknowledgement.stack, stack.label)
    ]
    new: dict[str, list[tuple[DriftedValue, Drifted]]] = {}
    for address, found in outside.refreshed.items():
        gone = [DriftedValue((DELETED,), False, True, reverted=True)] if outside.is_deleted(address) else []
        known = []
        for difference in gone or outside.differences(found):
            shown = _shown(outside, address, difference, acknowledgements)
            if not shown.expires or shown.expires < today:
                new.setdefault(address, []).append((difference, shown))
            elif not difference.ignored:
                known.append(shown)
        if known:
            report.acknowledged.append(
                Drift(address=scrub(address), type=found.type, deleted=bool(gone), attributes=known)
            )
    findings = _implications(
        outside, {address: [value for value, _ in pairs] for address, pairs in new.items()}, settings
    )
    for address, pairs in new.items():
        implied = [finding for finding in findings if finding.address == scrub(address)]
        risky = {finding.attribute[0] for finding in implied if finding.attribute}
        # ignore_changes says that a change is expected, not that a dangerous one is.
        if kept := [pair for pair in pairs if not pair[0].ignored or pair[0].path[0] in risky]:
            report.drift.append(_drift(stack, outside, address, kept, implied))
    report.drift.sort(key=lambda drift: min((finding.severity.rank for finding in drift.implications), default=9))
    return report


def _shown(outside: Outside, address: str, difference: DriftedValue, acknowledgements: list[Acknowledged]) -> Drifted:
    secrets, path = outside.plan.secrets, difference.path
    marks = () if outside.is_deleted(address) else outside.marks(address)
    names = [dotted(path[:length]) for length in range(1, len(path) + 1)]
    covering = (
        acknowledgement
        for acknowledgement in acknowledgements
        if matches(acknowledgement.address, address) and any(matches(acknowledgement.attribute, name) for name in names)
    )
    latest = max(covering, key=lambda acknowledgement: acknowledgement.expires, default=None)
    change = replace(outside.refreshed[address], sensitive=marks)
    edits = edits_at(change, path, difference.recorded, difference.actual, secrets)
    recorded, actual = (secrets.mask(value, marks, path) for value in (difference.recorded, difference.actual))
    attribute = secrets.scrub(names[-1])
    if len(edits) == 1 and edits[0].attribute == attribute:
        recorded, actual, edits = edits[0].before, edits[0].after, []
    return Drifted(
        attribute=attribute,
        recorded=recorded,
        actual=actual,
        keys=edits,
        reverted=difference.reverted,
        reason=latest.reason if latest else "",
        expires=latest.expires if latest else None,
    )


def _implications(outside: Outside, drifted: dict[str, list[DriftedValue]], settings: Settings) -> list[Finding]:
    """The review of a plan that would have made just these changes."""
    if not drifted:
        return []
    plan, changes, configured = outside.plan, list[Change](), dict(outside.plan.configured)
    for address, planned in outside.planned.items():
        found = outside.refreshed.get(address, planned)
        if address in drifted:
            changes.append(replace(_as_change(found, drifted[address]), sensitive=outside.marks(address)))
            configured[found.block] = Configured(arguments=frozenset(found.before or ()))
        elif planned.before:
            changes.append(replace(planned, action=Action.NO_OP, after=planned.before, moved_from="", imported=False))
    review = review_plan(
        Plan(changes=changes, configured=configured, data=plan.data, secrets=plan.secrets), settings.review, cost=Cost()
    )
    if failed := [
        reason for reviewer in review.reviewers if reviewer.status is Outcome.INCOMPLETE for reason in reviewer.reasons
    ]:
        raise PlangateError("The drift could not be judged", "\n".join(dict.fromkeys(failed)), "Run `plangate plan`.")
    # A remedy, and what a loss means, speak of an apply that is still to come.
    return [
        replace(finding, remedy="", meaning="" if finding.loses_data else finding.meaning)
        for finding in review.findings
    ]


def _as_change(found: Change, differences: list[DriftedValue]) -> Change:
    if found.after is None:
        return found
    before = copy.deepcopy(found.after)
    for difference in differences:
        *parents, last = difference.path
        for depth, step in enumerate(parents):
            if (holder := at(before, tuple(parents[:depth])))[step] is None:
                holder[step] = {}
        at(before, tuple(parents))[last] = difference.recorded
    return replace(found, before=before)


def _drift(
    stack: Stack, outside: Outside, address: str, pairs: list[tuple[DriftedValue, Drifted]], implied: list[Finding]
) -> Drift:
    planned, deleted = outside.planned[address], outside.is_deleted(address)
    file, line = _place(outside.index, address, () if deleted else pairs[0][0].path)
    where, attributes = f"{file}:{line}" if file else "its block", [shown for _, shown in pairs]
    names = listed([attribute.attribute for attribute in attributes])
    return Drift(
        address=outside.plan.secrets.scrub(address),
        type=planned.type,
        deleted=deleted,
        attributes=attributes,
        implications=implied,
        revert=own_words(_revert(stack, planned, [difference for difference, _ in pairs], attributes, deleted=deleted)),
        adopt=own_words(
            f"Remove it from {where}." if deleted else f"Make the source give the actual {names}, at {where}."
        ),
        file=file,
        line=line,
    )


def _place(index: Index, address: str, path: AttributePath) -> tuple[str, int]:
    """Where the value is set. A module's default is every caller's, so its call is named instead."""
    found = origin(index, address, path)
    is_default = found is not None and found.block is not None and found.block.kind == "variable"
    call = index.find(split(found.place)[0]) if found and is_default else None
    place = call or found or index.find(address)
    return (place.file, place.line) if place else ("", 0)


def _revert(
    stack: Stack, planned: Change, differences: list[DriftedValue], attributes: list[Drifted], *, deleted: bool
) -> str:
    words = ["plangate", "plan", relpath(stack.folder), *(["--stack", stack.name] if stack.name else [])]
    command = shlex.join([*words, "--sandbox"] if stack.sandbox else words)
    left, steps = [shown.attribute for shown in attributes if not shown.reverted], []
    if len(left) < len(attributes):
        steps.append(f"Run `{command}` and apply it.")
        held = Kinds({}).holds(planned)
        lost = f", without its {held}" if held else ""
        if deleted or planned.action is Action.REPLACE:
            steps.append(f"That {'creates it again' if deleted else 'destroys it and makes it anew'}{lost}.")
    if left:
        steps.append(
            f"Undo the change to {listed(left)} by hand: the source does not manage that, so an apply leaves it."
        )
    if any(difference.removed for difference in differences):
        steps.append(
            "If an apply made elsewhere took away the resource that set it, the state is only behind: "
            f"run `{command} -- -refresh-only` and apply it."
        )
    return " ".join(steps)


def applied_changes(stack: Stack) -> list[Change]:
    """The changes of the latest applies, with their secrets. A damaged run gives none."""
    changes: list[Change] = []
    for run in islice((run for run in Run.all(stack.home) if _was_applied(run, stack)), MOST_RUNS):
        with suppress(PlangateError):
            unfinished = run.load(artifacts.OUTCOME, artifacts.ApplyOutcome).unfinished
            planned = read_plan(run.read(artifacts.PLAN_JSON)).changes
            changes += [change for change in planned if change.does_something and change.address not in unfinished]
    return changes


def _was_applied(run: Run, stack: Stack) -> bool:
    with suppress(PlangateError):
        if run.has(artifacts.OUTCOME):
            started = run.load(artifacts.STARTED, artifacts.Started)
            return (started.stack, started.sandbox) == (stack.label, stack.sandbox)
    return False
