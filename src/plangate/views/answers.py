"""What the card answers that no plan does. Every format draws these alike, and nothing here is escaped yet."""

from plangate.core.review import Review
from plangate.views.answer import Answer


def answers(review: Review) -> list[Answer]:
    found: list[Answer | None] = []
    return [answer for answer in found if answer]
