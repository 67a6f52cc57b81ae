"""One turn of the code agent: it works on the branch's files, and what it offers becomes one commit."""

from contextlib import ExitStack

from msgspec import Struct, field
from msgspec.structs import replace

from plangate.connectors.forges.base import ForgeError
from plangate.core.errors import PlangateError, Refused
from plangate.core.stack import Stack
from plangate.engines.terraform.program import lockfile
from plangate.hcl.index import Index
from plangate.jobs.agent import forbidden_paths
from plangate.jobs.agent.instructions import Brief, NobodyAtOnce, work_on
from plangate.jobs.agent.messages import Envelope, Overtaken, Planner, StackAtHead
from plangate.jobs.agent.remote_engine import PlanRoleClient, RemoteEngine, Unanswered
from plangate.jobs.agent.to_pull_request import Offer, ToPullRequest
from plangate.jobs.git import commits
from plangate.jobs.git.checkout import Checkout, checkout, tip
from plangate.jobs.state.model import PullState
from plangate.jobs.state.observe import from_forge
from plangate.jobs.state.trusted_facts import TrustedFacts
from plangate.jobs.state.turns import Turns
from plangate.jobs.steps.open_pull import title_of
from plangate.jobs.store.records import Cause, Worked
from plangate.jobs.target_stack import stack_for
from plangate.jobs.worker_context import WorkerContext
from plangate.pipeline.draft import Draft
from plangate.pipeline.other_stacks import OtherStacks
from plangate.repo.tree import Commit, Folder, join
from plangate.runs.artifacts import ENDED, Ended
from plangate.runs.unkept import UnsavedRun
from plangate.secrets.masking import Secrets, environment_secrets
from plangate.stacks.declared import settings_at
from plangate.views.escape import code, fenced, markdown, quoted
from plangate.views.run_phrases import usage_line

SUBJECTS = {Cause.REVIEW: "Revise after review", Cause.FIX: "Mend what the gate found"}
DONE = {
    Cause.SPEC: "The agent wrote the spec as {}.",
    Cause.REVIEW: "The agent revised this after review, in {}.",
    Cause.FIX: "The agent tried to mend what the gate found, in {}.",
    Cause.CONFLICT: "The base had changed the same files, so the agent wrote the change again on it, in {}.",
}
HOW_TO_ANSWER = "An engineer can answer or direct it with a comment that starts `/plangate revise`, then the words."


class _Turn(Struct):
    person: NobodyAtOnce = field(default_factory=NobodyAtOnce)
    draft: Draft | None = None
    offer: Offer | None = None
    commit: str = ""
    error: str = ""
    overtaken: str = ""
    begun: bool = False  # the model has been set to work


def write(context: WorkerContext, state: PullState, planner: Planner) -> None:
    assert state.cause
    turn = _Turn()
    try:
        _take(context, state, planner, turn)
    except Overtaken as reason:
        turn.overtaken = str(reason)
    except Exception as error:
        turn.error = _final_words(error, turn)
    ended = (turn.draft.run.load_if_any(ENDED, Ended) if turn.draft else None) or Ended()
    # Feedback on a head that moved is given to the agent again.
    answers = [] if turn.overtaken else [feedback.id for feedback in state.feedback]
    record = Worked(head=state.pull.head, cause=state.cause, answers=answers, usage=ended.usage)
    record.edited, record.overtaken = bool(turn.commit), bool(turn.overtaken)
    secrets = turn.draft.secrets if turn.draft else environment_secrets()
    context.say(state.pull.ref, _comment(state.cause, turn, ended, secrets), record)


def _final_words(error: Exception, turn: _Turn) -> str:
    """What to post about an error. One to try again is raised; once the model has begun, only a passing one."""
    cause = error.__cause__ if isinstance(error, Unanswered) and error.__cause__ else error
    expected = cause is error and isinstance(error, PlangateError) and not isinstance(error, ForgeError)
    if not expected and (getattr(cause, "passing", False) or not turn.begun):
        raise cause from None
    # The message of any other error may quote a secret.
    return str(cause) if isinstance(cause, PlangateError) else f"plangate stopped with {type(cause).__name__}."


