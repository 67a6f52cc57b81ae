"""The one function that derives a run's status from its artifacts."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from plangate.core.errors import InputError, PlangateError
from plangate.core.reports.run import RUN_FORMAT, UNSAVED_STATE, Decided, Decision, RunReport, Status
from plangate.core.review import Review, Verdict
from plangate.runs import artifacts, hotfix
from plangate.runs.artifacts import ApplyOutcome, Ended, Saved, Started
from plangate.runs.audit import AuditEntry, now
from plangate.runs.demands import demands
from plangate.runs.fixes import approved_edit, logged_fixes
from plangate.runs.store import Run
from plangate.secrets.masking import environment_secrets, own_words

AFTER_A_CRASH = (
    "The outcome is unknown: plangate stopped during the apply, and nothing will retry it. Terraform may still be "
    "finishing. Plan again, which waits for it, to see what is left to do:\nplangate plan"
)
FixLog = Callable[[Path], list[AuditEntry]]


def report(run: Run, fix_log: FixLog = logged_fixes) -> RunReport:
    result = _own_report(run, fix_log)
    for related in result.related:
        with suppress(PlangateError, OSError):  # it has been pruned
            other = result if related.run == run.id else _own_report(Run(run.repository, related.run), fix_log)
            related.status, related.next_step = other.status, other.next_step
    return result


def related_reports(repository: Path, result: RunReport) -> list[RunReport]:
    """The proposal's other runs, without any that has been pruned."""
    others = (related for related in result.related if related.status and related.run != result.run)
    return [report_or_damage(Run(repository, related.run)) for related in others]


def _own_report(run: Run, fix_log: FixLog) -> RunReport:
    working = run.is_working  # first, so that work which ends while we read is not taken for a crash
    started = run.load(artifacts.STARTED, Started)
    if started.version > RUN_FORMAT:
        raise InputError("The run is from a newer plangate", f"Its format is {started.version}.", "Upgrade plangate.")
    ended = run.load_if_any(artifacts.ENDED, Ended)
    saved = run.load_if_any(artifacts.SAVED, Saved)
    if run.has(artifacts.PLAN) and not (saved or working or (ended and ended.error)):
        saved = run.load(artifacts.SAVED, Saved)  # or it would pass for a review
    decision = run.load_if_any(artifacts.DECISION, Decision)
    outcome = run.load_if_any(artifacts.OUTCOME, ApplyOutcome)
    result = RunReport(
        run=run.id,
        kind=started.kind,
        status=Status.RUNNING,
        created=started.created,
        request=started.request,
        stack=started.stack,
        sandbox=saved.target.sandbox if saved else started.sandbox,
        decision=_decided(decision) if decision else None,
        fix=approved_edit(run, fix_log(run.repository)) if run.has(artifacts.FIXED) else None,
        review=run.load_if_any(artifacts.REVIEW, Review),
    )
    if ended:
        result.answer, result.answer_by_model = ended.answer, ended.by_model
        result.error, result.usage, result.stopped = ended.error, ended.usage, ended.stopped
    if saved:
        result.review = result.review or run.load(artifacts.REVIEW, Review)
        result.digest, result.plan_file = saved.digest, str(run.folder / artifacts.PLAN)
        result.diff, result.target, result.notes = saved.diff, saved.target, saved.notes
        result.stock_reasons, result.model_summary = saved.stock_reasons, saved.model_summary
        result.demands, result.related = demands(saved, result.review), saved.related
    if outcome:
        result.resources, result.gone, result.unfinished = outcome.resources, outcome.gone, outcome.unfinished
        result.error, result.warnings = outcome.error, outcome.warnings
        result.status = Status.APPLIED if outcome.applied else Status.FAILED
    elif decision:
        result.status = Status.DECLINED if not decision.approved else Status.RUNNING if working else Status.UNKNOWN
    elif saved:
        result.status = _undecided(result, saved)
    elif result.review:
        result.status = Status.REVIEWED if result.review.verdict is Verdict.SAFE_TO_SHIP else Status.BLOCKED
    elif ended and (ended.error or ended.answer):  # what the model cost is noted before the work ends
        result.status = Status.FAILED if ended.error else Status.ANSWERED
    elif not working:
        result.status, result.error = Status.FAILED, own_words("It stopped before it had a plan. Nothing was changed.")
    result.next_step = _next_step(result, saved.stack if saved else "", outcome)
    if result.fix and not decision:
        result.next_step = ""  # the source has moved on, and the run that followed the edit takes over
    if saved and saved.teardown and result.status is Status.APPLIED:
        result.next_step = "The source is still there, so the next plan would create it all again. Delete what can go."
    if outcome and outcome.unsaved and Path(outcome.unsaved_file).exists():
        result.unsaved_state, result.next_step = outcome.unsaved_file, outcome.unsaved
    if decision and decision.approved and decision.emergency:
        result.emergency, result.uncommitted = decision.emergency, hotfix.uncommitted(run)
    return result


