"""A run's edit of the source, for the approval prompt, the page and the HTML report."""

from msgspec.structs import replace

from plangate.core.errors import PlangateError
from plangate.core.reports.run import RunReport
from plangate.pipeline.snapshot import edited_source
from plangate.runs.store import Run
from plangate.secrets.masking import own_words

OWN_SOURCE = ("plan", "review")  # the kinds of run that judge the files as they are


def source_diff(run: Run, result: RunReport) -> str:
    """The person's own edits, masked. A proposal keeps its own diff, which its digest covers."""
    return result.diff or (edited_source(run) if result.review and result.kind in OWN_SOURCE else "")


def with_source_diff(run: Run, result: RunReport) -> RunReport:
    """The report with that diff, or with a note if the run's evidence cannot give it."""
    try:
        return replace(result, diff=source_diff(run, result))
    except PlangateError as error:
        note = own_words(f"The edits to the source cannot be shown. {error.summary}.")
        return replace(result, notes=[*result.notes, note])
