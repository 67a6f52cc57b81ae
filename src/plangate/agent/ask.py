"""One request in plain language, from its first word to the run's report."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from plangate.agent import carried_edits
from plangate.agent.follow_up import decline_replaced, runs_to_follow
from plangate.core.errors import InputError, PlangateError
from plangate.core.person import Person
from plangate.core.reports.run import RunReport
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.engines.kinds import layout_of
from plangate.models.actions import whole
from plangate.models.choose import ModelChoice, choose
from plangate.pipeline.draft import Draft
from plangate.pipeline.other_stacks import without_others_secrets
from plangate.pipeline.removals import NO_REMOVALS, Confirmed
from plangate.pipeline.to_gate import open_draft
from plangate.runs import artifacts, conversation
from plangate.runs.report import report
from plangate.runs.store import Run
from plangate.secrets.masking import Masked, own_words

if TYPE_CHECKING:
    from plangate.agent.session import AgentSession

MAX_REQUEST = 20_000


def ask(
    request: str,
    stack: Stack,
    settings: Settings,
    person: Person,
    *,
    read_only: bool = False,
    confirmed: Confirmed = NO_REMOVALS,
    opened: Callable[[Run], None] = lambda _: None,
    follows: Run | None = None,
) -> RunReport:
    """Serve one request, and report its run.

    Unusable input is raised. Any other failure is the run's outcome, and is in its report. `opened` hears of the run as
    soon as work on it has begun, for a door that shows it live. A follow-up names the run that it `follows`.
    """
    request = masked = without_others_secrets(usable(request, stack), stack, settings)
    choice = choose()
    if not (choice.hosted or (layout := layout_of(stack)).is_root_module):
        detail = f"The local model only fills in Terraform modules, and this is {layout.title}."
        raise InputError("This needs a hosted model", detail, "Set PLANGATE_MODEL, or edit by hand and plan.")
    earlier = runs_to_follow(follows, choice) if follows else []
    edits = carried_edits.unapplied(earlier, stack)
    run = Run.create(stack.home, "ask", masked, stack=stack)
    conversation.begin(run, stack, earlier)
    try:
        with open_draft(
            stack, settings, run, person, read_only=read_only, confirmed=confirmed, like_siblings=choice.hosted
        ) as draft:
            opened(run)
            if choice.hosted:
                _take_turn(choice, draft, request, earlier, edits, read_only=read_only)
            else:
                from plangate.agent import embedded

                embedded.run(request, draft, person, read_only=read_only)
    except PlangateError as error:
        run.fail(error)
        if isinstance(error, InputError):
            raise
    return report(run)


def _take_turn(
    choice: ModelChoice, draft: Draft, request: str, earlier: list[Run], edits: carried_edits.Edits, *, read_only: bool
) -> None:
    """Have a hosted model serve the request from where the conversation stands, and keep its edits for the next."""
    from plangate.agent.recap import recap
    from plangate.agent.session import AgentSession

    carried, brief = carried_edits.carry(edits, draft), request
    if earlier:
        draft.person.tell(f"Following on from run {earlier[-1].id}, in {draft.stack.label}.")
        if carried.lost:
            draft.person.tell(draft.secrets.scrub(carried.lost))
        brief = recap(request, earlier, carried, draft.editor.diff())
    work = AgentSession(draft, draft.person, request)
    try:
        converse(choice, work, brief, read_only=read_only)
    finally:
        carried_edits.keep(draft)
        if work.discarded or draft.run.has(artifacts.SAVED):
            decline_replaced(earlier, draft.run, draft.stack)


def usable(request: str, stack: Stack) -> Masked:
    """The request as it may be stored: with no secret that the environment or the source gives away."""
    request = whole(request).strip("\ufeff \t\r\n")
    if not request:
        raise InputError("The request is empty", "", 'Say what you want:\nplangate ask "create a bucket for logs"')
    if len(request) > MAX_REQUEST:
        raise InputError(
            "The request is too long", f"The limit is {MAX_REQUEST:,} characters.", "Ask in several steps."
        )
    return layout_of(stack).written_secrets().scrub(request)


def converse(
    choice: ModelChoice, work: "AgentSession", brief: str, *, read_only: bool = False, closing: str = ""
) -> None:
    """Run the model's loop on `brief`, the request as it reads it. `closing` names its last prompt."""
    # The model's library takes a second or two to import, which the draft spends starting its providers.
    from plangate.agent.loop import Loop
    from plangate.agent.prompts import prompt
    from plangate.agent.tools import READ_ONLY, Effect, tools_for
    from plangate.agent.tools.reading import list_files
    from plangate.agent.tools.stacks import across_stacks, introduction
    from plangate.models.chat import Chat

    draft, layout = work.draft, layout_of(work.draft.stack)
    tools = across_stacks(tools_for(layout, READ_ONLY if read_only else list(Effect)), draft.others)
    parts = [f"{layout.name}/role", "read_only" if read_only else f"{layout.name}/changing", closing]
    instructions = own_words(
        "\n".join(
            [
                *map(prompt, filter(None, parts)),
                introduction(draft.others),
                draft.secrets.scrub(work.skills.instructions()),
            ]
        )
    )
    opening = prompt(f"{layout.name}/opening").format(**draft.editor.facts(), files=list_files(work, {}), request=brief)
    with Chat(choice, instructions, draft.secrets, [tool.spec for tool in tools.values()]) as chat:
        try:
            Loop(work, chat, tools).run(opening)
        except PlangateError as error:
            draft.run.fail(error, draft.secrets)
        finally:
            draft.run.finish(usage=chat.usage)
