"""Whether a change can be undone, and whether anything restarts, in one line."""

from collections.abc import Sequence

from plangate.core.review import Review
from plangate.views.answer import Answer
from plangate.views.phrases import some

_MOST = 3


def undo_answer(review: Review) -> Answer | None:
    if not (undo := review.undo):
        return None
    lost = [f"{address} ({held})" for address, held in undo.lost.items()]
    sentences: dict[str, Sequence[str]] = {
        "Lost for good: {}.": lost,
        "Cannot be changed back: {}.": undo.one_way,
        "Not known for {}.": undo.not_known,
    }
    said = [sentence.format(some(names, _MOST)) for sentence, names in sentences.items() if names]
    has_rest = len({*undo.lost, *undo.one_way, *undo.not_known}) < len(review.changes)
    if has_rest or not said:
        anew = ", but what is destroyed comes back with new ids and secrets" if undo.made_anew else ""
        said.append(f"{'The rest' if said else 'Everything'} can be changed back{anew}.")
    restarts = {
        "Restarts, or is down meanwhile": undo.restarts,
        "Restarts in its maintenance window": undo.restarts_later,
    }
    said += [f"{when}: {some(names, _MOST)}." for when, names in restarts.items() if names] or [
        "Nothing is known to restart."
    ]
    return Answer("Undo", " ".join(said), is_warning=bool(lost or undo.one_way))
