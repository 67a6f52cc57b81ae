"""Stores a reviewed plan as a run that awaits a decision."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct

from plangate.core.plan import Action, Change, Plan
from plangate.core.reports.run import RelatedRun
from plangate.core.review import Review
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.engines.terraform.program.arguments import values
from plangate.hcl.secrets.ephemeral import storable
from plangate.pipeline import snapshot
from plangate.pipeline.plan_and_review import Reviewed
from plangate.pipeline.removals import Removals
from plangate.runs import artifacts, history
from plangate.runs.artifacts import Payload, Saved
from plangate.runs.store import Run
from plangate.secrets.masking import NOTHING, Masked, own_words

MOST = 20


class ProposalSummary(Struct, frozen=True, kw_only=True):
    """What the card says of the edit that a plan comes from."""

    diff: Masked = NOTHING
    removals: Removals | None = None  # None where the person wrote the source, and so asked for what it deletes
    notes: Sequence[str] = ()
    model_summary: Masked = NOTHING
    never: str = ""  # why it cannot be approved
    related: Sequence[RelatedRun] = ()


NO_PROPOSAL = ProposalSummary()


def save_plan(
    run: Run, stack: Stack, settings: Settings, reviewed: Reviewed, proposal: ProposalSummary = NO_PROPOSAL
) -> None:
    plan, case, review, approvable = reviewed.planned.plan, reviewed.case, reviewed.review, reviewed.approvable
    arguments, removals = approvable.arguments, proposal.removals or Removals([], teardown=approvable.teardown)
    review.run = run.id
    snapshot.keep(run, case, snapshot.request_for(stack, arguments))
    secrets = storable(plan.secrets, case.source, arguments)
    contents = {
        artifacts.PLAN: approvable.file,
        artifacts.PAYLOAD: msgspec.json.encode(
            Payload(approvable.files, approvable.probe, plan.regions, sorted(secrets), approvable.variables)
        ),
        artifacts.REVIEW: msgspec.json.encode(review),
    }
    for name, content in contents.items():
        run.save(name, content)
    warnings = [history.surprise(run.repository, approvable.target, approvable.state), _lopsided(review)]
    notes = (*labels(plan, arguments), *warnings, *proposal.notes, *approvable.notes)
    expires = datetime.now(UTC) + timedelta(hours=min(settings.gate.plan_hours, 24 * 365))
    saved = Saved(
        hashes={name: hashlib.sha256(content).hexdigest() for name, content in contents.items()},
        folder=stack.folder.relative_to(stack.home).as_posix(),
        stack=stack.name,
        watched=approvable.watched,
        target=approvable.target,
        state=approvable.state,
        expires=expires.isoformat(timespec="milliseconds"),
        empty=plan.is_empty and not proposal.diff and not refreshes(plan, arguments),
        teardown=removals.teardown,
        unconfirmed=removals.unconfirmed,
        requested=removals.requested,
        diff=proposal.diff,
        notes=[plan.secrets.scrub(note) for note in notes if note],
        stock_reasons=approvable.stock_reasons,
        model_summary=proposal.model_summary,
        engine=approvable.applier,
        never=proposal.never or approvable.never,
        related=list(proposal.related),
    )
    saved.digest = saved.compute_digest()
    run.store(artifacts.SAVED, saved)
    run.record(
        "plan", digest=own_words(saved.digest), verdict=review.verdict, counts=review.counts, target=approvable.target
    )


def _lopsided(review: Review) -> str:
    counts = review.counts
    destroyed, rest = counts.delete + counts.replace, counts.create + counts.update + counts.replace
    return f"This plan destroys more ({destroyed}) than it adds and changes ({rest})." if destroyed > rest else ""


def refreshes(plan: Plan, arguments: Sequence[str]) -> bool:
    """Whether applying it would write to the state, though it changes no resource."""
    return "-refresh-only" in arguments and bool(plan.drift)


def labels(plan: Plan, arguments: Sequence[str]) -> Iterator[str]:
    if targets := values(arguments, "target"):
        yield f"Targeted plan: only {', '.join(targets)} and what that needs. The rest of the source is not applied."
    if replaced := values(arguments, "replace"):
        yield f"Forced replacement: -replace names {', '.join(replaced)}."
    if "-refresh=false" in arguments:
        yield "Not refreshed: this plan trusts the state, and has not looked at what really exists."
    if "-refresh-only" in arguments:
        yield "Refresh-only plan: it records in the state what changed outside Terraform, and changes no resource."
        yield from map(_recorded, plan.drift[:MOST])
        if len(plan.drift) > MOST:
            yield f"It records {len(plan.drift) - MOST} more."


def _recorded(change: Change) -> str:
    if change.action is Action.DELETE:
        return f"It records that {change.address} is gone."
    before, after = change.before or {}, change.after or {}
    names = sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))
    return f"It records new values for {change.address}: {', '.join(names)}."
