"""Ready-made policies and roles: where they are handed out, and to whom."""

from collections.abc import Iterator

from msgspec import Struct

from plangate.changes.plan import UNKNOWN, AttributePath, Change
from plangate.review.evidence import Evidence
from plangate.review.values import at, each, is_set, items

# For each type, the attribute that names the policy or role, and those that name who gets it.
ATTACHMENTS = {
    "aws_iam_role_policy_attachment": "policy_arn role",
    "aws_iam_user_policy_attachment": "policy_arn user",
    "aws_iam_group_policy_attachment": "policy_arn group",
    "aws_iam_policy_attachment": "policy_arn roles users groups",
    "aws_iam_role_policy_attachments_exclusive": "policy_arns role_name",
    "aws_iam_user_policy_attachments_exclusive": "policy_arns user_name",
    "aws_iam_group_policy_attachments_exclusive": "policy_arns group_name",
    "aws_iam_role": "managed_policy_arns name",
    "aws_ssoadmin_managed_policy_attachment": "managed_policy_arn permission_set_arn",
    "aws_ssoadmin_managed_policy_attachments_exclusive": "managed_policy_arns permission_set_arn",
    "aws_eks_access_policy_association": "policy_arn principal_arn",
    "azurerm_role_assignment": "role_definition_name principal_id",
    **each(
        "role member",
        "google_project_iam_member google_folder_iam_member google_organization_iam_member",
    ),
    **each(
        "role members",
        "google_project_iam_binding google_folder_iam_binding google_organization_iam_binding",
    ),
}
# For each type, the attributes that name the groups and the users.
MEMBERSHIPS = {"aws_iam_user_group_membership": ("groups", "user"), "aws_iam_group_membership": ("group", "users")}


class Attachment(Struct, gc=False):
    change: Change
    path: AttributePath
    policy: str | None  # None when it is unknown
    existing: bool

    @property
    def name(self) -> str:
        """The name of a policy that the cloud itself keeps. A customer's own may be called anything."""
        policy = self.policy or ""
        if policy.startswith("arn:"):
            return policy.rpartition("/")[2] if "::aws:" in policy else ""
        return policy


def joinings(evidence: Evidence) -> Iterator[tuple[Change, AttributePath, str]]:
    """Each membership that gives a group someone who was not in it, with the attribute and the group's name."""
    changes = list(evidence.of(MEMBERSHIPS))
    held = {pair for change in changes for pair in _members(change, change.before)}
    for change in changes:
        path = ("users",) if change.type == "aws_iam_group_membership" else ("groups",)
        for group in dict.fromkeys(pair[0] for pair in _members(change, change.after) if pair not in held):
            yield change, path, group


def _members(change: Change, values: object) -> Iterator[tuple[str, str]]:
    groups, users = (items(at(values, (name,))) for name in MEMBERSHIPS[change.type])
    return ((str(group), str(user)) for group in groups for user in users)


def is_google_grant(kind: str) -> bool:
    return kind.startswith("google_") and kind.endswith(("_iam_member", "_iam_binding"))


def attachments(evidence: Evidence) -> list[Attachment]:
    """Who holds what is compared across resources, so that writing a grant another way does not make it new."""
    changes = list(evidence.of(ATTACHMENTS))
    held = {pair for change in changes for pair in _pairs(change, change.before)}
    found = []
    for change in changes:
        attribute = ATTACHMENTS[change.type].split()[0]
        # A role reports what other resources attach to it.
        if change.type == "aws_iam_role" and not evidence.sets(change, (attribute,)):
            continue
        existing: dict[object, bool] = {}
        for policy, holder in _pairs(change, change.after, evidence.before(change)):
            existing[policy] = existing.get(policy, True) and (policy, holder) in held
        for policy, old in existing.items():
            found.append(Attachment(change, (attribute,), None if policy is UNKNOWN else str(policy), old))
    return found


def _pairs(change: Change, values: object, earlier: object = None) -> Iterator[tuple[object, str]]:
    attribute, *names = ATTACHMENTS[change.type].split()
    holders = [str(holder) for name in names for holder in items(at(values, (name,)))]
    if earlier and holders == [str(UNKNOWN)]:  # the holder is being replaced
        holders = [str(holder) for name in names for holder in items(at(earlier, (name,)))]
    scope = next(
        (str(value) for name in ("scope", "project", "cluster_name") if is_set(value := at(values, (name,)))), ""
    )
    return ((policy, f"{scope} {holder}") for policy in items(at(values, (attribute,))) for holder in holders or [""])
