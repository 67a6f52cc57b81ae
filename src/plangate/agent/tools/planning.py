"""Tools that check and plan."""

from collections import defaultdict
from collections.abc import Iterator

from plangate.agent import summaries
from plangate.agent.session import AgentSession
from plangate.agent.tools.tool import Effect, ToolResult, tool
from plangate.agent.tools.writing import outcome
from plangate.core.errors import InputError, Refused
from plangate.core.review import Review


def current_review(work: AgentSession) -> Review:
    if work.review is None or not work.draft.review:
        detail = "Nothing was planned, or the source has changed since. Nothing was applied."
        if work.plan_error:
            detail = f"The last attempt ended with this error: {work.plan_error.summary}. Nothing was applied."
        raise Refused("There is no current plan", detail, "Call terraform_plan first.")
    return work.review


def _plan_text(work: AgentSession) -> str:
    review, draft = current_review(work), work.draft
    outside = set(draft.untouched())
    failures = summaries.failures_text(draft.start_checks().result())
    return summaries.plan_summary(review, work.blocking(review), failures, outside)


@tool(effect=Effect.PLAN)
def terraform_validate(work: AgentSession) -> ToolResult:
    """Check the source against the providers' or the cluster's schemas. An error comes with the nearest real names."""
    found = work.draft.validate()
    text, valid = outcome(work, "", found), all(diagnostic.severity != "error" for diagnostic in found)
    return ToolResult(text, {"valid": valid, "diagnostics": found, "explanation": text})


@tool(effect=Effect.PLAN)
def terraform_plan(work: AgentSession) -> str:
    """Plan against the real state, review the plan for risks, and run the linters and scanners. It changes nothing."""
    work.plan()
    return "\n\n".join([_plan_text(work), *_other_plans(work)])


def _other_plans(work: AgentSession) -> Iterator[str]:
    """Each other stack that the edits reach. Those with the same plan are given once."""
    if not (others := work.draft.others):
        return
    yield from others.state_notes()
    for stack, reason in others.unplanned.items():
        yield f"The edits also reach {stack.label}, which could not be planned:\n{reason}"
    alike: dict[str, list[str]] = defaultdict(list)
    for there in work.elsewhere():
        alike[there.draft.secrets.scrub(_plan_text(there))].append(there.draft.stack.label)
    yield from (f"The edits also reach {', '.join(labels)}:\n{text}" for text, labels in alike.items())


@tool(effect=Effect.READ)
def show_change(work: AgentSession, address: str, attribute: str = "") -> str:
    """Show one planned change before and after, or one `attribute` of it in full. Part of an address lists changes."""
    review = current_review(work)
    if (change := work.draft.change(address)) is None:
        if lines := summaries.change_lines(review, address):
            return "\n".join(summaries.rows(lines, "Give more of the address."))
        raise InputError("The plan does not change that", address, "Use an address from the plan.")
    before, after = change["before"] or {}, change["after"] or {}
    differing = before if attribute else {name: value for name, value in before.items() if value != after.get(name)}
    sides = [
        *summaries.values_text(differing, attribute, "before: "),
        *summaries.values_text(after, attribute, "after: "),
    ]
    return "\n".join([f"{change['action']} {address}", *sides])