def _take(context: WorkerContext, state: PullState, planner: Planner, turn: _Turn) -> None:
    assert state.job
    pull, name = state.pull, state.pull.ref.repository
    base = tip(context, name, pull.base)
    start = base if state.cause is Cause.CONFLICT else pull.head
    with ExitStack() as exits:
        copy = exits.enter_context(checkout(context, name, start))
        _drop_outward_links(copy)
        rules = Commit(copy.folder, base)
        settings = settings_at(rules)
        stack = stack_for(copy.folder, settings, state.job.spec.stack)
        place = StackAtHead(ref=pull.ref, head=pull.head, start=start, stack=state.job.spec.stack)
        envelope = Envelope(context.signer)
        engine = RemoteEngine(stack, settings, PlanRoleClient(planner, envelope, place))
        engine.connect()
        route = ToPullRequest(engine, settings)
        turn.draft = draft = Draft(engine, route, settings, UnsavedRun(stack.home), turn.person)
        if settings.agent.catalog and start != base:
            draft.catalog_root = exits.enter_context(checkout(context, name, base)).folder
        draft.editor.begin()

        def open_other(other: Stack) -> Draft:
            line = PlanRoleClient(planner, envelope, replace(place, stack=other.name or other.path, folder=other.path))
            opened = route.open_other(RemoteEngine(other, settings, line), turn.person)
            opened.catalog_root = draft.catalog_root
            return opened

        # One at a time, so that trouble with the plan queue ends the turn and is not taken for a stack's own.
        draft.others = OtherStacks(draft, open_other, side_by_side=False)
        brief, turn.begun = _brief(context, state), True
        work_on(draft, brief, Index(rules, stack.path, "tofu"))
        turn.offer = route.offer
        if turn.offer and (turn.offer.files or start != pull.head):
            turn.commit = _push(copy, state, draft, turn.offer, start)


def _drop_outward_links(copy: Checkout) -> None:
    """Delete the links that leave the checkout, since one could lead to this worker's own files."""
    tree = Folder(copy.folder)
    for path in [path for path in commits.with_mode(copy, commits.LINK) if tree.follow(path)[0] is None]:
        (copy.folder / path).unlink()


def _brief(context: WorkerContext, state: PullState) -> Brief:
    assert state.job and state.cause
    earlier, written, tried = [], False, False
    if state.cause is not Cause.SPEC:
        facts = from_forge(context, state.pull)
        turns, afresh = Turns(TrustedFacts(facts)), state.cause is Cause.CONFLICT
        written, tried = turns.written and not afresh, (turns.written or turns.tried) and not afresh
        unanswered = Turns(TrustedFacts(replace(facts, commits=[], records={})))  # as if the agent had done nothing yet
        earlier = [
            feedback.text for feedback in unanswered.feedback() if feedback.id not in {now.id for now in state.feedback}
        ]
    return Brief(
        cause=state.cause,
        spec=state.job.spec.text,
        earlier=earlier,
        feedback=[feedback.text for feedback in state.feedback],
        problems=state.merge_check.record.problems if state.merge_check and state.cause is Cause.FIX else "",
        written=written,
        tried=tried,
    )


def _push(copy: Checkout, state: PullState, draft: Draft, offer: Offer, start: str) -> str:
    assert state.job and state.cause
    subject = SUBJECTS.get(state.cause) or title_of(state.job)
    text = commits.message(subject, state.cause, [feedback.id for feedback in state.feedback])
    new = commits.commit(copy, offer.files, text, list(dict.fromkeys([state.pull.head, start])))
    _insist_on_diff(draft, Commit(copy.folder, start), Commit(copy.folder, new))
    if refusal := commits.push(copy, state, new):
        raise Refused("The push was refused", refusal, "Let the code account push to plangate/* branches.")
    return new


def _insist_on_diff(draft: Draft, before: Commit, after: Commit) -> None:
    """Check the commit itself for forbidden edits, although each was checked as it was made."""
    files = {path: after.read(path) for path in after.changed_since(before.sha)}
    stacks = [member.stack for member in (draft, *(draft.others.planned if draft.others else ()))]
    for stack in stacks:
        files.pop(join(stack.path, lockfile.FILE), None)  # the plan role made it, and no tool can write it
    for stack in stacks:
        forbidden_paths.insist_on_paths(stack, draft.settings, list(files))
    forbidden_paths.insist_on_backends(before, files)


def _comment(cause: Cause, turn: _Turn, ended: Ended, secrets: Secrets) -> str:
    scrub, offer = secrets.scrub, turn.offer
    parts = [DONE[cause].format(code(turn.commit[:10])) if turn.commit else "The agent committed nothing."]
    if turn.overtaken:
        parts[0] += f" {turn.overtaken}"
    if error := turn.error or ended.error:
        parts.append(fenced(scrub(error), 6000))
    if offer and (turn.commit or not offer.files):
        parts += [f"- {markdown(scrub(note)[:500])}" for note in offer.notes[:30]]
    if ended.answer and not ended.by_model:
        parts.append(quoted(scrub(ended.answer), 8000))
    words = [offer.summary if offer else "", ended.answer if ended.by_model else ""]
    if said := "\n".join(filter(None, words)):
        parts += ["A model's words, which nothing has checked:", quoted(scrub(said), 12_000)]
    if asked := "\n".join(turn.person.questions):
        parts += ["The model's question, which nobody was there to answer:", quoted(scrub(asked), 6000)]
    if not turn.overtaken and (asked or not turn.commit):
        parts.append(HOW_TO_ANSWER + (" `/plangate retry` starts it again." if error else ""))
    if ended.usage:
        parts.append(code(usage_line(ended.usage)))
    return "\n\n".join(parts)
