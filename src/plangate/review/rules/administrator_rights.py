from collections.abc import Iterator

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.grants import Danger, grants, risks
from plangate.review.policies import Policy, policies
from plangate.review.roles import attachments, joinings
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.values import at, items, words

ROLES = {
    *words(
        """AdministratorAccess AdministratorAccess-Amplify AdministratorAccess-AWSElasticBeanstalk PowerUserAccess
        IAMFullAccess AWSOrganizationsFullAccess AWSSSOMasterAccountAdministrator SystemAdministrator
        AmazonEKSClusterAdminPolicy roles/owner roles/editor roles/iam.securityAdmin
        roles/resourcemanager.projectIamAdmin roles/resourcemanager.folderAdmin roles/resourcemanager.organizationAdmin
        Owner Contributor"""
    ),
    "User Access Administrator",
    "Role Based Access Control Administrator",
}


@rule(
    "administrator-rights",
    Severity.CRITICAL,
    SECURITY,
    title="grants administrator rights",
    danger="Whoever holds it, or steals its credentials, can do anything in the account.",
    remedy="Grant the actions that are needed, on the resources that need them.",
)
def administrator_rights(evidence: Evidence) -> Iterator[Risk]:
    """A policy allows every action on every resource, or an administrator's policy or role is handed out.

    Adding a user to an IAM group that the stack makes an administrator counts too.
    It is high when `NotAction` allows everything but a few. An unconditional `Deny` in the same policy counts.
    """
    yield from risks(evidence, Danger.ADMINISTRATOR)
    found = evidence.shared(attachments)
    own = _own_policies(evidence) if found else set()
    for attachment in found:
        if attachment.name in ROLES or (attachment.policy in own and not attachment.existing):
            says = f"grants {attachment.name or 'a policy that allows everything'}"
            yield Risk(attachment.change, says, attachment.path, existing=attachment.existing)
    joined = list(joinings(evidence))
    groups = _administrators_groups(evidence, own) if joined else set()
    for change, path, group in joined:
        if group in groups:
            yield Risk(change, f"adds a user to the group {group}, which has administrator rights", path)


def _administrators_groups(evidence: Evidence, own: set[str]) -> set[str]:
    """The groups that had such rights already. A grant that is new is a finding of its own."""
    inline = (each for each in evidence.shared(policies) if each.change.type == "aws_iam_group_policy")
    holders = [each.change for each in inline if _stays_an_administrators(each)]
    holders += [
        each.change
        for each in evidence.shared(attachments)
        if each.existing and (each.name in ROLES or each.policy in own)
    ]
    names = (at(change.after, (name,)) for change in holders for name in ("group", "groups", "group_name"))
    return {group for value in names for group in items(value) if isinstance(group, str)}


def _own_policies(evidence: Evidence) -> set[str]:
    """The stack's own policies that were already an administrator's. Nothing else reports who newly gets them."""
    return {
        str(at(policy.change.before, ("arn",)))
        for policy in evidence.shared(policies)
        if policy.change.type == "aws_iam_policy" and _stays_an_administrators(policy)
    }


def _stays_an_administrators(policy: Policy) -> bool:
    sides = (policy.before, policy.after)
    return all(any(grant.danger is Danger.ADMINISTRATOR for grant in grants(side)) for side in sides)
