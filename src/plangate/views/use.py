"""The card's answer to who still uses what the plan destroys."""

from plangate.core.plan import Action
from plangate.core.review import Review
from plangate.core.use import Use
from plangate.views.answer import Answer
from plangate.views.phrases import some

MOST_NAMES = 3


def use_answer(review: Review) -> Answer | None:
    if not review.use:
        return None
    used = [use for use in review.use if use.evidence]
    failing = [use for use in review.use if use.will_fail]
    unasked = [use for use in review.use if use.could_not_ask]
    noted = [use for use in review.use if use.notes and not use.evidence]
    quiet = [use for use in review.use if not (use.evidence or use.will_fail or use.could_not_ask or use.notes)]
    others = sum(change.action in (Action.DELETE, Action.REPLACE) for change in review.changes) - len(review.use)
    sentences = [
        _about(used, "Still in use: {}."),
        _about(failing, "The apply will fail at {}."),
        _about(unasked, "Could not ask about {}."),
        _about(noted, "Only past or uncertain use of {}."),
        _about(quiet, "No sign of outside use of {}, which does not prove that there is none."),
        f"Not asked about {others:,} more that this plan destroys." if others > 0 else "",
    ]
    rows = [f"{use.address} {said}" for use in used for said in use.evidence]
    rows += [f"{use.address}: the apply will fail, as it {said}" for use in failing for said in use.will_fail[:1]]
    rows += [f"{use.address}: could not ask, as {why}" for use in unasked for why in use.could_not_ask]
    rows += [f"{use.address} {said}" for use in review.use for said in use.notes]
    return Answer("Use", " ".join(filter(None, sentences)), rows, is_warning=bool(used or failing or unasked))


def _about(uses: list[Use], sentence: str) -> str:
    return sentence.format(some([use.address for use in uses], MOST_NAMES)) if uses else ""
