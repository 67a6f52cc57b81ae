from collections.abc import Iterator

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.safeguards import lowerings, ranked, removed, risk_of
from plangate.review.values import (
    at,
    each,
)

SETTINGS = {
    **each(ranked("required"), "http_tokens metadata_options.http_tokens instance_metadata_options.http_tokens"),
    "imds_support": ranked("v2.0"),
}
GUARDS = {"aws_ec2_instance_metadata_defaults": ""}


@rule(
    "metadata-v1-allowed",
    Severity.HIGH,
    SECURITY,
    title="no longer requires IMDSv2",
    danger="A request forged through the application can then read the instance's credentials.",
    remedy='Set http_tokens = "required" in metadata_options.',
)
def metadata_v1_allowed(evidence: Evidence) -> Iterator[Risk]:
    """An instance, a launch template or an account stops requiring IMDSv2."""
    for found in lowerings(evidence, SETTINGS).values():
        if at(found[0].change.after, (*found[0].path[:-1], "http_endpoint")) != "disabled":
            yield risk_of(found)
    yield from removed(evidence, GUARDS, "the account's default for IMDSv2 goes")
