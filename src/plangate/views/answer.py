"""One of the card's answers."""

from msgspec import Struct


class Answer(Struct, frozen=True):
    title: str  # a word or two, such as "Cost"
    summary: str  # whole sentences on one line, which are all that a short report shows
    rows: list[str] = []  # the details, the weightiest first. A format with little room cuts them from the end
    is_warning: bool = False
