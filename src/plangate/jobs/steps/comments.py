"""The text of the plan's comment and of an apply's. Each opens with what happens next."""

from collections.abc import Iterator

from msgspec.structs import replace

from plangate.core.reports.many import ManyReport
from plangate.core.stack import Target
from plangate.jobs.state.model import PullState
from plangate.jobs.state.notices import RELEASE, RETRY
from plangate.jobs.steps.merge_check import MergeCheckResult
from plangate.jobs.store.ledger import LedgerEntry
from plangate.jobs.store.records import ApplyResult, MergeVerdict, PlanRecord
from plangate.views import check as check_view
from plangate.views import many as many_view
from plangate.views import review as review_view
from plangate.views.escape import code, fenced, markdown
from plangate.views.phrases import clip, some

_HELD = "No other pull request is applied to its stacks, since the next plan would undo what this one made."
_LOOK = f"{_HELD} An engineer should see what exists, and then say {RELEASE}."
_RESULTS = {
    ApplyResult.STARTED: ("Applying", "This comment will say how it ends."),
    ApplyResult.REFUSED: (
        "Not applied",
        "Nothing was touched. It is planned again, and an approval stands if the changes are the same.",
    ),
    ApplyResult.FAILED: ("The apply failed", f"It is not merged, and is not tried again. {_LOOK}"),
    ApplyResult.INTERRUPTED: (
        "The apply was interrupted",
        f"Its outcome is unknown, and it may still be running. It is not merged, and is not tried again. {_LOOK}",
    ),
    ApplyResult.APPLIED: ("Applied", ""),
    ApplyResult.UNMERGED: (
        "Applied, and not merged",
        f"{_HELD} Correct the cause and say {RETRY} to merge it, or say {RELEASE}.",
    ),
}


def of_plan(judged: MergeCheckResult, record: PlanRecord, state: PullState, room: int) -> str:
    """What an engineer must do comes first. The reports share the room that is left."""
    opening = list(_next_step(judged, record, state))
    if judged.error:
        opening.append(fenced(judged.error, room // 4))
    if judged.held:
        places = "\n".join(f"{held.file}:{held.line}: {held.reason}" for held in judged.held)
        by = state.cleared and f"Cleared by {code(state.cleared.by)}: {code(clip(state.cleared.reason, 300))}"
        opening += ["### Held source", by or "", fenced(places, room // 8)]
    for folder in judged.removed[:20]:
        opening.append(f"**The root {code(folder)} is gone**, so nothing plans it. What it made stays as it is.")
    closing = [*_targets(judged, record, room // 8), _footer(record)]
    room -= len("\n\n".join(opening + closing)) + 100
    reports = []
    if judged.checked:
        shown = check_view.render(judged.checked, "markdown", limit=room // 4 if judged.report else room)
        folded = f"<details><summary>{check_view.headline(judged.checked)}</summary>\n\n{shown}\n</details>"
        reports = ["### Checks", folded if judged.checked.passed and not judged.checked.not_checked else shown]
    if judged.report and judged.report.stacks:
        limit = room - len("\n\n".join(reports))
        reports.insert(0, _plans(judged.report, limit))
    return "\n\n".join(part.strip() for part in (*opening, *reports, *closing) if part)


def _next_step(judged: MergeCheckResult, record: PlanRecord, state: PullState) -> Iterator[str]:
    if record.verdict is MergeVerdict.HELD:
        yield "## Source is held"
        yield "Planning runs code, so nothing has run. An engineer who has read this commit can clear it:"
        yield fenced(f"/plangate clear {record.head} REASON", 200)
        return
    if record.verdict is MergeVerdict.FAILED:
        yield "## This cannot be merged yet"
        yield f"Nothing is applied. A new commit is planned by itself. If the cause lies elsewhere, say {RETRY}."
        return
    by_atlantis = any(not stack.run for stack in record.stacks)
    then = "applies this plan and merges it" if any(not stack.empty for stack in record.stacks) else "merges it"
    then = "has Atlantis apply its own plan, which is asked for next, and merges it" if by_atlantis else then
    if record.accept:
        yield "## Findings block this"
        yield f"Fix them, or have an engineer accept each in a comment of its own. An approval then {then}."
        yield from (fenced(f"/plangate accept {name} REASON", 2_000) for name in record.accept[:30])
        if rest := record.accept[30:]:
            yield f"And likewise:\n\n{fenced(chr(10).join(rest), 8_000)}"
    else:
        yield "## Ready for review" if then != "merges it" else "## Nothing to apply"
        yield f"An engineer's approval of this commit, given after this comment, {then}."
    if record.since:
        yield "This plan was made again and has the same changes, so an approval of the earlier one stands."


def _plans(report: ManyReport, limit: int) -> str:
    first, *others = report.stacks
    if first.review and not (others or first.error or first.notes or report.notes or report.versions):
        review = review_view.render(replace(first.review, run=""), "markdown", limit=limit - 200)
        return f"### Plan of {code(clip(first.stack, 100))}\n\n{review}"
    # The terminal's commands are of no use on a pull request, and a stack with a status is offered none.
    stacks = [replace(stack, next_step="", status="shown") for stack in report.stacks]
    return many_view.render(replace(report, stacks=stacks), "markdown", limit=limit)


def _targets(judged: MergeCheckResult, record: PlanRecord, room: int) -> Iterator[str]:
    rows = [
        f"{stack.stack}: {_where(judged.targets[stack.stack])}\n  digest {stack.digest}"
        for stack in record.stacks
        if stack.stack in judged.targets and not stack.empty
    ]
    yield from ("### Where it lands", fenced("\n".join(rows), room)) if rows else ()


def _where(target: Target) -> str:
    parts = {
        "account": ", ".join(target.accounts),
        "region": ", ".join(target.regions),
        "context": target.context,
        **dict(line.partition(": ")[::2] for line in target.providers),
        "state": target.backend,
        "workspace": target.workspace,
        target.program: target.version,
    }
    return ("PRODUCTION; " if target.production else "") + "; ".join(
        f"{name} {value}" for name, value in parts.items() if value
    )


def _footer(record: PlanRecord) -> str:
    return f"For commit {code(record.head)}.{_earlier(record.earlier)}"


def _earlier(digests: list[str]) -> str:
    return f" Earlier digests: {some(list(map(code, digests)), 20)}." if digests else ""


def of_apply(entry: LedgerEntry) -> str:
    attempt = entry.attempt
    title, next_step = _RESULTS[attempt.result]
    if not entry.stacks and attempt.result is ApplyResult.APPLIED:
        title = "Nothing to apply"
    elif not entry.stacks and attempt.result is ApplyResult.UNMERGED:
        title, next_step = "Not merged", f"Correct the cause and say {RETRY}. After a new commit, say {RELEASE}."
    stacks = f" Stacks: {some([code(stack.stack) for stack in entry.stacks], 50)}." if entry.stacks else ""
    digests = f" Digests: {some(list(map(code, attempt.digests)), 20)}." if attempt.digests else ""
    parts = [
        f"## {title}",
        next_step,
        markdown("Atlantis applies it, and its own comments have the output.") if entry.by_atlantis else "",
        fenced(entry.cause, 8_000) if entry.cause else "",
        fenced(entry.output, 16_000) if entry.output else "",
        f"Commit {code(attempt.head)}, approved by {code(attempt.approver)}.{stacks}{digests}",
        _earlier(attempt.earlier),
    ]
    return "\n\n".join(part.strip() for part in parts if part)
