"""`plangate verify`: the verdict again, from a run's artifacts alone."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from plangate.core.cost import Cost
from plangate.core.errors import InputError, PlangateError, Refused
from plangate.core.review import Outcome, Review, Reviewer, Verdict
from plangate.pipeline import snapshot
from plangate.pipeline.held_findings import review_with
from plangate.review.run import add_reviewer
from plangate.runs import artifacts, audit
from plangate.runs.store import Run
from plangate.secrets.masking import own_words

REVIEWER = "artifacts"
ORDER = (
    *(artifacts.STARTED, artifacts.PLAN_JSON, artifacts.EVIDENCE, artifacts.PLAN, artifacts.PAYLOAD),
    *(artifacts.REVIEW, artifacts.SAVED, artifacts.DECISION, artifacts.OUTCOME),
)
NEEDED = (artifacts.STARTED, artifacts.PLAN_JSON, artifacts.EVIDENCE, artifacts.REVIEW)


def verify(run: Run) -> Review:
    """Review a run again. It blocks unless the audit log saw these artifacts and the verdict is the same."""
    if problems := faults(run):
        reviewers = [Reviewer(REVIEWER, Outcome.INCOMPLETE, list(map(own_words, problems)))]
        return Review(
            verdict=Verdict.CHANGE_BLOCKED, reviewers=reviewers, not_covered=[own_words("the plan")], run=run.id
        )
    stored = run.load(artifacts.REVIEW, Review)
    with snapshot.reopened(run) as (case, kept):
        case.cost = stored.cost or Cost()
        if any(reviewer.by_model for reviewer in stored.reviewers):
            from plangate.pipeline.extensions.models import RecordedModelReviewers

            case.extensions.append(RecordedModelReviewers(stored))
        review = review_with(case, kept.held, kept.request.clear_held)
    same = review.verdict is stored.verdict
    if same and _gist(review) == _gist(stored):
        review = stored  # its words are also clear of the credentials of that day, which are never stored
    reasons = (
        [] if same else [own_words(f"The run recorded {stored.verdict}, and the rules now give {review.verdict}.")]
    )
    review = add_reviewer(review, Reviewer(REVIEWER, Outcome.PASS if same else Outcome.INCOMPLETE, reasons), [])
    return replace(review, run=run.id, checkout=stored.checkout, covered=[*review.covered, "the run's artifacts"])


def _gist(review: Review) -> list[tuple[str, str]]:
    return sorted((finding.rule, finding.severity) for finding in review.findings)


def faults(run: Run) -> list[str]:
    """What is missing, altered or out of order."""
    try:
        logged = [entry.data for entry in audit.entries(run.repository, run.id) if entry.event == "artifact"]
    except Refused as error:
        return [f"{error.summary}. {error.detail}"]
    hashes = {artifact["name"]: artifact["sha256"] for artifact in logged}
    if hashes and not any(name in hashes or run.has(name) for name in NEEDED[1:]):
        detail = f"Run {run.id} ended before it had a plan to judge."
        raise InputError("The run has no review", detail, f"See why with:\nplangate runs {run.id}")
    return [*_altered(run, hashes), *_disordered([artifact["name"] for artifact in logged])]


def _altered(run: Run, hashes: dict[str, str]) -> Iterator[str]:
    for name in dict.fromkeys((*ORDER, *hashes)):
        content = None
        with suppress(PlangateError, OSError):
            content = run.read(name)
        if content is None:
            yield from [f"{name} is missing."] if name in hashes or name in NEEDED else []
        elif name not in hashes:
            yield f"{name} is not in the audit log."
        elif hashlib.sha256(content).hexdigest() != hashes[name]:
            yield f"{name} was altered after it was written."


def _disordered(names: list[str]) -> Iterator[str]:
    """Faults in the order of the artifacts. Each is made from those before it, so none may be newer."""
    latest = 0
    for rank in (ORDER.index(name) for name in names if name in ORDER):
        if rank < latest:
            yield f"{ORDER[rank]} is out of order: it was written after {ORDER[latest]}."
        latest = max(latest, rank)
    if names.count(artifacts.REVIEW) > 1:
        yield f"{artifacts.REVIEW} was written twice."
