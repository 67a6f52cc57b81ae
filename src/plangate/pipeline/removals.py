"""Asks the person to confirm the removals in a proposal. A request's words never confirm one."""

import shlex
from collections.abc import Collection

from msgspec import Struct

from plangate.core.address import is_among
from plangate.core.person import Person
from plangate.core.plan import Action
from plangate.core.review import Review
from plangate.views.phrases import some

OTHERWISE = "Anything else shows you the plan, blocked:"


class Confirmed(Struct, frozen=True):
    """The removals that the person has named, with `--remove` and `--destroy` or in answer to a question."""

    addresses: frozenset[str] = frozenset()
    everything: bool = False

    def covers(self, address: str) -> bool:
        return self.everything or is_among(address, self.addresses)

    def including(self, address: str) -> "Confirmed":
        return Confirmed(self.addresses | {address}, self.everything)


NO_REMOVALS = Confirmed()


class Removals(Struct, frozen=True):
    """What is saved with a plan about the things that it deletes."""

    requested: list[str]  # the deleted addresses that the person confirmed
    teardown: bool = False
    unconfirmed: bool = False  # of the teardown
    note: str = ""  # for the card


def deleted(review: Review) -> list[str]:
    return [change.address for change in review.changes if change.action is Action.DELETE]


def confirm_removals(
    person: Person, review: Review, removed: Collection[str], confirmed: Confirmed, *, by_option: bool = True
) -> Removals:
    """Asks for the address of each block in `removed` whose deletion blocks. The first other answer ends the asking.

    `by_option` says that `--remove` could have confirmed it, which holds only in the stack where a request starts.
    """
    going = deleted(review)
    blocking = {finding.address for finding in review.blocking if not confirmed.covers(finding.address)} & set(going)
    pending = [block for block in sorted(removed) if any(is_among(address, [block]) for address in blocking)]
    while pending:
        block = pending[0]
        parts = [address for address in going if is_among(address, [block])]
        question = f"This plan destroys {some(parts, 20)}.\nTo confirm the removal, type `{block}`. {OTHERWISE}"
        if (person.answer(question) or "").strip() != block:
            break
        confirmed = confirmed.including(pending.pop(0))
    options = shlex.join(word for block in pending[:10] for word in ("--remove", block))
    again = "Accept its findings, or ask again and confirm it when asked."
    again += f" In a script, add {options}" if by_option else ""
    note = f"Nobody has confirmed the removal of {some(pending)}. {again}"
    return Removals(list(filter(confirmed.covers, going)), note=note if pending else "")


def confirm_teardown(person: Person, review: Review, target: str, confirmed: Confirmed) -> Removals:
    """Asks for the target's name, unless the person has already confirmed all that goes."""
    going, phrase = deleted(review), f"destroy {target}"
    if not going:
        return Removals([])
    question = (
        f"This plan destroys everything in {target}: {some(going, 20)}.\nTo confirm, type `{phrase}`. {OTHERWISE}"
    )
    if all(map(confirmed.covers, going)) or (person.answer(question) or "").strip() == phrase:
        return Removals(going, teardown=True)
    note = f"This plan destroys everything in {target}, and nobody has confirmed that. In a script, `--destroy` does."
    return Removals(list(filter(confirmed.covers, going)), teardown=True, unconfirmed=True, note=note)