def _decided(decision: Decision) -> Decided:
    scrub = environment_secrets().scrub  # a reason is stored as it was typed
    return Decided(
        approved=decision.approved,
        by=scrub(decision.by),
        unattended=decision.unattended,
        confirmed=scrub(decision.confirmed),
        accepted={key: scrub(reason) for key, reason in decision.accepted.items() if decision.approved},
    )


def report_or_damage(run: Run, fix_log: FixLog = logged_fixes) -> RunReport:
    try:
        return report(run, fix_log)
    except PlangateError as error:
        return RunReport(run=run.id, kind="damaged", status=Status.FAILED, created="", error=own_words(str(error)))


def recent(repository: Path, most: int | None) -> list[RunReport]:
    """The latest runs, and any older one that still needs a person. One damaged run hides no other."""
    reports, fix_log = [], cache(logged_fixes)
    for number, run in enumerate(Run.all(repository)):
        latest = most is None or number < most
        if latest or run.has(hotfix.HOTFIX) or _may_be_open(run):
            result = report_or_damage(run, fix_log)
            if latest or result.needs_a_person:
                reports.append(result)
    return reports


def _may_be_open(run: Run) -> bool:
    """Whether a run could still need a person. It spares a listing from reading most old reviews."""
    with suppress(PlangateError):
        if run.has(artifacts.SAVED) and not run.has(artifacts.OUTCOME):
            return run.has(artifacts.DECISION) or now() <= run.load(artifacts.SAVED, Saved).expires
    return run.has(UNSAVED_STATE) or run.has(f"{UNSAVED_STATE}.backup")


def _undecided(result: RunReport, saved: Saved) -> Status:
    assert result.demands
    blocked = result.demands.accept or result.demands.impossible
    if saved.empty and not blocked:
        return Status.NO_CHANGES
    if now() > saved.expires:
        return Status.EXPIRED
    return Status.BLOCKED if blocked else Status.WAITING


def _next_step(result: RunReport, stack: str, outcome: ApplyOutcome | None) -> str:
    where = " --sandbox" if result.target and result.target.sandbox else ""
    where += f" --stack {shlex.quote(stack)}" if stack else ""
    if result.status is Status.UNKNOWN:
        return AFTER_A_CRASH + where
    if result.status is Status.FAILED and outcome:
        lead = "It was interrupted. Plan" if outcome.interrupted else "Correct the cause, then plan"
        return f"{lead} again to see what is left to do:\nplangate plan{where}"
    if result.status is Status.EXPIRED:
        return "The plan is too old to apply. Ask or plan again."
    if result.status in (Status.WAITING, Status.BLOCKED) and result.demands and result.target:
        if result.demands.impossible:
            way = f" In an emergency, at a terminal:\nplangate apply {result.run} --emergency REASON"
            return f"{result.demands.impossible} Correct that, then plan again." + (
                way if result.demands.in_emergency else ""
            )
        words = ["plangate", "apply", result.run, "--digest", str(result.digest)]
        if result.demands.confirm or result.demands.accept:
            words += ["--confirm", result.target.name]
        for key in result.demands.accept:
            words += ["--accept", f"{key}=REASON"]
        fix = f"`plangate fix {result.run}` offers edits. " if result.kind == "plan" else ""
        lead = f"{fix}To go ahead all the same, give each finding a reason" if result.demands.accept else "To apply it"
        return f"{lead}:\n{shlex.join(words)}"
    return ""
