"""What is said about a run in every format. Nothing here is escaped yet."""

from collections.abc import Iterator

from plangate.core.plan import Action
from plangate.core.reports.run import RunReport, Status, Usage
from plangate.core.review import Review
from plangate.core.stack import Target
from plangate.views.text import GREEN, RED, YELLOW

UNDECIDED = (Status.WAITING, Status.BLOCKED, Status.EXPIRED)
HEADLINES: dict[str, tuple[str, str]] = {  # by `RunReport.state`
    Status.WAITING: ("Waiting for approval. Nothing has been applied.", YELLOW),
    Status.BLOCKED: ("Blocked. Nothing has been applied.", RED),
    Status.EXPIRED: ("Expired. Nothing has been applied.", YELLOW),
    Status.DECLINED: ("Declined. Nothing was applied, and your files are as they were.", YELLOW),
    Status.APPLIED: ("Applied.", GREEN),
    Status.FAILED: ("Failed.", RED),
    Status.UNKNOWN: ("Outcome unknown.", RED),
    Status.NO_CHANGES: ("No changes. What exists matches the source.", GREEN),
    Status.RUNNING: ("In progress.", YELLOW),
    "stopped": ("Stopped.", YELLOW),
    "fixed": ("Fixed. Your files were edited, and this run applied nothing.", YELLOW),
}
RESOURCES_TITLE = "In the state after this apply"


def decider(run: RunReport) -> str:
    """Who approved or declined the plan."""
    assert run.decision
    who = f" by {run.decision.by}" if run.decision.by else ""
    how = ", unattended" if run.decision.unattended else ""
    despite = ", although the review blocked it" if run.is_accepted else ""
    return f"{'Approved' if run.decision.approved else 'Declined'}{who}{how}{despite}."


def decision_lines(run: RunReport) -> Iterator[str]:
    if run.decision:
        yield decider(run)
        yield from (f"  Accepted {key}: {reason}" for key, reason in run.decision.accepted.items())
        if run.is_accepted and run.decision.confirmed:
            yield f"  Confirmed by name: {run.decision.confirmed}"


def fix_lines(run: RunReport) -> Iterator[str]:
    if run.fix:
        yield f"The edit was approved by {run.fix.by}."
        if run.fix.verdict:
            yield f"The edited source was {run.fix.verdict}, in run {run.fix.new_run}."
        if run.fix.error:
            yield f"The edited source could not be reviewed. {run.fix.error}"


def sealing(run: RunReport) -> str:
    """The word for a run that used nothing real."""
    return "" if not run.sandbox else "offline" if run.review and run.review.predicted else "sandbox"


def hotfix_lines(run: RunReport) -> Iterator[str]:
    if run.emergency:
        yield f"Emergency hotfix: {run.emergency}"
    if run.uncommitted:
        yield f"Its source is not committed yet, so another plan may undo it: {', '.join(run.uncommitted)}"


def target_rows(target: Target) -> dict[str, str]:
    rows = {
        "folder": target.folder,
        "context": target.context,
        "namespace": ", ".join(target.namespaces),
        "cluster": target.cluster,
        "workspace": target.workspace,
        "backend": target.backend,
        "account": ", ".join(target.accounts),
        "regions": ", ".join(target.regions),
        "endpoints": ", ".join(target.endpoints),
        **dict(line.partition(": ")[::2] for line in target.providers),
        "program": f"{target.program} {target.version}".strip(),
        "unit": target.unit,
    }
    return {name: value for name, value in rows.items() if value}


def gone_title(review: Review | None) -> str:
    forgets = review and any(change.action is Action.FORGET for change in review.changes)
    return "Taken out of the state:" if forgets else "Destroyed:"


def usage_line(usage: Usage) -> str:
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.4f}"
    tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    return f"{usage.model}: {usage.requests} request{'s' if usage.requests != 1 else ''}, {tokens}, {cost}"
