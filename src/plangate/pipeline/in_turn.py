"""The runs of one proposal: their order, what each card says of the others, and their approval one at a time."""

from collections.abc import Collection, Iterator, Sequence

from plangate.core.errors import PlangateError
from plangate.core.reports.run import Status
from plangate.core.stack import Stack
from plangate.pipeline.approve import ask_person
from plangate.pipeline.draft import Draft
from plangate.pipeline.other_stacks import OtherStacks, changed
from plangate.stacks.dependencies import stale_readers
from plangate.views.phrases import some


def in_order(others: OtherStacks[Draft], production: Collection[Stack]) -> list[Draft]:
    """Production is last. Within that, a stack comes before those that read its outputs."""
    drafts = [others.first, *others.planned]
    steps, _ = others.links.order([draft.stack for draft in drafts])
    rank = {label: number for number, step in enumerate(steps) for label in step}
    return sorted(drafts, key=lambda draft: (draft.stack in production, rank.get(draft.stack.label, 0)))


def notes_on_others(draft: Draft, order: Sequence[Draft], others: OtherStacks[Draft]) -> Iterator[str]:
    """What one stack's card says of the rest of the proposal."""
    if len(order) > 1:
        yield (
            f"One proposal, {len(order)} runs, each approved by itself, in this order: "
            f"{some([member.stack.label for member in order], 20)}. This one is for {draft.stack.label} alone. "
            "Declining it writes nothing, undoes no other run, and leaves the later ones waiting."
        )
    own = changed(draft.editor)
    sharing = [member for member in order if member is not draft and own & changed(member.editor)]
    if sharing:
        shared = sorted(own & {path for member in sharing for path in changed(member.editor)})
        yield (
            f"Shared with {some([member.stack.label for member in sharing], 20)}: {some(shared)}. The first run that "
            "is approved writes that for all of them. A stack whose run is then declined keeps its infrastructure and "
            "its own files, but its next plan shows the shared edit, or fails if that needed an edit of its own."
        )
    yield from stale_readers(others.links.all, {member.stack: member.review for member in order})
    yield from others.unplanned_notes()


def ask_in_turn(order: Sequence[Draft]) -> None:
    """Put each run to the person, until one is not applied. The rest go on waiting."""
    for draft in order:
        try:
            if ask_person(draft.run, draft.person).status not in (Status.APPLIED, Status.NO_CHANGES):
                return
        except PlangateError as error:
            draft.run.fail(error, draft.secrets)
            return
