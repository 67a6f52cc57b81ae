"""What a run's folder holds. `Started.version` is the format of all of it."""

import hashlib

import msgspec
from msgspec import Struct

from plangate.core.plan import Resource
from plangate.core.reports.run import RelatedRun, Usage
from plangate.core.review import PlanWarning
from plangate.core.stack import StateMark, Target, Watched
from plangate.secrets.masking import NOTHING, Masked

STARTED = "run.json"
PLAN = "plan.tfplan"  # holds secrets
PLAN_JSON = "plan.json"  # holds secrets
EVIDENCE = "evidence.json"  # holds secrets
REVIEW = "review.json"
PAYLOAD = "payload.json"  # holds secrets
SAVED = "saved.json"
DECISION = "decision.json"  # an approval here means that the apply has started
OUTCOME = "outcome.json"
ENDED = "ended.json"
FIXED = "fixed.json"  # the approval of an edit


class Started(Struct):
    version: int
    kind: str
    request: Masked
    created: str
    stack: str = ""  # its label, which is known long before a target is
    sandbox: bool = False


class Payload(Struct):
    """What an apply needs besides the plan. Paths are relative to the stack's root."""

    files: dict[str, bytes | None]  # the proposal, and what planning made; None deletes
    probe: dict[str, bytes]  # source that asks the providers where they point
    regions: list[str]  # those that the plan itself names
    secrets: list[str]  # to mask in the apply's output
    variables: list[str] = []  # the -var and -var-file arguments, without any ephemeral value


class Saved(Struct, kw_only=True):
    """A reviewed plan that awaits a decision, with everything that the decision is about."""

    hashes: dict[str, str]  # of the plan, the review and the payload
    folder: str  # relative to the repository
    stack: str
    watched: Watched
    target: Target
    state: StateMark
    expires: str
    empty: bool
    teardown: bool
    requested: list[str]  # the deletions that the person asked for
    diff: Masked
    notes: list[Masked]
    stock_reasons: list[str]
    model_summary: Masked
    engine: str = "terraform"  # whose applier the gate uses
    never: str = ""  # why it cannot be applied, not even in an emergency
    unconfirmed: bool = False  # a model proposed the teardown, and no person has confirmed it
    related: list[RelatedRun] = []  # the runs of a proposal over several stacks, this one too, in their order
    digest: str = ""

    def compute_digest(self) -> str:
        return digest_of(msgspec.json.encode(self))


def digest_of(stored: bytes) -> str:
    """The digest of a `Saved` as it is stored, so that a field added since then changes nothing."""
    content = msgspec.json.encode(msgspec.json.decode(stored) | {"digest": ""}, order="sorted")
    return hashlib.sha256(content).hexdigest()


class ApplyOutcome(Struct, kw_only=True):
    applied: bool
    interrupted: bool = False  # it failed after a Ctrl-C or a signal to stop
    error: Masked = NOTHING
    resources: list[Resource] = []
    gone: list[Masked] = []
    unfinished: list[Masked] = []
    warnings: list[PlanWarning] = []
    unsaved: str = ""  # how to push a state that the backend did not take; never the state itself
    unsaved_file: str = ""  # what the person deletes once they have


class Ended(Struct):
    answer: Masked | None = None
    by_model: bool = False
    error: Masked = NOTHING
    usage: Usage | None = None
    stopped: bool = False  # by Ctrl-C, a signal or the Control Room's button
