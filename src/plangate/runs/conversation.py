"""Links the runs of one conversation, and finds the run that a follow-up continues."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from plangate.core.errors import InputError, PlangateError
from plangate.core.stack import Stack
from plangate.runs import artifacts
from plangate.runs.artifacts import Saved, Started
from plangate.runs.store import ID, Run

CONVERSATION = "conversation.json"
CONVERSATION_FORMAT = 1


class Conversation(Struct, kw_only=True):
    """Where a request was made, and after which others. It holds no words: each run has its own, masked."""

    version: int = CONVERSATION_FORMAT
    folder: str  # relative to the repository
    stack: str  # its declared name, if it has one
    earlier: list[str] = []  # run ids, oldest first


def begin(run: Run, stack: Stack, earlier: list[Run]) -> None:
    folder = stack.folder.relative_to(stack.home).as_posix()
    run.store(CONVERSATION, Conversation(folder=folder, stack=stack.name, earlier=[before.id for before in earlier]))


def conversation_of(run: Run) -> Conversation | None:
    """None for a run that does not say where it was made. One that only saved a plan starts a conversation."""
    if stored := run.load_if_any(CONVERSATION, Conversation):
        insist_on_format(stored.version, CONVERSATION_FORMAT)
        return stored
    saved = run.load_if_any(artifacts.SAVED, Saved)
    return Conversation(folder=saved.folder, stack=saved.stack) if saved else None


def origin_of(run: Run) -> Run:
    """Of one proposal's runs, the one that the request was made in. It has the conversation, and every edit."""
    saved = None if run.has(CONVERSATION) else run.load_if_any(artifacts.SAVED, Saved)
    related = (Run(run.repository, other.run) for other in (saved.related if saved else []))
    return next((other for other in related if other.has(CONVERSATION)), run)


def insist_on_format(stored: int, known: int) -> None:
    if stored > known:
        detail = f"Its conversation's format is {stored}."
        raise InputError("The run is from a newer plangate", detail, "Upgrade plangate.")


def up_to(run: Run) -> list[Run]:
    """The runs of the conversation, from its first to this one, without any that has been pruned."""
    conversation = conversation_of(origin_of(run))
    earlier = [Run(run.repository, id) for id in (conversation.earlier if conversation else []) if ID.fullmatch(id)]
    return [*(before for before in earlier if before.has(artifacts.STARTED)), run]


def last_in(repository: Path, folder: Path, stack: Stack | None = None) -> Run:
    """The stack's last run. With no stack, it is the folder's own last, or else the last in any folder under it."""
    below = None
    for run in Run.all(repository):
        with suppress(PlangateError):  # a damaged run hides no other
            started, made = run.load(artifacts.STARTED, Started), conversation_of(run)
            if started.kind == "review":
                continue
            place = repository / (made.folder if made else _folder_of_label(repository, started.stack))
            if started.stack == stack.label if stack else place == folder:
                return run
            if not (stack or below) and place.is_relative_to(folder):
                below = run
    if below:
        return below
    detail = f"No request or plan was made in {stack.label if stack else folder}."
    raise InputError("There is no run to continue", detail, "Leave out --continue, or name one from:\nplangate runs")


def _folder_of_label(repository: Path, label: str) -> str:
    return "." if label == repository.name else label
