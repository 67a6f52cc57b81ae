"""The plan step: runs the merge check on a pull request's head, and keeps its one comment up to date."""

from msgspec.structs import replace

from plangate.connectors.forges.base import MAX_BODY, Comment, ForgeError
from plangate.core.errors import PlangateError
from plangate.jobs.git.checkout import checkout, tip
from plangate.jobs.git.pull_diff import PullDiff
from plangate.jobs.local_paths import without_local_paths
from plangate.jobs.state.model import PullState
from plangate.jobs.steps import comments
from plangate.jobs.steps.merge_check import MergeCheck, MergeCheckResult
from plangate.jobs.store.ledger import Ledger
from plangate.jobs.store.records import MergeVerdict, PlanRecord
from plangate.jobs.worker_context import WorkerContext
from plangate.secrets.masking import environment_secrets

MOST_PROBLEMS = 6_000  # characters
TOO_MUCH = "This change has more stacks and findings than one comment can record. Split it into smaller ones."


def plan(context: WorkerContext, state: PullState) -> None:
    ref, ledger = state.pull.ref, Ledger(context, state.pull.ref)
    judged = _judge(context, state, ledger)
    record = _record(context, state, judged, ledger)
    if context.signer.room(record) < MAX_BODY // 4:
        judged = MergeCheckResult(error=TOO_MUCH)
        record = _record(context, state, judged, ledger)
    text = without_local_paths(context, comments.of_plan(judged, record, state, context.signer.room(record) - 500))
    with ledger.turn("plan"):
        now = context.forge.comments(ref)
        if not _was_overtaken(context, state, now):
            ledger.keep_plan(context.signer.sign(ref, text, record))
            old = state.merge_check_comment
            context.say(ref, text, record, next((comment for comment in now if old and comment.id == old.id), None))


def _judge(context: WorkerContext, state: PullState, ledger: Ledger) -> MergeCheckResult:
    name, cleared = state.pull.ref.repository, state.cleared
    repository = context.settings.repository(name)
    try:
        base = tip(context, name, state.pull.base)
        with checkout(context, name, state.pull.head) as head:
            merge_check = MergeCheck(
                change=PullDiff(head.folder, base),
                repository=name,
                forge=context.settings.forge,
                signer=context.signer,
                runs=None if repository and repository.atlantis else ledger.runs,
                by_agent=state.pull.author == context.settings.forge.accounts.code.lower(),  # the job block can be lost
                cleared=cleared and replace(cleared, reason=environment_secrets().scrub(cleared.reason)),
            )
            return merge_check.judge()
    except ForgeError:
        raise
    except PlangateError as error:
        return MergeCheckResult(error=str(error))


def _record(context: WorkerContext, state: PullState, judged: MergeCheckResult, ledger: Ledger) -> PlanRecord:
    record = PlanRecord(
        head=state.pull.head,
        verdict=judged.verdict,
        stacks=judged.stacks,
        accept=judged.accept,
        problems=without_local_paths(context, "\n".join(judged.problems))[:MOST_PROBLEMS],
        cost=judged.report.cost.in_brief() if judged.report and judged.report.cost else None,
        after=state.last_comment,
    )
    old = state.merge_check
    # An approval of a comment that was not ours is no approval of these changes.
    if state.may_carry and old and _is_the_same(record, old.record) and ledger.has_plan(old.comment):
        record.since, record.earlier = state.shown, [*old.record.earlier, *old.record.digests]
    return record


def _is_the_same(new: PlanRecord, old: PlanRecord) -> bool:
    def gist(record: PlanRecord) -> object:
        return record.head, record.verdict, [(stack.stack, stack.changes) for stack in record.stacks]

    return new.verdict is MergeVerdict.PASSED and all(stack.changes for stack in new.stacks) and gist(new) == gist(old)


def _was_overtaken(context: WorkerContext, state: PullState, now: list[Comment]) -> bool:
    """Whether another worker has posted a plan meanwhile. People may be approving that one."""
    ref, known = state.pull.ref, state.merge_check.comment if state.merge_check else None
    ours = (comment for comment in now if comment.author == context.settings.forge.accounts.plan.lower())
    plans = [comment for comment in ours if isinstance(context.signer.read(ref, comment.body), PlanRecord)]
    latest = max(plans, key=lambda plan: plan.updated, default=None)
    return latest is not None and (known is None or (latest.id, latest.body) != (known.id, known.body))
