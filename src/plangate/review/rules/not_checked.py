from collections.abc import Iterator

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.policies import policies
from plangate.review.roles import attachments
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.unknowns import unchecked


@rule(
    "not-checked",
    Severity.MEDIUM,
    SECURITY,
    title="has a value that could not be checked",
    danger="It may turn out to be anything, so this review does not speak for it.",
    remedy="Check it yourself, or apply what it depends on first and review again.",
)
def not_checked(evidence: Evidence) -> Iterator[Risk]:
    """A value that another rule guards is set by the source and known only after apply, or the plan left something out.

    Its literal parts are still judged, from the source or from a policy document that is read at apply.
    It is high for a policy or an inbound rule that a model wrote and that cannot be read.
    """
    for policy in evidence.shared(policies):
        if any(statement.is_unread for statement in policy.after):
            yield unchecked(policy.change, policy.path, blocks=policy.change.block in evidence.model_wrote)
    for each in evidence.shared(attachments):
        if (
            each.policy is None
            and evidence.sets(each.change, each.path)
            and not evidence.reads_only_ids(each.change, each.path[0])
        ):
            yield unchecked(each.change, each.path, blocks=each.change.block in evidence.model_wrote)
    for gap in evidence.plan.gaps:
        if not gap.blocks:
            reason = gap.reason.rstrip(".")
            yield Risk(None, f"was not checked: {reason}" if gap.address else reason, address=gap.address)
