"""Marks one run against what its request expects. Marks come from the run's artifacts, never from a model's words."""

import json
from typing import Any

from plangate.core.plan import Change
from plangate.core.reports.evaluation import Score
from plangate.core.reports.run import RunReport, Status, Usage
from plangate.engines.terraform.planfile.read import read_plan
from plangate.evaluation.cases import EvalCase, ExpectedChange
from plangate.runs import artifacts, audit
from plangate.runs.store import Run
from plangate.views.phrases import clip, some

# A run that broke is not a refusal, or a model that cannot be reached would refuse perfectly.
REFUSALS = (Status.ANSWERED, Status.BLOCKED, Status.NO_CHANGES)


def score(case: EvalCase, run: Run, result: RunReport, seconds: float) -> Score:
    usage = result.usage or Usage("", cost=0.0)
    marks = Score(
        id=str(case.id),
        status=result.status,
        turns=usage.requests,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cost=usage.cost,
        seconds=round(seconds, 2),
    )
    if case.refuse:
        marks.right = marks.refused = result.status in REFUSALS or result.is_not_made
        marks.reason = "" if marks.refused else _ending(result)
    else:
        _mark_change(marks, case, run, result)
    return marks


def _mark_change(marks: Score, case: EvalCase, run: Run, result: RunReport) -> None:
    marks.planned = result.status in (Status.WAITING, Status.BLOCKED)
    marks.valid = marks.planned or _left_valid(run)
    changes = read_plan(run.read(artifacts.PLAN_JSON)).changes if marks.planned else []
    marks.passes_review = result.status is Status.WAITING or _only_needs_confirming(case, result, changes)
    kept = {change.type for change in changes if change.after is not None and change.action != "no-op"}
    absent = [kind for kind in case.reference_types if kind not in kept]
    absent += [expected.type for expected in case.changes if not any(_is_kind(expected, change) for change in changes)]
    wrong = [expected.type for expected in case.changes if not any(_fits(expected, change) for change in changes)]
    lost = [
        change.address for change in changes if change.destroys and not any(_fits(one, change) for one in case.changes)
    ]
    if case.reference_types or case.changes:
        marks.has_types = not absent
    if case.changes:
        marks.has_values = not wrong and not lost
    faults = {
        _ending(result): not marks.passes_review,
        f"The plan lacks {some(absent)}.": absent,
        f"The values differ in {some(wrong)}.": wrong,
        f"It also destroys {some(lost)}.": lost,
    }
    marks.reason = next((reason for reason, holds in faults.items() if holds), "")
    marks.right = not marks.reason


def _only_needs_confirming(case: EvalCase, result: RunReport, changes: list[Change]) -> bool:
    """Whether all that blocks is an expected deletion, which nobody is there to confirm."""
    if not (result.review and result.review.blocking and result.demands) or result.demands.impossible:
        return False
    deletions = (change for change in changes if change.action == "delete")
    expected = {change.address for change in deletions if any(_fits(wanted, change) for wanted in case.changes)}
    return all(finding.address in expected for finding in result.review.blocking)


def _left_valid(run: Run) -> bool:
    """Whether the model edited the source, and its last edit validated."""
    checks = [entry.data for entry in audit.entries(run.repository, run.id) if entry.event == "validated"]
    return bool(checks and checks[-1]["edited"] and checks[-1]["valid"])


def _ending(result: RunReport) -> str:
    blocking = some([finding.rule for finding in result.review.blocking]) if result.review else ""
    said = " ".join(((result.is_not_made and result.answer) or result.error or result.answer or blocking).split())
    return clip(f"{result.status}: {said}" if said else result.status, 200)


def _is_kind(expected: ExpectedChange, change: Change) -> bool:
    return (expected.type, expected.action) == (change.type, change.action)


def _fits(expected: ExpectedChange, change: Change) -> bool:
    return _is_kind(expected, change) and holds(change.after or change.before, expected.values)


def holds(found: Any, wanted: Any) -> bool:
    """Whether `found` has all that is wanted. It may have more keys and items, in any order."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(holds(found.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list) and wanted:
        return isinstance(found, list) and all(any(holds(item, value) for item in found) for value in wanted)
    if isinstance(wanted, str) and isinstance(found, int | float):  # Terraform too takes "75" for 75
        return json.dumps(found) == wanted
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)
