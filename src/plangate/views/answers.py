"""What the card answers that no plan does. Every format draws these alike, and nothing here is escaped yet."""

from plangate.core.review import Review
from plangate.views.answer import Answer
from plangate.views.cost import cost_answer
from plangate.views.undo import undo_answer
from plangate.views.use import use_answer


def answers(review: Review) -> list[Answer]:
    found = [cost_answer(review.cost), use_answer(review), undo_answer(review), _checkout_answer(review)]
    return [answer for answer in found if answer]


def _checkout_answer(review: Review) -> Answer | None:
    if not (checkout := review.checkout):
        return None
    said = [checkout.commit[:10] + (f" on {checkout.branch}" if checkout.branch else "")]
    if files := checkout.uncommitted:
        said.append(f"with {files:,} uncommitted file{'s' if files > 1 else ''}")
    if commits := checkout.behind:
        said.append(f"{commits:,} commit{'s' if commits > 1 else ''} behind {checkout.main_branch}")
    return Answer("Commit", f"{', '.join(said)}.", is_warning=bool(commits))
