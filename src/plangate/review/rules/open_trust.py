from collections.abc import Iterator

from plangate.changes.review import Severity
from plangate.review.audiences import accounts, open_actions, open_issuers
from plangate.review.evidence import Evidence
from plangate.review.policies import Kind, Policy, policies
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.statements import HOLE
from plangate.review.values import at, listed


@rule(
    "open-trust",
    Severity.CRITICAL,
    SECURITY,
    title="can be assumed by outsiders",
    danger="Strangers can take the role, and do all that it may do.",
    remedy="Name the principals, or add a condition on the organisation, the account or the OIDC subject.",
)
def open_trust(evidence: Evidence) -> Iterator[Risk]:
    """A role trusts anyone, or any subject of an OIDC provider, with no condition that really restricts who.

    An existing role that starts to trust a further account is medium.
    """
    for policy in evidence.shared(policies):
        if policy.kind is not Kind.TRUST:
            continue
        change, path = policy.change, policy.path
        issuers, earlier = open_issuers(policy.after), open_issuers(policy.before)
        if open_actions(policy.after):
            yield Risk(change, "can be assumed by anyone", path, existing=bool(open_actions(policy.before)))
        elif issuers:
            names = listed(sorted(issuers - earlier or issuers)).replace(HOLE, "its OIDC provider")
            yield Risk(change, f"can be assumed by any subject of {names}", path, existing=issuers <= earlier)
        elif policy.before and (others := _further_accounts(policy)):
            meaning = "Whoever controls that account decides who may take the role."
            says = f"starts to trust the account {listed(others)}"
            yield Risk(change, says, path, meaning, "Check that it is the right account.", Severity.MEDIUM)


def _further_accounts(policy: Policy) -> list[str]:
    own = str(at(policy.change.before, ("arn",)))
    return sorted(each for each in accounts(policy.after) - accounts(policy.before) if each not in own)
