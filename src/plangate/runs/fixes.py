"""The edit that was approved for a run's findings, and what came of it."""

from collections.abc import Sequence
from pathlib import Path

from plangate.core.errors import Refused
from plangate.core.reports.run import ApprovedEdit, Decision
from plangate.core.review import Verdict
from plangate.runs import artifacts, audit
from plangate.runs.audit import AuditEntry
from plangate.runs.store import Run
from plangate.secrets.masking import own_words

APPROVED, REVIEWED_AGAIN = "fix-approved", "fixed"


def logged_fixes(repository: Path) -> list[AuditEntry]:
    """The audit log's entries about edits. A log that was altered is not quoted."""
    try:
        return [entry for entry in audit.entries(repository) if entry.event in (APPROVED, REVIEWED_AGAIN)]
    except Refused:
        return []


def approved_edit(run: Run, log: Sequence[AuditEntry]) -> ApprovedEdit:
    last = {entry.event: entry.data for entry in log if entry.run == run.id}
    again = last.get(REVIEWED_AGAIN, {})
    return ApprovedEdit(  # what the log holds was masked before it was written
        by=own_words(run.load(artifacts.FIXED, Decision).by),
        diff=own_words(last.get(APPROVED, {}).get("diff", "")),
        new_run=again.get("new_run"),
        verdict=Verdict(again["verdict"]) if again.get("verdict") else None,
        error=own_words(again.get("error", "")),
    )
