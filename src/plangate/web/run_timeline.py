"""Tells a run's entries in the audit log as stages, as the agent's steps, and as a trail. It decides nothing."""

from typing import Any

from msgspec import Struct

from plangate.core.reports.run import RunReport, Status
from plangate.core.review import Verdict
from plangate.runs import artifacts
from plangate.runs.audit import AuditEntry

# Each stage, with the events or artifacts that show it to be over.
PLANNED = {"Plan": (artifacts.PLAN_JSON, artifacts.REVIEW), "Review": (artifacts.REVIEW,)}
PROPOSED = {
    "Propose": ("validated", "planned", artifacts.PLAN_JSON),
    "Plan": ("planned", artifacts.PLAN_JSON),
    "Check": (artifacts.PLAN_JSON,),
    "Review": (artifacts.REVIEW,),
}
ANSWERED = {"Answer": ("ended",)}
APPLIED = {"Approve": (artifacts.DECISION,), "Apply": (artifacts.OUTCOME,), "Read back": ("result",)}
FIXED = {"Fix": ("fix-approved",), "Review again": ("fixed",)}
NEEDS_YOU = ("waiting", "Needs you")
STANDING: dict[str, tuple[str, str]] = {  # by `RunReport.state`
    Status.WAITING: NEEDS_YOU,
    Status.BLOCKED: NEEDS_YOU,
    Status.EXPIRED: ("stopped", "Expired"),
    Status.FAILED: ("stopped", "Failed"),
    Status.UNKNOWN: ("stopped", "Cut off"),
    "stopped": ("stopped", "Stopped"),
}
EVENTS = {
    "run": "Started",
    "validated": "Validated",
    "planned": "Planned a proposal",
    "plan": "Saved the plan",
    "review": "Reviewed",
    "cleared": "Held source was cleared",
    "refused": "Refused",
    "result": "The apply ended",
    "fix-approved": "The edit was approved",
    "fix-rejected": "The edit was rejected",
    "fixed": "Reviewed the edited source",
    "stopped": "Stopped",
    "ended": "The work ended",
}
SUBJECTS = ("filename", "address", "module", "type", "question", "summary")
TOLD_ELSEWHERE = ("artifact", "tool", "tool-result")


class Stage(Struct):
    name: str
    state: str  # done, accepted, stopped, active, waiting or ahead
    note: str = ""
    time: str = ""


class AgentStep(Struct):
    tool: str
    arguments: dict[str, Any]
    time: str
    result: str | None = None

    @property
    def subject(self) -> str:
        return str(next((self.arguments[key] for key in SUBJECTS if key in self.arguments), ""))


class TimelineEvent(Struct):
    title: str
    time: str
    data: dict[str, Any]

    @property
    def gist(self) -> str:
        leads = {"summary": "", "verdict": "", "by": "by "}
        return " · ".join(f"{lead}{self.data[name]}" for name, lead in leads.items() if name in self.data)


def stages(run: RunReport, entries: list[AuditEntry], *, busy: bool, asking: bool) -> list[Stage]:
    times = {
        entry.data["name"] if entry.event == "artifact" else entry.event: entry.time for entry in reversed(entries)
    }
    found, reached = [Stage("Start", "done", time=run.created)], True
    for name, signs in _route(run, fixed="fix-approved" in times).items():
        time = next((times[sign] for sign in signs if sign in times), "")
        if time and reached:
            setback = _setback(name, run)
            if name == "Review" and run.is_accepted:
                found.append(Stage(name, "accepted", "Accepted", time))
            else:
                found.append(Stage(name, "stopped" if setback else "done", setback, time))
            reached = setback != "Rejected"
        elif reached:
            standing = STANDING.get(run.state) if name != "Review again" else None
            state, note = NEEDS_YOU if asking else ("active", "In progress") if busy else standing or ("ahead", "")
            found.append(Stage(name, state, note))
            reached = False
        else:
            found.append(Stage(name, "ahead"))
    return found


def _route(run: RunReport, fixed: bool) -> dict[str, tuple[str, ...]]:
    if run.status is Status.ANSWERED:
        return dict(ANSWERED)
    first = PROPOSED if run.kind in ("ask", "import") else PLANNED
    if fixed or (run.kind == "review" and run.review and run.review.blocking):
        return {**first, **FIXED}
    return {**first, **({} if run.kind == "review" or run.status is Status.NO_CHANGES else APPLIED)}


def _setback(stage: str, run: RunReport) -> str:
    setbacks = {
        ("Review", "Blocked"): run.review and run.review.verdict is Verdict.CHANGE_BLOCKED,
        ("Approve", "Rejected"): run.status is Status.DECLINED,
        ("Apply", "Failed"): run.status is Status.FAILED,
        ("Review again", "Blocked"): run.fix and run.fix.verdict is Verdict.CHANGE_BLOCKED,
        ("Review again", "Failed"): run.fix and run.fix.error,
    }
    return next((word for (name, word), holds in setbacks.items() if name == stage and holds), "")


def steps(entries: list[AuditEntry]) -> list[AgentStep]:
    found: list[AgentStep] = []
    for entry in entries:
        data = dict(entry.data)
        if entry.event == "tool" and "tool" in data:
            found.append(AgentStep(data["tool"], data["arguments"], entry.time))
        elif entry.event == "tool":  # the embedded model's, which has no result to read
            found.append(AgentStep(data.pop("name"), data, entry.time, ""))
        elif entry.event == "tool-result" and found:
            found[-1].result = data["result"]
    return found


def trail(entries: list[AuditEntry]) -> list[TimelineEvent]:
    def title(entry: AuditEntry) -> str:
        if entry.event == "decision":
            return "Approved" if entry.data.get("approved") else "Rejected"
        return EVENTS.get(entry.event, entry.event)

    def said(entry: AuditEntry) -> dict[str, Any]:
        return {name: value for name, value in entry.data.items() if value not in (None, "", [], {})}

    return [
        TimelineEvent(title(entry), entry.time, said(entry)) for entry in entries if entry.event not in TOLD_ELSEWHERE
    ]
