from collections.abc import Iterator

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.grants import Danger, risks
from plangate.review.roles import attachments
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.values import words

IMPERSONATORS = words(
    """roles/iam.serviceAccountTokenCreator roles/iam.serviceAccountUser roles/iam.serviceAccountKeyAdmin
    roles/iam.serviceAccountAdmin"""
)


@rule(
    "privilege-escalation",
    Severity.HIGH,
    SECURITY,
    title="grants a way to gain more rights",
    danger="Its holder can take on, or write for itself, rights that it was never given.",
    remedy="Name the roles or resources that it is for, or require a permissions boundary in a condition.",
)
def privilege_escalation(evidence: Evidence) -> Iterator[Risk]:
    """A policy allows rewriting IAM policies, or passing, assuming or taking over any role, user, function or key.

    `iam:PassRole` for named roles is not reported. For every role but only to one service, it is medium.
    """
    yield from risks(evidence, Danger.ESCALATION)
    for attachment in evidence.shared(attachments):
        if attachment.name in IMPERSONATORS:
            says = f"grants {attachment.name} over every service account"
            yield Risk(attachment.change, says, attachment.path, existing=attachment.existing)
