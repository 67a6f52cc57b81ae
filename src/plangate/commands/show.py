"""`plangate show`: a run's review with every value, or the part of it at one address."""

from difflib import get_close_matches

from msgspec.structs import replace

from plangate.core.errors import InputError
from plangate.core.review import Review
from plangate.runs import artifacts
from plangate.runs.store import Run
from plangate.views.whole_plan import selected


def whole_review(run: Run) -> Review:
    if not run.has(artifacts.REVIEW):
        detail = f"Run {run.id} has not come to a plan."
        raise InputError("The run has no plan", detail, f"See where it stands with:\nplangate runs {run.id}")
    review = run.load(artifacts.REVIEW, Review)
    if review.is_held or any(change.before or change.after for change in review.changes):
        return review
    # The review may be from a release that kept no values. The plan beside it has them.
    from plangate.pipeline import snapshot

    with snapshot.reopened(run) as (case, _):
        again = case.review()
    return replace(review, changes=again.changes, outputs=again.outputs, reads=again.reads, drift=again.drift)


def narrowed(review: Review, address: str) -> Review:
    """Only the changes at an address, which may also be a block's, a module's or `output.NAME`."""
    outputs = [output for output in review.outputs if f"output.{output.name}" == address]
    changes, reads, drift = (selected(some, address) for some in (review.changes, review.reads, review.drift))
    if not (changes or reads or drift or outputs):
        known = [
            *(change.address for change in review.changes),
            *(f"output.{output.name}" for output in review.outputs),
        ]
        near = "".join(f" Did you mean {match}?" for match in get_close_matches(address, known, 1))
        remedy = f"See all that it changes with:\nplangate show {review.run}"
        raise InputError("The plan does not change that", f"It has no change at {address}.{near}", remedy)
    return replace(review, changes=changes, reads=reads, drift=drift, outputs=outputs)
