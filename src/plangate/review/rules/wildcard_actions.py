from collections.abc import Iterator

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.grants import Danger, risks
from plangate.review.roles import attachments
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.rules.administrator_rights import ROLES


@rule(
    "wildcard-actions",
    Severity.HIGH,
    SECURITY,
    title="grants actions by wildcard",
    danger="A wildcard includes deleting, and changing who else has access, and it grows as the service does.",
    remedy="List the actions that are needed, and name the resources.",
)
def wildcard_actions(evidence: Evidence) -> Iterator[Risk]:
    """A policy allows `*`, or a whole service or verb such as `s3:*` or `ec2:Delete*` on every resource.

    A managed policy that gives full access to a service counts too. A whole service on named resources is medium.
    Wildcards that only read, such as `ec2:Describe*`, are not reported.
    """
    yield from risks(evidence, Danger.WILDCARD)
    for attachment in evidence.shared(attachments):
        name = attachment.name
        if name not in ROLES and ("FullAccess" in name or (name.startswith("roles/") and name.endswith(".admin"))):
            yield Risk(attachment.change, f"grants {name}", attachment.path, existing=attachment.existing)
