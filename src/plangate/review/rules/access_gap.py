from collections.abc import Iterator

from plangate.changes.plan import Action
from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.values import words

TYPES = words(
    """aws_security_group aws_security_group_rule aws_vpc_security_group_ingress_rule aws_vpc_security_group_egress_rule
    aws_network_acl_rule aws_route aws_iam_policy aws_iam_role aws_iam_instance_profile aws_iam_role_policy
    aws_iam_user_policy aws_iam_group_policy aws_iam_policy_attachment aws_iam_role_policy_attachment
    aws_iam_user_policy_attachment aws_iam_group_policy_attachment aws_lambda_permission aws_eks_access_entry
    google_compute_firewall google_project_iam_member google_project_iam_binding google_project_iam_custom_role
    google_service_account azurerm_network_security_group azurerm_network_security_rule azurerm_role_assignment"""
)


@rule(
    "access-gap",
    Severity.MEDIUM,
    RELIABILITY,
    title="is destroyed before it is created again",
    danger=(
        "Between the two steps the traffic or the permission that it allows is refused, and stays so if the "
        "create fails."
    ),
    remedy=(
        "Set create_before_destroy in its lifecycle block, or add the new one in one apply and remove the old one"
        " in the next."
    ),
)
def access_gap(evidence: Evidence) -> Iterator[Risk]:
    """A firewall rule, a route or an IAM policy is replaced, and the old one goes first."""
    causes = evidence.causes
    for change in evidence.of(TYPES):
        if change.action is not Action.REPLACE or change.creates_first:
            continue
        if change.address not in causes.explained and not causes.forced_by(change):
            related = tuple(part.address for part in causes.parts.get(change.address, ()))
            says = "is destroyed before it is created again, so the access that it gives has a gap"
            yield Risk(change, says, next(iter(change.replace_paths), ()), related=related)
