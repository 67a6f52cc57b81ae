"""The tools for an agent that edits the files itself. None approves or applies, and none gives a plan's digest."""

import os.path
from typing import Any

import msgspec

from plangate.agent import summaries
from plangate.agent.catalog.calls import new_files
from plangate.agent.catalog.references import with_references
from plangate.agent.mcp_session import Visit, insist_on_none
from plangate.agent.session import AgentSession
from plangate.agent.tools.tool import Effect, ToolResult, on_root_modules, on_terraform, tool
from plangate.agent.tools.writing import entry_named
from plangate.commands.drift import drift_of
from plangate.core.errors import InputError
from plangate.core.reports.drift import DriftReport
from plangate.core.reports.run import RunReport, Status
from plangate.core.review import Review, with_values_within
from plangate.engines.kinds import layout_of
from plangate.engines.terraform.planfile.document import read_limited
from plangate.engines.terraform.planfile.read import read_plan
from plangate.pipeline.check import run as checking
from plangate.pipeline.check.affected import files_of
from plangate.pipeline.gather_input import review_input_for
from plangate.repo.tree import is_within
from plangate.repo.work_tree import changed_paths
from plangate.runs import artifacts
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.vetting.blocks import vet
from plangate.views import check as check_view
from plangate.views import drift as drift_view
from plangate.views.run_phrases import HEADLINES

_VALUES_SIZE = 8_000  # more would crowd the findings out of a result. `run_status` narrows it to a few changes
NEXT_STEPS = {
    Status.WAITING: (
        "You cannot approve it. Ask a person to, in their Control Room or at their own terminal:\nplangate apply {run}"
    ),
    Status.BLOCKED: "Correct what blocks it, then plan again. Only a person can accept a finding.",
    Status.EXPIRED: "Plan again.",
    Status.UNKNOWN: "The apply was cut off. Tell a person, and plan again to see what is left.",
}


@tool(effect=Effect.PLAN)
def check(visit: Visit) -> ToolResult:
    """Run the checks that fit what is not yet committed: format, validate, lint, security and secrets. It needs no
    credentials. With nothing uncommitted, it checks everything in the folder.
    """
    trust = visit.trust
    changed = changed_paths(trust.home, None) if trust.base_commit else set()
    base, place = "HEAD" if changed else None, visit.folder.relative_to(trust.home).as_posix()
    trust.confine_links(path for path in changed or files_of(trust.home) if is_within(path, place))
    for stack in visit.stacks():
        trust.confine(stack, now := layout_of(stack).index())
        if not base:  # against a commit, the check does its own vetting
            then = layout_of(stack, trust.cleared(now)).index()
            insist_on_none(vet(then, now, trust.settings.allow, planned=False))
    result = checking.check(visit.folder, base, install=False)
    return ToolResult(check_view.render(result, "text"), result)


@tool(effect=Effect.SAVE)
def plan(visit: Visit) -> ToolResult:
    """Plan the stack as its files are now, review the plan, and store it as a run that waits for a person. Nothing is
    applied. Call it when the edit is finished: a later edit makes the run stale.
    """
    return _run_answer(visit.save())


@tool(effect=Effect.PLAN)
def review(visit: Visit, plan_json: str = "") -> ToolResult:
    """Say what the stack's files would change and whether that is safe, without storing a run. Give `plan_json` to
    review a file from `terraform show -json` instead, named from the server's folder.
    """
    if plan_json:
        with visit.trust.inside(plan_json).open("rb") as file:
            content = read_limited(file)
        result = review_input_for(read_plan(content), content, visit.trust.rules, visit.trust.settings).review()
    else:
        result = visit.review()
    return ToolResult(_review_text(result), with_values_within(result, _VALUES_SIZE))


@tool(effect=Effect.PLAN, fits=on_terraform)
def drift(visit: Visit) -> ToolResult:
    """Show what was changed outside Terraform, apart from edits to the source that are not applied yet."""
    result = drift_of(visit.engine, visit.trust.settings)
    return ToolResult(drift_view.render(DriftReport(stacks=[result]), "text", full=True), result)


@tool(effect=Effect.READ)
def run_status(visit: Visit, run: str, containing: str = "") -> ToolResult:
    """Say whether a run is waiting, blocked, declined, applied or failed. `containing` narrows its changes."""
    found = Run.find(visit.trust.home, run)
    if not found.has(artifacts.SAVED):
        raise InputError("No such run", f"No plan here has the id {run!r}.", "Give the `run` that `plan` returned.")
    place = found.repository / found.load(artifacts.SAVED, artifacts.Saved).folder
    visit.trust.inside(os.path.relpath(place, visit.trust.folder))
    result = report(found)
    if result.review:
        result.review.changes = [change for change in result.review.changes if containing in change.address]
    return _run_answer(result)


@tool(effect=Effect.READ, fits=on_root_modules)
def module_source(work: AgentSession, name: str, label: str, values: dict[str, Any] | None = None) -> ToolResult:
    """Give the source that calls a ready-made module as module.LABEL, with the module's own files if the stack lacks
    them. Nothing is written: add each text to the end of its file, which is named from the stack's folder. A value
    may be a reference, such as "${module.key.arn}".
    """
    files = new_files(work.draft.index, entry_named(work, name), label, with_references(values or {}), lambda _: "")
    return ToolResult("\n".join(f"# {path}\n{text}" for path, text in files.items()), {"files": files})


def _review_text(result: Review) -> str:
    return f"{result.verdict}\n{summaries.plan_summary(result, result.blocking)}"


def _run_answer(run: RunReport) -> ToolResult:
    """A run as a coding agent sees it. The digest and the command that approves it are left out."""
    step = NEXT_STEPS.get(run.status, "").format(run=run.run)
    reason = run.demands.impossible if run.demands and run.status is Status.BLOCKED else ""
    error = (run.error or reason).replace(run.digest or "\0", "(hidden)")
    target = run.target and {
        name: value
        for name, value in msgspec.structs.asdict(run.target).items()
        if name in ("name", "folder", "workspace", "accounts", "regions", "sandbox", "production")
    }
    data = {"run": run.run, "status": run.status, "next_step": step, "error": error, "target": target}
    headline = f"Run {run.run}: {HEADLINES.get(run.state, (run.status,))[0]}"
    lines = [headline, error, _review_text(run.review) if run.review else "", *run.notes, step]
    review = run.review and with_values_within(run.review, _VALUES_SIZE)
    return ToolResult("\n".join(filter(None, lines)), data | {"notes": run.notes, "review": review})
