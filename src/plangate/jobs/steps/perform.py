"""Looks at a pull request, and takes the step that it calls for."""

from collections.abc import Callable

from plangate.connectors import atlantis
from plangate.connectors.forges.admin import MERGE_STATUS
from plangate.connectors.forges.base import PullRef
from plangate.jobs.state.decide import decide
from plangate.jobs.state.model import ROLES, Act, Progress, PullEvent, PullState, Step
from plangate.jobs.state.notices import CANCELLED, RETRY
from plangate.jobs.state.observe import state_of
from plangate.jobs.store.records import Notice
from plangate.jobs.worker_context import WorkerContext
from plangate.secrets.masking import environment_secrets
from plangate.views.escape import fenced

_DOING = {
    Act.WRITE: "write the change",
    Act.UPDATE: "update the branch",
    Act.CLOSE: "close this",
    Act.PLAN: "plan this",
    Act.ASK_ATLANTIS: "ask Atlantis for a plan",
    Act.TELL: "post a notice",
    Act.MARK: "set the commit status",
    Act.APPLY: "go on with the apply or the merge",
}


def look(context: WorkerContext, ref: PullRef, event: PullEvent = PullEvent.CHANGED) -> Progress:
    state = state_of(context, ref)
    planned = state.merge_check.record if state.merge_check else None
    return Progress(
        phase=state.phase,
        step=decide(state, event),
        url=state.pull.url,
        head=state.pull.head,
        job=state.job.id if state.job else "",
        in_chat=bool(state.job and state.job.thread),
        capped=state.capped,
        overdue=state.overdue,
        cost=planned.cost if planned and planned.head == state.pull.head else None,
    )


def perform(
    context: WorkerContext,
    ref: PullRef,
    step: Step,
    event: PullEvent = PullEvent.CHANGED,
    planner: Callable[[bytes], bytes] | None = None,
) -> bool:
    """Take a step, if this worker's own reading of the facts calls for it. The queue's word is only a hint."""
    assert ROLES[step.act] is context.role
    state = state_of(context, ref)
    if decide(state, event) != step:
        return False
    # Each role imports only its own steps: the apply worker never loads a model's client.
    if step.act is Act.WRITE:
        from plangate.jobs.steps.write_code import write

        assert planner
        write(context, state, planner)
    elif step.act is Act.UPDATE:
        from plangate.jobs.steps.update_branch import update

        update(context, state)
    elif step.act is Act.PLAN:
        from plangate.jobs.steps.plan import plan

        plan(context, state)
    elif step.act is Act.APPLY:
        from plangate.jobs.steps.apply import apply

        apply(context, state)
    else:
        _post(context, state, step)
    return True


def report_failure(context: WorkerContext, ref: PullRef, step: Step | None, error: str) -> None:
    """Say that a step keeps failing, or with None that no state can be derived. Once for each head."""
    doing = _DOING[step.act] if step else "tell where this stands"
    text = f"plangate could not {doing}:\n\n{fenced(environment_secrets().scrub(error), 3000)}\n"
    text += f"It tries again at each poll. Once the cause is corrected, {RETRY} does so at once."
    if step:
        _once(context, state_of(context, ref), f"failure:{step.act}:{step.head}", text)
    elif context.settings.repository(ref.repository) and (pull := context.forge.pull(ref)).open:
        # Whoever posted it: the trouble may be that this account is not the one in the settings.
        notice = Notice(f"failure:look:{pull.head}")
        if notice not in (context.signer.read(ref, comment.body) for comment in context.forge.comments(ref)):
            context.say(ref, text, notice)


def _post(context: WorkerContext, state: PullState, step: Step) -> None:
    ref = state.pull.ref
    if step.act is Act.TELL:
        _once(context, state, step.key, step.text)
    elif step.act is Act.MARK and step.light:
        context.forge.set_status(ref.repository, step.head, MERGE_STATUS, step.light, step.text, state.pull.url)
    elif step.act is Act.CLOSE:
        _once(context, state, CANCELLED, "The requester has cancelled this. Nothing was applied.")
        context.forge.close(ref)
    elif settings := context.settings.served(ref.repository).atlantis:
        context.forge.comment(ref, atlantis.command(settings, "plan"))


def _once(context: WorkerContext, state: PullState, key: str, text: str) -> None:
    if key not in state.said:
        context.say(state.pull.ref, text, Notice(key))
